import json

from tests.support.running import run_module

TASK = {"name": "workers", "policy": "anti-affinity"}


def test_a_clouds_yaml_past_the_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "clouds.yaml").write_text("#" * 5_000_001)
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    assert "is larger than 5000000 bytes" in run_module("nova_server_group", cloud="prod", **TASK)["msg"]


def test_a_task_that_ansible_refuses_shows_no_secret():
    auth = {"username": "admin", "password": "hunter2"}
    result = run_module("nova_server_group", cloud={"auth": auth}, interface="nowhere", **TASK)
    assert "interface must be one of" in result["msg"]
    assert "hunter2" not in json.dumps(result)
