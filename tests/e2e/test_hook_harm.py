# SPDX-License-Identifier: MIT
"""Programs that a preload harms easily: long-lived, sandboxed, or started by systemd."""

import ctypes.util
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import harness
import hooked

AWKWARD = hooked.PROGRAMS / "awkward"
EVENT_LOST = 10
# What the sandbox scene, its C library and its loader call for themselves.
OWN_CALLS = ("access arch_prctl brk clone clone3 execve exit exit_group faccessat madvise mprotect "
             "rseq rt_sigaction set_robust_list set_tid_address wait4")


class Awkward(hooked.TestCase):
    def scene(self, name, **env):
        return self.capture(AWKWARD, name, env={**hooked.FAKE_DRIVER, "SCENE": AWKWARD, **env})


class Leaks(Awkward):
    def test_threads_that_end_leave_no_memory_and_no_descriptor(self):
        run = self.scene("workers")
        (heap_before, open_before), (heap, open_now) = (
            map(int, line.split()) for line in run.stdout.splitlines())
        self.assertEqual(run.frame_counts, [2] * 91)
        self.assertLess(heap - heap_before, 8000, "one context alone takes 17 kB")
        self.assertEqual(open_now, open_before)


class Sandboxes(Awkward):
    def setUp(self):
        super().setUp()
        if not ctypes.util.find_library("seccomp"):
            self.skipTest("libseccomp is not installed")

    def check(self, run, frame_counts, call, loses_frames=True):
        self.assertEqual(run.frame_counts, frame_counts)
        reasons = [each["why"] for each in self.report(run.path)["not_measured"]
                   if "seccomp" in each["why"]]
        self.assertEqual([each.split()[-1] for each in reasons], [call] if call else [])
        self.assertEqual(any(row["kind"] == EVENT_LOST for row in run.system.rows("events")),
                         bool(call) and loses_frames)

    def test_a_filter_that_leaves_the_hook_alone_costs_nothing(self):
        self.check(self.scene("sandbox", BAR="ptrace mount mincore"), [40, 20, 20, 20], None)

    def test_the_calls_in_the_manual_are_enough(self):
        manual = (harness.ROOT / "docs/internals/hook.md").read_text()
        calls = " ".join(re.findall(r"SystemCallFilter=([a-z].*)", manual))
        self.check(self.scene("sandbox", ALLOW=f"{calls} {OWN_CALLS}"), [40, 20, 20, 20], None)

    def test_without_new_rings_the_thread_itself_is_still_recorded(self):
        for call in ("socket", "connect", "sendmsg", "fallocate", "unlinkat"):
            with self.subTest(call):
                self.check(self.scene("sandbox", BAR=call), [40], call)

    def test_without_getrusage_faults_are_unknown_and_not_zero(self):
        run = self.scene("sandbox", BAR="getrusage")
        self.check(run, [40, 20, 20], "getrusage", loses_frames=False)
        faults = run.surfaces[0].column("minor_faults")
        self.assertNotIn(None, faults[1:20])
        self.assertEqual(faults[20:], [None] * 20)

    def test_without_a_call_of_every_frame_the_recording_ends(self):
        for call in ("clock_gettime", "pipe2"):
            with self.subTest(call):
                self.check(self.scene("sandbox", BAR=call), [20], call)

    def test_the_brief_report_says_why_and_is_never_plainly_healthy(self):
        run = self.scene("sandbox", BAR="clock_gettime")
        text = " ".join(self.vivscope("report", run.path).stdout.split())
        self.assertIn("installed a seccomp filter that bars clock_gettime", text)
        self.assertIn("Some frames were not recorded", text)
        self.assertNotIn("Verdict: healthy", text)

    def test_strict_mode(self):
        if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
            self.skipTest("strict mode cannot be entered under this machine's own filter")
        run = self.scene("strict")
        self.assertEqual(run.frame_counts, [20])
        self.assertIn("seccomp filter", str(run.system.rows("not_measured")))


class SocketActivation(harness.TestCase):
    # sd_listen_fds() also holds LISTEN_PIDFDID, if that is set, against its own process.
    SERVICE = """if 1:
        import os, sys
        print(os.getpid(), os.environ["LISTEN_PID"], os.environ["SYSTEMD_EXEC_PID"],
              "LISTEN_PIDFDID" in os.environ, flush=True)
        os.write(3, b"served")
        os.close(3)
        sys.stdin.read()"""

    def test_the_command_alone_gets_the_socket(self):
        ours, theirs = socket.socketpair()
        activate = "LISTEN_PID=$$ SYSTEMD_EXEC_PID=$$ LISTEN_PIDFDID=1 LISTEN_FDS=1"
        with ours, subprocess.Popen(
                ["sh", "-c", f'{activate} exec "$@" 3>&2 2>/dev/null', "sh", harness.VIVSCOPE,
                 "record", "-o", os.devnull, "--", sys.executable, "-c", self.SERVICE],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=theirs, text=True) as record:
            theirs.close()
            ours.settimeout(30)
            self.assertEqual([ours.recv(16), ours.recv(16)], [b"served", b""])
            pid, *rest = record.stdout.readline().split()
            self.assertEqual(rest, [pid, pid, "False"])
