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

known_misses = []
failures = []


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


def show(name, value, unit, target=None, beside="", ceiling=None):
    """A ceiling is for a figure known to be over its target. Only passing that fails the run."""
    if target is None:
        verdict = ""
    elif value <= target:
        verdict = f"ok, at most {target:.3g}"
    elif ceiling is not None and value <= ceiling:
        verdict = f"OVER {target:.3g}, ceiling {ceiling:.3g}"
        known_misses.append(name)
    else:
        verdict = f"FAILED, at most {ceiling or target:.3g}"
        failures.append(name)
    print(f"  {name:<44}{value:>9.2f} {unit:<6} {verdict:<23}{beside}".rstrip(), flush=True)
