"""The rulebook under the real ansible-rulebook. That needs Java 17, so this file runs only when it is named."""

import os
import subprocess
import sys
from pathlib import Path

from tests.integration.unattended.tools import AUTO, documented, uv
from tests.support.running import CHECKOUT, run_module


def collections(folder):
    """amazon.aws with its event source, and ours. ansible-rulebook wants them under one root."""
    bundle = CHECKOUT / ".cache/rulebook-sources"
    uv("pip", "install", "--no-deps", "--python-version", "3.12", "--target", bundle, "ansible==14.5.0")
    for name, source in {
        "amazon/aws": bundle / "ansible_collections/amazon/aws",
        "nodetide/autoscale": CHECKOUT,
    }.items():
        link = folder / "ansible_collections" / name
        link.parent.mkdir(parents=True)
        link.symlink_to(source)
    return str(folder)


def test_a_notice_is_handled_while_another_ones_drain_is_stuck(sandbox, tmp_path):
    programs = tmp_path / "python/bin"
    uv("venv", "--python", sys.executable, programs.parent)
    uv("pip", "install", "--python", programs / "python", "ansible-rulebook==1.3.2", "aiobotocore")
    spot = {"OnDemandPercentageAboveBaseCapacity": 0}
    for group in ("web", "batch"):
        sandbox.create_group(group, size=1, tags=AUTO, distribution=spot)
    sandbox.create_deployment("shop", group="web", replicas=1, budget={"maxUnavailable": 0})
    queue = run_module("spot_queue", cluster_name="prod")["queue"]
    sandbox.aws("sqs").send_message(QueueUrl=queue["url"], MessageBody="not JSON")
    (tmp_path / "prod.yml").write_text(documented("awx.md", "queue:"))
    (tmp_path / "inventory").write_text("localhost ansible_connection=local\n")
    arguments = ["--rulebook", "nodetide.autoscale.interruptions", "--inventory", "inventory", "--vars", "prod.yml"]
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "ANSIBLE_COLLECTIONS_PATH": collections(tmp_path),
    }
    env |= {"PYTHONUNBUFFERED": "1"}
    with (tmp_path / "log").open("w") as log:
        command = [programs / "ansible-rulebook", *arguments]
        process = subprocess.Popen(command, cwd=tmp_path, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=log)

    def replaced(group, doomed):
        assert process.poll() is None
        return {instance["InstanceId"] for instance in sandbox.instances(group)} - {doomed}

    try:
        for group in ("web", "batch"):
            doomed = sandbox.instances(group)[0]["InstanceId"]
            sandbox.interrupt(doomed, seconds=600)
            sandbox.wait_until(lambda group=group, doomed=doomed: replaced(group, doomed), 120)
        assert len(sandbox.instances("web")) == 2
        # The playbooks would outlive ansible-rulebook, so they get to finish.
        sandbox.kube.delete("/apis/policy/v1/namespaces/default/poddisruptionbudgets/shop")
        sandbox.wait_until(lambda: (tmp_path / "log").read_text().count("PLAY RECAP") == 2, 180)
    finally:
        process.terminate()
        process.wait(120)
