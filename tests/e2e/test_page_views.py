# SPDX-License-Identifier: MIT
"""The report's interactive views, worked with Chromium's mouse and keyboard."""

import csv
import re
import shlex

import harness
import pages
import scenes
from pages import by_first_cell, pixels_of, tiles

BLUE, ORANGE = "#0072b2", "#e69f00"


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
        self.assertEqual(page.rows(".frame-path")[0][::2], ["upload", "35.0 ms"])
        self.assertIn("the deadline, 16.7 ms", page.text(".deadline-key"))

    def test_the_picture_and_the_tables_lead_to_a_frame(self):
        page = self.show(scenes.dashboard())
        picture = '[data-chart="frame-time"]'
        left_s, right_s = page.first(picture, "[+node.dataset.left, +node.dataset.right]")
        page.click(picture, (6.783 - left_s) / (right_s - left_s))
        self.assertEqual(picked(page), 400)
        page.click(".stalls tr:nth-child(2) .link")
        self.assertEqual(picked(page), 200)

    def test_a_click_on_a_stall_shows_its_figures_and_back_returns(self):
        for width in (1280, 380):
            page = self.show(scenes.dashboard(), width=width)
            page.point(".stalls tr:nth-child(2) .link")
            top = page.evaluate("scrollY")
            page.click(".stalls tr:nth-child(2) .link")
            self.assertTrue(page.shows(".evidence") and page.shows(".frame-figures tbody tr"), width)
            page.back()
            self.assertEqual(page.evaluate("scrollY"), top)

    def test_an_address_names_a_frame(self):
        self.write_page("report", scenes.desktop().save(self.dir / "run.xml"))
        page = self.open_page(fragment="#frame-1-77")
        self.assertEqual((picked(page), page.shows(".evidence")), (77, True))
        self.assertIn("661 frames", page.text(".range-summary"))

    def test_keys_work_after_a_button_and_leave_a_field_alone(self):
        page = self.show(scenes.dashboard())
        page.click(".zoom-in")
        page.press("n")
        self.assertEqual(picked(page), 400)
        page.click(".condition-value", 0.3)
        page.press("p")
        self.assertEqual(picked(page), 400)

    def test_a_double_click_shows_all_and_keeps_the_frame(self):
        page = self.show(scenes.dashboard())
        whole = shown_range(page)
        page.click(".zoom-in")
        page.click(".frame-plot", 0.2, times=2)
        self.assertEqual((shown_range(page), picked(page)), (whole, 300))

    def test_a_typed_range_stands(self):
        page = self.show(scenes.dashboard())
        for typed in ((1, 3), (7, 9), (0.5, 2)):
            page.type(".from", typed[0])
            page.type(".to", typed[1])
            page.click(".range-summary", 0.01)
            self.assertEqual(shown_range(page), typed)

    def test_the_first_click_after_typing_counts(self):
        page = self.show(scenes.dashboard())
        page.type(".condition-value", 30)
        page.click(".critical .link")
        self.assertEqual(picked(page), 100)

    def test_what_is_left_out_or_replaced_is_said(self):
        page = self.show(scenes.dashboard())
        page.fill(".condition-value", 1)
        self.assertIn("600 of 601 frames; the first 200 are listed", page.text(".match-count"))
        page.fill(".frame-number", 9999)
        self.assertEqual(page.text(".frame-notice"), "There is no frame 9999.")
        page.fill(".from", 5.09)
        page.fill(".to", 5.11)
        self.assertIn("1 frame, 1 stall;", page.text(".range-summary"))

    def test_the_median_frame_lacks_what_few_frames_have(self):
        page = self.show(scenes.dashboard())
        page.fill(".frame-number", 100)
        self.assertEqual(by_first_cell(page, ".frame-figures")["slowest_call_time"], ["18 ms", "–", "–"])

    def test_a_frame_after_idle_time_has_one_frame_time(self):
        path = harness.FIXTURES / "frozen/tuning/idle.fb-3-thread.vpdx"
        frame = self.report(path, "--where", "elapsed > 1000 and frame_ms < 35")["surfaces"][0]["matches"][0]
        page = self.show(path)
        page.fill(".frame-number", frame)
        self.assertRegex(page.text(".evidence"), r"after [\d,]+ ms of idle time")
        self.assertLess(float(by_first_cell(page, ".frame-figures")["frame_ms"][0].split()[0]), 35)

    def test_a_freeze_that_no_frame_ends_is_on_the_chart_and_in_its_figures(self):
        path = harness.FIXTURES / "frozen/tuning/freezes.to-the-end.fb-2.vpdx"
        page = self.show(path, width=380)
        self.assertIn(f"longest {tiles(page, '#verdict')['Longest frame']}", page.text(".range-summary"))
        self.assertGreater(pixels_of(page, ".overview-plot", ORANGE, top_share=0.25), 0)

    def test_a_spike_behind_a_queue_leads_to_the_frame_at_fault(self):
        page = self.show(harness.FIXTURES / "frozen/tuning/single.previous-flip-3.vpdx")
        page.evaluate('document.querySelectorAll(".unfold").forEach((button) => button.click())')
        stall, spike = next((int(row[0]), int(found[1])) for row in page.rows(".stalls")
                            if (found := re.search(r"frame (\d+) then took", row[5])))
        self.assertIn(spike - stall, (1, 2))
        page.fill(".frame-number", spike)
        self.assertGreater(float(by_first_cell(page, ".frame-figures")["frame_ms"][0].split()[0]), 25)
        page.click(".evidence .link")
        self.assertEqual(picked(page), stall)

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
        self.assertIn(f"{surface['frames']} frames, 2 stalls", page.text(".range-summary"))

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
        page.fill(".from", 3)
        options = shlex.split(page.text(".match-count code"))[1:]
        self.assertEqual(self.report("run.xml", *options)["surfaces"][0]["matches"], [200, 300, 400])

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
        self.assertGreater(page.first(".programs pre", "node.clientWidth"), 1000)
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

    def test_the_timeline_follows_the_frame_and_gives_lengths(self):
        page = self.show(scenes.desktop())
        page.fill(".frame-number", 400)
        page.click(".to-timeline")
        self.assertTrue(page.shows(".timeline"))
        point = page.point(".timeline")
        point["y"] -= 40
        page.mouse("mouseMoved", point)
        self.assertRegex(page.first(".timeline", "node.title"), r"Frame 400: 33.33 ms.*\nCPU: 2\d\.\d ms")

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
