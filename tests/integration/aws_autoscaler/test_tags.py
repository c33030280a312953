from tests.integration.aws_autoscaler.clusters import TEMPLATE, account_contents, refusal, succeed
from tests.integration.aws_autoscaler.faults import DISCOVERED, ENABLED, OURS

RECORD = "nodetide/managed-tags"


def tag(**options):
    return succeed("asg_tags", **options)


def test_many_groups_take_few_calls_and_others_tags_stay(sandbox):
    for number in range(20):
        sandbox.create_group(f"pool-{number}", size=0, wait=False)
    sandbox.create_group("managed", size=0, tags={OURS: "true", "team": "a"})
    sandbox.create_group("masters", size=0, tags={"k8s.io/role/master": "1"})
    sandbox.create_group("elsewhere", size=0, cluster="prod2")
    before = account_contents(sandbox)
    planned = tag(check_mode=True, diff=True)
    assert planned["diff"]["after"]["managed"].keys() == {ENABLED, RECORD}
    assert account_contents(sandbox) == before

    sandbox.clear_calls()
    done = tag()
    assert (len(done["groups"]), done["skipped_groups"]) == (21, ["masters"])
    assert [call["action"] for call in sandbox.calls()] == ["DescribeAutoScalingGroups", *["CreateOrUpdateTags"] * 3]
    assert DISCOVERED.items() <= sandbox.tags("pool-19").items()
    assert sandbox.tags("managed")[OURS] == "true"
    assert not tag()["changed"]
    assert tag(state="absent")["changed"]
    assert account_contents(sandbox) == before


def test_node_template_and_spot_tags(sandbox):
    sandbox.create_group("gpu", size=0, cluster=None, tags={f"{TEMPLATE}label/team": "ml"})
    options = {
        "names": [" gpu "],
        "labels": {"team": "ml", "fast": True, "tier": 2},
        "taints": {"nvidia.com/gpu": "present:noschedule", "spot": "NO_EXECUTE"},
        "resources": {"ephemeral-storage": "100Gi"},
        "market": " On_Demand ",
        "threshold": "70%",
        "max_simultaneous": "ALL",
        "replace": False,
    }
    tag(**options)
    tags = sandbox.tags("gpu")
    del tags[RECORD]
    assert tags == DISCOVERED | {
        f"{TEMPLATE}label/team": "ml",
        f"{TEMPLATE}label/fast": "true",
        f"{TEMPLATE}label/tier": "2",
        f"{TEMPLATE}taint/nvidia.com/gpu": "present:NoSchedule",
        f"{TEMPLATE}taint/spot": ":NoExecute",
        f"{TEMPLATE}resources/ephemeral-storage": "100Gi",
        "nodetide/market": "on-demand",
        "nodetide/threshold": "70",
        "nodetide/max-simultaneous": "all",
        "nodetide/replace": "false",
    }
    assert not tag(**options)["changed"]

    tag(labels={"tier": 3}, purge=True)
    tag(market="auto", state="absent")
    assert tags.keys() - sandbox.tags("gpu").keys() == {f"{TEMPLATE}label/fast", "nodetide/market"}
    assert "Someone else has set" in refusal("asg_tags", labels={"team": "web"})
    tag(state="absent", taints={}, purge=True)
    assert [key for key in sandbox.tags("gpu") if "/taint/" in key or "threshold" in key] == ["nodetide/threshold"]
    tag(state="absent", discovery=False)
    assert sandbox.tags("gpu").keys() == {*DISCOVERED, f"{TEMPLATE}label/team", RECORD}
    tag(labels={"team": "web"}, force=True)
    assert sandbox.tags("gpu")[f"{TEMPLATE}label/team"] == "web"


def test_a_run_that_dies_between_calls_forgets_no_tag(sandbox):
    sandbox.create_group("web", size=0)
    before = account_contents(sandbox)
    sandbox.fault("CreateOrUpdateTags", "AccessDenied", skip=1)
    refusal("asg_tags", labels={f"label-{number}": "x" for number in range(40)})
    assert len(sandbox.tags("web")) == 26
    tag(state="absent")
    assert account_contents(sandbox) == before


def test_refusals_come_before_any_write(sandbox):
    sandbox.create_group("web", size=0)
    sandbox.create_group("elsewhere", size=0, cluster="staging")
    for options, message in [
        ({"cluster_name": "prdo"}, "nearest first: prod"),
        ({"names": ["web", "wbe"]}, "no Auto Scaling group named 'wbe'"),
        ({"names": ["web", "elsewhere"]}, "belongs to the cluster staging"),
        ({"labels": {"team": "{{ a }}"}}, "up to 63 letters"),
        ({"labels": {"a b": "c"}}, "Use a Kubernetes key"),
        ({"labels": {f"{'a' * 50}.com/{'b' * 50}": "c"}}, "128 characters"),
        ({"labels": {f"label-{number}": "x" for number in range(47)}}, "would have 51 tags"),
        ({"taints": {"gpu": "yes"}}, "value:Effect"),
        ({"resources": {"memory": "4 GB"}}, "Use a quantity"),
        ({"market": "spot"}, "auto, on-demand"),
    ]:
        assert message in refusal("asg_tags", **options)
    assert not sandbox.calls(product=True, write=True)
