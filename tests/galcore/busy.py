# SPDX-License-Identifier: MIT
"""Compares the reported GPU busy figure with the galcore stand-in's own jobs."""

import json
import re
import sys
import tempfile
from pathlib import Path

from galcore_standin import ROOT, TOOL, Galcore

sys.path.append(str(ROOT / "tests/display"))
from planted import vivscope

FRAMES = 600
PERIOD_US = 16667
LOAD_PERCENTS = (10, 40, 80)
# The release, whether power is managed, and the points allowed.
DRIVERS = (("4.6.9.p13", False, 1), ("5.0.11.p4", True, 3))


def measure(folder, release, managed, load_percent):
    """Returns the true busy percentage, and the report's `gpu`."""
    gpu = Galcore(folder, release, power_management=int(managed))
    recording = folder / "run.vpdx"
    vivscope("record", "-o", recording, "--", TOOL, "3d", FRAMES, PERIOD_US,
             PERIOD_US * load_percent // 100, env=gpu.env)
    polls_ns = [int(time) for time in re.findall(r"gpu_polls .*?\btime=(\d+)",
                                                 vivscope("dump", recording))]
    return (gpu.busy_percent([(min(polls_ns), max(polls_ns))]),
            json.loads(vivscope("report", recording, "--json"))["gpu"])


def main():
    met = True
    print("\n| galcore | Method | True busy | Reported | Stated error |\n|---|---|--:|--:|--:|")
    for release, managed, points in DRIVERS:
        for load_percent in LOAD_PERCENTS:
            with tempfile.TemporaryDirectory() as folder:
                true_percent, gpu = measure(Path(folder), release, managed, load_percent)
            met &= abs(gpu["busy_percent"] - true_percent) <= points
            print(f"| {release}, {'managed' if managed else 'held on'} | {gpu['method']} "
                  f"| {true_percent:.2f}% | {gpu['busy_percent']:.2f}% "
                  f"| {gpu['busy_error_percent']:.2f} |", flush=True)
    print("\nTargets: within 1 point by registers and 3 by polls: " + ("met" if met else "NOT MET"))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
