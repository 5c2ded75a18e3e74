# SPDX-License-Identifier: MIT
"""The report's interactive views, worked with Chromium's mouse and keyboard."""

import csv
import shlex

import pages
import scenes
from pages import by_first_cell, pixels_of, tiles

BLUE = "#0072b2"


def picked(page):
    return int(page.first(".frame-number", "node.value"))


def shown_range(page):
    return tuple(page.each(".from, .to", "node.valueAsNumber"))


def frames_in(page, table):
    return [int(row[0]) for row in page.rows(table)]


def share_of_plot(page, time_s):
    """How far across the frame plot a time lies."""
    from_s, to_s = shown_range(page)
    width, left, right = page.first(".frame-plot", "[node.clientWidth, MARGIN.left, MARGIN.right]")
    return (left + (time_s - from_s) / (to_s - from_s) * (width - left - right)) / width


def saved_csv(page, button):
    return list(csv.reader(page.download(button).decode("utf-8-sig").splitlines()))


class Views(pages.TestCase):
    def test_a_click_picks_a_frame_and_shows_it_beside_a_typical_one(self):
        page = self.show(scenes.dashboard())
        self.assertEqual(picked(page), 300)
        page.click(".frame-plot", share_of_plot(page, 3.383))
        self.assertEqual(picked(page), 200)
        figures = by_first_cell(page, ".frame-figures")
        self.assertEqual(figures["frame_ms"], ["50.00 ms", "16.67", "+33.33"])
        self.assertEqual(figures["upload_bytes"], ["14,000,000 bytes", "0", "+14,000,000"])
        self.assertEqual(figures["draw_calls"], ["40", "40", "0"])
        self.assertIn("upload", page.text(".evidence .cause"))

    def test_the_picture_and_the_tables_lead_to_a_frame(self):
        page = self.show(scenes.dashboard())
        picture = '[data-chart="frame-time"]'
        left_s, right_s = page.first(picture, "[+node.dataset.left, +node.dataset.right]")
        page.click(picture, (6.783 - left_s) / (right_s - left_s))
        self.assertEqual(picked(page), 400)
        page.click(".stalls tr:nth-child(2) .link")
        self.assertEqual(picked(page), 200)

    def test_keys_step_through_frames_and_stalls(self):
        page = self.show(scenes.dashboard())
        page.click(".slowest-in-view .link")
        page.first(".frame-plot", "node.focus()")
        for key, frame in (("ArrowRight", 301), ("n", 400), ("n", 400), ("ArrowLeft", 399),
                           ("p", 300), ("Home", 0), ("ArrowLeft", 0), ("End", 600)):
            page.press(key)
            self.assertEqual(picked(page), frame, key)

    def test_a_drag_zooms_and_narrows_the_slowest_frames(self):
        page = self.show(scenes.dashboard())
        whole = shown_range(page)
        self.assertEqual(frames_in(page, ".slowest-in-view")[:4], [300, 200, 100, 400])
        page.drag(".frame-plot", share_of_plot(page, 1), share_of_plot(page, 4))
        self.assertEqual([round(time_s, 1) for time_s in shown_range(page)], [1, 4])
        self.assertEqual(frames_in(page, ".slowest-in-view")[:3], [200, 100, 60])
        page.press("+")
        from_s, to_s = shown_range(page)
        self.assertAlmostEqual(to_s - from_s, 1.5, delta=0.05)
        page.press("0")
        self.assertEqual(shown_range(page), whole)

    def test_a_range_on_the_page_is_the_same_as_from_and_to(self):
        page = self.show(scenes.dashboard())
        page.fill(".from", 3)
        page.fill(".to", 6)
        options = page.text(".range-summary code").split()[1:]
        surface = self.report("run.xml", *options)["surfaces"][0]
        self.assertEqual([stall["frame"] for stall in surface["stalls"]], [200, 300])
        self.assertIn(f"{surface['frames']} frames, 2 of them stalls", page.text(".range-summary"))

        page = self.show("run.xml", *options)
        self.assertEqual(tiles(page, "#verdict")["Missed vblanks"], "5")
        self.assertEqual([round(time_s, 1) for time_s in shown_range(page)], [3, 6])
        self.assertEqual(frames_in(page, ".stalls"), [300, 200])

    def test_critical_frames_are_those_of_where(self):
        page = self.show(scenes.dashboard())
        page.fill(".condition-value", 30)
        self.assertEqual(frames_in(page, ".critical"), [100, 200, 300, 400])
        page.click(".add-condition")
        second = ".toolbar + .toolbar"
        page.fill(f"{second} .condition-name", "cause")
        page.fill(f"{second} .condition-value", "shader-compile")
        for joiner, frames in (("and", [100, 400]), ("or", [100, 200, 300, 400])):
            page.fill(".joiner", joiner)
            self.assertEqual(frames_in(page, ".critical"), frames)
            options = shlex.split(page.text(".match-count code"))[1:]
            self.assertEqual(self.report("run.xml", *options)["surfaces"][0]["matches"], frames)

    def test_any_counter_is_charted(self):
        page = self.show(scenes.dashboard())
        names = page.first(".counter-choice", "[...node.options].map((option) => option.value)")
        self.assertLessEqual({"cpu", "draw_calls", "busy", "temperature", "read_bandwidth"},
                             set(names))
        pictures = {}
        for name in names:
            page.fill(".counter-choice", name)
            pictures[name] = page.first(".counter-plot", "node.toDataURL()")
        self.assertEqual(len({pictures[name] for name in ("cpu", "draw_calls", "busy")}), 3)
        page.click('.counters [data-metric="cpu"] .link')
        self.assertEqual(page.first(".counter-plot", "node.toDataURL()"), pictures["cpu"])

    def test_the_frame_and_the_charts_are_saved(self):
        page = self.show(scenes.dashboard("=cmd()"))
        rows = {row[0]: row[1:] for row in saved_csv(page, ".frame-csv")}
        self.assertEqual((rows["frame"][0], rows["draw_calls"]), ("300", ["900", "40", ""]))
        self.assertEqual(rows["surface"][0], "'=cmd()")

        page.fill(".counter-choice", "draw_calls")
        page.fill(".from", 5.09)
        page.fill(".to", 5.12)
        self.assertEqual(saved_csv(page, ".chart-csv"), [
            ["frame", "time (s)", "frame_ms", "cause", "draw_calls"],
            ["300", "5.100102", "66.668", "cpu", "900"],
            ["301", "5.116769", "16.667", "none", "40"]])
        self.assertTrue(page.download(".chart-png").startswith(b"\x89PNG"))

    def test_gl_functions_for_the_run_and_for_a_frame(self):
        page = self.show(scenes.dashboard())
        self.assertEqual([(row[0], row[1], row[3]) for row in page.rows(".calls")],
                         [("glLinkProgram", "10", "30.00 ms"), ("glDrawArrays", "400", "10.00 ms")])
        page.click(".calls th:nth-child(2) button")
        self.assertEqual(page.rows(".calls")[0][0], "glDrawArrays")
        page.fill(".frame-number", 4)
        self.assertEqual(page.rows(".frame-calls"), [["glLinkProgram", "1", "3.000 ms"],
                                                     ["glDrawArrays", "40", "1.000 ms"]])

    def test_programs_are_ranked_by_gpu_time_and_show_their_source(self):
        page = self.show(scenes.dashboard())
        self.assertEqual(page.rows(".programs"), [
            ["Program 6", "dashboard", "4.00 ms", "2.00 ms", "20", "40.0 ms", "2.000 ms", "80.0%"],
            ["Program 3", "dashboard", "7.00 ms", "2.00 ms", "20", "10.0 ms", "0.500 ms", "20.0%"]])
        page.click(".programs summary")
        self.assertCountEqual(page.each(".programs pre", "node.textContent"),
                              ["void main() {}", "// costs 4 ms", "mat4 view"])

    def test_a_program_name_that_is_used_again_is_another_program(self):
        scene = scenes.Scene()
        surface = scene.surface()
        surface.draw(200)
        for second, cost_ms in ((0, 1), (2, 5)):
            time_ns = scenes.START_NS + second * 1000 * scenes.MS
            scene.system.add("programs", time=time_ns, pid=412, program=1)
            surface.add("draws", time=time_ns + scenes.PERIOD_NS, frame=60 * second + 1,
                        program=1, count=1, gpu_busy=cost_ms * scenes.MS)
        self.assertEqual([(row[0], row[5]) for row in self.show(scene).rows(".programs")],
                         [("Program 1 linked at 2.0 s", "5.0 ms"),
                          ("Program 1 linked at 0.0 s", "1.0 ms")])

    def test_the_surface_at_fault_comes_first_and_tabs_choose_another(self):
        page = self.show(scenes.desktop())
        self.assertEqual(tiles(page, "#verdict")["Missed vblanks"], "180")
        page.click("#verdict .tabs button:nth-child(2)")
        self.assertEqual(tiles(page, "#verdict")["Missed vblanks"], "0")
        self.assertIn("661 frames", page.text(".range-summary"))

    def test_the_timeline_moves(self):
        page = self.show(scenes.desktop())

        def from_s():
            return page.first(".timeline-from", "node.valueAsNumber")

        start_s = from_s()
        page.click(".later")
        self.assertAlmostEqual(from_s(), start_s + 0.1, delta=0.002)
        page.drag(".timeline", 0.25, 0.75)
        self.assertAlmostEqual(from_s(), start_s, delta=0.002)

        page.fill(".timeline-from", 8)
        gpu_pixels_at_30_fps = pixels_of(page, ".timeline", BLUE)
        page.click('#processes [data-chart="frame-rates"]', 0.2)
        self.assertTrue(1 < from_s() < 2.5)
        # The client's 4 ms and the compositor's 2 ms, in every period or not.
        self.assertAlmostEqual(pixels_of(page, ".timeline", BLUE) / gpu_pixels_at_30_fps, 6 / 4,
                               delta=0.15)
