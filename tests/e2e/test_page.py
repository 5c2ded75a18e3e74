# SPDX-License-Identifier: MIT
"""The HTML report and its charts, as Chromium shows them."""

import base64
import os
import pty
import re
import subprocess
import sys
import urllib.parse

import harness
import hooked
import pages
import scenes
from pages import by_first_cell, pixels_of, tiles
from scenes import MS, PERIOD_NS, START_NS

sys.path.append(str(harness.ROOT / "tests/formats"))
import vendor_file

HOSTILE = "<b>&\"'`touch ran`</script>$x@{^_\\"
PNG_END_BYTES = 12
HOUR_FRAMES = 3600 * 60


class Page(pages.TestCase):
    def test_the_first_screen_has_the_verdict_the_figures_and_the_chart(self):
        page = self.show(scenes.dashboard())
        verdict = self.report("run.xml")["verdict"]["text"]
        self.assertEqual(" ".join(page.each(".verdict, .remarks", "node.textContent")).replace("'", ""),
                         verdict.replace("'", ""))
        self.assertEqual(tiles(page, "#verdict"), {
            "Frame rate": "59.3 fps", "Missed vblanks": "7", "Median frame": "16.7 ms",
            "99th percentile": "16.7 ms", "Longest frame": "66.7 ms", "GPU busy": "45.4 %"})
        self.assertTrue(all(page.each(".tile", "node.querySelector('.meaning').innerText")))
        self.assertLess(page.first('[data-chart="frame-time"]',
                                   "node.getBoundingClientRect().bottom"), 800)

    def test_each_stall_is_marked_in_the_colour_of_its_cause(self):
        page = self.show(scenes.dashboard())
        chart = self.charts["Frame time of dashboard"]
        marks = {"shader-compile": [(1.7, 33), (6.8, 33)], "upload": [(3.4, 50)],
                 "cpu": [(5.1, 67)]}
        for cause, points in marks.items():
            series = chart.series[cause]
            self.assertEqual([(round(x, 1), round(y)) for x, y in series.points], points)
            self.assertGreater(pixels_of(page, '[data-chart="frame-time"]', series.colour), 100)
        self.assertEqual(len({chart.series[cause].colour for cause in marks}), 3)
        self.assertEqual(chart.labels[1:3], ["1 vblank", "2 vblanks"])
        self.assertEqual([(row[0], row[3], row[4]) for row in page.rows(".stalls")[:2]],
                         [("300", "3", "cpu"), ("200", "2", "upload")])

    def test_each_chart_is_in_the_page_and_in_a_file(self):
        page = self.show(scenes.dashboard())
        images = page.each("img", "[node.dataset.chart, node.src, node.naturalWidth]")
        self.assertEqual([name for name, _, _ in images], [
            "frame-time", "time-split", "histogram", "gpu-busy", "gpu-bandwidth", "clocks",
            "temperature", "bandwidth"])
        for name, source, width in images:
            picture = base64.b64decode(urllib.parse.unquote(source.split(",")[1]))
            self.assertTrue((self.out / f"{name}.png").read_bytes().startswith(picture[:-PNG_END_BYTES]))
            self.assertGreater(width, 1000)

    def test_it_reads_without_javascript(self):
        page = self.show(scenes.dashboard(), "--where", "compile > 1", scripts=False)
        self.assertEqual(page.each("canvas, button", "node.tagName"), [])
        self.assertEqual([row[0] for row in page.rows(".slowest")[:2]], ["300", "200"])
        self.assertEqual([row[0] for row in page.rows(".matches")], ["100", "400"])
        self.assertEqual(by_first_cell(page, ".counters")["draw_calls"][:4],
                         ["40", "41.4", "900", "300"])
        self.assertEqual(len(page.rows(".calls") + page.rows(".programs")), 4)

    def test_it_fits_a_narrow_screen(self):
        for scene in (scenes.dashboard(), scenes.desktop()):
            page = self.show(scene, width=380)
            self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 380)
            self.assertGreaterEqual(min(page.each("img", "node.clientWidth")), 1000)
            self.assertGreater(pixels_of(page, ".overview-plot", "#52667a"), 0)
            page.click(".stalls .link")
            self.assertEqual(pages.cut_or_squeezed(page, ".causes", ".stalls", ".frame-path", ".frame-figures"), [])

    def test_counts_signs_and_names_are_spelt_right(self):
        one_interval = scenes.Scene()
        one_interval.surface().draw(1)
        for source in (one_interval, harness.FIXTURES / "virtual-board/qt-compositor-plain.vpdx"):
            page = self.show(source)
            page.evaluate('document.querySelectorAll(".surface").forEach((block) => block.hidden = false)')
            self.assertNotRegex(page.first("main", "node.innerText"),
                                r"(?<![\d,.])1 (frame|stall|vblank)s|-0(\.0+)?(?![\d.])|Egl-client|\bnan\b|NaN")

    def test_a_single_interval_shows_on_its_chart(self):
        scene = scenes.Scene()
        scene.surface().draw(1)
        self.write_page("report", scene.save(self.dir / "run.xml"))
        points = self.charts["Frame time of dashboard"].series["frame time"].points
        self.assertEqual((len(points), {round(y) for _, y in points}), (2, {17}))

    def test_a_spike_that_is_shrunk_to_fit_keeps_all_its_parts(self):
        scene = scenes.Scene()
        surface = scene.surface()
        surface.draw(200)
        surface.draw(cpu_ms=300, upload_ms=300)
        surface.draw(200)
        self.write_page("report", scene.save(self.dir / "run.xml"))
        parts = self.charts["Where the frames of dashboard spent their time"].series
        cpu_top, upload_top = (max(y for _, y in parts[name].points) for name in ("CPU", "Upload"))
        self.assertAlmostEqual(cpu_top / upload_top, 0.5, delta=0.02)
        self.assertLess(upload_top, 160)

    def test_a_mode_that_disturbs_is_named_on_the_first_screen(self):
        scene = scenes.Scene(**{"mode.counters": "stalls the GPU"})
        scene.surface().draw(50)
        self.assertIn("counters", self.show(scene).text("#verdict .modes"))

    def test_what_was_not_measured_is_never_0(self):
        scene = scenes.Scene()
        scene.surface().draw(50)
        page = self.show(scene)
        self.assertEqual(tiles(page, "#verdict")["GPU busy"], "not measured")
        self.assertIn("GPU load", by_first_cell(page, "#not-measured table"))

    def test_recordings_with_no_frame_or_one_have_a_page(self):
        no_frames, one_frame = scenes.Scene(), scenes.Scene()
        no_frames.gpu(START_NS + 3000 * MS, lambda _: 0.25)
        one_frame.surface()
        self.assertEqual(tiles(self.show(no_frames), "#verdict"), {"GPU busy": "25.0 %"})
        self.assertEqual(tiles(self.show(one_frame), "#verdict")["Frame rate"], "not measured")

    def test_other_tools_logs_have_a_page(self):
        for name in ("weston/timeline-presentation-p.log", "presentmon/v2.3.0-case1.csv",
                     "mangohud/mangohud-tiny-egl.csv"):
            path = self.shared(f"data/{name}")
            rates = [f"{surface['active']['fps']:,.1f} fps"
                     for surface in self.report(path)["surfaces"] if surface["active"]["fps"]]
            self.assertIn(tiles(self.show(path), "#verdict")["Frame rate"], rates)

    def test_a_recordings_text_stays_text(self):
        page = self.show(scenes.dashboard(HOSTILE, call=HOSTILE, source=HOSTILE))
        page.click(".programs summary")
        page.fill(".frame-number", 100)
        for selector in (".verdict", ".programs pre", ".calls", ".frame-figures"):
            self.assertIn(HOSTILE, page.text(selector))
        self.assertEqual(page.text("header code"), HOSTILE.split()[0])
        self.assertEqual(page.evaluate("document.querySelectorAll('b, script').length"), 1)
        self.assertIn(f"Frame time of {HOSTILE}", self.charts)

        page = self.show(scenes.desktop(HOSTILE))
        self.assertIn(HOSTILE, by_first_cell(page, ".clients"))
        self.assertIn(HOSTILE, self.charts["Frame rate of each surface"].series)
        self.assertFalse(any("`" in chart.script for chart in self.charts.values()))
        self.assertEqual(list(self.dir.rglob("ran")), [])


