"""Pastes the manual's commands into bash. tests/unit/interface/examples.yml says which."""

import os

import pytest
import yaml

from tests.installation.environments import PINNED, Environment, execute, succeed
from tests.integration.aws_autoscaler.clusters import bare_eks
from tests.support import manual
from tests.support.openstack import Stack
from tests.support.running import run_module


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    made = Environment(tmp_path_factory.mktemp("environment"))
    made.install(*PINNED, f"{wheel}[aws,openstack]")
    return made


@pytest.fixture
def paste(environment, request):
    """Runs this test's commands in the order of examples.yml, and returns their output."""

    def run():
        outputs = []
        for start in manual.accounted()[f"tests/installation/test_manual.py::{request.node.name}"]:
            found = {
                line for page in manual.PAGES for line in manual.commands(page) if manual.covers(start, page, line)
            }
            for command in sorted(found, key=lambda line: ("--check" not in line, line)):
                line = command.replace("duration=1h", "duration=1s")
                path = {"PATH": f"{environment.programs}{os.pathsep}{os.environ['PATH']}"}
                outputs.append(succeed(execute("bash", "-c", line, cwd=environment.folder, env=path)))
        return "".join(outputs)

    return run


def test_the_commands_for_aws(environment, sandbox, paste):
    bare_eks(sandbox)
    sandbox.create_group("web", size=1, zones="a", tags={"nodetide/market": "auto"})
    run_module("spot_queue", cluster_name="prod")
    (environment.folder / "prod.asg.yml").write_text(manual.yaml_examples("docs/inventory.md")[0])
    output = paste()
    assert sandbox.markets("web") == {"spot": 1}
    assert "@market_spot" in output
    assert (environment.folder / "savings/savings.html").exists()


def test_the_commands_on_openstack(environment, openstack_variables, sandbox, paste, monkeypatch):
    account = Stack(openstack_variables["OPENSTACK_SANDBOX"]).new_account("member")
    account.add_cluster()
    sandbox.create_group("workers", size=1)
    clouds = environment.folder / "clouds.yaml"
    clouds.write_text(
        yaml.safe_dump({"clouds": {"mycloud": yaml.safe_load(account.clouds_yaml())["clouds"]["modern"]}})
    )
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(clouds))
    paste()
    assert account.nodegroup("prod")["max_node_count"] == 5
