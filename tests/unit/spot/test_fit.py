"""A new node counts only if the old one's pods could run on it."""

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.model.group import Instance
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.model.situation import Situation
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.observe import nodes, pods
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.replace import fit

SPOT_TAINT = {"key": "lifecycle", "value": "spot", "effect": "NoSchedule"}
GPU = {"nvidia.com/gpu": "1"}


def instance(name, taints=(), allocatable=None):
    node = {
        "metadata": {"name": name, "resourceVersion": "1"},
        "spec": {"providerID": f"aws:///a/{name}", "taints": taints},
        "status": {"allocatable": {"cpu": "2", **(allocatable or {})}},
    }
    return Instance(name, "m5.large", "a", "spot", 0, node=nodes.read_nodes([node])[name])


def objection(old, new, **spec):
    raw = {"metadata": {"namespace": "shop", "name": "web", "uid": "1"}, "spec": spec}
    situation = Situation(None, None, None, 0, pods=lambda node: (pods.read_pod(raw, [], is_runner=False),))
    return fit.unschedulable(situation, [old], [new])


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "lifecycle", "operator": "Exists"}, True),
        ({"key": "lifecycle", "value": "spot"}, True),
        ({"key": "lifecycle", "operator": "Equal", "value": "spot", "effect": "NoSchedule"}, True),
        ({"key": "lifecycle"}, False),
        ({"key": "lifecycle", "value": "normal"}, False),
        ({"key": "other", "operator": "Exists"}, False),
        ({"operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_a_taint_of_the_new_node_must_be_tolerated(toleration, tolerated):
    said = objection(instance("old"), instance("new", [SPOT_TAINT]), tolerations=[toleration])
    assert said == ("" if tolerated else "Waiting for node new to take pod shop/web: it has the taint lifecycle.")


def test_a_soft_taint_or_one_that_the_old_node_has_too_is_no_objection():
    assert not objection(instance("old"), instance("new", [SPOT_TAINT | {"effect": "PreferNoSchedule"}]))
    assert not objection(instance("old", [SPOT_TAINT]), instance("new", [SPOT_TAINT]))


@pytest.mark.parametrize("offered", [{}, {"nvidia.com/gpu": "0"}])
def test_a_device_that_a_pod_uses_must_be_there(offered):
    old, new, training = instance("old", allocatable=GPU), instance("new", allocatable=offered), {"limits": GPU}
    assert objection(old, new, containers=[{"resources": training}]).endswith("it has no nvidia.com/gpu.")
    assert not objection(old, new, containers=[{}])
    assert not objection(old, instance("new", allocatable=GPU), containers=[{"resources": training}])
