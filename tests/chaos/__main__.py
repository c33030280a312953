"""Plays seeded scenarios of faults against the switch. See docs/faults.md."""

import argparse
import sys
from collections import Counter

from tests.chaos import pair_stories
from tests.chaos.scenario import Scenario, play
from tests.chaos.strikes import STRIKES, sweep


def _sweeps(*, pairs):
    if not pairs:
        return {name: sweep(strike) for name, strike in STRIKES.items()}
    return {
        f"{fault} in {name}": pair_stories.sweep(journey, fault)
        for name, journey in pair_stories.JOURNEYS.items()
        for fault in pair_stories.FAULTS
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("seed", type=int, nargs="?", help="play this one, and print its story")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--no-strikes", dest="strikes", action="store_false", help="play the seeds alone")
    parser.add_argument("--pairs", action="store_true", help="play clusters of pairs, and strike their journeys")
    options = parser.parse_args()
    storm = pair_stories.storm if options.pairs else Scenario.storm
    if options.seed is not None:
        world = play(options.seed, storm)
        print(*world.story, sep="\n")
        return bool(world.violations)

    failed, faults, excluded = 0, Counter(), Counter()
    for seed in range(options.first, options.first + options.count):
        world = play(seed, storm)
        faults += world.faults + Counter(runs=len(world.processes))
        excluded.update(set(world.excluded))
        if world.violations:
            failed += 1
            print(f"seed {seed}: {world.violations[0]}", flush=True)
    struck = 0
    for name, worlds in _sweeps(pairs=options.pairs).items() if options.strikes else ():
        for write, world in enumerate(worlds):
            struck += 1
            if world.violations:
                failed += 1
                print(f"{name} at write {write}: {world.violations[0]}", flush=True)
    print(", ".join(f"{name}: {count}" for name, count in sorted(faults.items())))
    for limit, count in excluded.items():
        print(f"{count} met a stated limit: {limit}")
    print(f"{failed} failed, of {options.count} seeds and {struck} strikes. `python -m tests.chaos SEED` replays one.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
