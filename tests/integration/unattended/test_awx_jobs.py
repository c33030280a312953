"""The wrapper project under the real ansible-runner, with what AWX would put in the job's folder."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.nodetide.autoscale.plugins.filter.awx_templates import awx_templates

from tests.integration.unattended.tools import AUTO, install_runner, spot_instance
from tests.support.running import CHECKOUT, run_module

PROGRAMS = Path(sys.executable).parent


class Job:
    def __init__(self, sandbox, folder, playbook, token, variables, answers):
        self.folder = folder
        shutil.copytree(CHECKOUT / "extensions/awx", folder / "project")
        template = awx_templates(
            "prod", region="us-east-1", mode="schedule", jobs=[playbook], variables=variables, schedules={}
        )[playbook]
        defaults = {question["variable"]: question["default"] for question in template["survey_spec"]["spec"]}
        assert answers.keys() <= defaults.keys()
        survey = [f"{name}: !unsafe {json.dumps(answer)}\n" for name, answer in (defaults | answers).items()]
        fixed = {name: value for name, value in template["extra_vars"].items() if name not in defaults}
        injected = {
            "JOB_ID": "42",
            "AWS_ACCESS_KEY_ID": "AKIAEXAMPLEFORAJOB00",
            "AWS_SECRET_ACCESS_KEY": "the-secret-key-of-a-job",
            **dict.fromkeys(("AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"), "the-session-token-of-a-job"),
            "K8S_AUTH_HOST": sandbox.kube.server,
            "K8S_AUTH_API_KEY": token,
            "K8S_AUTH_VERIFY_SSL": "True",
            "K8S_AUTH_SSL_CA_CERT": str(folder / "env/authority"),
        }
        self.secrets = [injected[name] for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "K8S_AUTH_API_KEY")]
        for name, text in {
            "env/authority": sandbox.kube.authority,
            "env/envvars": json.dumps(injected),
            "env/awx_variables": yaml.safe_dump(fixed | {"awx_job_id": 42}) + "".join(survey),
            "env/cmdline": f"-e @{folder}/env/awx_variables",
            "inventory/hosts.json": json.dumps({"all": {"hosts": {}}}),
        }.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        machine = {name: os.environ[name] for name in ("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED", "PYTHONPATH")}
        self.process = subprocess.Popen(
            [PROGRAMS / "ansible-runner", "run", folder, "--playbook", f"{playbook}.yml", "--ident", "42", "--quiet"],
            env=machine | {"PATH": f"{PROGRAMS}:/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
        )

    def read(self, name):
        return (self.folder / "artifacts/42" / name).read_text()

    def artifacts(self):
        assert self.process.wait(300) == 0, self.read("stdout")
        events = [file.read_text() for file in (self.folder / "artifacts/42/job_events").glob("*.json")]
        assert not any(secret in event for event in events for secret in self.secrets)
        (stats,) = [event for event in map(json.loads, events) if event["event"] == "playbook_on_stats"]
        return stats["event_data"]["artifact_data"]


@pytest.fixture
def launch(sandbox, tmp_path_factory):
    install_runner(suspend=True)  # for its service account, which has the least rights
    own = yaml.safe_load(Path(sandbox.kubeconfig_for("spot-switch", "kube-system")).read_text())
    jobs = []

    def launch(playbook, token=own["users"][0]["user"]["token"], variables=None, **answers):
        jobs.append(Job(sandbox, tmp_path_factory.mktemp("job"), playbook, token, variables or {}, answers))
        return jobs[-1]

    yield launch
    for job in jobs:
        job.process.terminate()
        job.process.wait()


def descendants(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [each for file in files for child in file.read_text().split() for each in (int(child), *descendants(child))]


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def test_a_cancel_in_mid_drain_stops_everything_and_the_next_job_finishes(sandbox, launch):
    sandbox.create_group("web", size=1, min_size=1, max_size=1, tags=AUTO)
    sandbox.create_deployment("shop", group="web", replicas=1, annotations={"sandbox/stop-seconds": "600"})
    (pod,) = sandbox.pods("shop")
    job = launch("switch")
    path = f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}"
    sandbox.wait_until(lambda: "deletionTimestamp" in sandbox.kube.get(path)["metadata"], 120, "the eviction")
    processes = descendants(job.process.pid)
    assert len(processes) >= 3  # ansible-playbook, its worker and the module
    job.process.terminate()
    job.process.wait(60)
    try:
        sandbox.wait_until(lambda: not any(map(is_running, processes)), 30, "the cancelled job's processes to end")
    finally:
        for pid in filter(is_running, processes):
            os.kill(pid, signal.SIGKILL)
    assert job.read("status") == "canceled"
    assert sandbox.markets("web") == {"on-demand": 1, "spot": 1}

    sandbox.kube.delete(path, gracePeriodSeconds=0)
    sandbox.age(60)  # the dead job's Lease
    published = launch("switch", threshold=" 75% ", max_simultaneous="All", drain_timeout="2m").artifacts()
    (group,) = published["nodetide_switch"]["groups"]
    assert (published["nodetide_switch"]["changed"], group["status"]) == (True, "settled")
    assert sandbox.markets("web") == {"spot": 1}
    after = sandbox.group("web")
    assert (after["MaxSize"], after["DesiredCapacity"], after["SuspendedProcesses"]) == (1, 1, [])
    assert not any(member["ProtectedFromScaleIn"] for member in after["Instances"])
    assert not any(node["spec"].get("unschedulable") for node in sandbox.nodes("web"))


@pytest.mark.slow
def test_the_other_jobs_publish_their_results(sandbox, launch):
    doomed = spot_instance(sandbox)
    run_module("spot_queue", cluster_name="prod")
    sandbox.interrupt(doomed)
    watch = launch("watch", variables={"duration": 3})
    doctor = launch("doctor", token=sandbox.kube.token, fail_on_error="false")
    assert watch.artifacts()["nodetide_watch"]["changed"] is True
    assert {instance["InstanceId"] for instance in sandbox.instances("web")} - {doomed}
    assert launch("savings", days="7").artifacts()["nodetide_savings"]["currency"] == "USD"
    assert "autoscaler_missing" in [finding["code"] for finding in doctor.artifacts()["nodetide_doctor"]["findings"]]
