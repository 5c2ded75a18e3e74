# SPDX-License-Identifier: MIT
"""Colour and progress appear on a terminal, and nowhere else."""

import os
import pty
import subprocess

import harness

COLOUR = "\033["
PROGRESS = "Analysing the frames..."
# Enough for a file of some megabytes.
LONG_FRAMES = 70000


class Terminal(harness.TestCase):
    def write_log(self, frames):
        (self.dir / "run.csv").write_text(
            "Application,ProcessID,SwapChainAddress,SyncInterval,TimeInSeconds,MsBetweenPresents\n"
            + "".join(f"dashboard,100,0x64,1,{frame / 60:.6f},16.6667\n"
                      for frame in range(1, frames + 1)))

    def report_on_a_terminal(self, **env):
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        output = b""
        with subprocess.Popen([harness.VIVSCOPE, "report", "run.csv"], cwd=self.dir,
                              env={"TERM": "vt100", **env},
                              stdout=terminal, stderr=terminal) as report:
            os.close(terminal)
            try:
                while chunk := os.read(master, 4096):
                    output += chunk
            except OSError:
                pass  # Linux ends a pty with EIO.
        self.assertEqual(report.returncode, 0, output)
        return output.decode()

    def test_colour_gives_way_to_no_color_and_to_a_dumb_terminal(self):
        self.write_log(600)
        self.assertIn(COLOUR, self.report_on_a_terminal())
        self.assertIn(COLOUR, self.report_on_a_terminal(NO_COLOR=""))
        self.assertNotIn(COLOUR, self.report_on_a_terminal(NO_COLOR="1"))
        self.assertNotIn(COLOUR, self.report_on_a_terminal(TERM="dumb"))

    def test_only_a_long_report_shows_progress(self):
        self.write_log(600)
        self.assertNotIn(PROGRESS, self.report_on_a_terminal())
        self.write_log(LONG_FRAMES)
        self.assertIn(PROGRESS, self.report_on_a_terminal())

    def test_a_pipe_gets_neither(self):
        self.write_log(LONG_FRAMES)
        result = self.vivscope("report", "run.csv", env={"TERM": "vt100"})
        self.assertNotIn(COLOUR, result.stdout)
        self.assertEqual(result.stderr, "")
