import re

import pytest

from tests.integration.spot.helpers import AUTO, writes
from tests.support.running import run_module, run_molecule, run_playbook, run_tool


def test_the_switch_playbook_shows_progress_and_a_table(sandbox):
    sandbox.create_group("web", size=1, zones="a", tags=AUTO)
    sandbox.create_group("odd {{ 6 * 7 }}", size=0, launch={}, kind="configuration", tags=AUTO)
    line = ["nodetide.autoscale.switch", "-e", "cluster_name=prod", "-e", "region=us-east-1", "-e", "threshold=70%"]

    run = run_tool("ansible-playbook", *line, "--diff")

    assert run.returncode == 0, run.stdout
    assert re.search(r"web: cordon .*\n(.*\n)*.*web: terminate i-", run.stdout)
    assert re.search(r"web +on-demand -> spot +settled +price_low +1 spot +0.0288/h \(30%\) +0.067/h", run.stdout)
    assert re.search(r'^\+ +"market": "spot"', run.stdout, re.MULTILINE)
    assert "odd 42" not in run.stdout


def test_the_playbook_reports_a_failed_group_with_no_traceback(sandbox):
    sandbox.create_group("web", size=0, tags=AUTO | {"nodetide/state": "?"})
    run = run_playbook("nodetide.autoscale.switch", cluster_name="prod", threshold="", recommend_only="False")
    assert run.returncode == 2
    assert re.search(r"web +on-demand +failed +invalid_state", run.stdout)
    assert "Traceback" not in run.stdout
    assert writes(sandbox) == []


def test_the_watch_playbook_shows_progress(sandbox):
    sandbox.create_group("web", size=0, tags=AUTO)
    run_module("spot_queue", cluster_name="prod")
    run = run_playbook("nodetide.autoscale.watch", cluster_name="prod", duration="1s")
    assert run.returncode == 0, run.stdout
    assert re.search(r"Z web: set the on-demand percentage to 0", run.stdout)
    assert re.search(r"web +on-demand -> spot +settled", run.stdout)


@pytest.mark.slow
def test_molecule(sandbox):
    sandbox.create_group("web", size=1, zones="a", tags=AUTO)
    sandbox.create_deployment("shop", group="web", budget={"minAvailable": 1})
    run = run_molecule("spot_switch")
    assert run.returncode == 0, run.stdout
    assert sandbox.markets("web") == {"spot": 1}
