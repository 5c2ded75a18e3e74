# SPDX-License-Identifier: MIT
"""Faults from public bug reports, played by a live GLES program."""

import json

import live
from live import despite_noise
from planted import MS, Compositor, Frame, Setup
from setups import FENCES, KMS, framebuffer, opaque, setup_named

FRAMES = 90


def all_text(report):
    return json.dumps(report).lower()


class Scenario(live.TestCase):
    def surface(self, setup, plan):
        return self.plant(setup, plan).report()["surfaces"][0]

    def assert_rate(self, surface, fps, pacing, cause):
        self.assertAlmostEqual(surface["fps"], fps, delta=fps / 20)
        self.assertEqual((surface["pacing"], surface["verdict"]["cause"]), (pacing, cause),
                         surface["verdict"]["text"])


class HalfRate(Scenario):
    def cpu_then_gpu(self, display):
        return self.surface(Setup("", {**display, **FENCES}, options=("--fences",)),
                            [Frame(cpu_ns=9 * MS, gpu_ns=9 * MS)] * FRAMES)

    @despite_noise
    def test_cpu_and_gpu_in_series_with_two_buffers(self):
        self.assert_rate(self.cpu_then_gpu(opaque("own", 2)), 30, "divided", "serialised")

    @despite_noise
    def test_galcore_shows_them_in_series_without_fences(self):
        for name in ("galcore-2-held-on", "galcore-2-managed"):
            surface = self.surface(setup_named(name),
                                   [Frame()] * 40 + [Frame(cpu_ns=11 * MS, gpu_ns=11 * MS)] * FRAMES)
            self.assertEqual(surface["verdict"]["cause"], "serialised", surface["verdict"]["text"])

    @despite_noise
    def test_the_same_work_fits_with_three_buffers(self):
        self.assert_rate(self.cpu_then_gpu(opaque("previous", 3)), 60, "full-rate", "none")

    @despite_noise
    def test_waiting_for_the_previous_flip_is_not_work(self):
        surface = self.surface(Setup("", KMS, loop="poll-flip"), [Frame()] * FRAMES)
        self.assert_rate(surface, 60, "full-rate", "none")

    @despite_noise
    def test_two_waits_a_frame_are_pacing(self):
        surface = self.surface(Setup("", framebuffer(2, STANDIN_BLOCKS_ON="own")),
                               [Frame("vsyncs", 1, early=True)] * FRAMES)
        self.assert_rate(surface, 30, "divided", "paced")

    @despite_noise
    def test_a_compositor_that_overruns_its_window_is_blamed(self):
        setup = Setup("", loop="wayland", compositor=Compositor(compose_ns=9 * MS))
        surface = self.surface(setup, [Frame(cpu_ns=3 * MS)] * FRAMES)
        self.assert_rate(surface, 30, "divided", "compositor")

    @despite_noise
    def test_an_upload_in_every_frame_is_named_with_its_size(self):
        surface = self.surface(Setup("", opaque("own", 2)),
                               [Frame("slow-upload", 20 * MS)] * FRAMES)
        self.assert_rate(surface, 30, "divided", "upload")
        self.assertRegex(surface["verdict"]["text"], r"8(\.\d)? Mi?B")


class SwapInterval(Scenario):
    PLAN = [Frame("interval", 2)] + [Frame()] * FRAMES

    @despite_noise
    def test_two_is_honoured_without_misses(self):
        run = self.plant(Setup("", framebuffer(2)), self.PLAN)
        surface = self.assert_matches_truth(run)
        self.assertAlmostEqual(surface["fps"], 30, delta=1.5)
        self.assertAlmostEqual(surface["refresh_hz"], 60, delta=0.3)
        self.assertEqual(surface["missed_vblanks"], 0)

    @despite_noise
    def test_a_clamped_interval_is_pointed_out(self):
        surface = self.surface(Setup("", framebuffer(2, STANDIN_MAX_INTERVAL=1)), self.PLAN)
        self.assertAlmostEqual(surface["fps"], 60, delta=3)
        self.assertEqual(surface["missed_vblanks"], 0)
        self.assertIn("interval", all_text([surface["notes"], surface["verdict"]]))

    @despite_noise
    def test_a_change_starts_a_phase(self):
        run = self.plant(Setup("", opaque("own", 2)), [Frame()] * FRAMES + self.PLAN)
        surface = self.assert_matches_truth(run)
        self.assertEqual([round(phase["fps"], -1) for phase in surface["phases"]], [60, 30])


