# SPDX-License-Identifier: MIT
"""What a frame's row says, and that the hook leaves its host alone.

A busy machine can only lengthen wall time, so that has lower bounds alone.
"""

import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

import harness
import hooked
import weston
from hooked import MS

REGISTRY = Path("/usr/share/khronos-api/gl.xml")
HOOK_SOURCE = harness.ROOT / "capture/hook/apis/gles"


class Split(hooked.TestCase):
    def test_time_lands_in_the_part_of_the_frame_where_it_was_spent(self):
        first, early, late, asleep, waiting = self.fake_scene("split").surfaces[0].frames
        self.assertFalse({"elapsed", "cpu", "before_gl", "in_swap"} & set(first))
        self.assertGreaterEqual(early["cpu_before_gl"], 19.9 * MS)
        self.assertGreaterEqual(late["cpu"] - late["cpu_before_gl"] - late["cpu_in_swap"], 19.9 * MS)
        self.assertGreaterEqual(asleep["timer_sleep"], 20 * MS)
        self.assertGreaterEqual(asleep["before_gl"], asleep["timer_sleep"])
        self.assertGreaterEqual(asleep["elapsed"] - asleep["cpu"], 19 * MS)
        self.assertGreaterEqual(asleep["voluntary_switches"], 1)
        self.assertGreaterEqual(waiting["main_thread_cpu"], 19.9 * MS)
        self.assertEqual([each["timer_sleep"] for each in (early, late, waiting)], [0, 0, 0])

    def test_frames_follow_each_other_without_a_gap(self):
        frames = self.fake_scene("stall").surfaces[0].frames
        for before, frame in zip(frames, frames[1:]):
            self.assertAlmostEqual(frame["time"] - before["time"], frame["elapsed"], delta=2000)
            self.assertLessEqual(frame["before_gl"] + frame["in_swap"], frame["elapsed"] + 2000)
            self.assertNotIn("main_thread_cpu", frame)
            self.assertNotIn("gpu_wait", frame)

    def test_a_stall_is_charged_to_the_call_that_took_the_time(self):
        for call, column, program in [
                ("glLinkProgram", "compile", 7), ("glGetProgramiv", "compile", 7),
                ("glDrawArrays", "compile", 7), ("glTexSubImage2D", "upload", None),
                ("glFinish", "gpu_sync", None)]:
            with self.subTest(call):
                frames = self.fake_scene("stall", {"FAKE_SLOW": call}).surfaces[0].frames
                self.assertGreaterEqual(frames[30][column], 80 * MS)
                self.assertEqual(frames[30]["slowest_call"], call)
                self.assertEqual(frames[30].get("program"), program)
                self.assertEqual(frames[30]["upload_bytes"], 8 << 20)
                self.assertEqual(frames[30]["timer_sleep"], 0, "the driver slept")
                self.assertEqual(frames[31][column], 0)
                self.assertNotIn("slowest_call", frames[31])

    def test_a_small_buffer_upload_is_timed(self):
        frame = self.fake_scene("small_upload", {"FAKE_SLOW": "glBufferSubData"}).surfaces[0].frames[1]
        self.assertGreaterEqual(frame["upload"], 80 * MS)
        self.assertEqual((frame["upload_bytes"], frame["slowest_call"]), (16, "glBufferSubData"))

    def test_two_surfaces_of_one_thread_keep_their_own_calls(self):
        surfaces = self.fake_scene("two_surfaces").surfaces
        first, second = sorted(surfaces, key=lambda each: each.frames[0]["time"])
        self.assertEqual(first.column("gl_calls")[1:], [1] * 9)
        self.assertEqual(second.column("gl_calls")[1:], [2] * 9)
        for own, other in zip(second.frames[1:], first.frames[1:]):
            self.assertAlmostEqual(own["other_swaps"], other["in_swap"], delta=2000)

    def test_a_frame_that_changes_thread_has_no_cpu_time(self):
        surface = self.fake_scene("moving").surfaces[0]
        self.assertEqual([each["frame"] for each in surface.frames if "cpu" not in each], [0, 5])
        self.assertIn("elapsed", surface.frames[5])

    def test_destroyed_surfaces_make_room(self):
        self.assertEqual(self.fake_scene("many_surfaces").frame_counts, [2, 2, 2])

    def test_too_many_surfaces_are_named_as_not_measured(self):
        run = self.fake_scene("too_many_surfaces")
        self.assertIn("more than 256 surfaces", str(run.system.rows("not_measured")))


