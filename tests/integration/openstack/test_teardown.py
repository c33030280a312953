"""A teardown removes what has our mark and no user, and nothing else."""

import pytest

from tests.support.box import belongings, flavor, public_key
from tests.support.openstack import wait_for
from tests.support.running import run_module

pytestmark = pytest.mark.xdist_group("openstack")


@pytest.fixture
def admin(log_in):
    return log_in("admin")


@pytest.fixture
def wanted(admin, tmp_path):
    (tmp_path / "kube.qcow2").write_bytes(bytes(2048))
    return {
        "image": {
            "name": f"kube-{admin.project_id}",
            "file": str(tmp_path / "kube.qcow2"),
            "os_distro": "fedora-coreos",
        },
        "flavors": [flavor(admin, "node")],
        "network": {"name": admin.project_id, "physical_network": admin.project_id, "cidr": "192.0.2.0/24"},
        "keypair": {"name": "key", "public_key": public_key()},
    }


def prepare(wanted, made_for, cloud="modern"):
    result = run_module("magnum_prerequisites", cloud=cloud, made_for=made_for, **wanted)
    assert not result["failed"], result


def build(account, wanted, name, marked=True):
    fields = {
        "image_id": wanted["image"]["name"],
        "external_network_id": wanted["network"]["name"],
        "keypair_id": "key",
    }
    fields |= dict.fromkeys(("flavor_id", "master_flavor_id"), wanted["flavors"][0]["name"])
    template = account.add_template(f"{name}-v1.31.4", labels={"nodetide_template_of": name}, **fields)
    labels = {"labels": {"nodetide_cluster_of": name}} if marked else {}
    return account.add_cluster_of(template, name, **labels)


def tear_down(name="box", cloud="modern", **options):
    result = run_module("magnum_teardown", cloud=cloud, cluster_name=name, **options)
    assert not result["failed"], result
    return [one["kind"] for one in result["removed"]], {one["kind"]: one["reason"] for one in result["kept"]}


def test_what_two_clusters_share_goes_with_the_last(admin, wanted, converge):
    prepare(wanted, "first")
    build(admin, wanted, "first")
    build(admin, wanted, "second")
    assert tear_down("never-made") == ([], {})
    removed, kept = tear_down("first")
    assert removed == ["cluster", "template"]
    assert kept.keys() == {"image", "flavor", "key pair", "network"}
    assert all("second" in reason for reason in kept.values())

    result = converge("magnum_teardown", cluster_name="second")
    assert [one["kind"] for one in result["removed"]] == [
        "cluster",
        "template",
        "image",
        "flavor",
        "key pair",
        "network",
    ]
    assert belongings(admin) == []


def test_what_was_found_is_listed_and_kept(admin, wanted, tmp_path):
    prepare(wanted, None)
    cluster = build(admin, wanted, "box", marked=False)  # it inherits the template's mark, which is not a cluster's
    for name, labels in (("pool", {"nodetide_nodegroup_of": "box"}), ("theirs", None)):
        assert run_module("magnum_nodegroup", cloud="modern", cluster="box", name=name, labels=labels)["changed"]
    (tmp_path / "config").write_text("another: cluster")
    before = belongings(admin)

    removed, kept = tear_down(kubeconfig=str(tmp_path / "config"))
    assert (removed, belongings(admin), (tmp_path / "config").exists()) == (["node group"], before, True)
    assert kept == dict.fromkeys(
        ("cluster", "node group", "image", "flavor", "key pair", "network"), "it has no mark of ours"
    ) | {
        "template": "the cluster box uses it",
        "kubeconfig": "it does not lead to a cluster of ours alone",
    }
    admin.call("magnum", "DELETE", f"/clusters/{cluster['uuid']}")
    wait_for(lambda: not admin.clusters())
    assert tear_down()[0] == ["template"]


def test_a_server_a_port_and_a_snapshot_keep_what_they_use(admin, wanted, refused):
    network = {"name": admin.project_id, "router:external": True}
    network = admin.call("neutron", "POST", "/networks", {"network": network})["network"]
    prepare(wanted, "box", cloud="nova-2.14")
    (image,) = admin.call("glance", "GET", f"/images?name=kube-{admin.project_id}")["images"]
    admin.add_image("snapshot", **{key: value for key, value in image.items() if key.startswith("nodetide")})
    admin.stack.admin.add_image(image["name"], **{key: image[key] for key in image if key.startswith("nodetide")})
    assert tear_down("other", image=image["name"], check_mode=True)[1]["image"] == "it has no mark of ours"
    (made,) = (one for one in admin.call("nova", "GET", "/flavors")["flavors"] if admin.project_id in one["id"])
    server = {"name": "by-hand", "imageRef": image["id"], "flavorRef": made["id"], "networks": "none"}
    server = admin.call("nova", "POST", "/servers", {"server": server})["server"]
    port = admin.call("neutron", "POST", "/ports", {"port": {"network_id": network["id"]}})["port"]
    key = admin.call("nova", "GET", "/os-keypairs/key")["keypair"]["public_key"]
    admin.call("nova", "POST", "/os-keypairs", {"keypair": {"name": "copy", "public_key": key}})

    out_of_sight = {"auth": admin.auth, "region_name": "RegionOne", "container_infra_interface": "internal"}
    assert "its clusters could not be seen" in refused("magnum_teardown", cloud=out_of_sight, cluster_name="box")
    assert tear_down(cloud="no-magnum") == (
        ["key pair"],
        dict.fromkeys(("image", "flavor"), "the server by-hand uses it") | {"subnet": f"the port {port['id']} uses it"},
    )
    admin.call("nova", "DELETE", f"/servers/{server['id']}")
    admin.call("neutron", "DELETE", f"/ports/{port['id']}")
    assert tear_down(cloud="nova-2.14") == (["image", "flavor", "subnet"], {})
    assert belongings(admin) == sorted([admin.project_id, "snapshot", "copy"])
    admin.call("neutron", "DELETE", f"/networks/{network['id']}")
