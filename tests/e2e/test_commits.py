# SPDX-License-Identifier: MIT
"""Wayland clients that never swap through EGL, seen in themselves or in their compositor."""

import json
import os
import re
import subprocess
import time

import harness
import hooked
import live
import planted
import weston

PROGRAMS = harness.BUILD / "tests/wayland"
SOCKET = "stand-in"
QT = {"QT_QPA_PLATFORM": "wayland", "QT_WAYLAND_DISABLE_WINDOWDECORATION": "1"}
FAULTS = ("compute", 120, "socket", 500)
# A busy machine may take more of a computation's time than it gets itself.
CAUSES = (("cpu", "preempted"), ("blocked",))
FUNCTIONS = ("planted_computation", "planted_request")


class Case(live.TestCase):
    def run_client(self, *command, recorded, options=()):
        """On the stand-in compositor. `recorded` is "client", "compositor", "both" or "neither"."""
        run = planted.Run(None, [], self.new_folder())
        run.folder.chmod(0o700)
        record = [harness.VIVSCOPE, "record", "-o", run.recording, *options, "--"]
        compositor = [planted.PROGRAMS / "compositor", SOCKET, "display.csv", 60, 7 * planted.MS,
                      planted.MS, time.CLOCK_MONOTONIC]
        keywords = {"cwd": run.folder, "stderr": subprocess.DEVNULL, "env": {
            **os.environ, **QT, "XDG_RUNTIME_DIR": str(run.folder), "WAYLAND_DISPLAY": SOCKET}}
        if recorded in ("compositor", "both"):
            compositor = [*record, *compositor]
        with subprocess.Popen(list(map(str, compositor)), stdout=subprocess.PIPE, **keywords) as server:
            try:
                self.assertTrue(server.stdout.readline(), "the compositor did not start")
                if recorded == "both":
                    keywords["env"] = self.environment_below(server, keywords["env"])
                subprocess.run(list(map(str, [*record, *command] if recorded == "client" else command)),
                               check=True, timeout=60, **keywords)
            finally:
                server.terminate()
        return run

    def environment_below(self, recorder, own):
        """As the recorder gave it to its child."""
        with open(f"/proc/{recorder.pid}/task/{recorder.pid}/children") as children:
            child = children.read().split()[-1]
        with open(f"/proc/{child}/environ") as given:
            return {**own, **dict(each.split("=", 1) for each in given.read().split("\0") if each)}

    def check_faults(self, run, vblanks_a_frame, causes=CAUSES, functions=FUNCTIONS):
        """Each episode is one stall, of as many vblanks as the compositor logged."""
        shown, report = run.log("display"), run.report()
        surface = report["surfaces"][0]
        self.assertAlmostEqual(surface["frames"], len(shown), delta=3)
        for episode, cause, function in zip(run.log("episodes"), causes, functions):
            middle_ns = (episode["start_ns"] + episode["end_ns"]) // 2
            before, after = next(pair for pair in zip(shown, shown[1:]) if pair[1]["shown_ns"] > middle_ns)
            stall = max((each for each in surface["stalls"] if abs(each["frame"] - after["frame"]) <= 4),
                        key=lambda each: each["missed"])
            self.assertAlmostEqual(stall["missed"], after["vblank"] - before["vblank"] - vblanks_a_frame,
                                   delta=1, msg=stall)
            self.assertIn(stall["cause"], cause, stall)
            self.assertNotIn("GL call", stall["evidence"])
            if stall["stack"]:
                self.assertIn(function, [each["function"] for each in stall["stack"]])
        self.assertNotIn("QSG_", json.dumps(report))
        self.assertEqual(report["verdict"]["process"], surface["process"])
        self.vivscope("check", run.recording, "--max-frame", 400, status=1)
        return surface


class RealPrograms:
    recorded = None

    def test_qt_widgets(self):
        run = self.run_client(PROGRAMS / "widgets", "animate", "episodes.csv", *FAULTS, "idle", 600,
                              recorded=self.recorded)
        surface = self.check_faults(run, 1)
        self.assertEqual(len(run.log("episodes")), 3)
        self.assertLess(surface["active"]["frame_ms"]["max"], 600, "the rest is no stall")

    def test_qt_widgets_at_rest(self):
        run = self.run_client(PROGRAMS / "widgets", "clock", "episodes.csv", "none", 0,
                              recorded=self.recorded)
        surface, = run.report()["surfaces"]
        self.assertEqual((surface["pacing"], surface["frames"]), ("on-demand", len(run.log("display"))))
        self.assertEqual([stall for stall in surface["stalls"] if stall["cause"] != "preempted"], [])

    def test_waylandsink(self):
        run = self.run_client(PROGRAMS / "player", "episodes.csv", *FAULTS, recorded=self.recorded)
        self.assertEqual(self.check_faults(run, 2)["pacing"], "video")


class InTheClient(RealPrograms, Case):
    recorded = "client"


class InTheCompositor(RealPrograms, Case):
    recorded = "compositor"


