# SPDX-License-Identifier: MIT
"""`record --pid` on programs that were running, against the flips that they logged."""

import json

from board import BUILD
from results import NS_PER_MS, NS_PER_S, BoardTest, logged_times, missed_vblanks, vivscope

PERIOD_NS = NS_PER_S / 60
WARM_FRAMES = 20


class Running(BoardTest):
    job = "running"

    def check(self, name, cause):
        """Returns the surface, and how many vblanks the program's whole run missed."""
        run = self.recording(name)
        surface, = json.loads(vivscope("report", run.file("vpdx"), "--json",
                                       "--sysroot", BUILD / "bin"))["surfaces"]
        frames = [row["time"] for row in run.tables["frames"]]
        shown = logged_times(run.file("frames"), "shown")
        watched = [time for time in shown
                   if frames[0] - 4 * NS_PER_MS <= time <= frames[-1] + 4 * NS_PER_MS]
        self.assertEqual(surface["missed_vblanks"], missed_vblanks(watched, PERIOD_NS))
        self.assertIn(run.report["verdict"]["cause"], cause)
        self.assertEqual(self.text(f"{name}.state"), "alive\n")
        return surface, missed_vblanks(shown[WARM_FRAMES:], PERIOD_NS)

    def test_kmscube(self):
        surface, _ = self.check("kmscube", ["cpu"])
        self.assertGreater(surface["missed_vblanks"], 15)
        self.assertEqual(surface["culprits"][0]["function"], "planted_spike")

    def test_qt_on_eglfs(self):
        surface, _ = self.check("qt", ["cpu", "blocked"])
        self.assertIn("Cover::load", [each["function"] for each in surface["culprits"]])

    def test_pans(self):
        self.assertGreater(self.check("fbdev", ["cpu"])[0]["missed_vblanks"], 15)

    def test_watching_adds_no_miss(self):
        self.assertEqual(self.check("steady", ["none"])[1], 0)

    def test_nor_does_it_while_it_records_a_core_that_is_nearly_full(self):
        self.assertEqual(self.check("full", ["none"])[0]["missed_vblanks"], 0)

    def test_a_preloaded_hook_joins_within_a_second(self):
        # Making the ring can cost the frame before the first one a vblank.
        self.assertLessEqual(self.check("hooked", ["none"])[1], 1)
        run = self.recording("hooked")
        self.assertIn("draw_calls", run.tables["frames"][0])
        self.assertLess(run.tables["frames"][0]["time"] - run.span[0], NS_PER_S)
