"""The modules on Magnum's real drivers, judged by what those write into Kubernetes."""

import pytest

from tests.support.magnum_drivers import FIT_TEMPLATE
from tests.support.openstack import ONE_HOST, wait_for
from tests.support.running import run_module

pytestmark = pytest.mark.xdist_group("openstack")
TEMPLATE, CLUSTER, GROUP = "magnum_cluster_template", "magnum_cluster", "magnum_nodegroup"
only_capi_helm = pytest.mark.parametrize("driver", ["capi-helm"], indirect=True)
only_cluster_api = pytest.mark.parametrize("driver", ["cluster-api"], indirect=True)
PEERS_CALLS = 3  # openstack.cloud's, for an unchanged template or cluster: see tests/benchmarks/bench_openstack.py


@pytest.fixture
def role():
    """A member sees no other project's clusters, so its first cluster's driver is unknown."""
    return "member"


def said(result):
    return " ".join(result["warnings"])


def test_a_whole_life_o9_o10_o11_o14_o15(openstack, driver, converge, refused):
    least = {"cluster-api": 0, "capi-helm": 1}[driver.cloud]
    made = converge(TEMPLATE, name="k8s", labels=ONE_HOST, **FIT_TEMPLATE)
    assert "Chose dns_nameserver 203.0.113.53, from the subnets of public" in said(made)
    assert "Chose network_driver calico" in said(made)
    cluster = {"name": "prod", "min_node_count": 1, "max_node_count": 5}
    assert "Chose the label kube_tag=v1.31.4" in said(converge(CLUSTER, cluster_template_id="k8s", **cluster))
    written = driver.written("prod")
    assert (written.sizes(), written.versions()) == ({"default-worker": (1, 1, 5)}, {"v1.31.4"})
    assert written.dns_servers() == ["203.0.113.53"]
    wait_for(lambda: written.autoscaler().get("status", {}).get("readyReplicas"))

    batch = {"cluster": "prod", "name": "batch"}
    made = converge(GROUP, **batch, max_node_count=10)
    assert ("Chose min_node_count 1 for batch" in said(made)) == bool(least)
    assert written.sizes()["batch"] == (least, least, 10)
    written.autoscale("batch", 4)
    converge(GROUP, **batch, max_node_count=15)
    assert "keeps its maximum of 15" in refused(GROUP, **batch, max_node_count=0)
    assert written.sizes()["batch"] == (least, 4, 15)

    driver.add_template("far", "v1.34.1")
    assert "Upgrade to v1.32 first" in refused(CLUSTER, cluster_template_id="far", **cluster)
    following = driver.add_template("next", "v1.32.2")
    upgraded = converge(CLUSTER, cluster_template_id="next", labels={"kube_tag": "v1.32.2"}, **cluster)
    assert (upgraded["cluster"]["coe_version"], written.versions()) == ("v1.32.2", {"v1.32.2"})
    assert written.sizes() == {"default-worker": (1, 1, 5), "batch": (least, 4, 15)}

    for module, task in ((TEMPLATE, {"name": "k8s"}), (CLUSTER, cluster | {"cluster_template_id": following["uuid"]})):
        openstack.clear_calls()
        assert not run_module(module, cloud=driver.cloud, **task)["changed"]
        assert 0 < len(openstack.calls()) <= PEERS_CALLS

    converge(GROUP, **batch, state="absent")
    assert list(written.sizes()) == ["default-worker"]
    converge(CLUSTER, name="prod", state="absent")
    converge(TEMPLATE, name="k8s", state="absent")
    assert driver.account.server_groups() == []
    wait_for(written.is_gone)


