# SPDX-License-Identifier: MIT
"""`record` as a wrapper: streams, signals, status, files, options and variables."""

import os
import pty
import shutil
import signal
import socket
import stat
import subprocess

import harness
import recording
from recording import MESA, Live, script


class Wrapper(recording.TestCase):
    def test_streams_and_status_pass_through(self):
        result = self.vivscope("record", "--", "sh", "-c", "cat; echo aside >&2; exit 7",
                               input="through\n", status=7)
        self.assertEqual(result.stdout, "through\n")
        self.assertTrue(result.stderr.startswith("aside\n"))
        self.assertEqual(self.rows("capture.vpdx").events(recording.EXIT)[0]["count"], 7)

    def test_command_gets_no_descriptor_or_signal_state_of_the_recorder(self):
        for probe in (["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]):
            alone = subprocess.run(probe, capture_output=True, text=True, check=True)
            self.assertEqual(self.vivscope("record", "--", *probe).stdout, alone.stdout)

    def test_systemd_variables_name_the_command(self):
        result = subprocess.run(
            ["sh", "-c", 'LISTEN_PID=$$ WATCHDOG_PID=$$ exec "$@"', "sh", harness.VIVSCOPE,
             "record", "--", "sh", "-c", "echo $$ $LISTEN_PID $WATCHDOG_PID"],
            cwd=self.dir, capture_output=True, text=True, check=True)
        own, *named = result.stdout.split()
        self.assertEqual(named, [own, own])

    def test_signals_reach_the_command_and_the_file_is_whole(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1):
            live = self.start("frames 20 await never")
            live.step("frames")
            live.process.send_signal(number)
            live.wait(128 + number if number == signal.SIGUSR1 else -number)
            self.assert_every_frame(20)

    def test_sigkill_of_the_application_keeps_every_frame(self):
        self.run_script("frames 100 signal 9", status=137)
        rows = self.assert_every_frame(100)
        self.assertIn("signal 9", rows.events(recording.EXIT)[0]["detail"])

    def test_duration_ends_a_command_that_ignores_sigterm(self):
        self.record("sh", "-c", "trap '' TERM; exec sleep 1000", options=["--duration", "0.5"])
        self.assertTrue(self.rows().complete)

    def test_terminal_gets_a_status_line_and_two_ctrl_c_end_any_command(self):
        pid, terminal = pty.fork()
        if pid == 0:
            os.chdir(self.dir)
            os.execv(harness.VIVSCOPE, ["vivscope", "record", "-o", "run.vpdx", "--", "sh", "-c",
                                        "trap '' INT; echo ready; exec sleep 1000"])
        self.addCleanup(os.close, terminal)

        def expect(text):
            seen = b""
            while text not in seen:
                seen += os.read(terminal, 1)

        expect(b"ready")
        os.write(terminal, b"\x03")
        for _ in range(2):
            expect(b" frames, ")
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitpid(pid, 0)[1], 0)
        self.assertTrue(self.rows().complete)

    def on_serial_console(self, steps, **env):
        """What a terminal without job control shows of a recording."""
        terminal, console = pty.openpty()
        self.addCleanup(os.close, terminal)
        subprocess.run([harness.VIVSCOPE, "record", "--", *script(steps)], cwd=self.dir,
                       env={**os.environ, **MESA, "TERM": "vt100", "NO_COLOR": "", **env},
                       stdout=subprocess.DEVNULL, stderr=console, start_new_session=True,
                       check=True, timeout=recording.PATIENCE_S)
        os.write(console, b"\0")
        os.close(console)
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(terminal, 4096)
        return shown.decode()

    def test_colour_is_for_terminals_that_want_it(self):
        self.assertIn("\033[", self.on_serial_console("frames 5"))
        self.assertNotIn("\033", self.on_serial_console("frames 5", NO_COLOR="1"))
        self.assertNotIn("\033", self.on_serial_console("frames 5", TERM="dumb"))
        self.assertNotIn("\033", self.run_script("frames 5", env={"TERM": "vt100"}))

    def test_status_line_needs_no_job_control_and_is_wiped(self):
        self.assertRegex(self.on_serial_console("frames 5 sleep 3000"),
                         r"recording: \d+ s, \d+ frames, .* KiB *\r\r +\rvivscope: wrote")

    def test_it_ends_with_the_verdict_of_the_report(self):
        errors = self.run_script("frames 50")
        verdict = self.report("run.vpdx")["verdict"]["text"]
        self.assertEqual(errors.split()[-len(verdict.split()):], verdict.split())

    def test_verdict_of_a_long_run_covers_its_end_only(self):
        live = self.start("pace 0 until stop", "--ring-size", "16M", "--calls")
        self.until_exists("run.vpdx")
        self.until(lambda: (self.dir / "run.vpdx").stat().st_size > 1 << 20)
        self.touch("stop")
        errors = live.wait()
        self.assertIn("covers only the last", errors)
        self.assertIn("Verdict:", errors)
        self.assertNotIn("damaged", errors)

    def test_a_pipe_gets_no_status_line(self):
        self.assertNotIn("recording:", self.run_script("frames 3 sleep 1200"))

    def test_fork_and_exec_give_a_stream_each(self):
        self.run_script("frames 10 fork 4 frames 10 exec second frames 7")
        rows = self.rows()
        self.assertCountEqual(
            [(s["properties"]["process"], len(s["tables"]["frames"])) for s in rows.surfaces],
            [("scripted", 20), ("scripted", 4), ("second", 7)])
        self.assertEqual(len({s["properties"]["pid"] for s in rows.surfaces}), 2)

    def test_system_is_described(self):
        soc = self.dir / "root/sys/devices/soc0"
        soc.mkdir(parents=True)
        (soc / "soc_id").write_text("i.MX6Q\n")
        self.record("echo", "two words", env={"VIVSCOPE_SYSROOT": self.dir / "root"})
        properties = self.rows().properties
        self.assertEqual([properties[key] for key in ("soc", "kernel", "command")],
                         ["i.MX6Q", os.uname().release, "echo"])

    def test_hook_is_found_beside_the_program_in_any_folder(self):
        folder = self.dir / "my tools: new"
        folder.mkdir()
        command = [shutil.copy(harness.VIVSCOPE, folder), "record", "-o", "run.vpdx", "--",
                   *script("frames 5")]
        self.assertIn("cannot find libvivscope-hook.so", Live(self, command).wait(2))
        shutil.copy(harness.HOOK, folder)
        Live(self, command).wait()
        self.assert_every_frame(5)


class NoFrames(recording.TestCase):
    def assert_reason(self, reason, *command, **keywords):
        options = keywords.pop("options", ())
        result = self.vivscope("record", "-o", "run.vpdx", *options, "--", *command,
                               env=MESA, **keywords)
        self.assertIn(reason, result.stderr)
        self.assert_report_says(reason)

    def test_each_reason(self):
        self.assert_reason("showed no picture", "true")
        self.assert_reason("exited with status 1 before its first swap", "false", status=1)
        self.assert_reason("--finish-frames", *script("finishes 3"))
        self.assert_reason("no program named 'other'", *script("frames 3"),
                           options=["--process", "other"])
        self.assert_reason("no surface reached frame 9", *script("frames 3"),
                           options=["--first-frame", "9"])

    def test_static_program(self):
        subprocess.run(["cc", "-static", "-xc", "-", "-o", self.dir / "static"],
                       input=b"int main(void) { return 0; }", check=True)
        self.assert_reason("linked statically", "./static")


class Files(recording.TestCase):
    def test_earlier_files_are_moved_aside_in_order(self):
        (self.dir / "run.vpdx").write_text("first")
        (self.dir / "run.4.vpdx").write_text("older")
        self.assertIn("run.5.vpdx", self.run_script("frames 2"))
        self.run_script("frames 3")
        self.assertEqual((self.dir / "run.4.vpdx").read_text(), "older")
        self.assertEqual((self.dir / "run.5.vpdx").read_text(), "first")
        self.assert_every_frame(2, "run.6.vpdx")
        self.assert_every_frame(3)

    def test_command_that_cannot_run_changes_nothing(self):
        (self.dir / "capture.vpdx").write_text("kept")
        result = self.vivscope("record", "--", "./missing", status=127)
        self.assertIn("cannot run ./missing", result.stderr)
        self.vivscope("record", "--", "./capture.vpdx", status=126)
        self.assertEqual({p.name: p.read_text() for p in self.dir.iterdir()},
                         {"capture.vpdx": "kept"})

    def test_file_is_private_whatever_the_umask(self):
        path = self.record("true", umask=0)
        self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)

    def test_links_are_never_written_through(self):
        victim = self.dir / "victim"
        victim.write_text("kept")
        (self.dir / "link.vpdx").symlink_to(victim)
        (self.dir / "dangling.vpdx").symlink_to("absent")
        for name in ("link.vpdx", "dangling.vpdx"):
            result = self.vivscope("record", "-o", name, "--", "true", status=2)
            self.assertIn("symbolic link", result.stderr)
        os.link(victim, self.dir / "run.vpdx")
        (self.dir / "run.1.vpdx").symlink_to(victim)
        self.record("true")
        self.assertEqual(victim.read_text(), "kept")
        self.assertFalse((self.dir / "absent").exists())

    def test_unusable_path_is_refused_before_the_command_runs(self):
        for path, cause in (("no/run.vpdx", "No such file"), (".", "is a folder")):
            for options in ([], ["--last", "5"]):
                result = self.vivscope("record", "-o", path, *options, "--", "echo", "ran",
                                       status=2)
                self.assertIn(cause, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_a_fifo_is_written_to_and_stays(self):
        os.mkfifo(self.dir / "run.vpdx")
        live = self.start("frames 5")
        (self.dir / "copy.vpdx").write_bytes((self.dir / "run.vpdx").read_bytes())
        live.wait()
        self.assert_every_frame(5, "copy.vpdx")

    def test_max_size_ends_the_file_and_not_the_application(self):
        live = self.start("pace 100 until stop frames 1", "--max-size", "16K")
        self.until_rows(lambda rows: rows.complete)
        self.touch("stop")
        live.step("frames")
        self.assertIn("--max-size", live.wait())
        self.assertLessEqual((self.dir / "run.vpdx").stat().st_size, 16384)
        self.assertIn("limit of 16384 bytes", self.rows().notes())
        self.assertGreater(len(self.rows().frames()), 0)


class Joining(recording.TestCase):
    def join(self, name, steps, **options):
        return Live(self, script(steps),
                    {"LD_PRELOAD": harness.HOOK, "VIVSCOPE_RECORDER": name}, **options)

    def test_program_started_elsewhere_joins_by_name_or_path(self):
        for name in (f"test-{os.getpid()}", self.dir / "socket"):
            (self.dir / "run.vpdx").unlink(missing_ok=True)
            recorder = self.start(None, "--system", "--listen", name)
            self.until_rows(lambda rows: True)
            self.join(name, "frames 30").wait()
            self.until_rows(lambda rows: rows.events(recording.EXIT))
            recorder.process.terminate()
            self.assertIn(f"VIVSCOPE_RECORDER={name}", recorder.wait())
            self.assert_every_frame(30)
        self.assertFalse((self.dir / "socket").exists())

    def start_service(self, *options):
        """As systemd starts a unit of Type=notify. Returns when it is ready."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(self.dir / "notify"))
            manager.settimeout(recording.PATIENCE_S)
            recorder = self.start(None, "--system", "--listen", self.dir / "socket", *options,
                                  env={"NOTIFY_SOCKET": self.dir / "notify"})
            self.assertEqual(manager.recv(64), b"READY=1")
        return recorder

    def test_program_of_another_user_joins_as_soon_as_the_service_is_ready(self):
        self.require_root()
        self.dir.chmod(0o755)
        program, hook = (shutil.copy(each, self.dir) for each in (recording.SCRIPTED, harness.HOOK))
        for each in (program, hook):
            os.chmod(each, 0o755)
        recorder = self.start_service()
        Live(self, [program, "frames", "30"],
             {"LD_PRELOAD": hook, "VIVSCOPE_RECORDER": self.dir / "socket"},
             user=recording.NOBODY, group=recording.NOBODY, extra_groups=[]).wait()
        recorder.process.terminate()
        recorder.wait()
        self.assert_every_frame(30)
        self.assertEqual(stat.S_IMODE((self.dir / "run.vpdx").stat().st_mode), 0o600)

    def test_process_option_chooses_among_those_that_join(self):
        recorder = self.start_service("--process", "second")
        self.join(self.dir / "socket", "frames 3 exec second frames 4").wait()
        recorder.process.terminate()
        recorder.wait()
        self.assertEqual([s["properties"]["process"] for s in self.rows().surfaces], ["second"])

    def test_system_alone_is_recorded_and_reported(self):
        zone = self.dir / "root/sys/class/thermal/thermal_zone0"
        zone.mkdir(parents=True)
        (zone / "type").write_text("imx_thermal_zone\n")
        (zone / "temp").write_text("51000\n")
        recorder = self.start(None, "--system", "--listen", self.dir / "socket",
                              env={"VIVSCOPE_SYSROOT": self.dir / "root"})
        self.until_rows(lambda rows: "system" in rows.tables)
        recorder.process.terminate()
        self.assertIn("no program with the hook drew", recorder.wait())
        self.assertEqual(self.report("run.vpdx")["surfaces"], [])
        self.assertEqual(self.report("run.vpdx")["system"]["temperature_c"]["max"], 51)
        self.assert_report_says("holds no frames")

    def test_program_runs_when_nobody_listens(self):
        self.assertEqual(self.join(self.dir / "socket", "frames 30").step("frames").frames, 30)

    def test_without_listen_a_program_needs_the_token(self):
        self.record("env", "VIVSCOPE_TOKEN=2", *script("frames 5"), env=MESA)
        self.assertEqual(self.rows().surfaces, [])

    def test_second_recorder_cannot_take_the_name_but_follows_a_killed_one(self):
        options = ["--system", "--listen", self.dir / "socket"]
        first = self.start(None, *options)
        self.until_rows(lambda rows: True)
        self.assertIn("name is taken", self.vivscope("record", *options, status=2).stderr)
        first.end()
        self.vivscope("record", *options, "--duration", "0.01")


class VendorVariables(recording.TestCase):
    def test_output(self):
        result = self.vivscope("record", "--", "true", env={"VP_OUTPUT": "habit.vpd"})
        self.assertIn("export --format vpd", result.stderr)
        self.record("true", env={"VP_OUTPUT": "loses.vpd"})
        self.assertCountEqual(os.listdir(self.dir), ["habit.vpd", "run.vpdx"])

    def test_frame_ranges(self):
        for env, options, wanted in (
                ({"VP_FRAME_NUM": 12}, [], range(12)),
                ({"VP_FRAME_NUM": 0, "VP_FRAME_START": ""}, [], range(40)),
                ({"VP_FRAME_START": 5, "VP_FRAME_END": 9}, [], range(5, 10)),
                ({"VP_FRAME_NUM": 12}, ["--frames", "20"], range(20)),
                ({"VP_FRAME_START": 5, "VP_FRAME_END": 9},
                 ["--first-frame", "0", "--last-frame", "30"], range(31))):
            with self.subTest(env=env, options=options):
                live = self.start("frames 40", *options, env=env)
                self.assertEqual(live.step("frames").frames, 40)
                live.wait()
                self.assertEqual(self.rows().numbers(), list(wanted))

    def test_process_name(self):
        for options, wanted in (([], "second"), (["--process", "scripted"], "scripted")):
            self.run_script("frames 3 exec second frames 4", *options,
                            env={"VP_PROCESS_NAME": "second"})
            self.assertEqual([s["properties"]["process"] for s in self.rows().surfaces], [wanted])

    def test_disturbing_modes_are_announced_stored_and_overruled(self):
        for variable, mode in (("VP_SYNC_MODE", "sync"), ("VP_PERDRAW_MODE", "per-draw"),
                               ("VP_USE_GLFINISH", "finish-frames")):
            for value, options, active in ((1, [], True), (0, [], False),
                                           (0, [f"--{mode}"], True), (1, [f"--no-{mode}"], False)):
                result = self.vivscope("record", "-o", "run.vpdx", *options, "--", "true",
                                       env={variable: value})
                self.assertEqual(f"vivscope: --{mode} " in result.stderr, active)
                self.assertEqual(f"mode.{mode}" in self.rows().properties, active)

    def test_glfinish_ends_frames(self):
        self.run_script("finishes 6", env={"VP_USE_GLFINISH": 1})
        self.assert_every_frame(6)
        self.assert_report_says("Recorded in finish-frames mode")

    def test_vendor_profiler_is_warned_of(self):
        for value in (0, 1):
            result = self.vivscope("record", "--", "true", env={"VIV_PROFILE": value})
            self.assertEqual("VIV_PROFILE" in result.stderr, bool(value))

    def test_bad_values_are_named(self):
        for options, env, named in (
                ([], {"VP_FRAME_NUM": "ten"}, "VP_FRAME_NUM"),
                ([], {"VP_FRAME_START": 9, "VP_FRAME_END": 3}, "VP_FRAME_END"),
                (["--frames", "1.5"], {}, "--frames"), (["--duration", "-1"], {}, "--duration"),
                (["--max-size", "9X"], {}, "--max-size"), (["--max-size", "1"], {}, "--max-size"),
                (["--stall", "50"], {}, "--last"), (["--passive", "--counters"], {}, "--passive")):
            result = self.vivscope("record", *options, "--", "true", env=env, status=2)
            self.assertIn(named, result.stderr)
        self.assertIn("needs a command", self.vivscope("record", status=2).stderr)
        self.assertEqual(os.listdir(self.dir), [])
