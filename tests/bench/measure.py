# SPDX-License-Identifier: MIT
"""What the benchmarks share: paths, running a program, and printing a figure."""

import os
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
VIVSCOPE = BUILD / "bin/vivscope"
BOARD_VIVSCOPE = BUILD / "board/vivscope"
PROGRAMS = BUILD / "tests/bench"
MESA = {"LIBGL_ALWAYS_SOFTWARE": 1, "LP_NUM_THREADS": 0}
MB = 1e6

Cost = namedtuple("Cost", "seconds cpu_seconds peak_bytes output")

missed_targets = []


def environment(env=None):
    return {**os.environ, **{key: str(value) for key, value in {**MESA, **(env or {})}.items()}}


def run(*command, env=None, cwd=None):
    """Runs a command under GNU time, whose own memory is too small to show."""
    with tempfile.NamedTemporaryFile("r") as usage:
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        result = subprocess.run(
            ["time", "-f", "%e %U %S %M", "-o", usage.name, "env", *settings, *map(str, command)],
            env=environment(), cwd=cwd, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
        seconds, user, system, peak_kib = map(float, usage.read().split())
    return Cost(seconds, user + system, peak_kib * 1024, result.stdout)


def show(name, value, unit, limit=None, beside=""):
    verdict = ""
    if limit is not None:
        verdict = f"{'ok' if value <= limit else 'MISSED'}, at most {limit:.3g}"
        if value > limit:
            missed_targets.append(name)
    print(f"  {name:<44}{value:>9.2f} {unit:<6} {verdict:<22}{beside}".rstrip(), flush=True)