@pytest.mark.drivers
def test_a_cluster_that_does_not_autoscale_is_resized(driver, converge):
    driver.add_template(master_lb_enabled=True)
    converge(CLUSTER, name="prod", cluster_template_id="k8s", node_count=2)
    written = driver.written("prod")
    converge(GROUP, cluster="prod", name="pool", node_count=0)
    assert written.sizes() == {"default-worker": (None, 2, None), "pool": (None, 0, None)}
    converge(CLUSTER, name="prod", node_count=1, master_count=3)
    assert (written.control_plane()["spec"]["replicas"], written.sizes()["default-worker"]) == (3, (None, 1, None))
    assert "Nothing will scale pool" in said(converge(GROUP, cluster="prod", name="pool", max_node_count=2))
    converge(GROUP, cluster="prod", name="pool", node_count=3, max_node_count=0)
    assert written.sizes()["pool"] == (None, 3, None)


@pytest.mark.drivers
def test_bounds_move_and_the_autoscalers_count_stays(driver, converge, tmp_path):
    written = driver.add_cluster()
    pool = {"cluster": "prod", "name": "pool"}
    converge(GROUP, **pool, min_node_count=1, max_node_count=2)
    converge(GROUP, **pool, min_node_count=3, max_node_count=7)
    written.autoscale("pool", 6)
    converge(GROUP, **pool, min_node_count=2, max_node_count=6, shrink=False)
    converge(CLUSTER, name="prod", max_node_count=4)
    assert written.sizes() == {"default-worker": (1, 1, 4), "pool": (2, 6, 6)}
    converge("magnum_kubeconfig", cluster="prod", path=str(tmp_path / "config"))


@pytest.mark.drivers
def test_a_group_with_only_a_count_gets_that_many_nodes(driver, converge, refused):
    written = driver.add_cluster()
    made = converge(GROUP, cluster="prod", name="fixed", node_count=3)
    assert "Chose min_node_count 3 for fixed" in said(made)
    assert written.sizes()["fixed"] == {"cluster-api": (3, 3, 4), "capi-helm": (None, 3, None)}[driver.cloud]
    assert ("autoscale from 3 to 4 nodes" in said(made)) == (driver.cloud == "cluster-api")
    made = converge(GROUP, cluster="prod", name="wide", node_count=3, min_node_count=2, max_node_count=5)
    assert "starts wide at its minimum of 2 nodes" in said(made)
    assert written.sizes()["wide"] == (2, 2, 5)
    assert "no group without a maximum" in refused(GROUP, cluster="prod", name="open", max_node_count=0)


@pytest.mark.drivers
@pytest.mark.parametrize(
    ("task", "labels", "on_cluster_api", "on_capi_helm"),
    [
        ({"max_node_count": 3}, {}, (0, 1, 3), (1, 1, 3)),
        (
            {"min_node_count": 2, "max_node_count": 4},
            {"min_node_count": "1", "max_node_count": "9"},
            (2, 2, 4),
            (2, 2, 4),
        ),
        ({}, {"auto_scaling_enabled": "true", "min_node_count": "2", "max_node_count": "6"}, (2, 2, 6), (2, 2, 6)),
    ],
    ids=["no minimum", "options over labels", "labels alone"],
)
def test_a_new_clusters_bounds_are_those_in_force(driver, converge, task, labels, on_cluster_api, on_capi_helm):
    driver.add_template(labels=labels)
    converge(CLUSTER, name="prod", cluster_template_id="k8s", **task)
    expected = on_cluster_api if driver.cloud == "cluster-api" else on_capi_helm
    assert driver.written("prod").sizes() == {"default-worker": expected}


