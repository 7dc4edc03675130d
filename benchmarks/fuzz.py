"""The long form of the fuzz tests: `python -m benchmarks.fuzz [SECONDS] [--first-seed N]`.

Each trial is decided by its seed, so `python -m benchmarks.fuzz 0 --first-seed N` repeats trial N.
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter

from tests.server.serving.fuzzing import Fault, fuzzer

_TRIALS = ("request", "request", "file", "file", "metric_text")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds, end = itertools.count(options.first_seed), time.monotonic() + options.seconds
    outcomes: Counter[str] = Counter()
    reported = set()  # The ends of the faults' reports, so that each fault is printed once.
    while not outcomes or time.monotonic() < end:
        with fuzzer() as target:
            for seed in seeds:
                trial, is_lost = _TRIALS[seed % len(_TRIALS)], False
                try:
                    outcome = "refused" if getattr(target, trial)(random.Random(seed)) is None else "answered"
                except Fault as fault:
                    outcome, report = "FAULT", fault.args[0]
                    is_lost = "UNAVAILABLE" in report or "DEADLINE_EXCEEDED" in report
                    if is_lost or report[-300:] not in reported:
                        reported.add(report[-300:])
                        print(f"seed {seed}: {report}", flush=True)
                outcomes[f"{trial} {outcome}"] += 1
                if is_lost or time.monotonic() >= end:
                    break
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:>8,} {outcome}")
    if reported:
        sys.exit(1)


if __name__ == "__main__":
    main()
