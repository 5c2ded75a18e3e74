# SPDX-License-Identifier: MIT
"""Programs that run before the recorder does, with the hook and without."""

import os
import shutil
import subprocess

import harness
import recording
import scenes
from recording import Live, script

PANNER = recording.PROGRAMS / "panner"


class WithoutTheHook(recording.TestCase):
    def setUp(self):
        super().setUp()
        self.root = self.dir / "root"
        for name, text in (("dev/fb0", ""), ("sys/class/graphics/fb0/pan", "0,0\n")):
            (self.root / name).parent.mkdir(parents=True)
            (self.root / name).write_text(text)
        self.env = {"VIVSCOPE_SYSROOT": self.root}

    def run_panner(self, steps, first):
        program = Live(self, [PANNER, self.root, *steps.split()])
        program.step(first)
        return program.process

    def watch(self, pid, *options):
        return self.start(None, "--pid", pid, *options, env=self.env)

    def test_work_is_a_stall_and_rest_is_not(self):
        program = self.run_panner("until draw rest draw work draw", "until")
        recorder = self.watch(program.pid)
        self.until_rows(lambda rows: rows.frames())
        self.touch("go")
        recorder.wait()
        report = self.report("run.vpdx")
        surface, = report["surfaces"]
        stall, = (each for each in surface["stalls"] if each["frame_ms"] > 300)
        self.assertIn(stall["cause"], ("cpu", "preempted"))
        self.assertIsNone(surface["first_frame_s"])
        self.assert_report_says("idle spell", "the program has no hook")
        if not any("stack" in each["what"].lower() for each in report["not_measured"]):
            self.assertIn("planted_work", [each["function"] for each in stall["stack"]])

    def test_a_short_gap_is_judged_as_a_long_one_is(self):
        program = self.run_panner("60hz until" + " draw short-rest draw short-work draw short-read" * 2
                                  + " draw", "until")
        recorder = self.watch(program.pid)
        self.until_rows(lambda rows: rows.frames())
        self.touch("go")
        recorder.wait()
        frames = self.rows().frames()
        causes = {stall["frame"]: stall["cause"]
                  for stall in self.report("run.vpdx")["surfaces"][0]["stalls"]}
        for step, time_ns in map(str.split, (self.root / "log").read_text().splitlines()):
            # The pan before the step may be seen after the step began.
            frame = next((each for each in frames if each["time"] > int(time_ns) + 40_000_000), {})
            if "elapsed" in frame:
                self.assertIn(causes.get(frame["frame"]), {"short-rest": [None, "preempted"],
                                                           "short-work": ["cpu", "preempted"],
                                                           "short-read": ["blocked", "preempted"]}[step])

    def test_a_pan_that_was_seen_late_is_no_miss(self):
        scene = scenes.Scene()
        screen = scene.stream("surface", process="panner", seen_by="screen", platform="fbdev")
        last_ns = None
        for frame in range(300):
            time_ns = (scenes.START_NS + (frame + 2 * (frame > 260)) * scenes.PERIOD_NS
                       + {20: 3, 70: 5, 120: 8, 130: 12}.get(frame, frame % 3 / 2) * scenes.MS)
            if frame % 50 == 21:
                last_ns = None
                continue
            screen.add("frames", time=time_ns, frame=frame,
                       **({"elapsed": time_ns - last_ns} if last_ns else {}))
            last_ns = time_ns
        surface, = self.report(scene.save(self.dir / "run.xml"))["surfaces"]
        self.assertEqual([(each["frame"], each["missed"]) for each in surface["stalls"]], [(261, 2)])

    def test_nothing_is_judged_once_the_recording_has_stopped(self):
        scene = scenes.Scene()
        surface = scene.surface()
        surface.draw(100)
        for kind, time_ns in ((scenes.START, scenes.START_NS), (scenes.STOP, surface.now_ns + 5 * scenes.MS)):
            scene.system.add("events", time=time_ns, kind=kind)
        for step in range(1, 100):
            scene.system.add("threads", time=surface.now_ns + step * 20 * scenes.MS, elapsed=20 * scenes.MS,
                             cpu=20 * scenes.MS, pid=412, tid=412, thread_state=1, thread_rest=0)
        report = self.report(scene.save(self.dir / "run.xml"))
        self.assertEqual((report["verdict"]["cause"], report["surfaces"][0]["idle_s"]), ("none", 0))

    def test_a_frozen_program_is_never_healthy_and_lives_on(self):
        for step, cause in (("lock", "blocked"), ("read", "unknown")):
            program = self.run_panner(f"draw {step}", step)
            self.watch(program.pid, "--duration", 1.2).wait()
            self.assertEqual(self.report("run.vpdx")["verdict"]["cause"], cause)
            self.assertIsNone(program.poll())
            program.kill()

    def test_one_buffer_is_no_freeze(self):
        program = self.run_panner("work work work lock", "work")
        errors = self.start(None, "--system", "--listen", self.dir / "socket", "--duration", 0.6,
                            env=self.env).wait()
        self.assertIn("panner never put another buffer on /dev/fb0", errors)
        self.assertIsNone(program.poll())

    def test_another_pid_is_told_the_right_one(self):
        program = self.run_panner("until", "until")
        stranger = Live(self, ["sleep", 60]).process
        self.assertIn(f"vivscope record --pid {program.pid}",
                      self.watch(stranger.pid, "--duration", 0.3).wait())

    def test_unseen_calls_are_named(self):
        errors = self.vivscope("record", "--", PANNER, self.root, "draw", env=self.env).stderr
        self.assertRegex(errors, "panner has the display open.*record --pid")

    def test_bad_pids(self):
        self.assertIn("no process has pid", self.vivscope("record", "--pid", 1 << 23, status=2).stderr)
        self.vivscope("record", "--pid", os.getpid(), "--", "true", status=2)


class WithTheHook(recording.TestCase):
    def test_each_later_recorder_is_joined(self):
        program = Live(self, script("pace 10000 frames 5 until never"),
                       {"LD_PRELOAD": harness.HOOK, "VIVSCOPE_RECORDER": self.dir / "socket"})
        program.step("frames")
        for is_killed in (False, True, False):
            (self.dir / "run.vpdx").unlink(missing_ok=True)
            recorder = self.start(None, "--pid", program.process.pid)
            self.until_rows(lambda rows: len(rows.frames()) > 10)
            if is_killed:
                recorder.end()
                continue
            recorder.process.terminate()
            recorder.wait()
            rows = self.assert_every_frame(len(self.rows().frames()))
            surface, = rows.surfaces
            self.assertEqual(surface["properties"]["type"], "pbuffer")
            self.assertNotIn("first_frame_s", surface["properties"])
        self.assertIsNone(program.process.poll())

    def test_child_with_a_network_of_its_own(self):
        sandbox = ["unshare", "--user", "--map-root-user", "--net"]
        if not shutil.which("unshare") or subprocess.run([*sandbox, "true"], check=False).returncode:
            self.skipTest("this system makes no sandboxes")
        recorder = Live(self, [harness.VIVSCOPE, "record", "-o", "run.vpdx", "--", *sandbox,
                               *script("pace 10000 until go")])
        self.until_rows(lambda rows: rows.frames())
        self.touch("go")
        recorder.wait()
        self.assert_every_frame(len(self.rows().frames()))
