# SPDX-License-Identifier: MIT
"""Records cases anew, and replaces their files under fixtures/frozen."""

import argparse
import tempfile
from pathlib import Path

import frozen
import truth
from cases import CASES, HELD_OUT
from scenarios import SCENARIOS

GROUPS = {"tuning": CASES, "held-out": HELD_OUT, "scenarios": SCENARIOS}
MOST_RUNS = 20
# Shares of the frames: held up in the planter, and late in a program that does not log why.
MOST_DISTURBED = 0.25
MOST_UNEXPLAINED = 0.03


def is_quiet_enough(group, case, run):
    """A set keeps the machine's noise, unless that drowns the plan. A scenario must have none."""
    if (run.folder / "frames.csv").exists():
        share = truth.disturbed_frames(run, truth.NOTICEABLE_NS) / len(run.plan)
        return share <= (0 if group == "scenarios" else MOST_DISTURBED)
    unexplained = sum(bool(miss.vblanks and not miss.causes) for miss in case.misses(run))
    return unexplained / len(run.log("display")) <= MOST_UNEXPLAINED


def freeze(group, case):
    for _ in range(MOST_RUNS):
        with tempfile.TemporaryDirectory() as folder:
            run = case.play(group, Path(folder))
            if is_quiet_enough(group, case, run):
                return frozen.save(run, group, case.name)
        print(f"{case.name} was disturbed, and is played again", flush=True)
    raise RuntimeError(f"the machine is too busy for {case.name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("words", nargs="*", help="only cases whose names hold one of these")
    options = parser.parse_args()
    for case in GROUPS[options.group].values():
        if case.record and (not options.words or any(word in case.name for word in options.words)):
            freeze(options.group, case)
            print(f"{options.group}/{case.name}", flush=True)


if __name__ == "__main__":
    main()
