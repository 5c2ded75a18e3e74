# SPDX-License-Identifier: MIT
"""Why a recording has no frames, and that the command which it then names does work."""

import shutil
import subprocess
import sys

import harness
import recording
from recording import MESA, Live, script

STATIC_PANNER = recording.PROGRAMS / "static-panner"
# Long enough for the recorder to look at it, on a busy machine too.
DRAWS = script("pace 10000 frames 100")
LOADS = "import ctypes, time; ctypes.CDLL('{}'); time.sleep(1)"


class Reasons(recording.TestCase):
    def setUp(self):
        super().setUp()
        self.root = self.dir / "root"
        for name, text in (("dev/fb0", ""), ("sys/class/graphics/fb0/pan", "0,0\n")):
            (self.root / name).parent.mkdir(parents=True)
            (self.root / name).write_text(text)
        self.env = {**MESA, "VIVSCOPE_SYSROOT": self.root}

    def reason(self, *command, status=0, **env):
        errors = self.vivscope("record", "-o", "run.vpdx", "--", *command, status=status,
                               env={**self.env, **env}).stderr
        return errors.partition("no frames were recorded: ")[2].partition("\n")[0]

    def sandbox(self, *options):
        command = ["bwrap", "--dev-bind", "/", "/", "--unshare-all", *options]
        if subprocess.run([*command, "true"], check=False).returncode:
            self.skipTest("this system makes no sandboxes")
        return command

    def test_a_static_program_is_seen_from_the_screen(self):
        self.assertRegex(self.reason("sh", "-c", f"{STATIC_PANNER} {self.root} draw; true"),
                         "^static-panner is linked statically.*record --pid")
        program = Live(self, [STATIC_PANNER, self.root, "until"])
        program.step("until")
        (self.dir / "run.vpdx").unlink()
        recorder = self.start(None, "--pid", program.process.pid, env=self.env)
        self.until_rows(lambda rows: len(rows.frames()) > 5)
        self.touch("go")
        recorder.wait()

    def test_a_static_helper_is_no_reason(self):
        subprocess.run(["cc", "-static", "-xc", "-", "-o", self.dir / "nap"], check=True,
                       input=b"#include <unistd.h>\nint main(void) { return sleep(1); }")
        self.assertRegex(self.reason("./nap"), "^nap is linked statically")
        self.assertRegex(self.reason("sh", "-c", "./nap; true"), "^sh showed no picture")

    def test_a_sandbox_that_hides_the_hook(self):
        command = [*self.sandbox("--tmpfs", harness.HOOK.parent), *DRAWS]
        self.assertRegex(self.reason(*command),
                         "^scripted runs in a sandbox that does not hold the hook.*VIVSCOPE_HOOK=")
        self.assertEqual(self.reason(*command, VIVSCOPE_HOOK=shutil.copy(harness.HOOK, self.dir)),
                         "")
        self.assertGreater(len(self.rows().frames()), 0)

    def test_a_sandbox_is_recorded_from_its_start_through_a_socket_file(self):
        sandbox = self.sandbox()
        self.assertIn("With --listen",
                      self.reason(*sandbox, sys.executable, "-c", LOADS.format("libEGL.so.1")))
        self.record(*sandbox, *script("frames 3"), options=["--listen", self.dir / "socket"],
                    env=MESA)
        self.assert_every_frame(3)

    def test_a_sandbox_that_clears_the_preload(self):
        self.assertRegex(self.reason(*self.sandbox("--unsetenv", "LD_PRELOAD"), *DRAWS),
                         "^scripted was started without the hook in LD_PRELOAD")

    def test_a_failure_is_not_taken_for_unseen_calls(self):
        holds_the_display = ["sh", "-c", f"exec 3<{self.root}/dev/fb0; sleep 1; exit $0"]
        self.assertIn("raw system calls", self.reason(*holds_the_display, 0))
        self.assertRegex(self.reason(*holds_the_display, 3, status=3), "^sh exited with status 3")

    def test_an_x11_client_with_no_gl(self):
        self.assertIn("is an X11 client with no GL",
                      self.reason(sys.executable, "-c", LOADS.format("libxcb.so.1"),
                                  DISPLAY=":unused"))
