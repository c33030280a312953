"""N14: asg_tags leaves room for the switch's state among a group's 50 tags."""

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._autoscaler.tag_plan import Wish, planned_tags
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError

AUTO = {"nodetide/market": "auto"}


def owners(count):
    return {f"key-{number}": "" for number in range(count)}


@pytest.mark.parametrize(
    ("current", "added"),
    [
        (owners(48), AUTO),
        (owners(47) | AUTO, {"new": ""}),
        (owners(47) | {"K8s-Minion-Manager": "use-spot"}, {"new": ""}),
    ],
)
def test_the_last_place_is_kept_on_a_group_that_is_switched(current, added):
    with pytest.raises(InputError, match=r"would have 50 tags.* needs one for nodetide/state"):
        planned_tags("web", current, Wish(exact=added))


@pytest.mark.parametrize(
    ("current", "added"),
    [(owners(48), {"new": ""}), (owners(47) | {"nodetide/state": ""}, AUTO), (owners(49) | AUTO, AUTO)],
    ids=["not switched", "the state is there", "nothing is added"],
)
def test_fifty_tags_are_fine_otherwise(current, added):
    assert len(planned_tags("web", current, Wish(exact=added))) == 50
