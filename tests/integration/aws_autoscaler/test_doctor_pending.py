"""What the doctor says of pods that wait."""

import pytest

from tests.integration.aws_autoscaler import faults
from tests.integration.aws_autoscaler.clusters import bare_eks, install, succeed
from tests.sandbox.kube.api import GROUP_LABEL

ABOUT_PODS = ("pod_fits_no_group", "pods_pending", "not_checked")


def asking(cpu, **spec):
    return {"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}], **spec}


def about_pods():
    return {each["code"]: each for each in succeed("aws_doctor_info")["findings"] if each["code"] in ABOUT_PODS}


@pytest.mark.parametrize(("size", "kind"), [(1, "template"), (0, "mixed"), (0, "configuration")])
def test_d2_a_pod_and_the_daemon_sets_together_exceed_the_machine(sandbox, size, kind):
    bare_eks(sandbox)
    install()
    sandbox.create_group("pool", size=size, kind=kind, autoscaled=True)
    in_pool = {"nodeSelector": {GROUP_LABEL: "pool"}}
    for name, spec in {"logs": in_pool, "windows": {"nodeSelector": {"kubernetes.io/os": "windows"}}}.items():
        template = {"metadata": {"labels": {"app": name}}, "spec": asking("600m", **spec)}
        wish = {"selector": {"matchLabels": {"app": name}}, "template": template}
        sandbox.kube.apply({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name}, "spec": wish})
    sandbox.wait_until(lambda: sum("nodeName" in pod["spec"] for pod in sandbox.pods("logs")) == size)
    if size:
        sandbox.create_deployment("filler", replicas=1, spec=asking("1", **in_pool))
    faults.pending_pod(sandbox, "large", **asking("1500m", **in_pool))
    faults.pending_pod(sandbox, "small", **asking("1200m", **in_pool))

    found = about_pods()
    assert {code: each["subject"].split("-")[0] for code, each in found.items()} == {
        "pod_fits_no_group": "Pods default/large",
        "pods_pending": "Pods default/small",
    }
    cause = found["pod_fits_no_group"]["cause"]
    assert not [
        said for said in ("Group pool", "1500m of cpu", "a new m5.large", "after DaemonSets") if said not in cause
    ]
    if kind == "mixed":
        sandbox.fault("DescribeInstanceTypes", "UnauthorizedOperation", times=-1)
        found = about_pods()
        assert sorted(found) == ["not_checked", "pods_pending"]
        assert "DescribeInstanceTypes" in found["not_checked"]["cause"]
