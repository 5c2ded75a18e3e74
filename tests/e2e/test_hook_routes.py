# SPDX-License-Identifier: MIT
"""Every route to the swap, on a fake driver. `make test-ports` runs these too.

The client checks errno, dlerror, the EGL error and each argument as it goes.
"""

import ctypes.util
import os
import subprocess
import sys

import harness
import hooked
from hooked import MS

FRAMES = 50
ROUTES = ["linked", "plugin", "dlsym", "default", "get-proc"]


class Routes(hooked.TestCase):
    build = harness.BUILD
    emulator = ()
    before_hook = ""

    def setUp(self):
        super().setUp()
        self.programs = self.build / "tests/hook"
        self.hook = self.build / "lib/vivscope/libvivscope-hook.so"

    def command(self, program, *arguments, preloads=(), **variables):
        variables["LD_LIBRARY_PATH"] = self.programs / "fake"
        variables["LD_PRELOAD"] = self.before_hook + ":".join(map(str, preloads or [self.hook]))
        settings = [f"{name}={value}" for name, value in variables.items()]
        if self.emulator:
            settings = [*self.emulator, *(word for each in settings for word in ("-E", each))]
        return ["env", "-u", "LD_PRELOAD", *settings, self.programs / program, *arguments]

    def client(self, route, *arguments, **keywords):
        program = "client-linked" if route == "linked" else "client"
        return self.command(program, route, *arguments, **keywords)

    def test_each_route_counts_every_swap_and_call_once(self):
        for route in ROUTES:
            with self.subTest(route):
                run = self.capture(*self.client(route))
                self.assertEqual(run.frame_counts, [FRAMES])
                surface = run.surfaces[0]
                self.assertEqual(surface.column("frame"), list(range(FRAMES)))
                self.assertEqual(set(surface.column("gl_calls")[1:]), {4})
                self.assertEqual(set(surface.column("swap_interval")), {2})
                self.assertEqual(run.stdout, "driver: interval 2\n")

    def test_damage_variants_count_once_though_one_calls_the_plain_swap(self):
        for route in ["linked", "dlsym"]:
            for suffix in ["KHR", "EXT"]:
                with self.subTest(route=route, suffix=suffix):
                    run = self.capture(*self.client(route, "eglSwapBuffersWithDamage" + suffix))
                    self.assertEqual(run.frame_counts, [FRAMES])

    def test_a_driver_that_is_unloaded_and_loaded_again(self):
        self.assertEqual(self.capture(*self.client("reload")).frame_counts, [FRAMES, FRAMES])

    def test_a_bundled_angle_and_the_driver_each_get_their_own_calls(self):
        for route in ["linked", "plugin", "dlsym", "get-proc"]:
            with self.subTest(route):
                run = self.capture(*self.client(route, ANGLE=1))
                self.assertEqual(run.frame_counts, [FRAMES])
                self.assertIn("angle: 77", run.stdout)

    def check_beside(self, other, routes):
        for route in routes:
            for preloads in ([self.hook, other], [other, self.hook]):
                with self.subTest(route=route, first=preloads[0].name):
                    run = self.capture(*self.client(route, preloads=preloads, OTHER_PRELOAD=1))
                    self.assertEqual(run.frame_counts, [FRAMES])
                    self.assertIn(f"other preload: {FRAMES} swaps", run.stdout)

    def test_a_second_preload_in_either_order(self):
        self.check_beside(self.programs / "other-preload.so", ["linked", "plugin", "default"])

    def test_without_a_recorder_calls_only_pass_through(self):
        for route in ROUTES:
            with self.subTest(route):
                result = subprocess.run(self.client(route), capture_output=True, text=True,
                                        check=False, timeout=60)
                self.assertEqual((result.returncode, result.stdout, result.stderr),
                                 (0, "driver: interval 2\n", ""))

    def test_each_kind_of_sleep_is_timed(self):
        frames = self.capture(*self.client("linked")).surfaces[0].frames
        self.assertEqual([each["frame"] for each in frames if each.get("timer_sleep")], [20])
        self.assertGreaterEqual(frames[20]["timer_sleep"], 3 * MS)

    def test_fork_system_and_exec_give_a_stream_each(self):
        if self.emulator:
            self.skipTest("qemu-user cannot exec a program of another CPU")
        scene = self.programs / "scene"
        run = self.capture(*self.command("scene", "family", SCENE=scene))
        self.assertEqual(run.frame_counts, [30, 10, 10, 7])
        for surface in run.surfaces:
            self.assertEqual(surface.column("frame"), list(range(len(surface.frames))))
            self.assertEqual(set(surface.column("tid")), {int(surface.properties["pid"])})
            self.assertNotIn("elapsed", surface.frames[0])
        self.assertEqual(len({each.properties["pid"] for each in run.surfaces}), 3)

    def test_threads_that_draw_at_once(self):
        run = self.capture(*self.command("scene", "threads"))
        self.assertEqual(run.frame_counts, [400, 300, 200, 100])
        self.assertEqual(len({tid for each in run.surfaces for tid in each.column("tid")}), 4)

    def test_drawing_is_no_cancellation_point(self):
        self.assertEqual(self.capture(*self.command("awkward", "cancel")).frame_counts, [20, 20])

    def test_frames_go_on_after_a_jump_out_of_a_swap_or_a_gl_call(self):
        run = self.capture(*self.command("awkward", "jump", FAKE_SLOW="glFinish"))
        self.assertEqual(run.frame_counts, [60])
        self.assertEqual(run.surfaces[0].column("gl_calls")[-19:], [1] * 19)

    def test_a_signal_handler_may_fork_or_jump_anywhere(self):
        for scene in ("fork_anywhere", "jump_anywhere"):
            with self.subTest(scene):
                run = self.capture(*self.command("awkward", scene))
                self.assertEqual([len(each.frames) for each in run.surfaces
                                  if each.properties.get("type") == "window"], [20])
                self.assertNotIn("damaged", str(run.system.rows("events")))


