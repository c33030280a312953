import pytest

from tests.support.openstack import CLOUDS
from tests.support.running import run_module

pytestmark = pytest.mark.xdist_group("openstack")
MODULE = "nova_server_group"


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_group_comes_and_goes_on_every_nova(tenant, converge, cloud):
    task = {"cloud": cloud, "name": "workers", "policy": "soft-anti-affinity", "fallback": ["affinity"]}
    result = converge(MODULE, **task)

    policy = "affinity" if cloud == "nova-2.14" else "soft-anti-affinity"
    assert [(group["id"], group["policy"]) for group in tenant.server_groups()] == [
        (result["server_group"]["id"], policy)
    ]
    assert result["server_group"]["policy"] == policy
    assert bool(result["warnings"]) == (cloud == "nova-2.14")

    assert converge(MODULE, **task, state="absent")["server_group"] is None
    assert tenant.server_groups() == []


def test_o3_the_real_range_is_found_behind_a_legacy_entry(tenant):
    result = run_module(MODULE, cloud="legacy-url", name="a", policy=" Soft_Affinity ")
    assert result["microversions"] == {"min": "2.1", "max": "2.38"}
    assert result["server_group"]["policy"] == "soft-affinity"


def test_o5_an_old_nova_gets_no_fallback_unasked(tenant, refused):
    message = refused(MODULE, cloud="nova-2.14", name="a", policy="soft-anti-affinity", fallback=["soft-affinity"])
    assert "stops at microversion 2.14" in message
    assert "fallback" in message


def test_o6_another_policy_is_never_ok_and_is_replaced_only_if_asked(tenant, refused, converge):
    old = tenant.add_server_group("a", "affinity")
    for check_mode in (True, False):
        message = refused(MODULE, name="a", policy="soft-affinity", fallback=["affinity"], check_mode=check_mode)
        assert "has the policy affinity, not soft-affinity" in message
    new = converge(MODULE, name="a", policy="soft-affinity", replace=True)["server_group"]["id"]
    assert [group["id"] for group in tenant.server_groups()] == [new] != [old]


def test_o6_a_group_with_members_goes_only_by_force(tenant, refused, converge):
    member = tenant.add_server(tenant.add_server_group("a", "affinity"))
    assert member in refused(MODULE, name="a", policy="anti-affinity", replace=True)
    assert member in refused(MODULE, name="a", state="absent")
    converge(MODULE, name="a", state="absent", force=True)


def test_rules_need_the_right_policy_and_nova(tenant, refused, converge):
    rules = {"max_server_per_host": "3"}
    assert "need 2.64" in refused(MODULE, cloud="nova-2.38", name="a", policy="anti-affinity", rules=rules)
    assert "only with the policy anti-affinity" in refused(MODULE, name="a", policy="affinity", rules=rules)
    converge(MODULE, name="a", policy="anti-affinity", rules=rules)
    assert tenant.server_groups()[0]["rules"] == {"max_server_per_host": 3}
    assert "max_server_per_host 3" in refused(
        MODULE, name="a", policy="anti-affinity", rules={"max_server_per_host": 2}
    )


def test_duplicate_names_are_told_apart_by_id(tenant, refused, converge):
    first, second = tenant.add_server_group("a", "affinity"), tenant.add_server_group("a", "affinity")
    message = refused(MODULE, name="a", state="absent")
    assert first in message
    assert second in message
    assert "replace needs the server group's name" in refused(MODULE, name=first, policy="soft-affinity", replace=True)
    converge(MODULE, name=first.upper(), state="absent")
    assert "no server group with the ID" in refused(MODULE, name=first.upper(), policy="affinity")
    assert [group["id"] for group in tenant.server_groups()] == [second]


def test_a_full_quota_is_named(tenant):
    tenant.set_quota(server_groups=0)
    result = run_module(MODULE, cloud="modern", name="a", policy="affinity")
    assert (result["failed"], result["changed"]) == (True, False)
    assert "quota is full" in result["msg"]
