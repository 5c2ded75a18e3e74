# SPDX-License-Identifier: MIT
"""Faults from public bug reports, as tests/display/scenarios.py played and froze them."""

import json
import sys
import unittest

import harness

sys.path.append(str(harness.ROOT / "tests/display"))

import frozen
import scoring
import truth
from scenarios import SCENARIOS


def all_text(report):
    return json.dumps(report).lower()


def load(name):
    return frozen.load(SCENARIOS[name].setup, "scenarios", SCENARIOS[name].name)


class Scenario(unittest.TestCase):
    def surface(self, name):
        return load(name).report()["surfaces"][0]

    def assert_matches_truth(self, name):
        """Checks every stall against the logs, and returns the surface."""
        run, surface = load(name), self.surface(name)
        self.assertEqual(surface["frames"], len(run.plan))
        self.assertEqual(scoring.score(truth.misses_of(run), [surface]).errors, [])
        return surface

    def assert_rate(self, surface, fps, pacing, cause):
        self.assertAlmostEqual(surface["fps"], fps, delta=fps / 20)
        self.assertEqual((surface["pacing"], surface["verdict"]["cause"]), (pacing, cause),
                         surface["verdict"]["text"])


class HalfRate(Scenario):
    def test_cpu_and_gpu_in_series_with_two_buffers(self):
        self.assert_rate(self.surface("series-two-buffers"), 30, "divided", "serialised")

    def test_galcore_shows_them_in_series_without_fences(self):
        for surface in map(self.surface, ("series-held-on", "series-managed")):
            self.assertEqual(surface["verdict"]["cause"], "serialised", surface["verdict"]["text"])

    def test_the_same_work_fits_with_three_buffers(self):
        self.assert_rate(self.surface("series-three-buffers"), 60, "full-rate", "none")

    def test_waiting_for_the_previous_flip_is_not_work(self):
        surface = self.surface("previous-flip")
        self.assert_rate(surface, 60, "full-rate", "none")

    def test_two_waits_a_frame_are_pacing(self):
        surface = self.surface("two-waits")
        self.assert_rate(surface, 30, "divided", "paced")

    def test_a_compositor_that_overruns_its_window_is_blamed(self):
        surface = self.surface("slow-compositor")
        self.assert_rate(surface, 30, "divided", "compositor")

    def test_an_upload_in_every_frame_is_named_with_its_size(self):
        surface = self.surface("upload-each-frame")
        self.assert_rate(surface, 30, "divided", "upload")
        self.assertRegex(surface["verdict"]["text"], r"8(\.\d)? Mi?B")


class SwapInterval(Scenario):
    def test_two_is_honoured_without_misses(self):
        surface = self.assert_matches_truth("interval-two")
        self.assertAlmostEqual(surface["fps"], 30, delta=1.5)
        self.assertAlmostEqual(surface["refresh_hz"], 60, delta=0.3)
        self.assertEqual(surface["missed_vblanks"], 0)

    def test_a_clamped_interval_is_pointed_out(self):
        surface = self.surface("interval-clamped")
        self.assertAlmostEqual(surface["fps"], 60, delta=3)
        self.assertEqual(surface["missed_vblanks"], 0)
        self.assertIn("interval", all_text([surface["notes"], surface["verdict"]]))

    def test_a_change_starts_a_phase(self):
        surface = self.assert_matches_truth("interval-changes")
        self.assertEqual([round(phase["fps"], -1) for phase in surface["phases"]], [60, 30])


class Clocks(Scenario):
    def test_one_buffer_means_no_vsync_and_no_misses(self):
        surface = self.surface("one-buffer")
        self.assertEqual((surface["pacing"], surface["missed_vblanks"]), ("unlocked", None))
        self.assertEqual(surface["stalls"], [])
        self.assertIn("FB_MULTI_BUFFER", surface["verdict"]["text"])

    def check_real_rate(self, hz):
        surface = self.assert_matches_truth(f"panel-{hz}")
        self.assertAlmostEqual(surface["refresh_hz"], hz, delta=0.03)
        return surface

    def test_a_panel_slower_than_its_mode(self):
        self.assertRegex(all_text(self.check_real_rate(54.3)["notes"]), r"60\.3")

    def test_a_panel_faster_than_its_mode(self):
        self.assertRegex(all_text(self.check_real_rate(70.5)["notes"]), r"60\.3")

    def test_a_rate_close_to_sixty(self):
        self.check_real_rate(59.94)


class Spikes(Scenario):
    def test_a_shader_is_blamed_wherever_the_driver_compiles_it(self):
        surface = self.assert_matches_truth("shaders")
        stalls = {stall["frame"]: stall for stall in surface["stalls"]}
        for frame, call in zip((30, 60, 90), ("glLinkProgram", "glGetProgramiv", "glDrawArrays")):
            self.assertIn(frame, stalls)
            self.assertEqual(stalls[frame]["cause"], "shader-compile")
            self.assertIn(call, stalls[frame]["evidence"])

    def test_a_hidden_window_is_a_pause_wherever_the_program_waits(self):
        for surface in map(self.surface, ("hidden-in-swap", "hidden-in-callback")):
            self.assertEqual([stall for stall in surface["stalls"] if stall["missed"] > 30], [])
            self.assertRegex(surface["verdict"]["text"], r"1 pause of [\d.]+ s, with the surface hidden")

    def test_a_blinking_cursor_is_not_a_low_frame_rate(self):
        surface = self.assert_matches_truth("cursor")
        self.assertEqual(surface["missed_vblanks"], 1)
        self.assertLess(surface["active"]["frame_ms"]["max"], 40)
        self.assertGreater(surface["frame_ms"]["max"], 500)
