# SPDX-License-Identifier: MIT
"""Real Qt Quick on its threaded render loop: a freeze must never read as healthy."""

import live
import planted
import scoring
from planted import Compositor, Setup
from setups import framebuffer

QT = {"QSG_RENDER_LOOP": "threaded", "QML_DISABLE_DISK_CACHE": 1,
      "QT_DISABLE_SHADER_DISK_CACHE": 1, "QSG_RHI_DISABLE_DISK_CACHE": 1}
# No device is opened, and the terminal is left as it is.
EGLFS = {
    "QT_QPA_PLATFORM": "eglfs", "QT_QPA_EGLFS_INTEGRATION": "none", "QT_QPA_EGLFS_FB": "/dev/null",
    "QT_QPA_EGLFS_WIDTH": 96, "QT_QPA_EGLFS_HEIGHT": 64, "QT_QPA_EGLFS_DEPTH": 32,
    "QT_QPA_EGLFS_PHYSICAL_WIDTH": 24, "QT_QPA_EGLFS_PHYSICAL_HEIGHT": 16,
    "QT_QPA_EGLFS_DISABLE_INPUT": 1, "QT_QPA_EGLFS_HIDECURSOR": 1, "QT_QPA_NO_SIGNAL_HANDLER": 1,
    "QT_QPA_PRESERVE_CONSOLE_STATE": 1, "QT_QPA_ENABLE_TERMINAL_KEYBOARD": 1,
}
WAYLAND = {"QT_QPA_PLATFORM": "wayland", "QT_WAYLAND_DISABLE_WINDOWDECORATION": 1}
FREEZE_VBLANKS = 12
START_FRAMES = 10


def gaps_of(run):
    """The vblanks missed before each frame, once the scene has started."""
    rows = run.log("display")[START_FRAMES:]
    gaps = {row["frame"]: row["vblank"] - previous["vblank"] - 1
            for previous, row in zip(rows, rows[1:])}
    return {frame: vblanks for frame, vblanks in gaps.items() if vblanks > 0}


class QtCases:
    setup = None

    def play(self, case):
        """Returns the surface, the longest gap on the display, and the stalls there."""
        folder = self.new_folder()
        run = planted.record_command(self.setup, [planted.PROGRAMS / "qt-scene", case], folder)
        gap = scoring.Miss(*max(gaps_of(run).items(), key=lambda item: item[1]))
        self.assertGreater(gap.vblanks, FREEZE_VBLANKS / 2)
        surface = run.report()["surfaces"][0]
        return surface, gap, [claim.entry for claim in scoring.claims_of(surface) if claim.is_near(gap)]

    def check_freeze(self, case, cause):
        surface, gap, stalls = self.play(case)
        self.assertEqual([(stall["cause"], stall["missed"]) for stall in stalls],
                         [(cause, gap.vblanks)])
        self.assertEqual(surface["verdict"]["cause"], cause)
        self.assertRegex(stalls[0]["evidence"], "qt-scene|main thread|GUI thread")
        return stalls[0]

    def test_the_gui_thread_computes(self):
        self.check_freeze("compute", "cpu")

    def test_the_gui_thread_sits_in_io(self):
        self.check_freeze("io", "blocked")

    def test_a_busy_worker_is_not_blamed_for_io(self):
        stall = self.check_freeze("io-busy-worker", "blocked")
        self.assertNotIn("bystander", stall["evidence"])

    def test_an_idle_scene_misses_nothing(self):
        self.assertEqual(self.play("idle")[2], [])


class Framebuffer(QtCases, live.TestCase):
    setup = Setup("", {**QT, **EGLFS, **framebuffer(2)})


class Wayland(QtCases, live.TestCase):
    setup = Setup("", {**QT, **WAYLAND}, compositor=Compositor())
