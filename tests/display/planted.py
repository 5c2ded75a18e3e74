# SPDX-License-Identifier: MIT
"""Records the planter on a stand-in display, and reads what really happened."""

import contextlib
import csv
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
VIVSCOPE = ROOT / os.environ.get("VIVSCOPE", BUILD / "bin/vivscope")
PROGRAMS = BUILD / "tests/display"
MS = 1_000_000
FULL_CLOCK_KHZ = 996000
# Mesa renders on the calling thread and compiles every shader afresh.
MESA_ENV = {"LIBGL_ALWAYS_SOFTWARE": 1, "LP_NUM_THREADS": 0, "MESA_SHADER_CACHE_DISABLE": "true"}


@dataclass(frozen=True)
class Frame:
    """A line of the plan. The actions are in planter/actions.c."""

    action: str = "none"
    amount: int = 0
    early: bool = False
    cpu_ns: int = 2 * MS
    gpu_ns: int = 2 * MS
    second: str = "none"
    second_amount: int = 0

    def line(self):
        # A compositor's delay is planted in the compositor.
        action = "none" if self.action == "compositor" else self.action
        return (f"{self.cpu_ns} {self.gpu_ns} {action} {self.amount} {self.early:d} "
                f"{self.second} {self.second_amount}\n")


@dataclass(frozen=True)
class Compositor:
    window_ns: int = 7 * MS
    compose_ns: int = 1 * MS
    clock: int = time.CLOCK_MONOTONIC_RAW


@dataclass(frozen=True)
class Setup:
    """A stack. `env` is for standin/settings.c, and `loop` for planter/loops.c."""

    name: str
    env: dict = field(default_factory=dict)
    loop: str = "swap"
    options: tuple = ()
    compositor: Compositor = None
    extra_actions: tuple = ()  # faults that only this stack can plant or show

    @property
    def hz(self):
        return float(self.env.get("STANDIN_HZ", 60))

    @property
    def period_ns(self):
        return int(1e9 / self.hz + 0.5)


@dataclass
class Run:
    setup: Setup
    plan: list
    folder: Path

    @property
    def recording(self):
        return self.folder / "run.vpdx"

    def log(self, name):
        with open(self.folder / f"{name}.csv", newline="") as file:
            return [{key: int(value) for key, value in row.items()}
                    for row in csv.DictReader(file)]

    def report(self, *options):
        return json.loads(vivscope("report", self.recording, "--json", *options))


def write_log(folder, name, rows):
    with open(folder / f"{name}.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def vivscope(*arguments, env=None, timeout=120, cwd=None):
    result = subprocess.run(
        [VIVSCOPE, *map(str, arguments)], capture_output=True, text=True, check=False,
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        timeout=timeout, cwd=cwd)
    if result.returncode != 0:
        raise RuntimeError(f"vivscope {arguments[0]} ended with {result.returncode}:\n{result.stderr}")
    return result.stdout


@contextlib.contextmanager
def display(setup, plan, log):
    """Gives the variables with which a program finds the setup's display."""
    if not setup.compositor:
        yield {"STANDIN_LOG": log}
        return
    delays = [f"{number}:{frame.amount}" for number, frame in enumerate(plan)
              if frame.action == "compositor"]
    timing = (setup.hz, setup.compositor.window_ns, setup.compositor.compose_ns,
              setup.compositor.clock)
    with tempfile.TemporaryDirectory() as sockets, subprocess.Popen(
            [PROGRAMS / "compositor", "stand-in", log, *map(str, timing), *delays],
            env={"XDG_RUNTIME_DIR": sockets}, stdout=subprocess.PIPE) as compositor:
        try:
            if not compositor.stdout.readline():
                raise RuntimeError("the compositor did not start")
            yield {"XDG_RUNTIME_DIR": sockets, "WAYLAND_DISPLAY": "stand-in",
                   "STANDIN_DISPLAY": "mesa"}
        finally:
            compositor.terminate()


def mock_cpu_clock(folder):
    """Gives the variables that make a file of the planter's the CPU's clock."""
    cpufreq = folder / "sysroot/sys/devices/system/cpu/cpu0/cpufreq"
    cpufreq.mkdir(parents=True, exist_ok=True)
    for name in ("scaling_cur_freq", "cpuinfo_max_freq"):
        (cpufreq / name).write_text(f"{FULL_CLOCK_KHZ}\n")
    return {"VIVSCOPE_SYSROOT": folder / "sysroot",
            "PLANTER_CPU_CLOCK_FILE": cpufreq / "scaling_cur_freq"}


def record_command(setup, command, folder, plan=()):
    run = Run(setup, list(plan), folder)
    clock_env = mock_cpu_clock(folder) if "cpu-clock" in setup.extra_actions else {}
    with display(setup, plan, folder / "display.csv") as display_env:
        vivscope("record", "-o", run.recording, *setup.options, "--", *command,
                 env={**MESA_ENV, "GALCORE_STANDIN": folder, **setup.env, **clock_env,
                      **display_env},
                 timeout=120 + len(plan) / 5, cwd=folder)
    return run


def record(setup, plan, folder, parent=()):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plan").write_text("".join(frame.line() for frame in plan))
    command = [*parent, PROGRAMS / "planter", setup.loop, "plan", "frames.csv"]
    return record_command(setup, command, folder, plan)