class Requests(Case):
    def check(self, run, counts):
        surfaces = run.report()["surfaces"]
        self.assertEqual(sorted(each["frames"] for each in surfaces), counts)
        for border in (each for each in surfaces if each["frames"] == 2):
            self.assertEqual((border["stalls"], border["verdict"]["cause"]), ([], "none"))
        self.assertIn("it rested", self.vivscope("check", run.recording, "--max-frame", 1000).stdout)
        window = hooked.Recording(run.recording).surfaces[0]
        self.assertEqual([window.properties[key] for key in ("platform", "width")], ["wayland", "16"])
        self.assertNotIn("draw_calls", window.frames[-1])

    def test_every_form_of_the_call_through_dlopen(self):
        for form in ("variadic", "array", "versioned", "flags", "array-flags"):
            with self.subTest(form):
                self.check(self.run_client(PROGRAMS / "requests", form, recorded="client"), [2, 2, 45, 45])

    def test_the_compositor_sees_the_same_and_what_egl_commits(self):
        self.check(self.run_client(PROGRAMS / "requests", "flags", recorded="compositor"),
                   [2, 2, 7, 7, 45, 45])

    def test_a_frame_that_both_see_counts_once(self):
        self.check(self.run_client(PROGRAMS / "requests", "flags", recorded="both"), [2, 2, 45, 45])

    def test_without_a_recorder_the_requests_are_the_same(self):
        sent = []
        for preload in ("", harness.HOOK):
            run = self.run_client("sh", "-c", f"WAYLAND_DEBUG=client LD_PRELOAD={preload} "
                                  f"{PROGRAMS / 'requests'} variadic 2>log", recorded="neither")
            sent.append(re.findall(r"-> (.*)", (run.folder / "log").read_text()))
        self.assertGreater(len(sent[0]), 500)
        self.assertEqual(*sent)


class Tools(Case):
    def test_compare_sees_a_freeze_that_only_the_compositor_saw(self):
        clean, frozen = (self.run_client(PROGRAMS / "widgets", "animate", "episodes.csv", *plan,
                                         recorded="compositor") for plan in (("none", 0), ("socket", 900)))
        result = self.vivscope("compare", clean.recording, frozen.recording, "--json", status=None)
        self.assertTrue(json.loads(result.stdout)["regression"])

    def test_a_client_that_is_stopped_in_its_wait_is_not_hidden(self):
        run = self.run_client("sh", "-c", '"$@" & sleep 1; kill -STOP $!; sleep 0.5; kill -CONT $!; sleep 0.5; kill $!',
                              "sh", "weston-simple-shm", recorded="client")
        stall = max(run.report()["surfaces"][0]["stalls"], key=lambda each: each["frame_ms"])
        self.assertEqual((stall["cause"], stall["path"][0]["what"]), ("blocked", "stopped"))
        self.assertGreater(stall["frame_ms"], 480)

    def test_the_flight_recorder_saves_a_stall(self):
        for recorded in ("client", "compositor"):
            with self.subTest(recorded):
                run = self.run_client(PROGRAMS / "widgets", "animate", "episodes.csv", "socket", 400,
                                      "none", 0, "none", 0, recorded=recorded, options=("--last", 10))
                saved = min(run.folder.glob("run.*.vpdx"))
                self.assertGreater(self.report(saved)["surfaces"][0]["frame_ms"]["max"], 400)


class UnderWeston(harness.TestCase):
    def check_rested(self, surface):
        self.assertGreater(surface["idle_s"], 0.4)
        self.assertEqual([stall for stall in surface["stalls"] if stall["frame_ms"] > 400], [])

    def test_a_client_that_waits_for_a_slow_compositor_may_also_rest(self):
        path = self.record(PROGRAMS / "widgets", "animate", "episodes.csv", "idle", 600,
                           env=weston.Weston.start(self).env)
        self.check_rested(self.report(path)["surfaces"][0])

    def test_commits_of_hidden_surfaces_ask_for_no_repaint(self):
        server = weston.Weston.start(self, "--width=300", "--height=300",
                                     renderer="gl",
                                     wrapper=[harness.VIVSCOPE, "record", "-o", self.dir / "run.vpdx", "--"])
        shown = ["timeout", "-s", "INT", "0.7", "weston-simple-shm"]
        for command in (shown, ["sleep", "0.2"], [hooked.PROGRAMS / "windows"], ["sleep", "0.6"], shown):
            subprocess.run(command, env={**os.environ, **server.env}, capture_output=True, check=False)
        server.stop()
        self.check_rested(next(each for each in self.report(self.dir / "run.vpdx")["surfaces"]
                               if each["process"] == "weston"))

    def test_weston_simple_shm_has_a_frame_for_each_commit(self):
        env = {**weston.Weston.start(self).env, "WAYLAND_DEBUG": "client"}
        result = self.vivscope("record", "-o", "run.vpdx", "--", "timeout", "-s", "INT", 1,
                               "weston-simple-shm", env=env, status=None)
        self.assertEqual(hooked.Recording(self.dir / "run.vpdx").frame_counts,
                         weston.buffer_commits(result.stderr))
