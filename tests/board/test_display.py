# SPDX-License-Identifier: MIT
"""A real kernel's vblanks, against the times at which clients saw their frames shown."""

import bisect

from results import NS_PER_MS, NS_PER_S, BoardTest, gaps, logged_times, missed_vblanks

# The KMS client takes the first mode, and the framebuffer is 640x480.
REFRESH_HZ = {"kms": 60.004, "fbdev": 59.94}


class Display(BoardTest):
    job = "display"

    def check_client(self, backend, pace, cause):
        run = self.recording(f"{backend}-{pace}")
        surface, = run.report["surfaces"]
        shown = logged_times(run.file("frames"), "shown")
        missed = missed_vblanks(shown, NS_PER_S / REFRESH_HZ[backend])
        self.assertEqual(missed > 80, pace == "slow")
        self.assertAlmostEqual(surface["missed_vblanks"], missed, delta=1 if missed else 0)
        self.assertAlmostEqual(surface["refresh_hz"], REFRESH_HZ[backend], delta=0.01)
        self.assertEqual(surface["refresh_source"], "vblank")
        self.assertEqual(run.report["verdict"]["cause"], cause)

    def test_steady_kms_client(self):
        self.check_client("kms", "steady", "none")

    def test_slow_kms_client(self):
        self.check_client("kms", "slow", "cpu")

    def test_steady_fbdev_client(self):
        self.check_client("fbdev", "steady", "none")

    def test_slow_fbdev_client(self):
        self.check_client("fbdev", "slow", "cpu")

    def test_atomic_flips_with_fences(self):
        surface, = self.recording("atomic").report["surfaces"]
        self.assertEqual((surface["pacing"], surface["missed_vblanks"]), ("full-rate", 0))

    def test_each_flip_is_at_a_recorded_vblank(self):
        run = self.recording("kms-slow")
        vblanks = sorted(row["time"] for row in run.tables["vblanks"])
        # After the mode is set, the recorder finds the display within 100 ms.
        for shown in logged_times(run.file("frames"), "shown")[8:]:
            self.assertEqual(vblanks[bisect.bisect_left(vblanks, shown)], shown)

    def test_the_recorder_leaves_the_display_to_others(self):
        self.assertGreater(len(self.recording("first").tables["vblanks"]), 100)
        for turn in (1, 2):
            self.assertEqual(len(logged_times(self.folder / f"turn-{turn}.frames", "shown")), 29)

    def test_a_blanked_display_has_no_vblanks(self):
        times = [row["time"] for row in self.recording("blank").tables["vblanks"]]
        *steady, blank = sorted(gaps(times))
        self.assertAlmostEqual(blank, NS_PER_S, delta=200 * NS_PER_MS)
        for gap in (steady[0], steady[-1]):
            self.assertAlmostEqual(gap, NS_PER_S / REFRESH_HZ["fbdev"], delta=0.1 * NS_PER_MS)

    def test_no_command_makes_a_running_programs_pan_fail(self):
        self.assertEqual(self.text("panning.log"), "")
        self.assertEqual(len(logged_times(self.folder / "panning.frames", "shown")), 240)
        for command in ("doctor", "top"):
            self.assertIn("would make its pans fail",
                          " ".join(self.text(f"panning-{command}.log").split()))

    def test_the_card_is_opened_once_it_has_a_master(self):
        run = self.recording("late-master")
        vblanks = {row["time"] for row in run.tables["vblanks"]}
        last_pan = logged_times(self.folder / "panning.frames", "shown")[-1]
        self.assertIn("Vblank times", run.not_measured)
        self.assertGreater(min(vblanks), last_pan)
        self.assertIn(logged_times(self.folder / "after-panning.frames", "shown")[-2], vblanks)
