"""The long comparison with the real scheduler: `make scheduling`, or with a number of cases and a first seed."""

import sys
from collections import Counter

from tests.scheduling.agreement import SIDE_BY_SIDE, broken_promises, compare, needless_refusals
from tests.support.sandbox import Sandbox


def main(count=2000, first=0):
    sandbox, outcomes, seeds = Sandbox(), [], range(first, first + count)
    for start in range(0, count, SIDE_BY_SIDE):
        sandbox.reset()
        outcomes += compare(sandbox, seeds[start : start + SIDE_BY_SIDE])
        print(f"{len(outcomes)} cases, {len(broken_promises(outcomes))} broken promises", file=sys.stderr)
    table = Counter((each.pods > 1, each.placed, each.verdict) for each in outcomes)
    print("| Cases | The scheduler | fits | unknown | no |\n|---|---|---|---|---|")
    for is_set, kind in enumerate(["one pod", "2 to 6 pods"]):
        for placed, did in ((True, "placed all"), (False, "left a pod Pending")):
            counts = (str(table[is_set, placed, verdict]) for verdict in ("fits", "unknown", "no"))
            print(f"| {kind} | {did} | {' | '.join(counts)} |")
    broken, needless = broken_promises(outcomes), needless_refusals(outcomes)
    share = len(needless) / sum(each.placed for each in outcomes)
    print(f'"fits", yet left Pending: seeds {broken}')
    print(f'"no", yet placed: {share:.2%} of those placed, seeds {needless}')
    print(f'"unknown": {sum(each.verdict == "unknown" for each in outcomes) / count:.2%} of all')
    print("Cases by cause:", dict(Counter(str(cause) for each in outcomes for cause in set(each.causes))))
    return bool(broken) or share >= 0.02


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
