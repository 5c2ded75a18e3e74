# SPDX-License-Identifier: MIT
"""What keeps a thread from the CPU, and a blank screen, on the real kernel."""

from results import BoardTest, vivscope

# From vpd/schema.h.
SCREENS, GPU_USER = 12, 14


class Surroundings(BoardTest):
    job = "threads"

    def verdict(self, name):
        verdict = self.recording(name).report["verdict"]
        self.assertEqual(verdict["cause"], "preempted")
        return verdict["text"]

    def test_the_quota_of_a_slice_is_named(self):
        self.assertIn("quota of cgroup /kiosk.slice.", self.verdict("quota"))

    def test_a_hog_and_a_low_priority_are_named(self):
        self.assertRegex(self.verdict("rivals"), r"yes \(pid")
        self.assertIn("nice 5", self.verdict("rivals"))

    def test_an_unrecorded_user_of_the_gpu_is_listed(self):
        dump = vivscope("dump", self.recording("rivals").file("vpdx"))
        self.assertRegex(dump, rf'events .*kind={GPU_USER} .*name="heavy"')

    def test_blanking_is_seen(self):
        lit = [row["count"] > 0 for row in self.recording("blank").events(SCREENS)]
        self.assertEqual((lit[0], all(lit), lit[-1]), (True, False, True))
