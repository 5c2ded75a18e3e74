# SPDX-License-Identifier: MIT
"""report --where."""

import harness
import scenes


class Where(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.path = scenes.dashboard().save(self.dir / "run.xml")

    def matches(self, conditions, *options):
        return self.report(self.path, "--where", conditions, *options)["surfaces"][0]["matches"]

    def test_conditions(self):
        for conditions, frames in {
            "frame_ms > 20": [100, 200, 300, 400],
            "FRAME_MS>=50.001": [200, 300],
            "frame_ms = 33334us": [100, 400],
            "upload_bytes > 13MB": [200],
            "upload_bytes > 14MiB": [],
            "cause = shader-compile": [100, 400],
            "cause != none and missed < 3": [100, 200, 400],
            "slowest_call == glLinkProgram": [100],
            "frame < 2 && frame_ms > 0": [1],
            "draw_calls > 40 or compile > 0 and time > 5s": [300, 400],
            "compile > 0 and time > 5s || draw_calls > 40": [300, 400],
            "missed > 0 and busy > 50%": [300, 400],
            "missed > 0 and temperature < 54C": [100, 200],
        }.items():
            self.assertEqual(self.matches(conditions), frames, conditions)

    def test_it_keeps_to_from_and_to(self):
        self.assertEqual(self.matches("missed > 0", "--from", 2, "--to", 6), [200, 300])

    def test_the_summary_lists_the_frames(self):
        text = self.vivscope("report", self.path, "--where", "frame_ms > 40").stdout
        self.assertRegex(text, r"frame 200 .*50\.0 ms.*\n.*frame 300 .*66\.7 ms.*\n *2 of 601")

    def test_a_mistake_is_named(self):
        for conditions, message in {
            "": "expected a name",
            "frametime > 1": "no counter is called 'frametime'",
            "frame_ms 20": "expected <, <=, =, !=, >= or > at '20'",
            "frame_ms >": "expected a number at the end",
            "frame_ms > nan": "expected a number at 'nan'",
            "frame_ms > 16,7": "expected 'and' or 'or' at ',7'",
            "frame_ms > 1MB": "expected 'and' or 'or' at 'MB'",
            "cause > cpu": "takes = or !=",
            "cause = slow": "no cause is called 'slow'",
            "triangles > 0": "no frame of this recording has a value for triangles",
            " or ".join(["frame = 1"] * 65): "more than 64 conditions",
        }.items():
            result = self.vivscope("report", self.path, "--where", conditions, status=2)
            self.assertIn(message, result.stderr)
            self.assertEqual(result.stdout, "")
