# SPDX-License-Identifier: MIT
"""The routes to the swap again, for each build of `make test-ports`."""

import re

import harness
import test_hook_routes

PORTS = harness.BUILD / "ports"


class Armhf(test_hook_routes.Routes):
    """Its programs have 64-bit time, and so call __ioctl_time64 and the like."""

    build = PORTS / "armhf"
    emulator = ("qemu-arm", "-L", "/usr/arm-linux-gnueabihf")

    def test_a_frame_takes_at_most_nine_system_calls_without_a_vdso(self):
        trace = self.dir / "trace"
        self.emulator += ("-strace", "-D", trace)
        self.capture(*self.command("scene", "traced"))
        # The scene's own are the mark and one sleep.
        counts = [len(re.findall(r"^\d+ \w+\(", frame, re.MULTILINE)) - 1
                  for frame in trace.read_text().split("getppid")[3:-1]]
        self.assertEqual(len(counts), 37)
        self.assertIn(max(counts), (7, 8, 9), "a fresh reading of the CPU clock is used again")


class Aarch64(test_hook_routes.Routes):
    build = PORTS / "aarch64"
    emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")


class Musl(test_hook_routes.Routes):
    build = PORTS / "musl"


class Unoptimised(test_hook_routes.Routes):
    build = PORTS / "unoptimised"
