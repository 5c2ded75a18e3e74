# SPDX-License-Identifier: MIT
"""--on, through dropbear and busybox on the virtual board. guest/dropbear.sh sets it up."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import board
import harness
import sshd

sys.path.append(str(harness.ROOT / "tests/stacks"))
import culprits

PLANTED = "/job/bin/planted"


class Dropbear(harness.TestCase):
    """One boot serves all. They run in the order of their names, and the last halts the board."""

    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vivscope-ssh-")))
        (folder / "build").mkdir()
        for file in (board.BUILD / "armhf/board").iterdir():
            board.tool("arm-linux-gnueabihf-strip", file, "-o", folder / "build" / file.name)
        port = sshd.free_port()
        cls.clients = folder / "clients"
        cls.env = {"VIVSCOPE_BOARD_BUILD": str(folder / "build"), **os.environ,
                   "PATH": sshd.write_client(folder, port, "root"),
                   "XDG_CACHE_HOME": str(folder / "cache"),
                   # On a busy host, the guest's seconds are long.
                   "VIVSCOPE_LINK_TIMEOUT": "120"}
        stack.enter_context(board.serving_ssh(sshd.make_key(folder / "key"), port))

    def vivscope(self, *arguments, env=None, **options):
        return super().vivscope(*arguments, env={**self.env, **(env or {})},
                                stdin=subprocess.DEVNULL, timeout=600, **options)

    def test_1_one_record_and_one_report_give_a_page_with_the_culprit(self):
        result = self.vivscope("record", "--on", "board", "-o", "run.vpdx", "--", PLANTED, 90, 20)
        truth = culprits.planted_in(result.stdout)
        self.assertEqual(len(truth), 4)
        self.vivscope("report", "run.vpdx", "-o", "out")
        report = self.report("run.vpdx")
        self.assertTrue(report["complete"])
        found = {stall["frame"]: culprits.named(stall) for stall in report["surfaces"][0]["stalls"]}
        self.assertEqual({frame: found.get(frame) for frame in truth}, truth)
        page = (self.dir / "out/index.html").read_text()
        for function, line in truth.values():
            self.assertIn(function, page)
            self.assertIn(f"planted.c:{line}", page)

    def test_2_doctor_finds_the_gpu_and_runs_from_the_one_fit_place(self):
        output = self.vivscope("doctor", "--on", "board").stdout
        self.assertIn("hook: /dev/shm/vivscope-0/", output)
        self.assertIn("GC2000", output)

    def test_3_a_lost_link_leaves_nothing_running(self):
        with subprocess.Popen([harness.VIVSCOPE, "record", "--on", "board", "--", "sh", "-c",
                               "setsid sleep 777 & echo started; sleep 777"],
                              cwd=self.dir, env=self.env, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as record:
            self.assertEqual(record.stdout.readline(), b"started\n")
            os.kill(int(self.clients.read_text().split()[-1]), signal.SIGKILL)
        self.assertEqual(record.returncode, 2)
        running = subprocess.check_output(["ssh", "-n", "board", "sleep 1; ps"], env=self.env, text=True)
        self.assertIn("dropbear", running)
        self.assertNotRegex(running, "sleep 777|vivscope")

    def test_4_a_board_that_hangs_loses_only_the_last_second(self):
        result = self.vivscope("record", "--on", "board", "-o", "run.vpdx", "--", "sh", "-c",
                               f"{PLANTED} 20; sleep 1.5; halt -f -n", status=2,
                               env={"VIVSCOPE_LINK_TIMEOUT": 8})
        self.assertIn("it hangs, or the link is down", result.stderr)
        report = self.report("run.vpdx")
        self.assertEqual((report["complete"], report["surfaces"][0]["frames"]), (False, 20))
