# SPDX-License-Identifier: MIT
"""Recordings from the virtual board keep their figures; their README has the truth."""

from harness import FIXTURES, TestCase


class BoardRecordings(TestCase):
    def frozen(self, name):
        return self.report(FIXTURES / "virtual-board" / f"{name}.vpdx")

    def test_how_much_gpu_time_must_go(self):
        client, = (surface for surface in self.frozen("weston-egl-gpu-plain")["surfaces"]
                   if surface["process"] == "egl-client")
        self.assertAlmostEqual(client["phases"][-1]["excess_ms"], 33.1 - 16.7, delta=1)

    def test_traced_shares_are_not_estimates(self):
        heavy, light = self.frozen("pair-traced")["gpu"]["processes"]
        for entry, process, percent in ((heavy, "heavy", 47.1), (light, "light", 17.0)):
            self.assertEqual((entry["process"], entry["estimated"]), (process, False))
            self.assertAlmostEqual(entry["busy_percent"], percent, delta=3)

    def test_atomic_commits_without_flip_events(self):
        surface, = self.frozen("kmscube-atomic")["surfaces"]
        self.assertEqual((surface["pacing"], surface["missed_vblanks"]), ("full-rate", 0))
