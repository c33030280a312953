"""The clouds cluster-api and capi-helm themselves, driven without the product."""

import pytest

from tests.support.openstack import wait_for

pytestmark = [pytest.mark.xdist_group("openstack"), pytest.mark.drivers]


def test_a_cluster_is_written_scaled_and_removed(driver):
    written = driver.add_cluster()
    assert (written.versions(), written.dns_servers()) == ({"v1.31.4"}, ["203.0.113.53"])
    wait_for(lambda: written.autoscaler().get("status", {}).get("readyReplicas"))
    written.autoscale("default-worker", 2)
    assert len(written.items("machines")) == 2

    with pytest.raises(AssertionError, match=r"cannot be increased from v1\.31\.4 to v1\.33\.0"):
        driver.account.upgrade("prod", driver.add_template("far", "v1.33.0"))
    assert written.control_plane()["spec"]["version"] == "v1.31.4"

    driver.account.call("magnum", "DELETE", driver.account.cluster_path("prod"))
    wait_for(lambda: not driver.account.clusters() and written.is_gone())
