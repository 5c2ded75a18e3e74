# SPDX-License-Identifier: MIT
"""Real GLX programs under Xvfb, which has no vblanks."""

import os
import subprocess
import sys

import harness
import hooked
import recording

FAULTS = recording.PROGRAMS / "libswap-faults.so"


class Glx(hooked.TestCase):
    @classmethod
    def setUpClass(cls):
        reader, writer = os.pipe()
        server = subprocess.Popen(
            ["Xvfb", "-displayfd", str(writer), "-nolisten", "tcp", "-noreset", "-screen", "0", "320x240x24"],
            pass_fds=[writer], stderr=subprocess.DEVNULL)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.terminate)
        os.close(writer)
        with open(reader, encoding="ascii") as told:
            cls.env = {"DISPLAY": f":{int(told.readline())}", "SDL_VIDEODRIVER": "x11",
                       "LP_NUM_THREADS": 0}

    def test_a_spike_and_a_freeze_in_glxgears(self):
        # The faults come ahead of the hook, outside the swap.
        faulty = self.record(
            "sh", "-c", f'LD_PRELOAD="{FAULTS} $LD_PRELOAD" exec glxgears -geometry 64x64',
            env={**self.env, "FAULT_AT": 100})
        surface, = self.report(faulty)["surfaces"]
        stalls = {stall["frame"]: stall for stall in surface["stalls"]}
        self.assertEqual((surface["frames"], surface["missed_vblanks"]), (300, None))
        spike = {each["what"]: each["ms"] for each in stalls[100]["path"] if each["blamed"]}
        self.assertGreaterEqual(spike["cpu"], 60)
        self.assertEqual(stalls[200]["cause"], "blocked")
        self.assertGreaterEqual(stalls[200]["frame_ms"], 400)
        self.vivscope("check", faulty, "--max-frame", 300, status=1)

    def test_sdl_loads_glx_by_name(self):
        run = self.capture(sys.executable, harness.ROOT / "tests/hook/sdl-epoxy.py", 20,
                           env=self.env)
        surface, = run.surfaces
        self.assertEqual((len(surface.frames), surface.properties["platform"]), (20, "x11"))
        self.assertIn("llvmpipe", surface.properties["renderer"])
        # It would be counted, were this EGL's swap.
        self.assertEqual(set(surface.column("draw_calls")), {None})
