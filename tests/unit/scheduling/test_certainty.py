"""The verdict on a set, against a search of every order and every choice that the scheduler could make."""

from collections import Counter

from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.filters import Filter
from ansible_collections.nodetide.autoscale.plugins.module_utils._scheduling.reader import read_pod

from tests.scheduling.cases import random_case


def endings(cluster, waiting, placed=frozenset(), seen=None):
    """The pods that are left, in each state from which the scheduler can do no more."""
    seen = set() if seen is None else seen
    if placed in seen:
        return
    seen.add(placed)
    filters = [Filter(pod, cluster) for pod in waiting]
    moves = [(own.pod, name) for own in filters for name, host in cluster.hosts.items() if not own.obstacle(host)]
    if not moves:
        yield {pod.ref for pod in waiting}
    for pod, name in moves:
        with cluster.trial():
            cluster.bind(pod, name)
            yield from endings(cluster, [one for one in waiting if one is not pod], placed | {(pod.ref, name)}, seen)


def check(seeds, most_pods=4):
    tally = Counter()
    for case in map(random_case, seeds):
        if not 1 < len(case.pods) <= most_pods:
            continue
        answer, left = case.judge(), list(endings(case.cluster(), list(map(read_pod, case.pods))))
        assert set().union(*left) <= {misfit.pod.ref for misfit in answer.misfits}, case.seed
        tally[str(answer.verdict), "always" if not any(left) else "never" if all(left) else "sometimes"] += 1
    return tally


def test_a_pod_that_is_no_misfit_gets_a_node_whatever_the_scheduler_chooses():
    tally = check(range(1000))
    assert tally["fits", "always"] > 10 * (tally["unknown", "always"] + tally["no", "always"])
    assert tally["unknown", "sometimes"] > 10
