import sys

from tests.support.running import run_module, run_tool


def test_no_sdk_is_imported_before_it_is_needed():
    modules = "cluster_autoscaler, magnum_cluster, magnum_kubeconfig, openstack_doctor_info"
    program = f"import sys; from ansible_collections.nodetide.autoscale.plugins.modules import {modules}; "
    run = run_tool("python", "-c", program + "print(sys.modules.keys() & {'openstack', 'keystoneauth1', 'botocore'})")
    assert run.stdout.strip() == "set()"


def test_a_missing_sdk_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openstack", None)
    assert "pip install openstacksdk" in run_module("nova_server_group", name="a", policy="affinity")["msg"]