class PageOfTheGpu(pages.TestCase):
    def test_each_figure_has_its_meaning_and_formula(self):
        figures = by_first_cell(self.show(scenes.dashboard()), ".gpu-figures")
        self.assertEqual(figures["instructions_per_pixel"][::2],
                         ["12", "ps_instructions / ps_pixels"])
        self.assertEqual(figures["read_bandwidth"][0], "327 MB/s")
        self.assertTrue(all(all(cells) for cells in figures.values()))

    def test_an_impossible_reading_is_flagged_and_not_plotted(self):
        scene = scenes.Scene()
        scene.surface().draw(600)
        gpu = scene.gpu(START_NS + 8000 * MS, lambda time_s: 4 if 3 < time_s < 4 else 0.3)
        gpu.add("gpu_intervals", time=START_NS + 10000 * MS, elapsed=2000 * MS,
                gpu_busy=1900 * MS, flags=scenes.IMPOSSIBLE)
        page = self.show(scene)
        points = self.charts["How busy the 3D core was"].series[""].points
        self.assertEqual({round(y) for _, y in points}, {30})
        self.assertEqual([x for x, _ in points if 3.2 < x < 3.7 or x > 8.2], [])
        self.assertRegex(page.text("#gpu .notes"), r"\b10\b.*readings")

    def test_the_vendors_utilisation_stands_beside_the_true_one(self):
        path = self.dir / "vprofiler.vpd"
        path.write_bytes(vendor_file.Layout("4.6.9").file(vendor_file.steady_frames(200)))
        page = self.show(path)
        shown = tiles(page, "#gpu")
        self.assertEqual((shown["Busy"], shown["Vendor's figure"]), ("25.0 %", "100.0 %"))
        self.assertIn("vAnalyzer shows 100%", page.text("#verdict .tiles"))
        self.assertIn("GC2000", page.text("#gpu .notes"))

    def test_clocks_heat_and_bandwidth_are_charted_in_their_units(self):
        scene = scenes.dashboard()
        scene.system.add("system", time=START_NS + 7100 * MS, temperature=-20_000,
                         gpu_clock_64ths=1)
        self.write_page("report", scene.save(self.dir / "run.xml"))

        def extremes(title, name):
            values = [y for _, y in self.charts[title].series[name].points]
            return round(min(values)), round(max(values))

        self.assertEqual(extremes("Clocks", "CPU"), (792, 996))
        self.assertEqual(extremes("Thermal scaling of the GPU's clock", ""), (1, 64))
        self.assertEqual(extremes("Temperature of the SoC", ""), (-20, 58))
        self.assertIn("set yrange [-2.", self.charts["Temperature of the SoC"].script)
        self.assertEqual(extremes("Memory bandwidth", "read and written"), (1200, 1440))
        self.assertIn("bus peak", self.charts["Memory bandwidth"].labels)

    def test_shaders_on_mesa_are_ranked_by_their_recorded_gpu_time(self):
        result = self.vivscope("record", "-o", "run.vpdx", "--per-draw", "--calls", "--",
                               hooked.PROGRAMS / "scene-mesa", "shaders", env=hooked.MESA)
        page = self.show("run.vpdx")
        # The program's own draws are the truth: load can upset any one of them.
        draws = hooked.Recording(self.dir / "run.vpdx").surfaces[0].rows("draws")
        totals_ms = {f"Program {name}": sum(row["gpu_busy"] for row in draws
                                            if row["program"] == int(name)) / MS
                     for name in result.stdout.split()}
        self.assertEqual([(row[0], row[5]) for row in page.rows(".programs")],
                         [(name, f"{total_ms:,.1f} ms") for name, total_ms in
                          sorted(totals_ms.items(), key=lambda item: -item[1])])
        self.assertEqual(by_first_cell(page, ".calls")["glDrawArrays"][0], "36")
        self.assertIn("sin(value", page.text(".programs"))


