# SPDX-License-Identifier: MIT
"""The routes to the swap again, for each build of `make test-ports`."""

import harness
import test_hook_routes

PORTS = harness.BUILD / "ports"


class Armhf(test_hook_routes.Routes):
    """Its programs have 64-bit time, and so call __ioctl_time64 and the like."""

    build = PORTS / "armhf"
    emulator = ("qemu-arm", "-L", "/usr/arm-linux-gnueabihf")


class Aarch64(test_hook_routes.Routes):
    build = PORTS / "aarch64"
    emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")


class Musl(test_hook_routes.Routes):
    build = PORTS / "musl"
    before_hook = "\t"

    def test_a_glibc_shell_runs_between_record_and_musl_programs(self):
        scene = self.programs / "scene"
        run = self.capture("sh", "-c", '"$SCENE" family', env={
            "VIVSCOPE_HOOK": self.hook, "SCENE": scene, "LD_LIBRARY_PATH": self.programs / "fake"})
        self.assertEqual(run.frame_counts, [30, 10, 10, 7])


class Unoptimised(test_hook_routes.Routes):
    build = PORTS / "unoptimised"
