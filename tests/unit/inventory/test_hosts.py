import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError
from ansible_collections.nodetide.autoscale.plugins.plugin_utils._inventory import groups_of, host_filter

HOST = {
    "asg_name": "{{ web }}.é",
    "asg_clusters": ["a.example", "b"],
    "asg_market": "on-demand",
    "asg_zone": "us-east-1a",
    "asg_group_tags": {"nodetide/market": "auto"},
}


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("", True),
        ("asg_market == 'on-demand'\r\n", True),
        ("asg_market == 'spot'", False),
        (" [?asg_market == 'spot']", False),
        ("[?contains(asg_clusters, 'b')]", True),
        ("asg_group_tags.\"nodetide/market\" == 'auto'", True),
        ("asg_group_tags.team", False),
    ],
)
def test_filter(condition, kept):
    assert host_filter(condition)(HOST) is kept


@pytest.mark.parametrize(
    "condition",
    ["asg_market = 'spot'", "nope(@)", "asg_zone < `2`", 'asg_market == "spot"', "asg_market != spot", "market"],
)
def test_a_bad_filter_is_refused(condition):
    with pytest.raises(InputError, match="Use a JMESPath condition"):
        host_filter(condition)(HOST)


def test_group_names_are_identifiers():
    assert list(groups_of(HOST)) == [
        "cluster_a_example",
        "cluster_b",
        "asg____web_____",
        "market_on_demand",
        "zone_us_east_1a",
    ]
