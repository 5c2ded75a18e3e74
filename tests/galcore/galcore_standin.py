# SPDX-License-Identifier: MIT
"""Sets up the galcore stand-in, and reads what really happened on it."""

import csv
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / os.environ.get("BUILD", "build") / "tests/galcore"
LIBRARY = PROGRAMS / "libgalcore-standin.so"
DRAWS = PROGRAMS / "libgalcore-draws.so"
TOOL = PROGRAMS / "galcore-tool"
TABLES = ROOT / "fixtures/galcore"
CORE_3D, CORE_2D = 0, 1


def releases():
    with open(TABLES / "releases.tsv", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def environment(release, **settings):
    """All but GALCORE_STANDIN. Each setting becomes GALCORE_<NAME>:

    power_management (1), profiler (0)  the module's parameters
    power_parameter                     what was written to the first since
    sysfs (1), debugfs (0)              whether each is there to read
    model (0x2000), pipes (2)           the 3D core
    2d (1), npu (0)                     the other cores
    units (0xfc)                        the bits of the units that a job keeps busy
    profiler_fails (0)                  1: turning it on gives an error, half way
    registers (1)                       whether programs may read them
    counts_idle (1)                     0 breaks the idle cycle counter
    build, size                         those of a build that is in no table
    open_error                          an errno
    rival (0)                           1 starts a process for gpu-contention
    """
    return {"LD_PRELOAD": LIBRARY, "STANDIN_GPU": LIBRARY, "GALCORE_TABLES": TABLES,
            "GALCORE_RELEASE": release,
            **{f"GALCORE_{name.upper()}": value for name, value in settings.items()}}


class Galcore:
    """One GPU, whose state is in `folder`."""

    def __init__(self, folder, release, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.env = environment(release, standin=folder, **settings)

    def tool(self, *words):
        return subprocess.run(
            [TOOL, *map(str, words)], env={key: str(value) for key, value in self.env.items()},
            check=True, capture_output=True, text=True, timeout=60).stdout

    def truth(self):
        return json.loads(self.tool("truth"))

    def log(self, name):
        path = self.folder / f"{name}.log"
        return path.read_text().splitlines() if path.exists() else []

    def busy_percent(self, spans, core=CORE_3D):
        """Over the union of `spans`, each a start and an end in nanoseconds."""
        jobs = self.truth()["jobs"][core]
        busy_ns = covered_ns = reached_ns = 0
        for start_ns, end_ns in sorted(spans):
            start_ns = max(start_ns, reached_ns)
            reached_ns = max(end_ns, reached_ns)
            covered_ns += reached_ns - start_ns
            busy_ns += sum(max(0, min(end, reached_ns) - max(start, start_ns))
                           for start, end, _ in jobs)
        return 100 * busy_ns / covered_ns
