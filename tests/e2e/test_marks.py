# SPDX-License-Identifier: MIT
"""Marks from scripts and programs, and the time to the first frame."""

import subprocess
import time

import harness
from harness import ROOT, VIVSCOPE
from recording import MESA, NOBODY, SCRIPTED, Rows

MARK = 15  # from vpd/schema.h
PROGRAM = """#include "vivscope-mark.h"
int main(void) { errno = EDOM; vivscope_mark("from a program"); return errno != EDOM; }
"""


class Marks(harness.TestCase):
    def marks(self):
        return [row["detail"] for row in Rows(self.dir / "run.vpdx").events(MARK)]

    def in_a_network_of_its_own(self, script):
        """There a mark can reach no other recorder of this machine."""
        if subprocess.run(["unshare", "--net", "true"], check=False, capture_output=True).returncode:
            self.skipTest("this user may make no network namespace")
        return subprocess.run(["unshare", "--net", "sh", "-ec", script, VIVSCOPE], cwd=self.dir,
                              capture_output=True, text=True, timeout=60, check=True)

    def test_a_recorded_script_marks_in_order_and_its_text_stays_text(self):
        self.record("sh", "-ec", '"$0" mark one; "$0" mark "<b> \\$(two)"; "$0" mark ""', VIVSCOPE)
        self.assertEqual(self.marks(), ["one", "<b> $(two)", ""])

    def test_a_script_beside_the_recorder_finds_it(self):
        self.in_a_network_of_its_own("""
            mkfifo ready done
            "$0" record -o run.vpdx -- sh -c 'echo >ready; read x <done' &
            read x <ready; "$0" mark beside; echo >done; wait $!""")
        self.assertEqual(self.marks(), ["beside"])

    def test_another_users_mark_needs_the_token(self):
        self.dir.chmod(0o755)
        self.in_a_network_of_its_own(f"""
            cp "$0" copy
            "$0" record -o run.vpdx -- setpriv --reuid {NOBODY} sh -ec '
                export LD_PRELOAD=; ./copy mark recorded; VIVSCOPE_TOKEN=1 ./copy mark stranger'""")
        self.assertEqual(self.marks(), ["recorded"])

    def test_with_no_recorder_a_script_goes_on(self):
        self.assertIn("nothing is being recorded", self.in_a_network_of_its_own('"$0" mark lost').stderr)

    def test_a_recorder_on_a_path_takes_marks_and_cleans_up(self):
        self.record(VIVSCOPE, "mark", "by path", options=("--listen", self.dir / "socket"))
        self.assertEqual(self.marks(), ["by path"])
        self.assertEqual([path.name for path in self.dir.iterdir()], ["run.vpdx"])

    def test_a_long_text_is_refused(self):
        result = self.vivscope("mark", "x" * 201, status=2, env={"VIVSCOPE_RECORDER": self.dir / "none"})
        self.assertIn("200 bytes", result.stderr)

    def test_the_header_needs_nothing_else_in_c_or_cpp(self):
        for compiler in (["cc", "-x", "c", "-std=c99"], ["c++", "-x", "c++", "-std=c++11"]):
            subprocess.run([*compiler, "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror",
                            f"-I{ROOT}/include", "-", "-o", self.dir / "program"],
                           input=PROGRAM, text=True, check=True)
            subprocess.run([self.dir / "program"], env={}, check=True)
            self.record(self.dir / "program")
            self.assertEqual(self.marks(), ["from a program"])


class FirstFrame(harness.TestCase):
    def test_it_counts_from_the_programs_start_and_check_holds_it(self):
        before_ns = time.monotonic_ns()
        path = self.record("sh", "-c", 'sleep 0.2; sh -c "sleep 0.4; exec $0 frames 30"; true', SCRIPTED, env=MESA)
        since_launch_s = (Rows(path).frames()[0]["time"] - before_ns) / 1e9
        first_s = self.report(path)["surfaces"][0]["first_frame_s"]
        self.assertTrue(0.39 < first_s < since_launch_s - 0.19, (first_s, since_launch_s))
        self.vivscope("check", path, "--max-first-frame", first_s + 0.01)
        self.assertIn("irst frame", self.vivscope("check", path, "--max-first-frame", 0.3, status=1).stdout)

    def test_a_recording_without_it_cannot_pass(self):
        self.vivscope("check", harness.FIXTURES / "compare/simple-egl-1.vpdx", "--max-first-frame", 9, status=2)