class PageOfProcesses(pages.TestCase):
    def timeline(self):
        (title, chart), = (item for item in self.charts.items() if item[0].startswith("Timeline"))
        return float(title.split()[2]), chart

    def test_one_timeline_has_the_compositor_and_its_client(self):
        self.write_page("report", scenes.desktop().save(self.dir / "run.xml"))
        from_s, chart = self.timeline()
        self.assertEqual(chart.labels[1:], ["player", "weston"])
        self.assertTrue(from_s < 5.0 < from_s + 0.2)

        def after_vblank_ms(name):
            return {round((from_s * 1000 + x + 1) % (PERIOD_NS / MS)) - 1
                    for x, _ in chart.series[name].points}

        for name, offsets_ms in (("vblank", {0}), ("shown", {0}), ("callback", {0}),
                                 ("commit", {5, 6}), ("release", {12, 13})):
            self.assertLessEqual(after_vblank_ms(name), offsets_ms, name)
        self.assertIn(len({x for x, _ in chart.series["vblank"].points}), (11, 12))
        self.assertEqual({round(y) for _, y in chart.series["GPU job"].points}, {0, -1})

    def test_it_opens_where_a_client_that_never_swaps_slowed_down(self):
        path = harness.FIXTURES / "virtual-board/qt-shm-cpu-plain.vpdx"
        self.write_page("report", path)
        from_s = float(re.match(r"From ([\d.]+) s, shm-client", self.report(path)["verdict"]["text"])[1])
        self.assertAlmostEqual(self.timeline()[0] + 0.1, from_s, delta=0.06)

    def test_it_opens_on_the_compositor_at_fault_and_lists_its_slow_phase(self):
        page = self.show(harness.FIXTURES / "virtual-board/weston-compositor-traced.vpdx")
        self.assertEqual(page.text('#verdict [aria-pressed="true"]'), "weston")
        self.assertEqual(page.rows(".stalls")[0][3:5], ["71", "cpu"])
        self.assertNotIn("Record the compositor", page.first("main", "node.innerText"))
        page.click(".stalls .link")
        self.assertEqual(page.rows(".frame-path")[0][:3], ["cpu", "weston", "20.5 ms"])
        # The frame that it opens is one of the slow ones.
        self.assertEqual(by_first_cell(page, ".frame-figures")["cpu"][0][:3], "20.")

    def test_a_client_that_never_swaps_has_its_rate(self):
        page = self.show(scenes.clock_on_a_desktop(falls=True))
        rates = self.charts["Frame rate of each surface"].series["clock"].points
        self.assertEqual((round(rates[0][1]), round(rates[-1][1])), (60, 30))
        self.assertEqual(by_first_cell(page, ".clients")["clock"][1:3], ["shm", "450"])

    def test_gpu_time_and_memory_of_each_process(self):
        processes = by_first_cell(self.show(scenes.desktop()), ".gpu-processes")
        self.assertEqual(processes, {"player": ["500", "17.5%", "24.0 MB"],
                                     "weston": ["300", "12.0%", "–"]})


