from types import SimpleNamespace

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError
from ansible_collections.nodetide.autoscale.plugins.module_utils._magnum import (
    bounds,
    dns,
    drivers,
    requirements,
    versions,
)
from ansible_collections.nodetide.autoscale.plugins.module_utils._magnum.sizing import WantedSize

BY_CLUSTER_API, BY_CAPI_HELM = "kube-sij7p", "prod-uy74vc3cdh23"


@pytest.mark.parametrize(
    ("stack_id", "traits"),
    [
        (None, None),
        ("0a0a0a0a-0000-0000-0000-000000000001", drivers.HEAT),
        (BY_CLUSTER_API, drivers.CLUSTER_API),
        (BY_CAPI_HELM, drivers.CAPI_HELM),
        ("kube-uy74vc3cdh23", drivers.CAPI_HELM),
        ("something-else", drivers.EITHER),
    ],
)
def test_a_cluster_shows_its_driver(stack_id, traits):
    assert drivers.of_cluster({"stack_id": stack_id}) is traits


@pytest.mark.parametrize(
    ("image", "stack_ids", "traits"),
    [
        ({"os_distro": "fedora-coreos"}, [BY_CAPI_HELM], drivers.HEAT),
        ({"os_distro": "debian"}, [], drivers.CLUSTER_API),
        ({"os_distro": "ubuntu"}, [], drivers.EITHER),
        ({"os_distro": "ubuntu"}, [BY_CAPI_HELM], drivers.CAPI_HELM),
        ({"os_distro": "ubuntu"}, [BY_CAPI_HELM, BY_CLUSTER_API], drivers.EITHER),
        ({"os_distro": "flatcar"}, [BY_CAPI_HELM], drivers.EITHER),
        ({"os_distro": "ubuntu", "magnum_driver": "k8s_cluster_api_ubuntu"}, [BY_CAPI_HELM], drivers.CLUSTER_API),
        ({"os_distro": "ubuntu", "magnum_driver": "k8s_capi_helm_v1"}, [], drivers.CAPI_HELM),
    ],
)
def test_an_image_leads_to_the_driver_that_made_the_clusters_of_its_distro(image, stack_ids, traits):
    clusters = [{"stack_id": one, "coe_version": "v1.31.4", "cluster_template_id": "t"} for one in stack_ids]
    assert drivers.of_image(image, clusters, [{"uuid": "t", "cluster_distro": "ubuntu"}]) is traits


@pytest.mark.parametrize(
    ("wanted", "fault"),
    [
        ("v1.31.4", ""),
        (" V1.31.10\n", ""),
        ("1.32.0", ""),
        ("v1.32.99+vendor.1", ""),
        ("latest", ""),
        ("v1.33.0", "Upgrade to v1.32 first"),
        ("v2.0.0", "would skip"),
        ("v1.31.3", "downgraded"),
        ("v1.9.9", "downgraded"),
    ],
)
def test_an_upgrade_goes_one_minor_version_forward_at_most(wanted, fault):
    found = versions.upgrade_fault("v1.31.4", wanted)
    assert fault in found
    assert bool(found) == bool(fault)


@pytest.mark.parametrize(
    ("first", "second", "chosen"),
    [
        (b"nameserver 127.0.0.53\n", b"nameserver 192.0.2.1\nnameserver ::1\n", "192.0.2.1"),
        (b"\xef\xbb\xbfnameserver 192.0.2.1\r\n  nameserver\t192.0.2.2 # b\r\n", None, "192.0.2.1,192.0.2.2"),
        (b"#nameserver 192.0.2.1\n;caf\xe9\nnameserver 192.0.2.2\nnameserver 192.0.2.2", None, "192.0.2.2"),
        (b"".join(b"nameserver 192.0.2.%d\n" % n for n in range(1, 9)), None, "192.0.2.1,192.0.2.2,192.0.2.3"),
        (b"nameserver 169.254.0.2\nnameserver fe80::1%eth0\nnameserver 0.0.0.0\nnameserver dns\n", None, None),
        (None, None, None),
    ],
)
def test_the_hosts_resolvers_are_those_that_a_node_could_reach(tmp_path, monkeypatch, first, second, chosen):
    files = {tmp_path / "first": first, tmp_path / "second": second}
    for path, content in files.items():
        if content:
            path.write_bytes(content)
    monkeypatch.setattr(dns, "RESOLVER_FILES", files)
    assert getattr(dns.from_host(), "value", None) == chosen


def test_the_nodes_own_subnet_comes_before_the_external_ones():
    networks = [{"id": f"{name}-id", "name": name} for name in ("inside", "bare", "public")]
    servers = {"inside": ["192.0.2.1"], "bare": ["127.0.0.1"], "public": ["192.0.2.2"]}
    subnets = [
        {"id": f"{name}-subnet", "name": "", "network_id": f"{name}-id", "dns_nameservers": listed}
        for name, listed in servers.items()
    ]
    cloud = SimpleNamespace(networks=networks, external_networks=networks[2:], subnets=subnets)
    assert dns.choose_dns(cloud, subnet="inside-subnet", external="public").value == "192.0.2.1"
    assert dns.choose_dns(cloud, network="inside", external="public").value == "192.0.2.1"
    assert dns.choose_dns(cloud, network="bare", external="public").value == "192.0.2.2"


def test_a_flavor_that_the_driver_has_taken_shows_that_its_limits_are_lower():
    small = {"id": "1", "name": "small", "vcpus": 1, "ram": 2048}
    assert list(requirements.flavor_faults(drivers.CAPI_HELM, [small]))
    assert not list(requirements.flavor_faults(drivers.CAPI_HELM, [small], proven=[small]))


def test_only_what_both_drivers_fail_on_is_refused_while_the_driver_is_unknown():
    warnings = []
    requirements.enforce(drivers.EITHER, lambda driver: ["No DNS."] * driver.needs_dns, warnings.append)
    assert warnings == ["If this cloud's driver is magnum-cluster-api, it will fail. No DNS."]
    with pytest.raises(InputError, match=r"^No network\.$"):
        requirements.enforce(drivers.EITHER, lambda driver: ["No network."], warnings.append)


def test_an_option_and_the_tasks_own_label_must_agree():
    labels = {"min_node_count": "2"}
    with pytest.raises(InputError, match="Leave the label out"):
        bounds.first_labels(drivers.EITHER, labels, labels, WantedSize(None, 1, 3))
    with pytest.raises(InputError, match="below the label min_node_count"):
        bounds.first_count(labels, WantedSize(None, None, 1))
