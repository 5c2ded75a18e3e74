# SPDX-License-Identifier: MIT
"""A compositor with an EGL and a wl_shm client, made to fall from 60 to 30 fps."""

import json

from results import logged_times, typical_fps, vivscope


class DesktopChecks:
    """Each fault's verdict names the process at fault, with tracefs and without."""

    compositor = None

    def client_fps(self, run, client):
        """Before the fault and after it, by the client's own log."""
        frames = logged_times(run.file(client), "frame")
        return typical_fps(frames[20:70]), typical_fps(frames[-50:])

    def check_fault(self, name, slowed_client, process, cause):
        run = self.recording(name)
        before, after = self.client_fps(run, slowed_client)
        self.assertAlmostEqual(before, 60, delta=1.5)
        self.assertAlmostEqual(after, 30, delta=5)
        verdict = run.report["verdict"]
        self.assertEqual((verdict["process"], verdict["cause"]), (process, cause), verdict["text"])
        shares = {entry["process"]: entry for entry in run.report["gpu"]["processes"]}
        self.assertEqual(shares["egl-client"]["estimated"], name.endswith("-plain"))
        # The compositor draws quads, which cost next to nothing.
        self.assertLess(shares[self.compositor]["busy_percent"], 3)
        self.assertAlmostEqual(shares["egl-client"]["busy_percent"],
                               run.true_busy_percent(*run.span), delta=5)

    def test_no_fault(self):
        run = self.recording("none-traced")
        self.assertAlmostEqual(self.client_fps(run, "egl")[1], 60, delta=1)
        # Weston's own clients draw once.
        animated = [each for each in run.report["surfaces"] if each["frames"] > 5]
        self.assertEqual({each["process"] for each in animated}, {self.compositor, "egl-client", "shm-client"})
        for surface in animated:
            self.assertEqual(surface["phases"][-1]["pacing"], "full-rate")
            self.assertEqual(surface["refresh_source"], "vblank")
            self.assertAlmostEqual(surface["refresh_hz"], 59.94, delta=0.01)
        # Starting the programs may miss a vblank or two.
        settled = json.loads(vivscope("report", run.file("vpdx"), "--json", "--from", "3"))
        self.assertEqual(settled["verdict"]["cause"], "none", settled["verdict"]["text"])

    def test_egl_client_cpu(self):
        self.check_fault("egl-cpu-plain", "egl", "egl-client", "cpu")

    def test_egl_client_cpu_with_tracefs(self):
        self.check_fault("egl-cpu-traced", "egl", "egl-client", "cpu")

    def test_egl_client_gpu(self):
        self.check_fault("egl-gpu-plain", "egl", "egl-client", "gpu")

    def test_egl_client_gpu_with_tracefs(self):
        self.check_fault("egl-gpu-traced", "egl", "egl-client", "gpu")

    def test_shm_client_cpu(self):
        self.check_fault("shm-cpu-plain", "shm", "shm-client", "cpu")

    def test_shm_client_cpu_with_tracefs(self):
        self.check_fault("shm-cpu-traced", "shm", "shm-client", "cpu")

    def test_compositor(self):
        self.check_fault("compositor-plain", "egl", self.compositor, "compositor")

    def test_compositor_with_tracefs(self):
        self.check_fault("compositor-traced", "egl", self.compositor, "compositor")
