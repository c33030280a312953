"""Tasks against a Magnum that is as slow as a production one."""

from types import SimpleNamespace

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import NodetideError
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.runner import Request
from ansible_collections.nodetide.autoscale.plugins.module_utils._magnum import cluster, sizing, work

HIDDEN = {"uuid": "t1", "name": "kube-1.30", "project_id": "operator", "public": True, "labels": {}}


class SlowMagnum:
    """Each pause of the task brings about the next of `events`: a record, and its new fields."""

    project_id = "ours"

    def __init__(self):
        shared = {"status": "UPDATE_COMPLETE", "updated_at": 1, "labels": {}, "node_count": 1}
        group = shared | {"cluster_id": "prod", "is_default": True, "min_node_count": 0, "max_node_count": None}
        self.records = {role: group | {"uuid": role, "name": role, "role": role} for role in ("master", "worker")}
        self.records["prod"] = shared | {
            "uuid": "prod",
            "name": "prod",
            "project_id": "ours",
            "cluster_template_id": "t1",
        }
        self.events = []

    def pause(self, seconds):
        uuid, fields = self.events.pop(0)
        self.records[uuid] |= fields

    def cluster(self, uuid):
        return self.records[uuid] | {"master_count": self.records["master"]["node_count"]}

    def clusters(self):
        return [self.cluster("prod")]

    def nodegroup(self, cluster_id, uuid):
        return dict(self.records[uuid])

    def nodegroup_summaries(self, cluster_id):
        return [self.records["master"], self.records["worker"]]

    def templates(self):
        return []

    def template(self, uuid):
        return HIDDEN if uuid == HIDDEN["uuid"] else None

    def resize(self, group, node_count):
        assert self.records["prod"]["status"] != "CREATE_IN_PROGRESS", "the conductor drops this request"
        self.records[group["uuid"]] |= {"node_count": node_count, "status": "UPDATE_IN_PROGRESS"}
        done = {"status": "UPDATE_COMPLETE"}
        self.events += [("prod", {"status": "UPDATE_IN_PROGRESS"}), (group["uuid"], done), ("prod", done)]


@pytest.fixture
def magnum(monkeypatch):
    slow = SlowMagnum()
    monkeypatch.setattr(cluster, "Cloud", lambda params: None)
    monkeypatch.setattr(cluster, "Magnum", lambda cloud: slow)
    monkeypatch.setattr(work, "time", SimpleNamespace(sleep=slow.pause, monotonic=lambda: 0))
    return slow


def ensure(**given):
    unset = dict.fromkeys([*cluster.FIXED_OPTIONS, *sizing.size_options(), "master_count", "cluster_template_id"])
    return cluster.ensure_cluster(
        Request(unset | {"name": "prod", "state": "present", "wait": True, "timeout": 60} | given)
    )


@pytest.mark.parametrize(("wait", "status", "left"), [(True, "UPDATE_COMPLETE", 0), (False, "UPDATE_IN_PROGRESS", 3)])
def test_the_new_count_of_masters_is_not_taken_for_the_end_of_their_resize(magnum, wait, status, left):
    shown = ensure(master_count=3, wait=wait).values["cluster"]
    assert (shown["master_count"], shown["status"], len(magnum.events)) == (3, status, left)


@pytest.mark.parametrize("reference", ["kube-1.30", "t1"])
def test_a_cluster_whose_template_was_hidden_is_unchanged(magnum, reference):
    outcome = ensure(cluster_template_id=reference)
    assert (outcome.changed, outcome.failure) == (False, "")


def test_the_hidden_template_does_not_stand_in_for_another(magnum):
    assert "no template 'kube-1.31'" in ensure(cluster_template_id="kube-1.31").failure


def resize_during_creation(magnum, end):
    magnum.records["prod"]["status"] = "CREATE_IN_PROGRESS"
    magnum.events = [("prod", {"status": end})]
    job = work.Work(magnum, {"wait": True, "timeout": 60})
    return job.bring_to_size(magnum.cluster("prod"), magnum.nodegroup("prod", "worker"), sizing.WantedSize(2))


def test_a_complete_group_is_resized_only_when_its_cluster_is_complete(magnum):
    assert resize_during_creation(magnum, "CREATE_COMPLETE")["node_count"] == 2


def test_no_group_is_resized_in_a_cluster_whose_creation_fails(magnum):
    with pytest.raises(NodetideError, match="prod is CREATE_FAILED"):
        resize_during_creation(magnum, "CREATE_FAILED")
    assert magnum.records["worker"]["node_count"] == 1