class OnMesa(hooked.TestCase):
    def test_draws_uploads_and_waits_are_counted(self):
        frames = self.mesa_scene("counts").surfaces[0].frames
        self.assertEqual([frames[1][name] for name in
                          ("gl_calls", "draw_calls", "points", "lines", "triangles")],
                         [8, 8, 5, 2 + 3 + 4, 4 + 2 + 20])
        self.assertEqual(frames[2]["upload_bytes"],
                         100 * 10 * 4 + 64 * 64 * 2 + 8 * 8 * 8 * 8 + 128 + 50000 + 7)
        for column, expected in [("compile", [1]), ("upload", [2]), ("gpu_sync", [3, 4, 5])]:
            self.assertEqual([each["frame"] for each in frames if each.get(column)], expected)
        self.assertEqual(frames[6]["gl_calls"], 0)

    def test_each_draw_mode_makes_the_primitives_of_the_specification(self):
        made = {0: ("points", lambda n: n), 1: ("lines", lambda n: n // 2),
                2: ("lines", lambda n: n * (n > 1)), 3: ("lines", lambda n: n - 1),
                4: ("triangles", lambda n: n // 3), 5: ("triangles", lambda n: n - 2),
                6: ("triangles", lambda n: n - 2), 10: ("lines", lambda n: n // 4),
                11: ("lines", lambda n: n - 3), 12: ("triangles", lambda n: n // 6),
                13: ("triangles", lambda n: (n - 4) // 2)}
        run = self.mesa_scene("draw_modes")
        for line, frame in zip(run.stdout.splitlines(), run.surfaces[0].frames, strict=True):
            mode, vertices = map(int, line.split())
            expected = {"draw_calls": 2, "points": 0, "lines": 0, "triangles": 0}
            if mode in made:
                kind, count = made[mode]
                expected[kind] = 2 * max(count(max(vertices, 0)), 0)
            self.assertEqual({name: frame[name] for name in expected}, expected, line)

    def test_a_first_draw_is_noticed_among_plain_ones(self):
        run = self.mesa_scene("first_draws")
        old, used, elsewhere = map(int, run.stdout.split())
        self.assertEqual([each["program"] for each in run.system.rows("programs")],
                         [old, used, elsewhere, elsewhere])

    def test_programs_are_described_though_their_shaders_are_gone(self):
        run = self.mesa_scene("shaders")
        programs = {each["program"]: each for each in run.system.rows("programs")}
        cheap, costly = (programs.pop(int(name)) for name in run.stdout.split())
        self.assertEqual(programs, {})
        self.assertEqual((cheap["attributes"], cheap["uniforms"], costly["uniforms"]),
                         ("vec2 position", "vec4 tints[3]", "float seed"))
        self.assertIn("gl_Position", costly["vertex_source"])
        self.assertIn("sin(value", costly["fragment_source"])
        self.assertGreater(min(costly["compile"], costly["link"]), 0)
        self.assertEqual(run.surfaces[0].rows("calls") + run.surfaces[0].rows("draws"), [])

    def test_a_first_draw_in_a_sharing_context_counts_as_compiling(self):
        surface = self.mesa_scene("shared_program").surfaces[0]
        self.assertGreater(surface.frames[1]["compile"], 0)
        self.assertEqual(surface.frames[2]["compile"], 0)

    def test_per_draw_ranks_the_costly_shader_first(self):
        run = self.mesa_scene("shaders", "--per-draw")
        cheap, costly = ([row for row in run.surfaces[0].rows("draws") if row["program"] == int(name)]
                         for name in run.stdout.split())
        self.assertEqual([row["count"] for row in cheap + costly], [2] * 12 + [1] * 12)
        self.assertGreater(statistics.median(row["gpu_busy"] for row in costly),
                           3 * min(row["gpu_busy"] for row in cheap))
        ranking = self.report(run.path)["surfaces"][0]["costliest_programs"]
        self.assertEqual([each["program"] for each in ranking],
                         [costly[0]["program"], cheap[0]["program"]])
        self.assertEqual(set(run.surfaces[0].column("gpu_sync")[1:]), {0})
        for row, frame in zip(costly[1:], run.surfaces[0].frames[1:]):
            self.assertGreaterEqual(frame["gpu_wait"], row["gpu_busy"])

    def test_calls_lists_each_function_of_each_frame(self):
        surface = self.mesa_scene("shaders", "--calls").surfaces[0]
        for frame in surface.frames:
            calls = {row["name"]: row["count"] for row in surface.rows("calls")
                     if row["frame"] == frame["frame"]}
            self.assertEqual(sum(calls.values()), frame["gl_calls"])
        self.assertEqual(calls, {"glUseProgram": 2, "glDrawArrays": 3})

    def test_sync_waits_for_the_gpu_inside_each_swap(self):
        surface = self.mesa_scene("shaders", "--sync").surfaces[0]
        done = surface.rows("completions")
        self.assertEqual([row["frame"] for row in done], surface.column("frame"))
        for row, frame in zip(done[1:], surface.frames[1:]):
            self.assertGreater(frame["gpu_wait_in_swap"], 0)
            self.assertLessEqual(row["time"], frame["time"])

    def test_finish_ends_a_frame_only_when_asked(self):
        self.assertEqual(self.mesa_scene("finish").frame_counts, [])
        run = self.mesa_scene("finish", "--finish-frames")
        self.assertEqual(run.surfaces[0].column("gl_calls"), [2] * 12)
        self.assertEqual(self.mesa_scene("counts", "--finish-frames").frame_counts, [1])


class Harmless(hooked.TestCase):
    def test_error_state_is_that_of_a_run_without_the_hook(self):
        plain = subprocess.check_output([hooked.PROGRAMS / "scene-mesa", "errors"], text=True,
                                        env={**os.environ, **hooked.MESA}, timeout=120)
        self.assertIn("3): 0 3008", plain, "an EGL error is pending across a draw")
        self.assertIn("surface): 500 3000", plain, "a GL error is pending across a swap")
        for options in ([], ["--calls", "--per-draw", "--sync"]):
            with self.subTest(options):
                run = self.mesa_scene("errors", *options)
                self.assertEqual(run.stdout, plain)
                self.assertEqual([count for count in run.frame_counts if count], [40])

    def test_a_host_that_closes_every_descriptor_keeps_its_own_files(self):
        self.assertEqual(self.fake_scene("closing").frame_counts, [10])

    def test_the_render_thread_reads_no_sensor_and_writes_no_file(self):
        weston.require(self, "strace")
        trace = self.dir / "trace"
        run = self.capture("strace", "-ff", "-o", trace, hooked.PROGRAMS / "scene", "traced",
                           env=hooked.FAKE_DRIVER)
        text = trace.with_suffix(f".{run.surfaces[0].frames[0]['tid']}").read_text()
        steady_frames = text.split("getppid")[3:-1]
        self.assertEqual(len(steady_frames), 37)
        for frame in steady_frames:
            calls = Counter(re.findall(r"^(\w+)\(", frame, re.MULTILINE))
            self.assertLessEqual(calls.pop("clock_gettime"), 7)
            self.assertEqual(calls.pop("nanosleep"), 1, "the scene's own")
            self.assertLessEqual(calls, Counter(getrusage=1, pread64=1))

    def test_a_german_locale_changes_nothing(self):
        if not Path("/usr/share/i18n/locales/de_DE").exists():
            self.skipTest("the locales package is not installed")
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.dir / "de_DE"],
                       check=True)
        german = {"LOCPATH": self.dir, "LC_ALL": "de_DE"}
        run = self.fake_scene("locale", {**german, "FAKE_SLOW": "glLinkProgram"})
        self.assertEqual(run.stdout, "de_DE 1,5\n")
        outputs = []
        for env in (german, {"LC_ALL": "C"}):
            text = self.vivscope("report", run.path, "-o", "out", env=env).stdout
            outputs.append([text, self.vivscope("report", run.path, "--json", env=env).stdout,
                            *(each.read_bytes() for each in sorted(self.dir.glob("out/*")))])
            (self.dir / "out").rename(self.dir / env["LC_ALL"].lower())
        self.assertGreater(len(outputs[0]), 3)
        self.assertTrue(outputs[0] == outputs[1])


class Library(hooked.TestCase):
    def test_it_exports_only_what_it_stands_in_for(self):
        def symbols(library):
            # nm would also list hidden symbols, to which the loader binds nothing.
            listing = subprocess.check_output(["readelf", "-W", "--dyn-syms", library], text=True)
            return set(re.findall(r"(?:GLOBAL|WEAK) +(?:DEFAULT|PROTECTED) +\d+ (\w+)", listing))

        def system(name):
            return subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()

        originals = set().union(*(symbols(system(name)) for name in (
            "libc.so.6", "libEGL.so.1", "libGLESv2.so.2", "libwayland-server.so.0",
            "libwayland-egl.so.1", "libwayland-client.so.0", "libGL.so.1", "libasan.so")))
        exported = symbols(harness.HOOK)
        self.assertEqual({name for name in exported - originals
                          if not re.fullmatch(r"e?gl[A-Z]\w+(EXT|KHR|OES|MESA|SGI)", name)}, set())
        self.assertEqual(symbols(system("libGLESv2.so.2")) - exported, set())
        # SDL takes this one as proof that libEGL is loaded.
        self.assertNotIn("eglChooseConfig", exported)

    def test_it_needs_only_the_c_library(self):
        listing = subprocess.check_output(["readelf", "-d", harness.HOOK], text=True)
        needed = set(re.findall(r"\(NEEDED\).*\[(\w+)", listing))
        self.assertEqual(needed - {"libdl", "libpthread", "ld"}, {"libc"})

    def test_the_list_of_gl_functions_is_what_the_registry_gives(self):
        if not REGISTRY.exists():
            self.skipTest("the khronos-api package is not installed")
        made = subprocess.check_output([sys.executable, HOOK_SOURCE / "generate-gl.py", REGISTRY])
        self.assertEqual(made, (HOOK_SOURCE / "gl.def").read_bytes())

    def test_its_constants_are_those_of_the_khronos_headers(self):
        headers = "".join(Path("/usr/include", name).read_text() for name in (
            "EGL/egl.h", "EGL/eglext.h", "GLES2/gl2ext.h", "GLES3/gl32.h"))
        official = dict(re.findall(r"#define (\w+) +(0x\w+)", headers))
        own = re.findall(r"(E?GL_\w+) = (\w+)", (HOOK_SOURCE / "khronos.h").read_text())
        self.assertGreater(len(own), 50)
        for name, value in own:
            self.assertEqual(int(value, 16), int(official[name], 16), name)
