# SPDX-License-Identifier: MIT
"""What the hook records of the display, against the display's own log."""

import statistics
import time

import live
import weston
from planted import MS, Compositor, Frame, Setup
from recording import Rows
from setups import FENCES, KMS, framebuffer, opaque

# From vpd/schema.h.
PAN, WAIT_FOR_VSYNC, PAGE_FLIP = 1, 2, 3
VSYNC, DISCARDED = 1, 16

FRAMES = 30
PERIOD_NS = 1e9 / 60
PLAN = [Frame("compute", 40 * MS) if number == 15 else Frame() for number in range(FRAMES)]
# Wayland's answers start after the third frame, and the last ones come too late.
UNANSWERED_FRAMES = 6


class DisplayTimes(live.TestCase):
    def observe(self, setup, plan=PLAN):
        run = self.plant(setup, plan)
        rows = Rows(run.recording)
        self.shown = {row["frame"]: row for row in run.log("display")}
        self.tables = rows.surfaces[0]["tables"]
        self.properties = rows.surfaces[0]["properties"]
        return run

    def calls(self, kind):
        return [row for row in self.tables["display_calls"] if row["kind"] == kind]

    def assert_presents_are_true(self, least, tolerance_ns):
        presents = self.tables["presents"]
        self.assertGreaterEqual(len(presents), least)
        for present in presents:
            shown = self.shown[present["frame"]]
            self.assertAlmostEqual(present["time"], shown["shown_ns"], delta=tolerance_ns)
            self.assertEqual(present["sequence"], shown["vblank"])
            self.assertTrue(present["flags"] & VSYNC)

    def assert_waits_fill_the_frames(self):
        frames = self.tables["frames"][UNANSWERED_FRAMES:]
        self.assertEqual(max(frame["display_waits"] for frame in frames), 1)
        self.assertLess(statistics.median(
            abs(frame["elapsed"] - frame["display_wait"] - frame["cpu"]) - frame.get("runqueue", 0)
            for frame in frames), 1 * MS)


class Kms(DisplayTimes):
    def check(self, loop, events=FRAMES):
        self.observe(Setup("", KMS, loop=loop))
        self.assertEqual([row["frame"] for row in self.calls(PAGE_FLIP)], list(range(FRAMES)))
        self.assert_presents_are_true(events, tolerance_ns=1000)

    def test_select_after_the_flip(self):
        self.check("flip-select")
        self.assert_waits_fill_the_frames()

    def test_a_blocking_read(self):
        self.check("flip-read")
        self.assert_waits_fill_the_frames()

    def test_atomic_commits_and_epoll(self):
        self.check("atomic-epoll")
        self.assert_waits_fill_the_frames()

    def test_poll_for_the_previous_flip(self):
        self.check("poll-flip", FRAMES - 1)
        self.assert_waits_fill_the_frames()

    def test_another_thread_reads_the_events(self):
        self.check("thread-flip", FRAMES - 1)

    def test_vblank_waits(self):
        self.observe(Setup("", framebuffer(1), loop="wait-vblank"))
        self.assertEqual(len(self.calls(WAIT_FOR_VSYNC)), FRAMES - 1)
        self.assert_waits_fill_the_frames()

    def test_an_event_loop_is_no_wait_for_the_display(self):
        self.observe(Setup("", KMS, loop="poll-flip"), [Frame("idle", 50 * MS, early=True)] * 4)
        self.assertEqual([frame["display_wait"] for frame in self.tables["frames"][1:]], [0] * 3)


class Framebuffer(DisplayTimes):
    def check_pans(self, display):
        self.observe(Setup("", display))
        pans = self.calls(PAN)
        self.assertEqual([pan["frame"] for pan in pans], list(range(FRAMES)))
        for pan in pans:
            self.assertGreaterEqual(pan["time"] + 1000, self.shown[pan["frame"]]["ready_ns"])
        return {pan["tid"] for pan in pans} == {self.tables["frames"][0]["tid"]}

    def test_pans_in_the_swap(self):
        self.assertTrue(self.check_pans(framebuffer(2, STANDIN_MODE_HZ=57.5)))
        self.assertAlmostEqual(float(self.properties["mode_hz"]), 57.5, delta=0.01)
        self.assertEqual(sum(frame.get("display_wait", 0) for frame in self.tables["frames"]), 0)

    def test_pans_on_another_thread(self):
        self.assertFalse(self.check_pans(framebuffer(3, "fb-thread")))

    def test_vsync_waits(self):
        self.observe(Setup("", framebuffer(1), loop="wait-for-vsync"))
        self.assertEqual(len(self.calls(WAIT_FOR_VSYNC)), FRAMES - 1)
        self.assert_waits_fill_the_frames()


