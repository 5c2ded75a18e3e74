# SPDX-License-Identifier: MIT
"""Debug files as Debian and Buildroot leave them."""

import re
import shutil
import subprocess

import harness
import test_stacks
from test_stacks import DISPLAY, PROGRAMS, culprits, planted


def run(*command):
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


class DebugFiles(test_stacks.StacksTest):
    def package_as_debian_does(self, root):
        """dh_dwz moves what files share into one more, and dh_strip compresses them all."""
        shared = "usr/lib/debug/.dwz/x86_64-linux-gnu/planted.debug"
        build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", PROGRAMS / "planted"))[1]
        files = [root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug",
                 self.dir / "twin.debug", root / shared]
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
        for file in files[:2]:
            shutil.copy(PROGRAMS / "debug/planted.debug", file)
        run("dwz", "-m", root / shared, "-M", f"/{shared}", *files[:2])
        for file in files:
            run("objcopy", "--compress-debug-sections", file)
        self.assertIn(".gnu_debugaltlink", run("readelf", "-SW", files[0]))
        return root / shared

    def test_files_that_dwz_has_split_give_the_same_stacks(self):
        recording, _ = test_stacks.shared_run()
        shared = self.package_as_debian_does(self.dir / "root")

        def stalls(root):
            return self.report(recording, "--sysroot", root, "--sysroot", recording.parent)["surfaces"][0]["stalls"]

        self.assertEqual(stalls("root"), stalls(PROGRAMS / "debug"))
        self.assertIn("'inlined'", str(stalls("root")))
        shared.unlink()
        self.assertNotIn("'inlined'", str(stalls("root")))

    def test_a_program_with_no_build_id_is_known_by_its_code(self):
        (self.dir / "staging").mkdir()
        shutil.copy(PROGRAMS / "planted-no-id", self.dir / "staging/planted")
        run("strip", "--remove-section=.comment", "--remove-section=.note", "-o", self.dir / "planted",
            PROGRAMS / "planted-no-id")
        truth = culprits.planted_in(planted.vivscope(
            "record", "-o", self.dir / "run.vpdx", "--", self.dir / "planted", 90, 10,
            env={**DISPLAY, "LD_LIBRARY_PATH": str(harness.BUILD / "tests/display")}))
        stalls = self.own_stalls(self.report("run.vpdx", "--sysroot", "staging")["surfaces"][0], truth)
        self.assertLessEqual(sum(culprits.named(stall) != truth[stall["frame"]] for stall in stalls), 1)

        (self.dir / "planted").unlink()
        run("objcopy", "--remove-section=.note.gnu.build-id", harness.BUILD / "tests/display/planter",
            self.dir / "staging/planted")
        self.assertIn("no copy of planted", " ".join(self.report("run.vpdx", "--sysroot", "staging")["notes"]))