class PageFailures(pages.TestCase):
    def message(self, *options, env=None):
        scene = scenes.Scene()
        scene.surface().draw(20)
        path = scene.save(self.dir / "run.xml")
        messages = {self.vivscope(*command, *options, status=2, env=env).stderr.replace("compare-", "")
                    for command in (("report", path), ("compare", path, path))}
        self.assertEqual({message.count("\n") for message in messages}, {1})
        self.assertFalse((self.out / "index.html").exists())
        return min(messages)

    def test_a_missing_gnuplot_gets_one_message(self):
        self.assertRegex(self.message("-o", "out", env={"PATH": self.dir}),
                         "gnuplot .* not on the PATH; install it")
        self.assertIn("dashboard", self.vivscope("report", "run.xml", env={"PATH": self.dir}).stdout)

    def test_a_failing_gnuplot_is_quoted(self):
        broken = self.fake_gnuplot("echo 'unknown terminal type' >&2; exit 1")
        self.assertRegex(self.message("-o", "out", env=broken), "pngcairo.*unknown terminal type")

    def test_an_unwritable_folder_gets_one_message(self):
        self.assertIn("cannot write into the folder run.xml/out: Not a directory",
                      self.message("-o", "run.xml/out"))

    def test_a_second_report_leaves_no_chart_of_the_first_and_keeps_other_files(self):
        self.write_page("report", scenes.desktop().save(self.dir / "first.xml"))
        (self.out / "photo.png").touch()
        scene = scenes.Scene()
        scene.surface().draw(20)
        self.write_page("report", scene.save(self.dir / "second.xml"))
        self.assertEqual(sorted(path.name for path in self.out.iterdir()), [
            "frame-time.png", "histogram.png", "index.html", "photo.png", "time-split.png"])