class Wayland(DisplayTimes):
    def check_clock(self, clock):
        self.observe(Setup("", loop="wayland", compositor=Compositor(clock=clock)))
        self.assert_presents_are_true(FRAMES - UNANSWERED_FRAMES, tolerance_ns=MS // 2)

    def test_the_monotonic_clock(self):
        self.check_clock(time.CLOCK_MONOTONIC)
        self.assertEqual(self.properties["compositor"], "compositor")
        lead_ns = statistics.median(row.get("callback_lead", 0) for row in self.tables["presents"])
        self.assertAlmostEqual(lead_ns, Compositor().window_ns, delta=1.5 * MS)

    def test_a_clock_with_another_base(self):
        self.check_clock(time.CLOCK_REALTIME)

    def test_a_wait_for_the_frame_callback(self):
        self.observe(Setup("", loop="wayland-callback", compositor=Compositor()),
                     [Frame("interval", 0)] + [Frame()] * FRAMES)
        self.assert_waits_fill_the_frames()

    def test_frames_that_are_never_shown(self):
        self.observe(Setup("", loop="wayland", compositor=Compositor()),
                     [Frame("interval", 0)] + [Frame()] * 2 * FRAMES)
        presents = self.tables["presents"]
        self.assertTrue(any(row["flags"] & DISCARDED for row in presents))
        for row in presents:
            self.assertEqual(bool(row["flags"] & DISCARDED), row["frame"] not in self.shown)

    def test_a_compositor_without_feedback(self):
        run = self.observe(Setup("", loop="wayland", compositor=Compositor(clock=-1)))
        self.assertNotIn("presents", self.tables)
        self.assertIn("wp_presentation", str(run.report()["not_measured"]))

    def test_the_window_or_the_connection_may_go_before_the_surface(self):
        for loop in ("wayland-lose-window", "wayland-disconnect"):
            with self.subTest(loop):
                self.observe(Setup("", {"MALLOC_PERTURB_": 165}, loop, compositor=Compositor()),
                             [Frame()] * 10)
                self.assertEqual(len(self.tables["frames"]), 10)

    def test_weston(self):
        weston.require(self, "glmark2-es2-wayland")
        server = weston.Weston.start(self)
        recording = self.record("glmark2-es2-wayland", "-s", "64x64", "--swap-mode", "fifo",
                                "-b", "build:nframes=30", env=server.env)
        surface = Rows(recording).surfaces[0]
        self.assertEqual(surface["properties"]["compositor_pid"], str(server.process.pid))
        frames = {row["frame"]: row for row in surface["tables"]["frames"]}
        self.assertGreater(len(surface["tables"]["presents"]), len(frames) / 2)
        for present in surface["tables"]["presents"]:
            frame = frames[present["frame"]]
            self.assertGreaterEqual(present["time"] + 1000, frame["time"] - frame["in_swap"])
            self.assertLess(present["time"], time.monotonic_ns())


class Completions(DisplayTimes):
    def test_native_fences(self):
        self.observe(Setup("", {**opaque("own", 2), **FENCES}, options=("--fences",)),
                     [Frame(gpu_ns=30 * MS)] * 8)
        completions = self.tables["completions"]
        self.assertEqual([row["frame"] for row in completions], list(range(8)))
        for row, frame in zip(completions[1:], self.tables["frames"][1:]):
            self.assertGreater(row["time"] + 2000, frame["time"] - frame["in_swap"] + 30 * MS)
            self.assertLess(row["time"] - 2000, self.shown[row["frame"]]["ready_ns"])

    def test_mesa_timer_queries(self):
        self.observe(Setup("", opaque("own", 2), options=("--fences",)))
        completions = self.tables["completions"]
        self.assertGreaterEqual(len(completions), FRAMES - 1)
        errors_ns = [row["time"] - (frame["time"] - frame["in_swap"])
                     for row, frame in zip(completions[1:], self.tables["frames"][1:])]
        self.assertTrue(0 < statistics.median(errors_ns) < PERIOD_NS, errors_ns)

    def test_nothing_is_added_unasked(self):
        self.observe(Setup("", {**opaque("own", 2), **FENCES}))
        self.assertNotIn("completions", self.tables)