class Clocks(Scenario):
    @despite_noise
    def test_one_buffer_means_no_vsync_and_no_misses(self):
        surface = self.surface(Setup("", framebuffer(1)), [Frame(cpu_ns=7 * MS)] * 2 * FRAMES)
        self.assertEqual((surface["pacing"], surface["missed_vblanks"]), ("unlocked", None))
        self.assertEqual(surface["stalls"], [])
        self.assertIn("FB_MULTI_BUFFER", surface["verdict"]["text"])

    def check_real_rate(self, hz):
        setup = Setup("", framebuffer(2, STANDIN_HZ=hz, STANDIN_MODE_HZ=60.3))
        surface = self.assert_matches_truth(self.plant(setup, [Frame()] * FRAMES))
        self.assertAlmostEqual(surface["refresh_hz"], hz, delta=0.03)
        return surface

    @despite_noise
    def test_a_panel_slower_than_its_mode(self):
        self.assertRegex(all_text(self.check_real_rate(54.3)["notes"]), r"60\.3")

    @despite_noise
    def test_a_panel_faster_than_its_mode(self):
        self.assertRegex(all_text(self.check_real_rate(70.5)["notes"]), r"60\.3")

    @despite_noise
    def test_a_rate_close_to_sixty(self):
        self.check_real_rate(59.94)


class Spikes(Scenario):
    @despite_noise
    def test_a_shader_is_blamed_wherever_the_driver_compiles_it(self):
        calls = {"slow-link": "glLinkProgram", "slow-link-status": "glGetProgramiv",
                 "slow-first-draw": "glDrawArrays"}
        plan = [Frame()] * 30
        for action in calls:
            plan += [Frame(action, 80 * MS)] + [Frame()] * 29
        surface = self.assert_matches_truth(self.plant(Setup("", framebuffer(2)), plan))
        stalls = {stall["frame"]: stall for stall in surface["stalls"]}
        for frame, call in zip((30, 60, 90), calls.values()):
            self.assertIn(frame, stalls)
            self.assertEqual(stalls[frame]["cause"], "shader-compile")
            self.assertIn(call, stalls[frame]["evidence"])

    @despite_noise
    def test_a_hidden_window_is_a_pause_wherever_the_program_waits(self):
        for loop, interval in (("wayland", 1), ("wayland-callback", 0)):
            plan = ([Frame("interval", interval)] + [Frame()] * 29
                    + [Frame("compositor", 1500 * MS)] + [Frame()] * 30)
            surface = self.surface(Setup("", loop=loop, compositor=Compositor()), plan)
            self.assertEqual([stall for stall in surface["stalls"] if stall["missed"] > 30], [])
            self.assertIn("hidden window", all_text(surface["notes"]))

    @despite_noise
    def test_a_blinking_cursor_is_not_a_low_frame_rate(self):
        plan = ([Frame("idle", 500 * MS, early=True)] * 5
                + [Frame()] * 40 + [Frame("compute", 20 * MS)] + [Frame()] * 40)
        surface = self.assert_matches_truth(self.plant(Setup("", opaque("own", 2)), plan))
        self.assertEqual(surface["missed_vblanks"], 1)
        self.assertLess(surface["active"]["frame_ms"]["max"], 40)
        self.assertGreater(surface["frame_ms"]["max"], 500)
