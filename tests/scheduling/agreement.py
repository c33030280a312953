"""Gives random cases to the real scheduler, and compares what it does with our verdicts."""

import contextlib
from dataclasses import dataclass, replace

from tests.scheduling.cases import NAMESPACES, RUNTIME_CLASS, random_case

SIDE_BY_SIDE = 50
PATIENCE = 30  # seconds; the scheduler's longest back-off is 10


@dataclass(frozen=True)
class Outcome:
    seed: int
    pods: int
    verdict: str
    causes: tuple
    placed: bool
    """Whether the scheduler found a node for every pod."""


def compare(sandbox, seeds):
    """The sandbox must be empty."""
    kube = sandbox.kube
    kube.post("/apis/node.k8s.io/v1/runtimeclasses", RUNTIME_CLASS)
    for namespace in NAMESPACES:
        kube.post("/api/v1/namespaces", namespace)
    cases = [_furnish(kube, random_case(seed)) for seed in seeds]
    sandbox.wait_until(lambda: all(_has_account(kube, each["metadata"]["name"]) for each in NAMESPACES))
    cases = [replace(case, residents=_create(kube, "pods", case.residents)) for case in cases]
    cases = [replace(case, pods=_create(kube, "pods", case.pods)) for case in cases]
    answers = [case.judge() for case in cases]

    def waiting():
        return {pod["metadata"]["name"]: pod for pod in kube.items("/api/v1/pods", fieldSelector="spec.nodeName=")}

    def is_placed(case, pending):
        return not any(pod["metadata"]["name"] in pending for pod in case.pods)

    sandbox.wait_until(lambda: all(pod["status"].get("conditions") for pod in waiting().values()), timeout=180)
    # A pod that was refused is tried again when another has been placed.
    promised = [case for case, answer in zip(cases, answers, strict=True) if answer.verdict == "fits"]

    def promises_are_kept():
        pending = waiting()
        return all(is_placed(case, pending) for case in promised)

    with contextlib.suppress(TimeoutError):
        sandbox.wait_until(promises_are_kept, timeout=PATIENCE)
    _let_the_queue_run_empty(sandbox)
    pending = waiting()
    return [
        Outcome(
            case.seed,
            len(case.pods),
            answer.verdict,
            tuple(one.cause for one in answer.misfits),
            is_placed(case, pending),
        )
        for case, answer in zip(cases, answers, strict=True)
    ]


def _create(kube, plural, objects, api="/api/v1"):
    """Returns them as the API server has filled them in."""

    def path(metadata):
        return f"{api}/namespaces/{metadata['namespace']}/{plural}" if "namespace" in metadata else f"{api}/{plural}"

    return [kube.post(path(each["metadata"]), each) for each in objects]


def _furnish(kube, case):
    return replace(
        case,
        csi_nodes=_create(kube, "csinodes", case.csi_nodes, "/apis/storage.k8s.io/v1"),
        volumes=_create(kube, "persistentvolumes", case.volumes),
        claims=_create(kube, "persistentvolumeclaims", case.claims),
        nodes=_create(kube, "nodes", case.nodes),
    )


def _has_account(kube, namespace):
    return kube.items(f"/api/v1/namespaces/{namespace}/serviceaccounts")


def _let_the_queue_run_empty(sandbox):
    """Pods that fit nowhere, one after the other: the scheduler turns to its retries between them."""
    for number in range(3):
        spec = {"containers": [{"name": "main", "image": "app"}], "nodeSelector": {"case": "none"}}
        sandbox.kube.post("/api/v1/namespaces/shop/pods", {"metadata": {"name": f"last{number}"}, "spec": spec})
        path = f"/api/v1/namespaces/shop/pods/last{number}"
        sandbox.wait_until(lambda path=path: sandbox.kube.get(path)["status"].get("conditions"))


def broken_promises(outcomes):
    return [each.seed for each in outcomes if each.verdict == "fits" and not each.placed]


def needless_refusals(outcomes):
    return [each.seed for each in outcomes if each.verdict == "no" and each.placed]