class PageOfLongRuns(pages.TestCase):
    def synthesize(self, stall_every):
        """An hour's frames. The one a third of the way through takes 13 periods."""
        with open(self.dir / "run.vpdx", "wb") as file:
            subprocess.run([harness.BUILD / "tests/bench/synthesize", str(HOUR_FRAMES),
                            str(stall_every)], stdout=file, check=True)
        return self.dir / "run.vpdx"

    def assert_keeps_the_worst_spike(self, page):
        self.assertLess((self.out / "index.html").stat().st_size, 3e6)
        line = self.charts["Frame time of dashboard"].series["frame time"].points
        self.assertLess(len(line), 2000)
        self.assertAlmostEqual(max(y for _, y in line), 216.7, delta=0.2)
        first = next(at for at, row in enumerate(page.rows(".stalls")) if "slow phase" not in row[-1])
        self.assertEqual(page.rows(".stalls")[first][0], str(HOUR_FRAMES // 3))
        page.click(f".stalls tr:nth-child({first + 1}) .link")
        page.press("ArrowLeft")
        self.assertEqual(page.first(".frame-number", "node.value"), str(HOUR_FRAMES // 3 - 1))
        self.assertIn("of the 216,000 frames", page.text(".range-summary"))
        self.assertEqual(page.text(".chart-csv"), "The frames held here as CSV")

    def test_an_hour_is_thinned_and_keeps_its_worst_spike(self):
        page = self.show(self.synthesize(1000))
        self.assert_keeps_the_worst_spike(page)
        # synthesize.c gives a frame 4 to 6 ms of work, and 0.05 ms more on the CPU's clock.
        self.assertAlmostEqual(float(by_first_cell(page, ".parts")["CPU"][0].split()[0]), 5.05, delta=0.02)
        self.assertIn("one in 3", page.text(".sampled"))
        self.assertEqual(len(page.rows(".stalls")), 12)
        page.click("#stalls .unfold")
        self.assertEqual(len(page.rows(".stalls")), 200)

    def test_so_is_one_in_which_every_frame_stalls(self):
        self.assert_keeps_the_worst_spike(self.show(self.synthesize(1)))

    def test_progress_shows_on_a_terminal_only(self):
        path = self.synthesize(1000)
        self.assertEqual(self.vivscope("report", path, "-o", "out").stderr, "")
        for command in (("report", path), ("compare", path, path)):
            screen, terminal = pty.openpty()
            self.addCleanup(os.close, screen)
            self.addCleanup(os.close, terminal)
            subprocess.run([harness.VIVSCOPE, *command, "-o", self.out], stderr=terminal,
                           stdout=subprocess.DEVNULL, check=True)
            os.write(terminal, b"$")
            shown = b""
            while not shown.endswith(b"$"):
                shown += os.read(screen, 4096)
            self.assertRegex(shown.decode(), r"(?s)Reading.*Analysing.*Drawing.*\r +\r\$$")
