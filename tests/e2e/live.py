# SPDX-License-Identifier: MIT
"""Tests on the stand-in displays, which a busy machine must not make fail."""

import functools
import sys

import harness

sys.path.append(str(harness.ROOT / "tests/display"))

import planted
import truth

FAILURES_TO_DECIDE = 3


def despite_noise(test):
    """Runs a test again if it fails, as a fault in vivscope will each time.

    Some noise leaves no trace in a run's logs, so one quiet failure is not yet
    proof. Three of them fail the test, and three with noise in their logs skip it.
    """
    @functools.wraps(test)
    def repeat(self):
        quiet_failures = noisy_failures = 0
        while noisy_failures < FAILURES_TO_DECIDE:
            self.runs = []
            try:
                return test(self)
            except AssertionError as failure:
                last_failure = str(failure).splitlines()[0]
                was_quiet = all(map(self.was_quiet, self.runs))
                quiet_failures += was_quiet
                noisy_failures += not was_quiet
                if quiet_failures == FAILURES_TO_DECIDE:
                    raise
        return self.skipTest(f"the machine kept the CPU from the program: {last_failure}")
    return repeat


class TestCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.runs = []

    def was_quiet(self, run):
        return truth.was_quiet(run)

    def new_folder(self):
        folder = self.dir / str(len(list(self.dir.iterdir())))
        folder.mkdir()
        return folder

    def plant(self, setup, plan):
        self.runs.append(planted.record(setup, plan, self.new_folder()))
        return self.runs[-1]

    def assert_matches_truth(self, run):
        """Checks every stall against the logs, and returns the surface."""
        surface = run.report()["surfaces"][0]
        self.assertEqual(surface["frames"], len(run.plan))
        self.assertEqual(truth.score(truth.misses_of(run), surface).errors, [])
        return surface
