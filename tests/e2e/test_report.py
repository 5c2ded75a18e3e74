# SPDX-License-Identifier: MIT
"""`vivscope report` as text and JSON, and what it says about files that it cannot use."""

import json
import re

import harness
import scenes

# Frame 40 links a program and misses 5 vblanks; frame 90 reads a pipe and misses 2.
RECORDING = harness.FIXTURES / "formats/version-1.vpdx"


def keys_in(value):
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    if isinstance(value, dict):
        return set(value).union(*(keys_in(inner) for key, inner in value.items()
                                  if key not in ("missed_by_cause", "figures")))
    return set()


class Report(harness.TestCase):
    def test_the_summary_leads_with_the_verdict_and_writes_nothing(self):
        text = self.vivscope("report", RECORDING, env={"PATH": "/nonexistent"}).stdout
        self.assertTrue(text.startswith("Verdict: shader-compile\n"), text)
        self.assertRegex(text, r"Missed vblanks +7\n")
        self.assertRegex(text, r"blocked: 2 missed in 1 stall, frame 90 at")
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_the_json_has_the_promised_values(self):
        report = self.report(RECORDING)
        surface = report["surfaces"][0]
        self.assertEqual((report["schema"], report["complete"]), (1, True))
        self.assertEqual((report["verdict"]["cause"], report["verdict"]["process"]),
                         ("shader-compile", "planter"))
        self.assertEqual((surface["frames"], surface["pacing"], surface["missed_vblanks"]),
                         (150, "full-rate", 7))
        self.assertEqual([(stall["frame"], stall["missed"], stall["cause"])
                          for stall in surface["stalls"]],
                         [(40, 5, "shader-compile"), (90, 2, "blocked")])
        self.assertAlmostEqual(surface["fps"], 1000 / surface["frame_ms"]["mean"], places=2)
        self.assertAlmostEqual(surface["low1_fps"], 1000 / surface["frame_ms"]["p99"], places=2)

    def test_explain_and_the_json_give_one_path(self):
        stall = self.report(RECORDING)["surfaces"][0]["stalls"][0]
        first = stall["path"][0]
        self.assertEqual((first["what"], first["process"], first["blamed"], stall["rule"]),
                         ("shader-compile", "planter", True, "grew-most"))
        self.assertEqual((round(first["ms"]), first["usual_ms"], round(stall["deadline_ms"])), (80, 0, 17))
        text = self.vivscope("report", RECORDING, "--explain", 40).stdout
        self.assertRegex(text, r"(?s)5 missed.*\* shader-compile +80.0 +0.0 .*deadline +16.7.*'grew-most'")
        self.assertIn("'met-deadline'", self.vivscope("report", RECORDING, "--explain", 60).stdout)
        for options, cause in (((150,), "no surface has a frame 150"), ((40, "--json"), "does not go with")):
            self.assertIn(cause, self.vivscope("report", RECORDING, "--explain", *options, status=2).stderr)

    def test_one_surface_fits_30_lines_and_two_45_and_a_verdict_is_three_sentences(self):
        for path in harness.FIXTURES.rglob("*.vpdx"):
            text = self.vivscope("report", path).stdout
            surfaces = len(re.findall(r"^  Frame time ", text, re.M))
            self.assertLessEqual(text.count("\n"), 15 + 15 * max(surfaces, 1), text)
            self.assertNotRegex(text, r"\d\n +(ms|s|fps)\b")
            verdict = text.split("\n\n")[0]
            if not verdict.startswith("Verdict: healthy"):
                sentences = re.split(r"(?<=\.)\s+", verdict.split("\n", 1)[1])
                self.assertLessEqual(len(sentences), 3, verdict)

    def test_the_text_says_each_thing_once_and_the_json_has_all(self):
        path = harness.FIXTURES / "virtual-board/weston-compositor-traced.vpdx"
        text = " ".join(self.vivscope("report", path).stdout.split())
        self.assertEqual(text.count("computed for 20.5 ms"), 1)
        self.assertIn("blocked: 7 missed", text)
        for remark in ("At 3.0 s, CPU time went from 0.8 to 20.5 ms a frame.", "Left out: 2 idle spells",
                       "weston holds egl-client to 29.9 fps."):
            self.assertIn(remark, text.split(" Notes ")[1])
            self.assertIn(remark, self.report(path)["verdict"]["text"])

    def test_a_panel_that_drew_once_takes_no_room(self):
        scene = scenes.Scene()
        scene.surface().draw(100)
        scene.surface("keyboard", pid=9)
        path = scene.save(self.dir / "run.xml")
        self.assertRegex(self.vivscope("report", path).stdout, r"(?s)\A(?!.*keyboard).*1 more surface")
        self.assertIn("keyboard", self.vivscope("report", path, "--verbose").stdout)

    def test_with_no_vblanks_to_count_the_longest_culprit_is_first(self):
        scene = scenes.Scene()
        surface = scene.stream("surface", process="dashboard", pid=412, type="window")
        now_ns = scenes.START_NS
        for frame in range(300):
            cpu_ms, upload_ms = 3 + frame % 7 / 3 + 60 * (frame in (50, 100)), 200 * (frame == 200)
            elapsed_ns = (cpu_ms + upload_ms) * scenes.MS
            now_ns += elapsed_ns
            surface.add("frames", time=now_ns, frame=frame, elapsed=elapsed_ns, cpu=elapsed_ns, in_swap=0,
                        before_gl=0, upload=upload_ms * scenes.MS, swap_interval=0)
        self.assertRegex(self.vivscope("report", scene.save(self.dir / "run.xml")).stdout,
                         r"upload: 1 stall.*\n  cpu: 2 stalls")

    def test_our_own_gpu_samples_are_named_only_where_they_could_tip_a_frame(self):
        path = harness.FIXTURES / "virtual-board/weston-compositor-traced.vpdx"
        self.assertNotIn("--passive", self.vivscope("report", path).stdout)
        self.assertIn("43 counter samples", self.vivscope("report", path, "--verbose").stdout)

        for stopped_ms, is_named in ((0.1, False), (9, True)):
            scene = scenes.Scene()
            surface = scene.surface()
            scene.stream("gpu", driver="etnaviv", model="GC2000", core="3d")
            for frame in range(200):
                start_ns, gpu_ms = surface.now_ns, 20 if frame == 100 else 3
                surface.draw(cpu_ms=1, wait_ms=gpu_ms)
                end_ns = start_ns + (1 + gpu_ms) * scenes.MS
                scene.system.add("gpu_jobs", time=end_ns, elapsed=gpu_ms * scenes.MS, pid=412, name="dashboard")
                if frame == 100:
                    scene.system.add("events", time=end_ns, elapsed=stopped_ms * scenes.MS, kind=scenes.INTRUSION)
            stall, = self.report(scene.save(self.dir / "run.xml"))["surfaces"][0]["stalls"]
            self.assertEqual((stall["cause"], stall["intruded"], "--passive" in stall["evidence"]),
                             ("gpu", True, is_named))

    def test_a_gpu_that_was_not_read_is_null_and_explained(self):
        report = self.report(RECORDING)
        self.assertIsNone(report["gpu"]["busy_percent"])
        reason, = (entry for entry in report["not_measured"] if entry["what"] == "GPU load")
        self.assertIn("galcore or etnaviv", reason["fix"])

    def test_the_manual_names_every_key(self):
        named = set(re.findall(r"(?<=[`.])\w+(?=[`.])", "".join(
            (harness.ROOT / "docs/reference" / name).read_text() for name in ("json.md", "figures.md"))))
        report = self.report(RECORDING, "--where", "frame_ms > 40")
        self.assertEqual(report["surfaces"][0]["matches"], [40, 90])
        self.assertEqual(keys_in(report) - named, set())

    def test_the_system_is_summed_up(self):
        path = harness.FIXTURES / "formats/system.xml"
        self.assertEqual(self.report(path)["system"], {
            "temperature_c": {"min": 61.5, "max": 61.5}, "cpu_mhz": {"min": 996, "max": 996},
            "gpu_mhz": None, "memory_mb_per_s": {"mean": 100, "max": 100, "peak": None}})
        text = self.vivscope("report", path, "--verbose").stdout
        self.assertRegex(text, r"CPU clock +996 MHz\n  Memory traffic +mean 100, highest 100 MB/s")

    def test_shader_programs_are_ranked_by_their_total(self):
        rows = "".join(f'<row time="1000000000" frame="0" program="{program}" gpu_busy="{ms}000000"/>'
                       for program, ms in ((3, 4), (6, 3), (9, 1), (6, 2)))
        xml = (harness.FIXTURES / "formats/system.xml").read_text()
        (self.dir / "draws.xml").write_text(xml.replace(
            '<table name="frames">', f'<table name="draws">{rows}</table><table name="frames">', 1))
        self.assertEqual(self.report("draws.xml")["surfaces"][0]["costliest_programs"],
                         [{"program": 6, "gpu_ms": 5, "percent": 50},
                          {"program": 3, "gpu_ms": 4, "percent": 40},
                          {"program": 9, "gpu_ms": 1, "percent": 10}])
        self.assertIn("program 6: 5.0 ms of GPU time, 50%", self.vivscope("report", "draws.xml").stdout)

    def test_a_time_range_keeps_frame_numbers_and_times(self):
        def stalls(*options):
            return [[stall[key] for key in ("frame", "time_s", "frame_ms", "missed", "cause")]
                    for stall in self.report(RECORDING, *options)["surfaces"][0]["stalls"]]

        self.assertEqual([stalls("--to", 1.2), stalls("--from", 1.2)], [stalls()[:1], stalls()[1:]])
        self.assertEqual(self.report(RECORDING, "--from", 2)["verdict"]["cause"], "none")

    def test_a_lower_target_forgives_a_vblank_in_each_stall(self):
        surface = self.report(RECORDING, "--target-fps", 30)["surfaces"][0]
        self.assertEqual([stall["missed"] for stall in surface["stalls"]], [4, 1])

    def test_a_cut_file_is_reported_as_far_as_it_goes(self):
        (self.dir / "cut.vpdx").write_bytes(RECORDING.read_bytes()[:-200])
        result = self.vivscope("report", "cut.vpdx", "--json")
        report = json.loads(result.stdout)
        self.assertFalse(report["complete"])
        self.assertIn(report["surfaces"][0]["frames"], range(50, 150))
        self.assertIn("cut or damaged", self.vivscope("report", "cut.vpdx").stdout)

    def test_each_unusable_file_gets_one_message(self):
        (self.dir / "empty").touch()
        (self.dir / "folder").mkdir()
        (self.dir / "picture").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
        (self.dir / "stump").write_bytes(RECORDING.read_bytes()[:20])
        (self.dir / "qt.log").write_text(3 * "qt.scenegraph.time.renderloop: Frame rendered with 'threaded'"
                                         " renderloop in 16ms, sync=0, render=1, swap=15\n")
        (self.dir / "trace").write_text("# tracer: nop\n#\n  app-7 [000] 9.5: drm_vblank_event: crtc=0, seq=4\n")
        (self.dir / "pipe").write_text("  <idle>-0  [001] d.h2.  57.028850: drm_vblank_event: crtc=0, seq=4\n")
        (self.dir / "qt6.log").write_text("0.341, [window 0x56][render thread 0x57] syncAndRender: frame rendered"
                                          " in 0ms, sync=0, render=0, swap=0\n")
        (self.dir / "syslog").write_text("Jan 5 10:00:01 imx6 dash[412]: net: up, at [100] Mbit\n")
        for name, cause in (("pipe", "ftrace"), ("qt6.log", "Qt's scene-graph"), ("syslog", "not a recording"),
                            ("qt.log", "Qt's scene-graph.*vivscope record"), ("trace", "ftrace.*vivscope record"),
                            ("absent", "No such file"), ("empty", "empty"), ("folder", "directory"),
                            ("picture", "not a recording"), ("stump", "no whole block")):
            with self.subTest(name):
                result = self.vivscope("report", name, status=2)
                self.assertRegex(result.stderr, rf"\Avivscope: {name}: .*{cause}.*\n\Z")
                self.assertEqual(result.stdout, "")

    def test_a_bad_option_is_named(self):
        for options, cause in ((["--refresh", "fast"], "--refresh takes a number"),
                               (["--from", "2", "--to", "1"], "later than --from"),
                               (["--from", "99"], "past its end")):
            with self.subTest(options):
                self.assertIn(cause, self.vivscope("report", RECORDING, *options, status=2).stderr)
