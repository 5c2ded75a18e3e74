# SPDX-License-Identifier: MIT
"""What each frozen set holds. The sets differ only in their seeds."""

import random
from dataclasses import dataclass
from typing import Callable

import planted
import plans
import truth
from scoring import Verdict
from setups import SETUPS, setup_named


def busiest(report):
    return report["surfaces"][:1]


@dataclass(frozen=True)
class Case:
    kind: str
    setup: planted.Setup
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


def planter_cases(kind, plan, frames, stacks, **keywords):
    def record(setup, rng, folder):
        return planted.record(setup, plan(setup, frames, rng), folder)

    return [Case(kind, setup_named(stack), record, **keywords) for stack in stacks.split()]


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
    *planter_cases("chains", plans.chains, 250, "own-flip-2 kms-previous-flip wayland"),
    *planter_cases("chains", plans.rival, 160, "galcore-2-held-on galcore-3-thread-managed",
                   verdict=Verdict("gpu|gpu-contention", process="rival")),
]}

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
