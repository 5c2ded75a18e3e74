# SPDX-License-Identifier: MIT
"""Why a recording has no frames, and that the command which it then names does work."""

import shlex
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

    def test_frames_beside_such_a_sandbox_do_not_pass_for_all(self):
        hidden = [*self.sandbox("--tmpfs", harness.HOOK.parent), *script("pace 10000 frames 350")]
        self.record("sh", "-c", f"{shlex.join(map(str, hidden))} & {shlex.join(map(str, DRAWS))}; wait", env=MESA)
        self.assertIn("is not recorded: scripted runs in a sandbox that does not hold the hook",
                      " ".join(self.report("run.vpdx")["notes"]))
        self.vivscope("check", "run.vpdx", "--max-frame", 9999, status=2)

    def test_webkit_is_told_to_bring_the_hook_along(self):
        """As its launcher does, the script binds each item of LD_LIBRARY_PATH."""
        subprocess.run(["cc", "-shared", "-x", "c", "-", "-o", self.dir / "libwebkit.so"], check=True,
                       input=b"void webkit_web_view_load_uri(void) {}")
        launch = ('echo "$LD_LIBRARY_PATH"; IFS=:; for item in $LD_LIBRARY_PATH; do '
                  'set -- --ro-bind-try "$item" "$item" "$@"; done; '
                  f'exec {shlex.join(map(str, self.sandbox("--tmpfs", harness.HOOK.parent)))} "$@"')
        for earlier, expected in (("", harness.HOOK), ("/opt", f"/opt:{harness.HOOK}")):
            result = self.vivscope("record", "-o", "run.vpdx", "--env", f"LD_PRELOAD={self.dir}/libwebkit.so", "--",
                                   "sh", "-c", launch, "sh", *script("pace 10000 frames 200"),
                                   env={**MESA, "LD_LIBRARY_PATH": earlier})
            self.assertEqual(result.stdout.splitlines()[0], str(expected))
            surface, = self.report("run.vpdx")["surfaces"]
            self.assertIsNone(surface["first_frame_s"], "it joined after that")
        other = self.vivscope("record", "-o", "run.vpdx", "--", "printenv", "LD_LIBRARY_PATH",
                              env={"LD_LIBRARY_PATH": "/opt"})
        self.assertEqual(other.stdout, "/opt\n")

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
