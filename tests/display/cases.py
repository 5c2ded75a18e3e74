# SPDX-License-Identifier: MIT
"""What each frozen set holds. The sets differ only in their seeds."""

import random
import subprocess
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Callable

import board_runs
import planted
import plans
import programs
import truth
from planted import MS, Frame, Setup
from scoring import Verdict
from setups import SETUPS, framebuffer, galcore_standin, setup_named

BOARD = "virtual-board"
FREEZE_TO_THE_END_NS = 1500 * MS
# A timer ticks at a vblank, and the compositor takes commits until 9.7 ms after it.
EARLY_COMMIT_NS = 6 * MS
LATE_COMMIT_MS = (4, 5)
RIVAL_US = (310_000, 35_000)  # its period, and the length of each job


def busiest(report):
    return report["surfaces"][:1]


def in_order(report):
    return sorted(report["surfaces"], key=lambda surface: surface["phases"][0]["time_s"])


@dataclass(frozen=True)
class Case:
    kind: str
    setup: Setup
    record: Callable  # (setup, generator, folder) to a run
    misses: Callable = truth.misses_of  # a run to what it really missed
    verdict: Verdict = None  # without one, any true cause of a miss will do
    options: tuple = ()  # of the report
    surfaces: Callable = busiest  # a report to those of its surfaces that the display showed

    @property
    def name(self):
        return f"{self.kind}.{self.setup.name}"

    def play(self, seed, folder):
        return self.record(self.setup, random.Random(f"{seed} {self.name}"), folder)


def record_to_the_end(setup, plan, folder):
    """The recorder's own time runs out."""
    length_ns = len(plan) * setup.period_ns + FREEZE_TO_THE_END_NS
    end_ns = time.monotonic_ns() + length_ns
    setup = replace(setup, options=(*setup.options, "--duration", length_ns / 1e9))
    planted.write_log(folder, "ending", [{"end_ns": end_ns}])
    return planted.record(setup, plan, folder)


def record_killed_child(setup, plan, folder):
    """A shell outlives the program."""
    run = planted.record(setup, plan, folder, parent=("sh", "-c", '"$@"; sleep 0.5', "sh"))
    planted.write_log(folder, "ending", [{"end_ns": run.log("frames")[-1]["end_ns"] + plan[-1].amount}])
    return run


def mock_gpu_user(sysroot, pid, name):
    """The stand-in's node is no file, so this shows its descriptor as a board's /proc would."""
    (sysroot / "dev").mkdir(parents=True)
    (sysroot / "dev/galcore").touch()
    (sysroot / f"proc/{pid}/fd").mkdir(parents=True)
    (sysroot / f"proc/{pid}/fd/3").symlink_to("/dev/galcore")
    (sysroot / f"proc/{pid}/comm").write_text(f"{name}\n")
    return {"VIVSCOPE_SYSROOT": sysroot}


def record_beside_rival(setup, plan, folder):
    """The rival runs outside the recorder."""
    env = {key: str(value) for key, value in {**setup.env, "GALCORE_STANDIN": folder}.items()}
    with subprocess.Popen([galcore_standin.TOOL, "3d", "1000", *map(str, RIVAL_US)], env=env) as rival:
        try:
            sysroot = mock_gpu_user(folder / "sysroot", rival.pid, galcore_standin.TOOL.name)
            return planted.record(replace(setup, env={**setup.env, **sysroot}), plan, folder)
        finally:
            rival.terminate()


def planter_cases(kind, plan, frames, stacks, label="", env=None, record=planted.record, **keywords):
    def play(setup, rng, folder):
        return record(setup, plan(setup, frames, rng), folder)

    setups = [setup_named(stack) for stack in stacks.split()]
    return [Case(kind, replace(setup, name=f"{label}.{setup.name}".lstrip("."),
                               env={**setup.env, **(env or {})}), play, **keywords)
            for setup in setups]


def videos(fps, stack):
    tick_ns = round(1e9 / fps)
    dropping = plans.on_a_timer(tick_ns, ("worker-computes", "read"), (50, 120))
    return [*planter_cases("video", plans.on_a_timer(tick_ns), 4 * fps, stack, f"{fps}-clean",
                           misses=truth.misses_on_a_timer,
                           verdict=Verdict("none|paced", words="" if fps == 30 else "cadence|3:2|2:3")),
            *planter_cases("video", dropping, 6 * fps, stack, f"{fps}-drops",
                           misses=truth.misses_on_a_timer)]


