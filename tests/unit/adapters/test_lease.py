"""N8: no reply ends the renewal of the Lease in silence."""

import threading
from unittest import mock

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._kube import lease


def lease_on(kube):
    return lease.Lease(kube, "kube-system", "spot", "me", "note")


@pytest.mark.parametrize(
    "spec",
    [None, {"leaseDurationSeconds": None}, {"holderIdentity": "other", "renewTime": "0001-01-01T00:00:00+01:00"}],
)
def test_a_lease_that_nobody_can_hold_is_taken(spec):
    ours = lease_on(mock.Mock(get=lambda _: {"metadata": {"annotations": None}, "spec": spec}))
    assert ours.acquire() is None
    ours.release("")


def test_renewal_outlasts_any_error_and_one_that_stays_fails_the_next_write(monkeypatch):
    monkeypatch.setattr(lease, "_RENEW_EVERY", 0.01)
    monkeypatch.setattr(lease, "_TRUSTED_FOR", 0)
    asked, asked_again = [], threading.Event()

    def get(path):
        asked.append(path)
        if len(asked) > 3:
            asked_again.set()
        if len(asked) > 1:
            raise KeyError("metadata")

    ours = lease_on(mock.Mock(get=get))
    ours.acquire()
    assert asked_again.wait(60)
    with pytest.raises(KeyError):
        ours.confirm()
    with pytest.raises(KeyError):
        ours.release("")
