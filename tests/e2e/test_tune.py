# SPDX-License-Identifier: MIT
"""tune, on live programs. tests/unit/test-tune.c has its statistics."""

import json
import os
import signal
import stat
import subprocess

import live
import planted
from harness import VIVSCOPE
from planted import MS, Frame
from test_remote import RemoteTest

# A thread pans, and waits for the flip. With two buffers, so does the swap.
DISPLAY = {**planted.MESA_ENV, "STANDIN_DISPLAY": "fb-thread", "EGL_PLATFORM": "fbdev", "STANDIN_BLOCKS_ON": "own"}
# The GPU has most of the work, since no load on this machine slows the stand-in's.
IN_SERIES = Frame(cpu_ns=3 * MS, gpu_ns=15 * MS)


class Tuning(live.TestCase):
    def planter(self, frame=Frame(), frames=2000):
        (self.dir / "plan").write_text(frame.line() * frames)
        return [planted.PROGRAMS / "planter", "swap", self.dir / "plan", "/dev/null"]

    def tune(self, *arguments, env=None, **keywords):
        return json.loads(self.vivscope("tune", "--json", *arguments, env={**DISPLAY, **(env or {})},
                                        **keywords).stdout)


class Tune(Tuning):
    def test_three_buffers_where_cpu_and_gpu_each_fit_and_their_sum_does_not(self):
        result = self.vivscope("tune", "--runs", 2, "--duration", 3.5, "--", *self.planter(IN_SERIES),
                               env={**DISPLAY, "FB_MULTI_BUFFER": 2})
        self.assertTrue(result.stdout.endswith("\nEnvironment=FB_MULTI_BUFFER=3\n"), result.stdout)
        self.assertIn("run 4 of 4", result.stderr)
        self.assertEqual(len(list(self.dir.glob("tune-1/*.vpdx"))), 5)

    def test_nothing_where_all_are_equal(self):
        result = self.tune("--set", "UNUSED=a,b", "--runs", 1, "--duration", 2.5, "--", *self.planter())
        self.assertEqual((result["best"], result["service"]), (None, None))
        self.assertCountEqual([trial["settings"]["UNUSED"] for trial in result["trials"]], "ab")

    def test_a_choice_that_fails_is_reported_and_never_wins(self):
        script = """case $MODE in crash) kill -SEGV $$;; blank) exit;; tear) export FB_MULTI_BUFFER=1;; esac
                    exec "$@" """
        result = self.tune("--set", "MODE=crash,blank,tear,fine", "--runs", 1, "--", "sh", "-c", script, "sh",
                           *self.planter(frames=110), env={"STANDIN_DISPLAY": "fb"})
        self.assertEqual([(trial["settings"]["MODE"], trial["result"]) for trial in result["trials"]],
                         [("fine", "best"), ("tear", "vsync-off"), ("blank", "no-frames"), ("crash", "crashed")])
        self.assertEqual(result["best"], {"MODE": "fine"})

    def test_the_program_alone_gets_the_values_in_shuffled_turns_and_keeps_its_umask(self):
        script = 'echo "${A-unset}|$(umask)|$(tr "\\0" " " </proc/$PPID/environ | grep -c " A=outer")" >>seen'
        values = ["unset", "a b,c", "$(x)'\"", "4"]
        result = self.tune("--set", "A=,a b\\,c,$(x)'\",4", "--runs", 6, "-o", "kept", "--", "sh", "-c", script,
                           env={"A": "outer"}, umask=0o002, status=2)
        seen = (self.dir / "seen").read_text().splitlines()
        turns = [tuple(seen[at:at + len(values)]) for at in range(0, len(seen), len(values))]
        self.assertEqual([sorted(turn) for turn in turns], 6 * [sorted(f"{value}|0002|1" for value in values)])
        self.assertGreater(len(set(turns)), 1)
        self.assertEqual(result["verdict"]["result"], "none-works")
        self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in (self.dir / "kept").iterdir()}, {0o600})

    def test_a_preload_of_the_users_is_tried_beside_the_hook(self):
        result = self.tune("--set", "LD_PRELOAD=,libm.so.6", "--runs", 1, "--", *self.planter(frames=5))
        self.assertEqual([self.report(trial["files"][0])["surfaces"][0]["frames"] for trial in result["trials"]],
                         [5, 5])
        self.assertEqual((result["best"], result["verdict"]["result"]), (None, "undecided"))

    def test_an_interrupt_ends_the_program_and_picks_nothing(self):
        os.mkfifo(self.dir / "started")
        script = "test -e once || exec touch once; echo $$ >started; exec sleep 100"
        with subprocess.Popen([VIVSCOPE, "tune", "--json", "--set", "A=1,2", "--duration", "100", "--", "sh", "-c",
                               script], cwd=self.dir, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tune:
            pid = int((self.dir / "started").read_text())
            tune.send_signal(signal.SIGINT)
            result = json.loads(tune.communicate(timeout=60)[0])
        self.assertEqual((tune.returncode, result["best"], result["verdict"]["result"]),
                         (-signal.SIGINT, None, "interrupted"))
        self.assertRaises(ProcessLookupError, os.kill, pid, 0)
        self.assertEqual([self.report(path)["complete"] for path in self.dir.glob("tune-1/*.vpdx")], [True, True])

    def test_bad_requests_are_refused_before_any_run(self):
        (self.dir / "full/file").mkdir(parents=True)
        for arguments, message in (
                (["--set", "A"], "a variable and its values"), (["--set", "1A=2"], "a variable and its values"),
                (["--set", "A=1\n2"], "printable"), (["--set", "A=1", "--set", "A=2"], "twice"),
                (["--set", "A=1,2,3,4,5,6", "--set", "B=1,2,3,4,5,6"], "at most 32 combinations"),
                (["--set", "A=" + 40 * "1,"], "more than 32 values"), (["--runs", 1.5], "whole number"),
                (["--from", 10], "less than --duration"), (["-o", "full"], "full: Directory not empty")):
            self.assertIn(message, self.vivscope("tune", *arguments, "--", "touch", "ran", status=2).stderr)
        self.assertEqual([path.name for path in self.dir.iterdir()], ["full"])

    def test_a_program_that_cannot_start_or_draws_nothing_is_an_error(self):
        self.assertIn("./absent", self.vivscope("tune", "--", "./absent", status=2).stderr)
        self.assertIn("drew nothing", self.vivscope("tune", "--", "true", status=2).stderr)


class OnABoard(Tuning, RemoteTest):
    def test_the_values_reach_the_program_there_and_the_recordings_stay_here(self):
        value = "a 'b' $(c)%"
        script = 'test "$MODE" = "$0" && test "$SSH_CONNECTION" && exec "$@"'
        display = [f"{name}={setting}" for name, setting in DISPLAY.items()]
        result = self.tune("--on", "board", "--set", f"MODE=other,{value}", "--runs", 1, "--",
                           "sh", "-c", script, value, "env", *display, *self.planter(frames=110))
        self.assertEqual((result["best"], result["service"]), ({"MODE": value}, "Environment=\"MODE=a 'b' $(c)%%\""))
        self.assertEqual(self.report(result["trials"][0]["files"][0])["surfaces"][0]["frames"], 110)

    def test_all_runs_share_one_login(self):
        before = (self.server.folder / "log").read_text().count("Accepted")
        self.vivscope("tune", "--on", "board", "--set", "A=1,2", "--runs", 1, "--", "true", status=2)
        self.assertEqual(len(list(self.dir.glob("tune-1/*.log"))), 2)
        self.assertEqual((self.server.folder / "log").read_text().count("Accepted"), before + 1)

    def test_a_board_that_cannot_be_used_is_no_fault_of_a_choice(self):
        self.log_in_with("echo the board is broken >&2; exit 1")
        result = self.vivscope("tune", "--on", "board", "--set", "A=1,2", "--", "true", status=2)
        self.assertEqual((result.stdout, len(self.server.clients()) > 0), ("", True))
        self.assertIn("the board is broken", result.stderr)
