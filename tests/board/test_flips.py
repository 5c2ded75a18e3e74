# SPDX-License-Identifier: MIT
"""Programs that pan or flip with no EGL, each with a planted spike and a freeze."""

from results import NS_PER_S, BoardTest, gaps, logged_times

PERIOD_NS = NS_PER_S / 59.94
SPIKE, FREEZE = 40, 80  # as in guest/faulty.sh


class Flips(BoardTest):
    job = "flips"

    def check_faults(self, name, process, fps=None):
        """Each fault costs the vblanks that the kernel counted, less a video's own."""
        run = self.recording(name)
        surface, = (each for each in run.report["surfaces"] if each["process"] == process)
        stalls = {stall["frame"]: stall for stall in surface["stalls"]}
        shown = logged_times(run.file("frames"), "shown")
        usual_ns = NS_PER_S / fps if fps else PERIOD_NS
        # Weston may end before it reads its last event.
        self.assertIn(surface["frames"] - len(shown), (0, 1))
        for frame, cause in ((SPIKE, "cpu"), (FREEZE, "blocked")):
            self.assertEqual(stalls[frame]["cause"], cause)
            self.assertAlmostEqual(stalls[frame]["missed"],
                                   (gaps(shown)[frame - 1] - usual_ns) / PERIOD_NS,
                                   delta=1 if fps else 0.1)
        self.assertEqual(surface["verdict"]["cause"], "blocked")
        return surface

    def test_a_program_that_pans(self):
        self.assertEqual(self.check_faults("pan", "client")["stall_count"], 2)

    def test_kmssink_sets_a_plane(self):
        surface = self.check_faults("plane", "gst-launch-1.0", fps=25)
        self.assertRegex(surface["surface"], "^plane ")
        self.assertNotIn("paced", surface["missed_by_cause"])

    def test_kmssink_flips(self):
        surface = self.check_faults("video", "gst-launch-1.0", fps=30)
        self.assertRegex(surface["surface"], "^CRTC ")
        self.assertNotIn("paced", surface["missed_by_cause"])

    def test_weston_with_pixman(self):
        surface = self.check_faults("weston", "weston")
        self.assertEqual(surface["stall_count"], 2)
        report = self.recording("weston").report
        client, = (each for each in report["surfaces"] if each["process"] == "shm-client")
        self.assertEqual(report["verdict"]["process"], "weston")
        self.assertEqual(client["missed_by_cause"], {"compositor": surface["missed_vblanks"]})
