"""The assessment's guide and reference, and its forecast for pairs and for more types."""

import csv
import os
from pathlib import Path

import pytest
import yaml

from tests.installation.test_reference import play, tasks_of
from tests.integration.assessment.helpers import assess
from tests.support.terminal import Terminal


@pytest.fixture
def terminal(sandbox, tmp_path):
    return Terminal(tmp_path, ANSIBLE_PIPELINING="true")


def test_the_examples_of_the_assessment(terminal, sandbox, examples):
    one, clusters, several, *reference = examples
    sandbox.create_group("web", size=1)
    sandbox.create_deployment("shop", replicas=1)  # before the other region's nodes can take it
    sandbox.create_group("web", size=2, region="eu-west-1")
    printed = terminal.paste(one)
    assert f"\n    {assess()['groups'][0]['command']}\n" in printed
    assert "shop" in (terminal.folder / "assessment/workloads.csv").read_text()

    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
    config["contexts"] += [config["contexts"][0] | {"name": name} for name in ("prod-us", "prod-eu")]
    terminal.save("kubeconfig", yaml.safe_dump(config))
    terminal.variables["KUBECONFIG"] = terminal.folder / "kubeconfig"
    terminal.save("clusters.yml", clusters)
    assert "Total of all clusters" in terminal.paste(several)
    rows = csv.DictReader((terminal.folder / "assessment/groups.csv").read_text().splitlines())
    assert {row["region"]: row["nodes_to_move"] for row in rows} == {"us-east-1": "1", "eu-west-1": "2"}
    assert "prod in eu-west-1" in (terminal.folder / "assessment/assessment.html").read_text()

    play(terminal, tasks_of(terminal, reference))
    assert "Total of prod" in (terminal.folder / "assessment.txt").read_text()
    assert "lone_replica" in (terminal.folder / "workloads.csv").read_text()
    assert sandbox.calls(product=True, write=True) == []
