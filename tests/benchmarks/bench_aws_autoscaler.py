"""Tagging 100 groups beside a loop over amazon.aws, and the doctor's AWS calls as groups are added."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.measure import Report, measure, peer_collections
from tests.integration.aws_autoscaler.clusters import bare_kops, install, succeed
from tests.support.sandbox import Sandbox

SANDBOX = ["--aws", "--kube"]
GROUPS = [f"pool-{number}" for number in range(100)]
TAGS = {"k8s.io/cluster-autoscaler/enabled": "true", "k8s.io/cluster-autoscaler/prod": "owned"}


def time_task(sandbox, task):
    """The wall time of a playbook with this one task, which must leave every group tagged."""
    variables = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    with tempfile.TemporaryDirectory() as folder:
        playbook = Path(folder, "play.yml")
        playbook.write_text(
            json.dumps([{"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": [task]}])
        )
        sandbox.clear_calls()
        seconds = measure("ansible-playbook", playbook, env={"ANSIBLE_COLLECTIONS_PATH": peer_collections()}).seconds
    calls = len(sandbox.calls())
    assert all(TAGS.items() <= sandbox.tags(name).items() for name in GROUPS)
    return seconds, calls


def doctor_calls(sandbox):
    """All its calls, and those that are not the next page of a list."""
    sandbox.clear_calls()
    assert all(finding["severity"] == "info" for finding in succeed("aws_doctor_info")["findings"])
    calls = Counter("NextToken" in call["params"] for call in sandbox.calls(product=True))
    return calls.total(), calls[False]


def main():
    sandbox, report = Sandbox(), Report()
    bare_kops(sandbox)
    install()
    few, few_first_pages = doctor_calls(sandbox)
    for name in GROUPS:
        sandbox.create_group(name, size=0, wait=False)

    ours, our_calls = time_task(sandbox, {"nodetide.autoscale.asg_tags": {"cluster_name": "prod"}})
    many, many_first_pages = doctor_calls(sandbox)
    succeed("asg_tags", names=GROUPS, state="absent")
    options = {"name": "{{ item }}", "tags": [TAGS | {"propagate_at_launch": False}], "wait_for_instances": False}
    theirs, their_calls = time_task(sandbox, {"amazon.aws.autoscaling_group": options, "loop": GROUPS})

    report.show("asg_tags, 100 groups: seconds", ours)
    report.show("asg_tags, 100 groups: AWS calls", our_calls)
    report.show("amazon.aws loop, 100 groups: seconds", theirs)
    report.show("amazon.aws loop, 100 groups: AWS calls", their_calls)
    report.at_most("asg_tags's share of the loop's time", ours / theirs, 1 / 20)
    report.show("doctor, 2 groups: AWS calls", few)
    report.show("doctor, 102 groups: AWS calls", many)
    report.at_most("doctor: calls added by 100 groups, pages apart", many_first_pages - few_first_pages, 0)
    report.exit()


if __name__ == "__main__":
    main()
