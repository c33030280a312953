"""Waiting, on the orders of events that a slow conductor brings about."""

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import NodetideError, ServiceError
from ansible_collections.nodetide.autoscale.plugins.module_utils._magnum import work


def record(status, count=1, at=1):
    return {"name": "prod", "status": status, "node_count": count, "updated_at": at, "status_reason": f"reason {at}"}


def finish(monkeypatch, before, *readings):
    monkeypatch.setattr(work.time, "sleep", lambda seconds: None)
    queue = list(readings)

    def read():
        if isinstance(queue[0], Exception):
            raise queue.pop(0)
        return queue.pop(0)

    return work.Work(None, {"wait": True, "timeout": 60}).finish("cluster", before, read, {"node_count": 2})


@pytest.mark.parametrize("old", ["UPDATE_COMPLETE", "UPDATE_FAILED", "ROLLBACK_COMPLETE"])
def test_the_status_of_the_work_before_is_not_taken_for_ours(monkeypatch, old):
    done = record("UPDATE_COMPLETE", 2, at=3)
    outage = ServiceError("Bad gateway", status=502)
    assert finish(monkeypatch, record(old), record(old), outage, record("UPDATE_IN_PROGRESS", 2), done) == done


def test_a_failure_between_two_looks_is_noticed(monkeypatch):
    with pytest.raises(NodetideError, match="reason 2"):
        finish(monkeypatch, record("UPDATE_FAILED"), record("UPDATE_FAILED"), record("UPDATE_FAILED", at=2))


def test_the_wait_ends_though_the_autoscaler_has_moved_on(monkeypatch):
    moved = record("UPDATE_COMPLETE", 5, at=3)
    assert finish(monkeypatch, record("CREATE_COMPLETE"), record("UPDATE_IN_PROGRESS", 2), moved) == moved


def test_a_deletion_is_over_only_when_the_record_is_gone():
    readings = [record("DELETE_IN_PROGRESS"), record("DELETE_COMPLETE"), None]
    work.Work(None, {"wait": True, "timeout": 60}).finish_deletion(
        "cluster", record("CREATE_COMPLETE"), lambda: readings.pop(0)
    )
    assert readings == []


@pytest.mark.parametrize("seen", [[], [record("UPDATE_IN_PROGRESS", 2), record("ROLLBACK_IN_PROGRESS", 2)]])
def test_an_update_that_was_rolled_back_has_failed(monkeypatch, seen):
    with pytest.raises(NodetideError, match=r"ROLLBACK_COMPLETE: reason 2.*has undone it"):
        finish(monkeypatch, record("UPDATE_COMPLETE"), *seen, record("ROLLBACK_COMPLETE", at=2))