class NativeRoutes(hooked.TestCase):
    def test_a_preload_that_also_wraps_dlsym_in_either_order(self):
        other = hooked.PROGRAMS / "other-dlsym.so"
        for preloads in ([harness.HOOK, other], [other, harness.HOOK]):
            with self.subTest(first=preloads[0].name):
                run = self.capture("env", f"LD_PRELOAD={preloads[0]}:{preloads[1]}",
                                   hooked.PROGRAMS / "client", "dlsym",
                                   env={**hooked.FAKE_DRIVER, "OTHER_PRELOAD": 1})
                self.assertEqual(run.frame_counts, [FRAMES])
                self.assertIn(f"other preload: {FRAMES} swaps", run.stdout)

    def test_a_preload_that_the_user_has_set_keeps_working(self):
        run = self.capture(hooked.PROGRAMS / "client-linked", "linked", env={
            **hooked.FAKE_DRIVER, "OTHER_PRELOAD": 1,
            "LD_PRELOAD": hooked.PROGRAMS / "other-preload.so"})
        self.assertEqual(run.frame_counts, [FRAMES])
        self.assertIn(f"other preload: {FRAMES} swaps", run.stdout)

    def test_sdl_and_libepoxy_on_mesa(self):
        for library in ("SDL2-2.0", "epoxy"):
            if not ctypes.util.find_library(library):
                self.skipTest(f"lib{library} is not installed")
        run = self.capture(sys.executable, harness.ROOT / "tests/hook/sdl-epoxy.py", FRAMES,
                           env={**hooked.MESA, "SDL_VIDEODRIVER": "offscreen"})
        self.assertEqual(run.frame_counts, [FRAMES])
        self.assertEqual(set(run.surfaces[0].column("triangles")), {2})

    def test_a_program_built_with_address_sanitizer(self):
        for wrapper in ([], ["env", "ASAN_OPTIONS=detect_leaks=1"]):
            with self.subTest(wrapper):
                run = self.capture(*wrapper, hooked.PROGRAMS / "client-asan", "dlsym",
                                   env={**hooked.FAKE_DRIVER, "OTHER_PRELOAD": 1})
                self.assertEqual(run.frame_counts, [FRAMES])

    def test_a_sanitized_program_keeps_its_options_and_gains_one(self):
        run = self.capture("printenv", "ASAN_OPTIONS", env={"ASAN_OPTIONS": "exitcode=9"})
        self.assertEqual(run.stdout, "verify_asan_link_order=0:exitcode=9\n")

    def test_the_window_is_described_as_it_stands_after_egl_starts(self):
        run = self.capture(hooked.PROGRAMS / "client", "get-proc", env={
            **hooked.FAKE_DRIVER, "EGL_PLATFORM": "fbdev", "FB_APP_SECRET": "hunter2"})
        expected = {"process": "client", "type": "window", "platform": "fbdev", "width": "320",
                    "height": "240", "renderer": "Fake GC2000", "max_swap_interval": "10",
                    "env.FB_MULTI_BUFFER": os.environ.get("FB_MULTI_BUFFER", "2")}
        properties = run.surfaces[0].properties
        self.assertEqual({key: properties.get(key) for key in expected}, expected)
        self.assertNotIn("hunter2", str(properties))