@pytest.mark.drivers
@only_capi_helm
def test_what_capi_helm_would_refuse_or_ignore_is_refused_first(driver, converge, refused):
    written = driver.add_cluster()
    converge(GROUP, cluster="prod", name="a-b", image_id="kube-capi", min_node_count=1, max_node_count=5)
    for task, message in (
        ({"name": "new", "min_node_count": 0, "max_node_count": 2}, "cannot scale a group to 0 nodes"),
        ({"name": "a-b", "min_node_count": 0}, "cannot scale a group to 0 nodes"),
        ({"name": "a-b", "max_node_count": 1, "shrink": False}, "may have given it up to 5"),
        ({"name": "default-worker", "min_node_count": 2}, "from the cluster's label, which is 1"),
        ({"name": "new", "flavor_id": "m1.small"}, "needs at least 2 and 2048"),
        ({"name": "new", "image_id": driver.add_image("v1.31.4")}, "Leave image_id out"),
        ({"name": "g1"}, "3 or more"),
        ({"name": "a.b"}, "the MachineDeployment of the node group a-b"),
        ({"name": "n" * 46}, "takes 45"),
    ):
        for check_mode in (True, False):
            assert message in refused(GROUP, cluster="prod", check_mode=check_mode, **task)
    driver.account.add_image("bare", os_distro="ubuntu")
    driver.add_template("unfit", image_id="bare", flavor_id="m1.small", network_driver="flannel")
    message = refused(CLUSTER, name="second", cluster_template_id="unfit")
    assert all(part in message for part in ("kube_version=v1.31.4", "m1.small has 1 vCPUs", "is flannel"))
    driver.add_template("mislabelled", labels={"kube_tag": "v1.32.0"})
    assert "installs what the image kube-capi holds" in refused(CLUSTER, name="prod", cluster_template_id="mislabelled")

    converge(CLUSTER, name="prod", master_count=3)  # its masters always have a load balancer
    assert written.control_plane()["spec"]["replicas"] == 3


@pytest.mark.drivers
@only_cluster_api
def test_what_magnum_cluster_api_would_refuse_is_refused_first(driver, converge, refused):
    written = driver.add_cluster()
    labels = {"kube_tag": "1.32.0", "auto_healing_enabled": "nope", "server_group_policies": "afinity"}
    driver.add_template("unfit", labels=labels, dns_nameserver=None, network_driver="flannel")
    common = ("no dns_nameserver", "is flannel", "as in v1.32.0")
    message = refused(CLUSTER, name="second", cluster_template_id="unfit")
    assert all(part in message for part in (*common, "'nope'. Use true or false", "'afinity'"))
    message = refused(CLUSTER, name="prod", cluster_template_id="unfit")
    assert all(part in message for part in common)
    assert "part of a node's label" in refused(GROUP, cluster="prod", name="new", role="batch jobs")

    converge(GROUP, cluster="prod", name="g1", flavor_id="m1.small", min_node_count=0, max_node_count=2)
    converge(CLUSTER, name="prod", min_node_count=2, max_node_count=3)
    assert (written.sizes()["g1"], written.server("g1")["flavor"]) == ((0, 0, 2), "m1.small")
    assert written.sizes()["default-worker"][::2] == (2, 3)


@pytest.mark.drivers
@only_cluster_api
def test_o9_a_template_with_no_dns_is_named_as_the_cause(driver):
    driver.add_template(dns_nameserver=None)
    result = run_module(CLUSTER, cloud=driver.cloud, name="prod", cluster_template_id="k8s")
    assert "If this cloud's driver is magnum-cluster-api, it will fail" in said(result)
    assert "The template has no dns_nameserver" in result["msg"]


@pytest.mark.drivers
def test_o11_a_downgrade_or_another_drivers_template_is_refused(driver, refused):
    driver.add_cluster()
    for version in ("v1.31.3", "v1.30.9"):
        driver.add_template(version, version)
        for check_mode in (True, False):
            assert "cannot be downgraded" in refused(
                CLUSTER, name="prod", cluster_template_id=version, check_mode=check_mode
            )
    driver.add_template("next", "v1.32.2")
    assert "the label kube_tag" in refused(CLUSTER, name="prod", cluster_template_id="next", labels="kube_tag=v1.31.4")


