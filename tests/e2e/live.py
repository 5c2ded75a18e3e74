# SPDX-License-Identifier: MIT
"""Tests that record the planter on a stand-in display."""

import sys

import harness

sys.path.append(str(harness.ROOT / "tests/display"))

import planted
import truth

MOST_RUNS = 3


class TestCase(harness.TestCase):
    def new_folder(self):
        folder = self.dir / str(len(list(self.dir.iterdir())))
        folder.mkdir()
        return folder

    def plant(self, setup, plan):
        """Only the run's own log can ask for another run. The test then judges one, once."""
        run = planted.record(setup, plan, self.new_folder())
        for _ in range(MOST_RUNS - 1):
            disturbed = truth.disturbed_frames(run)
            if disturbed <= len(plan) / 4:
                break
            print(f"retry {self.id()}: the machine held up {disturbed} of {len(plan)} frames")
            run = planted.record(setup, plan, self.new_folder())
        return run
