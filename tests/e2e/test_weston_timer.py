# SPDX-License-Identifier: MIT
"""Weston's fbdev and headless back ends end each frame on a timer, which is no vblank."""

import formats
import log_files
import scenes
import weston
from recording import Rows
from scenes import MS

FEEDBACK = 1  # from vpd/schema.h
ADVICE = "repaint-window=16"


class Timer(formats.TestCase):
    def assert_limited(self, report):
        verdict = report["verdict"]
        self.assertEqual((verdict["cause"], verdict["process"]), ("compositor", "weston"))
        self.assertIn("timer is the limit", verdict["text"])

    def assert_not_measured(self, path):
        self.assertIn("missed vblanks are not measured", self.report(path)["verdict"]["text"])
        self.vivscope("check", path, "--max-missed", 1000, status=2)

    def assert_counted(self, surface, refresh_hz=60):
        """Every vblank of the run showed a frame or was missed."""
        seconds = (surface["frames"] - 1) / surface["fps"]
        self.assertAlmostEqual(surface["missed_vblanks"] + surface["frames"] - 1,
                               seconds * refresh_hz, delta=2)


class Logs(Timer):
    def test_headless_weston_10(self):
        path = formats.FIXTURES / "weston-10.log"
        report = self.report(path)
        self.assert_limited(report)
        self.assertIn(ADVICE, report["verdict"]["text"])
        self.assertIsNone(report["surfaces"][0]["refresh_hz"])
        self.assert_not_measured(path)
        self.assertNotIn("vblanks", self.export(path, "xml").read_text())

    def test_the_widest_window_is_still_a_timer(self):
        path = self.write(log_files.weston_on_a_timer(300, window_ms=16))
        report = self.report(path)
        self.assert_limited(report)
        self.assertIn("No repaint-window lifts", report["verdict"]["text"])
        self.assert_not_measured(path)

    def test_a_given_rate_is_counted_against(self):
        for refresh_hz, window_ms in ((60, 7), (60, 16), (50, 7), (75, 7)):
            log = log_files.weston_on_a_timer(300, window_ms, 1000 // refresh_hz, 1000 / refresh_hz)
            report = self.read(log, "--refresh", refresh_hz)
            self.assert_limited(report)
            self.assert_counted(report["surfaces"][0], refresh_hz)

    def test_a_client_that_rests_is_neither_limited_nor_healthy(self):
        for idle_ms in (30, 1000):
            verdict = self.read(log_files.weston_on_a_timer(30, idle_ms=idle_ms))["verdict"]
            self.assertEqual(verdict["cause"], "unknown")
            self.assertNotIn("is the limit", verdict["text"])

    def test_real_vblanks_are_no_timer(self):
        for name in ("vkms", "presentation-f", "presentation-p", "presentation-i"):
            path = self.shared(f"data/weston/timeline-{name}.log")
            self.assertNotIn("timer is", self.report(path)["verdict"]["text"])
            self.assertIn('"vblanks"', self.export(path, "xml", name=name).read_text())


class Recordings(Timer):
    def client(self, cycle_ms, cpu_ms=3, freeze_ms=0, freezes=(100,), **properties):
        scene = scenes.Scene()
        surface = scene.stream("surface", process="dashboard", pid=412, platform="wayland",
                               compositor="weston", compositor_pid=300, **properties)
        now_ns = scenes.START_NS
        for frame in range(200):
            work_ms = cpu_ms + freeze_ms * (frame in freezes)
            elapsed_ms = cycle_ms + work_ms - cpu_ms
            now_ns += elapsed_ms * MS
            surface.add("frames", time=now_ns, frame=frame, **({} if frame == 0 else {
                "elapsed": elapsed_ms * MS, "cpu": work_ms * MS, "cpu_in_swap": 0,
                "in_swap": (elapsed_ms - work_ms) * MS}))
            surface.add("presents", time=now_ns + (cycle_ms + 16) * MS, frame=frame, kind=FEEDBACK,
                        flags=0, refresh=scenes.PERIOD_NS)
        return scene.save(self.dir / "run.xml")

    def test_a_client_on_fbdev_is_counted_against_the_mode(self):
        for cycle_ms in (25.3, 17.2, 33.334):
            report = self.report(self.client(cycle_ms, weston_backend="fbdev"))
            self.assert_limited(report)
            self.assert_counted(report["surfaces"][0])

    def test_flags_alone_give_no_count(self):
        path = self.client(17.2)
        self.assert_limited(self.report(path))
        self.assert_not_measured(path)

    def test_a_nested_weston_keeps_to_vblanks(self):
        report = self.report(self.client(16.667))
        self.assertEqual((report["verdict"]["cause"], report["surfaces"][0]["missed_vblanks"]), ("none", 0))

    def test_the_timer_hides_no_fault_of_the_client(self):
        report = self.report(self.client(25.3, freeze_ms=200, weston_backend="fbdev"))
        stall, = report["surfaces"][0]["stalls"]
        self.assertEqual((report["verdict"]["cause"], stall["frame"]), ("cpu", 100))
        self.assertAlmostEqual(stall["missed"], 12.5, delta=1)
        self.assertIn(ADVICE, report["verdict"]["text"])
        self.assertEqual(self.report(self.client(25.3, cpu_ms=22))["verdict"]["cause"], "cpu")

    def test_each_stall_of_a_phase_is_counted(self):
        surface, = self.report(self.client(25.3, freeze_ms=200, freezes=(50, 100),
                                           weston_backend="fbdev"))["surfaces"]
        self.assertEqual(sorted(stall["frame"] for stall in surface["stalls"]), [50, 100])
        self.assert_counted(surface)

    def test_westons_own_pans_give_no_refresh_rate(self):
        scene = scenes.Scene()
        surface = scene.stream("surface", process="weston", pid=300, platform="fbdev", mode_hz=60,
                               weston_backend="fbdev", seen_by="screen")
        for frame in range(200):
            surface.add("frames", time=scenes.START_NS + frame * 17.5 * MS, frame=frame,
                        **({"elapsed": 17.5 * MS} if frame else {}))
        report = self.report(scene.save(self.dir / "run.xml"))
        self.assert_limited(report)
        self.assert_counted(report["surfaces"][0])


class Live(Timer):
    def shortest_cycle_ms(self, *settings):
        """Load only ever lengthens a cycle."""
        weston.require(self, "weston", "weston-simple-egl")
        config = self.write("\n".join(["[core]", *settings, ""]), "weston.ini")
        command = [word for word in weston.command() if word != "--no-config"]
        server = weston.Weston.start_command(self, [*command, f"--config={self.dir / config}"])
        path = self.record("weston-simple-egl", options=["--duration", 1.5], env=server.env,
                           name=f"{len(settings)}.vpdx")
        self.assert_not_measured(path)
        self.assertNotEqual(self.report(path)["verdict"]["cause"], "none")
        surface = Rows(path).surfaces[0]
        self.assertEqual(surface["properties"]["weston_backend"], "headless")
        times = [row["time"] for row in surface["tables"]["presents"] if not row["flags"]]
        return min(later - earlier for earlier, later in zip(times, times[1:])) / MS

    def test_the_advised_window_lifts_the_limit(self):
        self.assertGreater(self.shortest_cycle_ms(), 24)
        self.assertTrue(16.9 < self.shortest_cycle_ms(ADVICE) < 24)