@pytest.mark.drivers
def test_o11_a_failed_upgrade_fails_each_run_until_a_retry_works(driver, converge):
    """The failure leaves a further group UPDATE_IN_PROGRESS, which must not hold up the retry."""
    written = driver.add_cluster()
    assert not run_module(GROUP, cloud=driver.cloud, cluster="prod", name="pool", max_node_count=3)["failed"]
    driver.add_template("next", "v1.32.2")
    task = {"name": "prod", "cluster_template_id": "next", "timeout": 300}
    written.refuse_upgrades()
    for _ in range(2):
        result = run_module(CLUSTER, cloud=driver.cloud, **task)
        assert (result["failed"], result["changed"]) == (True, True), result
        assert "version cannot be changed" in result["msg"]
    assert written.control_plane()["spec"]["version"] == "v1.31.4"

    written.refuse_upgrades(False)
    assert "its upgrade to v1.32.2 has failed" in said(converge(CLUSTER, **task))
    assert written.versions() == {"v1.32.2"}
    assert not run_module(GROUP, cloud=driver.cloud, cluster="prod", name="default-worker", labels="kube_tag=v1.32.2")[
        "failed"
    ]


@pytest.mark.drivers
@only_cluster_api
def test_o11_another_change_does_not_hide_a_failed_upgrade(driver, converge, refused):
    written = driver.add_cluster()
    with pytest.raises(AssertionError, match="cannot be increased"):
        driver.account.upgrade("prod", driver.add_template("far", "v1.34.1"))
    converge(GROUP, cluster="prod", name="default-worker", max_node_count=4)
    wait_for(lambda: driver.account.clusters()[0]["status"] == "UPDATE_COMPLETE")

    assert "runs v1.31.4, and an upgrade to v1.34.1" in refused(CLUSTER, name="prod", cluster_template_id="far")
    assert "its upgrade to v1.34.1 has failed" in said(run_module(CLUSTER, cloud=driver.cloud, name="prod"))
    driver.add_template("next", "v1.32.2")
    converge(CLUSTER, name="prod", cluster_template_id="next")
    assert written.versions() == {"v1.32.2"}


@pytest.mark.drivers
@only_capi_helm
def test_o11_capi_helm_is_not_sent_on_from_an_upgrade_that_it_cannot_complete(driver, refused):
    driver.add_cluster()
    with pytest.raises(AssertionError, match="cannot be increased"):
        driver.account.upgrade("prod", driver.add_template("far", "v1.34.1"))
    for template in ("far", "prod-template"):
        assert "must first complete the upgrade to v1.34.1" in refused(
            CLUSTER, name="prod", cluster_template_id=template
        )


@pytest.mark.drivers
def test_a_replaced_template_upgrades_the_cluster_and_keeps_its_dns(driver, converge):
    converge(TEMPLATE, name="k8s", labels=ONE_HOST, dns_nameserver="192.0.2.1, 192.0.2.2", **FIT_TEMPLATE)
    task = {"name": "prod", "cluster_template_id": "k8s", "max_node_count": 2}
    converge(CLUSTER, **task)
    newer = {"image_id": driver.add_image("v1.31.9"), "labels": ONE_HOST | {"kube_tag": "v1.31.9"}}
    assert "192.0.2.1,192.0.2.2, from the template k8s" in said(
        converge(TEMPLATE, name="other", **FIT_TEMPLATE | newer)
    )
    converge(TEMPLATE, name="k8s", replace=True, **newer)
    assert run_module(CLUSTER, cloud=driver.cloud, wait=False, labels="kube_tag=v1.31.9", **task)["changed"]
    again = run_module(CLUSTER, cloud=driver.cloud, labels="kube_tag=v1.31.9", **task)
    assert (again["failed"], again["changed"], again["cluster"]["coe_version"]) == (False, False, "v1.31.9"), again
    written = driver.written("prod")
    assert (written.versions(), written.dns_servers()) == ({"v1.31.9"}, ["192.0.2.1", "192.0.2.2"])
