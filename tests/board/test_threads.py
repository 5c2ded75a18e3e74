# SPDX-License-Identifier: MIT
"""A cgroup's CPU quota, on the real kernel."""

from results import BoardTest


class Quota(BoardTest):
    job = "threads"

    def test_the_quota_of_a_slice_is_named(self):
        verdict = self.recording("quota").report["verdict"]
        self.assertEqual(verdict["cause"], "preempted")
        self.assertIn("quota of cgroup /kiosk.slice", verdict["text"])
