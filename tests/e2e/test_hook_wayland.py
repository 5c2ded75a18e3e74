# SPDX-License-Identifier: MIT
"""Other people's programs under Weston, checked against libwayland's own log."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import harness
import hooked
import weston
from weston import Weston

SCENES = harness.ROOT / "tests/hook"
COMMIT, CALLBACK, RELEASE, UPLOAD = 1, 2, 3, 4
FRAMES_WANTED = 20
TIMEOUT_S = 60


def run_for_frames(test, command, env):
    """Interrupts a client once it has drawn enough. Returns its pid and log."""
    log = test.dir / "client.log"
    with open(log, "wb") as output, subprocess.Popen(
            command, env={**os.environ, **env, "WAYLAND_DEBUG": "client"},
            stdout=output, stderr=output, cwd=test.dir) as client:
        deadline = time.monotonic() + TIMEOUT_S
        while (sum(weston.buffer_commits(log.read_text())) < FRAMES_WANTED
               and client.poll() is None and time.monotonic() < deadline):
            time.sleep(0.05)
        client.send_signal(signal.SIGINT)
        try:
            client.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            client.kill()
    test.assertGreaterEqual(sum(weston.buffer_commits(log.read_text())), FRAMES_WANTED,
                            log.read_text()[-2000:])
    return client.pid, log.read_text()


class Clients(hooked.TestCase):
    def setUp(self):
        super().setUp()
        self.env = {**Weston.start(self).env, "WAYLAND_DEBUG": "client"}

    def check(self, run, log, process):
        self.assertEqual(run.frame_counts, weston.buffer_commits(log))
        properties = run.surfaces[0].properties
        self.assertEqual([properties[key] for key in ("process", "platform", "type")],
                         [process, "wayland", "window"])
        self.assertIn("llvmpipe", properties["renderer"])
        self.assertGreater(sum(run.surfaces[0].column("triangles")), 0)

    def test_weston_simple_egl(self):
        _, log = run_for_frames(
            self, [harness.VIVSCOPE, "record", "--", "weston-simple-egl"], self.env)
        run = hooked.Recording(self.dir / "capture.vpdx")
        self.check(run, log, "weston-simple-egl")
        self.assertEqual(set(run.surfaces[0].column("triangles")), {1})

    def test_glmark2_which_finds_egl_through_dlsym(self):
        weston.require(self, "glmark2-es2-wayland")
        run = self.capture("glmark2-es2-wayland", "--size", "64x64",
                           "-b", "build:nframes=30", "-b", "texture:nframes=30", env=self.env)
        self.assertEqual(sum(run.frame_counts), sum(weston.buffer_commits(run.stderr)))
        self.assertEqual(run.surfaces[0].properties["width"], "64")
        self.assertGreater(sum(run.surfaces[0].column("triangles")), 0)

    def test_closed_windows_leave_no_wayland_objects(self):
        program = hooked.PROGRAMS / "windows"
        own = subprocess.check_output([program], env={**os.environ, **self.env},
                                      stderr=subprocess.DEVNULL)
        run = self.capture(program, env=self.env)
        self.assertEqual(run.frame_counts, [4] * 40)
        self.assertEqual(int(run.stdout) - int(own), 2, "one registry and one wp_presentation")

    def test_qt_quick_on_a_render_thread(self):
        weston.require(self, weston.QML)
        run = self.capture(weston.QML, SCENES / "spin.qml",
                           env={**self.env, "QSG_RENDER_LOOP": "threaded"})
        self.check(run, run.stderr, "qml")
        surface = run.surfaces[0]
        self.assertRegex(surface.properties["toolkit"], r"^Qt 6\.\d+\.\d+$")
        self.assertEqual(surface.properties["env.QSG_RENDER_LOOP"], "threaded")
        self.assertIn("main_thread_cpu", surface.frames[-1])


class Compositors(hooked.TestCase):
    """The clients run outside the recording."""

    def recorder(self):
        return [harness.VIVSCOPE, "record", "-o", self.dir / "run.vpdx", "--"]

    def check_clients(self, server, compositor):
        logs = {name: run_for_frames(self, [name], server.env)
                for name in ("weston-simple-shm", "weston-simple-egl")}
        server.stop()
        run = hooked.Recording(self.dir / "run.vpdx")
        self.assertGreater(run.frame_counts[0], FRAMES_WANTED)
        for name, (pid, log) in logs.items():
            (client,) = [each for each in run.clients if each.properties["pid"] == str(pid)]
            self.assertEqual([client.properties[key] for key in ("process", "compositor", "type")],
                             [name, compositor, "shm"])
            self.assertEqual(client.properties["compositor_pid"], run.surfaces[0].properties["pid"])
            self.check_events(client, log)

    def check_events(self, client, log):
        commits, callbacks, releases, uploads = (
            [row for row in client.rows("client_events") if row["kind"] == kind]
            for kind in (COMMIT, CALLBACK, RELEASE, UPLOAD))
        # What was under way when the client left may be on one side only.
        self.assertAlmostEqual(len(commits), weston.buffer_commits(log)[0], delta=1)
        self.assertAlmostEqual(len(callbacks), len(commits), delta=2)
        self.assertAlmostEqual(len(releases), len(re.findall(r"wl_buffer[@#]\d+\.release", log)),
                               delta=3)
        self.assertEqual([row["frame"] for row in commits], list(range(len(commits))))
        self.assertGreater(sum(row.get("cpu", 0) for row in commits), 0)
        for row in callbacks + releases + uploads:
            self.assertGreaterEqual(row["time"], commits[row["frame"]]["time"])
        self.assertGreaterEqual(len({row["frame"] for row in uploads}), len(commits) // 2)
        whole = 4 * int(client.properties["width"]) * int(client.properties["height"])
        self.assertTrue(all(whole / 2 < row["upload_bytes"] <= whole for row in uploads), uploads)

    def test_weston(self):
        server = Weston.start(self, "--width=400", "--height=400", renderer="gl",
                              wrapper=self.recorder())
        self.check_clients(server, "weston")

    def test_qt_wayland(self):
        weston.require(self, weston.QML)
        if not list(Path("/usr/lib").glob("*/qt6/qml/QtWayland/Compositor")):
            self.skipTest("qml6-module-qtwayland-compositor is not installed")
        outer = Weston.start(self)
        server = Weston.start_command(
            self, [*self.recorder(), weston.QML, SCENES / "compositor.qml"],
            env={"WAYLAND_DISPLAY": str(outer.dir / weston.SOCKET)})
        self.check_clients(server, "qml")