CASES = {case.name: case for case in [
    *planter_cases("single", plans.single, 400, " ".join(setup.name for setup in SETUPS)),
    *planter_cases("loaded", plans.loaded, 450,
                   "own-flip-2 previous-flip-2 fb-1-vsync fb-2-own-flip kms-own-flip wayland "
                   "galcore-1-vsync-held-on galcore-2-managed"),
    *planter_cases("pairs", plans.pairs, 350,
                   "own-flip-2 fb-3-thread kms-own-flip wayland galcore-2-held-on"),
    *planter_cases("bursts", plans.bursts, 300,
                   "previous-flip-3 fb-2-own-flip kms-event-thread wayland galcore-3-managed"),
    *planter_cases("slow", plans.slow, 400,
                   "own-flip-2 fb-2 kms-own-flip wayland galcore-1-vsync-managed galcore-2-held-on"),
    *planter_cases("chains", plans.in_turn_of(*plans.CHAINS), 250, "own-flip-2 kms-previous-flip wayland"),
    *planter_cases("chains", plans.rival, 160, "galcore-2-held-on galcore-3-thread-managed",
                   verdict=Verdict("gpu|gpu-contention", process="rival")),
    # Single faults as 0.1.0 recorded them. These are never recorded anew.
    *(Case("released", setup_named(stack), None)
      for stack in ("fb-2", "kms-previous-flip", "wayland", "galcore-2-held-on")),

    *planter_cases("freezes", plans.freezes, None, "own-flip-2 kms-previous-flip wayland"),
    *(case for action, stack in (("compute", "fb-2"), ("lock", "kms-own-flip"), ("poll", "wayland"))
      for case in planter_cases("freezes", plans.never_again("save-logs", 0, action), 90, stack,
                                "to-the-end", record=record_to_the_end, misses=truth.misses_to_the_end)),
    *(case for action, stack in (("read", "fb-2-own-flip"), ("compute", "wayland"))
      for case in planter_cases("freezes", plans.never_again("watchdog", FREEZE_TO_THE_END_NS, action),
                                90, stack, "killed", record=record_killed_child,
                                misses=truth.misses_to_the_end)),
    *planter_cases("freezes", plans.new_surfaces, 160, "fb-2-own-flip kms-own-flip", "new-surface",
                   surfaces=in_order),
    *planter_cases("idle", plans.rests, 250, "own-flip-2 fb-3-thread kms-own-flip wayland"),
    *planter_cases("taps", plans.taps, 130, "fb-2 kms-own-flip wayland"),

    *planter_cases("threads", plans.ui_thread, 250, "own-flip-2 kms-event-thread wayland", "ui"),
    *planter_cases("threads", partial(plans.loaded, actions=plans.CHAINS), 300,
                   "fb-2-own-flip kms-own-flip", "loaded"),
    *planter_cases("threads", plans.software, 200, "wayland", "software", env={"LP_NUM_THREADS": 2},
                   verdict=Verdict("cpu", words="llvmpipe|software")),

    *planter_cases("waits", partial(plans.loaded, actions=("write",)), 150, "kms-own-flip", "write"),
    *planter_cases("waits", plans.in_turn_of("spin"), 150, "fb-2-own-flip wayland", "spin"),
    *planter_cases("waits", plans.in_turn_of("small-uploads"), 150, "fb-2-own-flip", "small-uploads"),
    *planter_cases("waits", plans.two_displays, 120, "own-flip-2", "two-displays",
                   verdict=Verdict("paced", words="50")),
    *planter_cases("waits", plans.on_a_timer(2 * setup_named("wayland").period_ns, ("compute", "read"),
                                             LATE_COMMIT_MS, EARLY_COMMIT_NS, [Frame("interval", 0)]),
                   150, "wayland", "late-commit", misses=truth.misses_on_a_timer,
                   options=("--target-fps", 30)),
    *planter_cases("waits", plans.in_turn_of("none"), 240,
                   "galcore-1-vsync-held-on galcore-2-managed", "unseen-rival",
                   env={"GALCORE_RIVAL": 0}, record=record_beside_rival),

    *videos(24, "fb-2-own-flip"), *videos(25, "kms-own-flip"), *videos(30, "wayland"),
    Case("video", Setup("timer.one-buffer", framebuffer(1)),
         lambda setup, rng, folder: planted.record(setup, plans.on_a_timer(16 * MS)(setup, 240, rng), folder),
         truth.misses_on_a_timer, Verdict(".*", never=r'pixel clock|"refresh_hz": 62')),

    *(Case("programs", setup, record, programs.misses_of) for setup, record in programs.RUNS),
    Case(BOARD, board_runs.SETUP, board_runs.record, board_runs.misses_of, Verdict("cpu", "egl-client"),
         surfaces=board_runs.client_of),
]}
# The virtual board does the same each time, so it has nothing to hold out.
HELD_OUT = {name: case for name, case in CASES.items() if case.kind != BOARD}

# fixtures/virtual-board: the fault that each job planted, and the process that it was planted in.
BOARD_VERDICTS = {
    "weston-egl-cpu-plain": Verdict("cpu", "egl-client"),
    "weston-egl-gpu-plain": Verdict("gpu", "egl-client"),
    "weston-compositor-traced": Verdict("compositor", "weston"),
    "qt-egl-gpu-traced": Verdict("gpu", "egl-client"),
    "qt-shm-cpu-plain": Verdict("cpu", "shm-client"),
    "qt-compositor-plain": Verdict("compositor", "qml"),
    "kmscube-atomic": Verdict("none"),
}
