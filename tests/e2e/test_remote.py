# SPDX-License-Identifier: MIT
"""--on, through a real ssh server on loopback: this PC is the board too."""

import fcntl
import json
import os
import pty
import re
import select
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import harness
import sshd
from harness import BUILD, VIVSCOPE

sys.path += [str(harness.ROOT / "tests/stacks"), str(harness.ROOT / "tests/display")]
import culprits
import planted
from setups import opaque

PLANTED = BUILD / "tests/stacks/planted"
DISPLAY = ["env", *(f"{name}={value}"
                    for name, value in {**planted.MESA_ENV, **opaque("own", 2)}.items())]
FOR_EVER = [*DISPLAY, PLANTED, 100_000, 30]
FOLDER = f"vivscope-{os.getuid()}"
PATIENCE_S = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


class RemoteTest(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="vivscope-sshd-")
        cls.addClassCleanup(scratch.cleanup)
        cls.server = sshd.Server(Path(scratch.name))
        cls.addClassCleanup(cls.server.stop)

    def setUp(self):
        super().setUp()
        self.board = self.dir / "board"
        self.board.mkdir(0o700)
        self.env = {"PATH": self.server.path, "XDG_CACHE_HOME": str(self.dir / "cache"),
                    "VIVSCOPE_BOARD_BUILD": str(BUILD / "board")}
        self.log_in_with("")

    def log_in_with(self, commands):
        self.server.login.write_text(f"export TMPDIR={self.board}; cd {self.board}\n{commands}\n")

    def log_in_after_mounting(self, commands):
        """Only the board sees these mounts."""
        if subprocess.run(["unshare", "-m", "true"], capture_output=True, check=False).returncode:
            self.skipTest("this user may not have mounts of its own")
        self.log_in_with(f"exec unshare -m sh -ec {shlex.quote(commands + '; exec sh')}")

    def vivscope(self, *arguments, env=None, **options):
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        return super().vivscope(*arguments, env={**self.env, **(env or {})}, **options)

    def record_on(self, *command, options=(), **keywords):
        return self.vivscope("record", "--on", "board", "-o", "run.vpdx", *options, "--", *command,
                             **keywords)

    def start(self, *arguments, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen([VIVSCOPE, *map(str, arguments)], cwd=self.dir,
                                   env={**os.environ, **self.env, **(env or {})}, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def frames(self):
        result = self.vivscope("report", "run.vpdx", "--json", status=None)
        return sum(each["frames"] for each in json.loads(result.stdout or "{}").get("surfaces", ()))

    def on_the_board(self):
        """The processes that came of this test's logins, by their names."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"TMPDIR={self.board}\0".encode() in (process / "environ").read_bytes():
                    found[int(process.name)] = (process / "comm").read_text().strip()
            except OSError:
                pass
        return found


class Running(RemoteTest):
    def test_arguments_stay_arguments(self):
        words = ["", "a b", "$(touch x); `touch y`", "'\"\\", "two\nlines", "*", "--on", "é\t!~"]
        output = self.record_on("printf", r"%s\0", *words).stdout
        self.assertEqual(output.split("\0")[:-1], words)
        self.assertEqual([path.name for path in self.board.iterdir()], [FOLDER])

    def test_the_streams_and_the_status_are_the_programs_own(self):
        self.log_in_with("printf 'Welcome, with no end of line'")
        text = "".join(f"line {number}\n" for number in range(20_000))
        result = self.record_on("sh", "-c", "cat; echo trouble >&2; exit 255", input=text, status=255)
        self.assertEqual(result.stdout, text)
        self.assertIn("trouble\n", result.stderr)
        self.assertTrue(self.report("run.vpdx")["complete"])
        self.assertEqual((self.dir / "run.vpdx").stat().st_mode & 0o777, 0o600)

    def test_a_command_that_is_not_there_leaves_the_earlier_file(self):
        (self.dir / "run.vpdx").write_text("earlier")
        self.assertIn("cannot run nothing", self.record_on("nothing", status=127).stderr)
        self.assertEqual([path.read_text() for path in self.dir.glob("*.vpdx")], ["earlier"])

    def test_the_file_can_go_to_standard_output(self):
        with open(self.dir / "run.vpdx", "wb") as file:
            process = self.start("record", "--on=board", "-o", "-", "--", "echo", "hello", stdout=file)
        self.assertIn(b"hello\n", process.communicate()[1])
        self.assertTrue(self.report("run.vpdx")["complete"])

    def test_the_variables_of_this_pc_count_as_options(self):
        self.record_on(*DISPLAY, PLANTED, 10, env={"VP_FRAME_NUM": 5})
        self.assertEqual(self.frames(), 5)

    def test_a_pid_is_the_boards_and_is_left_running(self):
        self.assertIn("no process has pid 99999999", self.vivscope(
            "record", "--pid", 99999999, "--on", "board", status=2).stderr)
        self.assertTrue((self.board / FOLDER).exists())
        with subprocess.Popen(["sleep", "60"]) as program:
            self.vivscope("record", "--pid", program.pid, "--on", "board", "--duration", 0.2)
            self.assertIsNone(program.poll())
            program.kill()
        self.assertTrue(self.report("capture.vpdx")["complete"])

    def test_the_flight_recorder_saves_on_this_pc(self):
        process = self.start("record", "--on", "board", "-o", "run.vpdx", "--last", 5, "--stall", 0,
                             "--", *FOR_EVER)
        process.stdout.readline()
        process.send_signal(signal.SIGUSR1)
        wait_until(self.frames)
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        for name in ("run.1.vpdx", "run.vpdx"):
            self.assertTrue(self.report(name)["complete"])

    def test_doctor_and_top_tell_of_the_board(self):
        self.assertIn(f"{self.board}/{FOLDER}/", self.vivscope("doctor", "--on", "board").stdout)
        lines = self.vivscope("top", "--on", "board", "-n", 2, "-d", 0.25).stdout.splitlines()
        self.assertEqual(len(lines), 3, lines)

    def test_a_host_is_never_an_option_of_ssh(self):
        before = self.server.clients()
        for command in (["record", "--system"], ["doctor"], ["top"]):
            for host in ("-V", ""):
                self.assertIn("--on takes a host",
                              self.vivscope(*command, "--on", host, status=2).stderr)
        self.assertEqual(self.server.clients(), before)

    def test_a_login_that_fails_leaves_no_file(self):
        self.log_in_with("exit 1")
        self.assertIn("ssh got no shell on board", self.record_on("true", status=2).stderr)
        self.assertEqual(list(self.dir.glob("*.vpdx")), [])


class Terminal(RemoteTest):
    def start_on_terminal(self, *arguments):
        self.keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, self.keyboard)
        self.addCleanup(os.close, terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 31, 97, 0, 0))
        self.screen = ""
        return self.start(*arguments, stdin=terminal, stdout=terminal, stderr=terminal,
                          env={"TERM": "vt100", "SSH_ASKPASS_REQUIRE": "never"},
                          start_new_session=True,
                          preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def await_text(self, pattern):
        while not re.search(pattern, self.screen):
            self.assertTrue(select.select([self.keyboard], [], [], PATIENCE_S)[0], self.screen)
            self.screen += os.read(self.keyboard, 65536).decode(errors="replace")

    def type(self, text):
        os.write(self.keyboard, text.encode())

    def test_one_prompt_and_ctrl_c_ends_a_script_with_a_whole_file(self):
        process = self.start_on_terminal("record", "--on", "locked", "-o", "run.vpdx", "--",
                                         "sh", "-c", '"$@"; true', "sh", *FOR_EVER)
        self.await_text("passphrase")
        self.type(sshd.PASSPHRASE + "\n")
        self.await_text(r"recording: \d+ s, [1-9]\d* frames")
        self.type("\x03")
        self.await_text("Verdict")
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertEqual(self.screen.count("passphrase"), 1)
        self.assertTrue(self.report("run.vpdx")["complete"])
        self.assertEqual(self.on_the_board(), {})

    def test_a_second_ctrl_c_ends_a_program_that_ignores_the_first(self):
        process = self.start_on_terminal(
            "record", "--on", "board", "-o", "run.vpdx", "--", "sh", "-c",
            "trap 'echo ignored' INT; stty size; while :; do sleep 0.1; done")
        self.await_text("31 97")
        self.type("\x03")
        # Two signals merge into one until the recorder has read the first.
        self.await_text("(?s)ignored.*recording: ")
        self.type("\x03")
        self.assertEqual(process.wait(PATIENCE_S), 0)
        self.assertTrue(self.report("run.vpdx")["complete"])

    def test_ctrl_c_at_the_prompt_gives_the_echo_back(self):
        process = self.start_on_terminal("doctor", "--on", "locked")
        self.await_text("passphrase")
        # ssh misses a signal that comes between its prompt and its read.
        with open(f"/proc/{self.server.clients()[-1]}/stat", "rb", buffering=0) as stat:
            while b") S " not in os.pread(stat.fileno(), 100, 0):
                os.sched_yield()
        self.type("\x03")
        self.assertEqual(process.wait(PATIENCE_S), -signal.SIGINT)
        self.assertTrue(termios.tcgetattr(self.keyboard)[3] & termios.ECHO)

    def test_top_draws_its_screen_and_q_ends_it(self):
        process = self.start_on_terminal("top", "--on", "board", "-d", 0.25)
        self.await_text(r"(?s)\x1b\[2J.*GPU")
        self.type("q")
        self.assertEqual(process.wait(PATIENCE_S), 0)
        self.assertTrue(termios.tcgetattr(self.keyboard)[3] & termios.ICANON)


class Losses(RemoteTest):
    def start_drawing(self, script="", **options):
        process = self.start("record", "--on", "board", "-o", "run.vpdx", "--",
                             "sh", "-c", f'{script}\nexec "$@"', "sh", *FOR_EVER, **options)
        wait_until(self.frames)
        self.assertIn("planted", self.on_the_board().values())
        return process

    def check_aftermath(self):
        wait_until(lambda: not self.on_the_board())
        self.assertGreater(self.frames(), 0)
        report = self.report("run.vpdx")
        self.assertFalse(report["complete"])
        self.assertNotIn("damaged", " ".join(report["notes"]))

    def test_a_broken_link_ends_even_a_daemon_that_ignores_sigterm(self):
        process = self.start_drawing("(trap '' TERM HUP; setsid sleep 600 &)")
        self.assertIn("sleep", self.on_the_board().values())
        os.kill(self.server.clients()[-1], signal.SIGKILL)
        self.assertIn(b"the link to board was lost", process.communicate()[1])
        self.assertEqual(process.returncode, 2)
        self.check_aftermath()

    def test_both_ends_give_up_on_a_silent_link(self):
        process = self.start_drawing(env={"VIVSCOPE_LINK_TIMEOUT": "2"})
        # The PC is held too, so that the board cannot learn of it from a hangup.
        process.send_signal(signal.SIGSTOP)
        os.kill(self.server.clients()[-1], signal.SIGSTOP)
        wait_until(lambda: not self.on_the_board())
        process.send_signal(signal.SIGCONT)
        self.assertIn(b"board has not answered for 2 s", process.communicate()[1])
        self.assertEqual(process.returncode, 2)
        self.check_aftermath()

    def test_nothing_outlives_vivscope_on_the_pc(self):
        self.start_drawing().kill()
        self.check_aftermath()

    def test_a_slow_reader_is_no_lost_link(self):
        process = self.start("record", "--on", "board", "--", "head", "-c", 8_000_000, "/dev/zero",
                             env={"VIVSCOPE_LINK_TIMEOUT": "2"})
        process.stdout.peek(1)
        time.sleep(3)
        self.assertEqual(len(process.stdout.read()), 8_000_000)
        self.assertEqual(process.wait(), 0)


class Sending(RemoteTest):
    def hook_on_board(self, **options):
        return self.record_on("sh", "-c", "echo $LD_PRELOAD", **options).stdout.strip()

    def test_the_files_go_once_and_again_if_one_is_cut(self):
        before = len(self.server.clients())
        self.assertIn("sending", self.record_on("true").stderr)
        self.assertNotIn("sending", self.record_on("true").stderr)
        self.assertEqual(len(self.server.clients()), before + 2)
        self.assertEqual((self.board / FOLDER).stat().st_mode & 0o777, 0o700)
        hook, = self.board.glob("*/*/*.so")
        os.truncate(hook, 100)
        self.record_on("true")
        self.assertEqual({path.name: path.read_bytes() for path in hook.parent.iterdir()},
                         {path.name: path.read_bytes() for path in (BUILD / "board").iterdir()})

    def test_each_unfit_place_is_passed_over_and_named(self):
        obstacles = (f"unset TMPDIR; cd /; HOME=/mnt; mount -t tmpfs -o noexec none /tmp;"
                     " mount -t tmpfs -o size=64k none /run; mount -t tmpfs -o ro none /dev/shm;"
                     f" mount -t tmpfs none /var/tmp; mkdir -m 700 /var/tmp/{FOLDER};"
                     f" chown 65534 /var/tmp/{FOLDER}; mount -t tmpfs -o mode=755 none /mnt")
        self.log_in_after_mounting(obstacles)
        self.assertRegex(self.hook_on_board(), f"^/mnt/{FOLDER}/")
        for spoil in (f"mkdir -m 777 /mnt/{FOLDER}", "chmod 777 /mnt",
                      f"mkdir -m 700 /mnt/other; ln -s other /mnt/{FOLDER}"):
            self.log_in_after_mounting(f"{obstacles}; {spoil}")
            self.assertIn(
                f"/tmp/{FOLDER} allows no execution; /run/{FOLDER} is full or read-only; "
                f"/dev/shm/{FOLDER} cannot be made; /var/tmp/{FOLDER} is not private; "
                f"/mnt/{FOLDER} is not private; ", self.record_on("true", status=2).stderr)

    def test_a_build_for_a_newer_glibc_is_not_sent(self):
        shutil.copytree(BUILD / "board", self.dir / "newer")
        program = self.dir / "newer/vivscope"
        program.write_bytes(re.sub(rb"GLIBC_2\.\d\d\0", b"GLIBC_2.99\0", program.read_bytes()))
        error = self.record_on("true", env={"VIVSCOPE_BOARD_BUILD": program.parent}, status=2).stderr
        self.assertIn("needs glibc 2.99", error)
        self.assertIn(f"It is {os.uname().machine} with {os.confstr('CS_GNU_LIBC_VERSION')} ", error)
        self.assertIn("'make board'", error)
        self.assertEqual(list(self.board.iterdir()), [])

    def test_an_installed_build_that_does_not_run_gives_way_to_one_that_does(self):
        boards = self.dir / "pre [f]ix/lib/vivscope/boards"
        for name in ("good", "lacking"):
            shutil.copytree(BUILD / "board", boards / name)
        program = boards / "lacking/vivscope"
        program.write_bytes(program.read_bytes().replace(b"libz.so.1\0", b"libq.so.1\0"))
        os.utime(program, (time.time() + 60,) * 2)
        (self.dir / "pre [f]ix/bin").mkdir()
        result = subprocess.run(
            [shutil.copy(VIVSCOPE, self.dir / "pre [f]ix/bin"), "doctor", "--on", "board"],
            env={**os.environ, **self.env, "VIVSCOPE_BOARD_BUILD": ""}, stdin=subprocess.DEVNULL,
            capture_output=True, text=True, check=True)
        self.assertRegex(result.stderr, "lacking does not run on board.*libq.so.1")
        self.assertEqual(len(list((self.board / FOLDER).iterdir())), 1)


class Binaries(RemoteTest):
    def put_on_board(self, debug_file):
        if "stacks: while computing and asleep" not in self.vivscope("doctor").stdout:
            self.skipTest("this user gets no whole stacks from this kernel")
        (self.dir / "display").symlink_to(BUILD / "tests/display")
        (self.dir / "app").mkdir()
        self.log_in_after_mounting(
            f"mount -t tmpfs none ../app; mkdir ../app/.debug; cp {PLANTED} ../app;"
            f" cp {debug_file} ../app/.debug/planted")

    def test_a_file_of_another_build_is_not_kept(self):
        self.put_on_board(BUILD / "board/vivscope")
        self.record_on(*DISPLAY, "../app/planted", 40, 12)
        self.assertEqual([path.read_bytes() for path in self.dir.glob("cache/vivscope/binaries/*")],
                         [PLANTED.read_bytes()])

    def test_a_plain_report_names_code_that_only_the_board_had(self):
        self.put_on_board(PLANTED.parent / "debug/planted.debug")
        result = self.record_on(*DISPLAY, "../app/planted", 120, 12)
        self.assertIn("fetched 2 files", result.stderr)
        truth = culprits.planted_in(result.stdout)
        named = {(each["function"], each["line"])
                 for each in self.report("run.vpdx")["surfaces"][0]["culprits"]}
        self.assertTrue(named & set(truth.values()), named)
        self.assertEqual((self.dir / "cache/vivscope").stat().st_mode & 0o777, 0o700)
        self.assertNotIn("fetched", self.record_on(*DISPLAY, "../app/planted", 40, 12).stderr)
