# SPDX-License-Identifier: MIT
"""Other tools' logs, our own CSV, and what spreadsheets do to them."""

import collections
import csv
import gzip
import io
import re

import formats
import log_files
from formats import FIXTURES
from log_files import PERIOD_MS

# One frame misses two vblanks.
FRAMES_MS = [PERIOD_MS] * 60 + [3 * PERIOD_MS] + [PERIOD_MS] * 59


def cells(text):
    return list(csv.reader(io.StringIO(text)))


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def with_decimal_commas(text, **dialect):
    return sheet([[cell.replace(".", ",") if re.fullmatch(r"-?\d+\.\d+", cell) else cell
                   for cell in row] for row in cells(text)], **dialect)


def changed(text, line, column, value):
    rows = cells(text)
    rows[line - 1][rows[0].index(column)] = value
    return sheet(rows)


class RealLogs(formats.TestCase):
    """Files that PresentMon, CapFrameX, MangoHud and Weston wrote."""

    def test_statistics_match_the_reference(self):
        with open(self.shared("data/reference.tsv"), newline="") as table:
            references = list(csv.DictReader(table, delimiter="\t"))
        self.assertGreaterEqual(len(references), 15)
        for reference in references:
            with self.subTest(file=reference["file"], surface=reference["swapchain"]):
                surface, = [
                    each for each in self.report(self.shared("data/" + reference["file"]))["surfaces"]
                    if (each["pid"], each["surface"]) == (int(reference["pid"]), reference["swapchain"])]
                self.assertEqual(
                    (surface["process"], surface["frames"], surface["discarded_frames"]),
                    (reference["application"], int(reference["rows"]), int(reference["not_displayed"])))
                times = surface["frame_ms"]
                for figure, name in ((surface["fps"], "avg_fps"), (times["p50"], "p50_ms"),
                                     (times["p99"], "p99_ms"), (times["max"], "max_ms"),
                                     (surface["low1_fps"], "low1_percentile")):
                    self.assertAlmostEqual(figure, float(reference[name]), delta=0.0006, msg=name)

    def test_frames_never_shown_are_presentmons_own_count_in_each_layout(self):
        with open(self.shared("data/presentmon/v2.5.1-case5_v1.csv"), encoding="utf-8-sig") as log:
            dropped = collections.Counter(int(row["ProcessID"]) for row in csv.DictReader(log)
                                          if row["Dropped"] == "1")
        self.assertEqual(sum(dropped.values()), 86)
        for layout in ("", "_v1", "_v2"):
            counted = collections.Counter()
            for each in self.report(self.shared(f"data/presentmon/v2.5.1-case5{layout}.csv"))["surfaces"]:
                counted[each["pid"]] += each["discarded_frames"]
            self.assertEqual(+counted, dropped, layout)

    def test_westons_full_rate_half_rate_and_idle_logs_are_told_apart(self):
        for name, frames, pacing, misses in (("f", 79, "full-rate", [0]), ("p", 52, "divided", [50, 51]),
                                             ("i", 4, "on-demand", [None, 0])):
            with self.subTest(name):
                path = self.shared(f"data/weston/timeline-presentation-{name}.log")
                surface = self.report(path)["surfaces"][0]
                self.assertEqual((surface["frames"], surface["pacing"], surface["stalls"]),
                                 (frames, pacing, []))
                self.assertIn(surface["missed_vblanks"], misses)
                if name != "i":
                    self.assertAlmostEqual(surface["refresh_hz"], 60.06, delta=0.01)

    def test_a_steady_80_fps_on_a_120_hz_display_is_told_as_a_rate(self):
        """PresentMon's own steps between display changes are 8.34 and 16.69 ms there."""
        for name in ("farcry", "farcry-no-time-column"):
            surface, = self.report(self.shared(f"data/capframex/{name}.csv"))["surfaces"]
            self.assertAlmostEqual(surface["refresh_hz"], 119.85, delta=0.1)
            self.assertEqual(surface["pacing"], "overloaded")
            self.assertAlmostEqual(surface["phases"][-1]["fps"], 80, delta=0.5)
            self.assertIn("80.1 fps instead of 120", surface["verdict"]["text"])

    def test_a_program_that_tears_does_not_give_its_own_rate_to_the_display(self):
        report = self.report(self.shared("data/presentmon/v1.10.0-case4.csv"))
        surface, = [each for each in report["surfaces"] if each["pid"] == 5236]
        self.assertEqual((surface["refresh_hz"], surface["missed_vblanks"]), (None, None))

    def test_an_uncapped_client_gets_no_count_of_misses(self):
        surface, = self.report(self.shared("data/mangohud/mangohud-tiny-egl.csv"))["surfaces"]
        self.assertEqual((surface["frames"], surface["frame_ms"]["max"], surface["missed_vblanks"]),
                         (2000, 12.996, None))

    def test_weston_10(self):
        text = (FIXTURES / "weston-10.log").read_text()
        commits_ms = [int(seconds) * 1e3 + int(rest) / 1e6 for seconds, rest in
                      re.findall(r'\[(\d+), (\d+)\], "N":"core_commit_damage"', text)]
        surface, = self.read(text)["surfaces"]
        self.assertEqual((surface["process"], surface["frames"]), ("simple-shm", 28))
        self.assertAlmostEqual(surface["frame_ms"]["mean"], (commits_ms[-1] - commits_ms[0]) / 27,
                               places=3)

    def test_mangohud_0_6_8(self):
        path = FIXTURES / "mangohud-frames.csv"
        self.assertEqual(self.column(path, "frame_ms"),
                         [f"{int(row[1]) / 1000:.3f}" for row in cells(path.read_text())[3:]])
        self.assertNotIn("sampled", self.rows(path)[0])

    def test_the_uptime_in_mangohuds_first_row_is_no_frame_time(self):
        report = self.report(FIXTURES / "mangohud-samples.csv")
        self.assertLess(report["surfaces"][0]["frame_ms"]["max"], 100)
        self.assertIsNone(report["surfaces"][0]["missed_vblanks"])
        self.assert_noted(report, "first frame's time was left out")


class LogLayouts(formats.TestCase):
    def assert_the_stutter(self, report):
        surface, = report["surfaces"]
        self.assertEqual((surface["frames"], surface["missed_vblanks"]), (120, 2))
        self.assertAlmostEqual(surface["frame_ms"]["max"], 50, places=2)
        self.assertAlmostEqual(surface["refresh_hz"], 60, places=1)
        return surface

    def test_each_presentmon_layout(self):
        for version in log_files.PRESENTMON_COLUMNS:
            with self.subTest(version):
                surface = self.assert_the_stutter(self.read(log_files.presentmon(version, FRAMES_MS)))
                self.assertEqual((surface["process"], surface["pid"]), ("game.exe", 4242))
                self.assertAlmostEqual(surface["latency_ms"]["p50"], 10, places=2)
                surface, = self.read(log_files.presentmon(version, FRAMES_MS, {3, 9}))["surfaces"]
                self.assertEqual(surface["discarded_frames"], 2)

    def test_presentmons_ticks_may_have_any_rate(self):
        for qpc_hz in (3_579_545, 24_000_000):
            self.assert_the_stutter(self.read(log_files.presentmon("2.5", FRAMES_MS, qpc_hz=qpc_hz)))

    def test_mangohuds_microseconds_and_milliseconds_under_one_header(self):
        for version in ("0.6.8", "0.6.9", "0.8.2"):
            self.assert_the_stutter(self.read(log_files.mangohud(version, FRAMES_MS)))

    def test_samples_get_no_count_of_misses_even_when_exported_or_given_a_rate(self):
        for version, every in (("0.4.1", 1), ("0.5.1", 1), ("0.6.8", 6), ("0.7.0", 2)):
            with self.subTest(version):
                self.write(log_files.mangohud(version, FRAMES_MS, every))
                for path in ("input", self.export("input", "csv")):
                    surface, = self.report(path, "--refresh", 60)["surfaces"]
                    self.assertEqual((surface["missed_vblanks"], surface["stalls"]), (None, []))
                    self.assertIn("samples", str(surface["notes"]))
                self.vivscope("check", "input", "--max-missed", 100, status=2)

    def test_westons_pacing(self):
        for steps, pacing, misses in (([1] * 30 + [3] + [1] * 30, "full-rate", [2]),
                                      ([2] * 60, "divided", [58, 59]), ([60] * 5, "on-demand", [None, 0])):
            surface, = self.read(log_files.weston(steps))["surfaces"]
            self.assertEqual(surface["pacing"], pacing)
            self.assertIn(surface["missed_vblanks"], misses)

    def test_a_commit_that_another_replaced_was_never_shown(self):
        surface, = self.read(log_files.weston([1] * 30, replaced={4, 8}))["surfaces"]
        self.assertEqual((surface["frames"], surface["discarded_frames"]), (32, 2))

    def test_westons_objects_need_no_lines_and_its_titles_have_no_escapes(self):
        text = log_files.weston([1] * 30)
        for form in (text.replace("\n", ""), text.replace(", ", ",\r\n"), "\ufeff" + text):
            self.assertEqual(self.read(form), self.read(text))
        for title in ('say "hi"', 'a 5" screen', "C:\\"):
            surface, = self.read(log_files.weston([1] * 30, title=title))["surfaces"]
            self.assertEqual((surface["process"], surface["frames"]), (title, 30))

    def test_a_cut_log_gives_its_whole_rows(self):
        for text, frames in ((log_files.presentmon("1.6", FRAMES_MS[:20]), 19),
                             (log_files.mangohud("0.7.0", FRAMES_MS[:20]), 19),
                             (log_files.weston([1] * 20), 20)):
            for lost, zeros in ((25, 0), (25, 512)):
                report = self.read(text[:-lost] + "\0" * zeros)
                self.assertEqual((report["complete"], report["surfaces"][0]["frames"]), (False, frames))

    def test_files_that_lie_beside_logs_get_their_remedy(self):
        for contents, remedy in (
                ("0.1% Min FPS,1% Min FPS,97% Percentile FPS,Average FPS\n1,2,3,4\n", "summary"),
                (b"PK\x03\x04" + bytes(40), "save the sheet as CSV"),
                ("frame_ms\n16.7\n".encode("utf-16"), "save it as UTF-8"),
                ('{"Runs":[{"CaptureData":{}}]}', "CapFrameX"),
                ("a,b\n1,2\n", "MsBetweenPresents"), ("", "empty")):
            self.assertIn(remedy, self.refusal(contents))


class Spreadsheets(formats.TestCase):
    LOGS = {
        "PresentMon 1": log_files.presentmon("1.6", FRAMES_MS, {3}),
        "PresentMon 2": log_files.presentmon("2.2", FRAMES_MS, {3}),
        "MangoHud": log_files.mangohud("0.7.0", FRAMES_MS),
        "vivscope": (FIXTURES / "frames.csv").read_text(),
    }

    def test_harmless_changes_give_the_same_report(self):
        def headers(change):
            return lambda text: re.sub(r"(?m)^(Application|fps|stream),.*",
                                       lambda header: change(header[0]), text)

        changes = {
            "semicolons and decimal commas": lambda text: with_decimal_commas(text, delimiter=";"),
            "quoted decimal commas": with_decimal_commas,
            "tabs": lambda text: sheet(cells(text), delimiter="\t"),
            "quotes": lambda text: sheet(cells(text), quoting=csv.QUOTE_ALL),
            "BOM": lambda text: "\ufeff" + text,
            "CRLF": lambda text: text.replace("\n", "\r\n"),
            "CR": lambda text: text.replace("\n", "\r"),
            "upper case": headers(str.upper),
            "lower case": headers(str.lower),
            "blank rows": lambda text: "\n" + text.replace("\n", "\n,,,\n\n"),
            "title rows": lambda text: "Run 7, Tuesday\nsep=,\n\n" + text,
            "spaces": lambda text: text.replace(",", " , "),
            "empty columns": lambda text: text.replace("\n", ",,\n"),
            "no last line end": str.rstrip,
            "whole numbers with decimals": lambda text: re.sub(r",(4242|31325),", r",\1.0,", text),
            "zeros after a power cut": lambda text: text + "\0" * 100,
            "gzip": lambda text: gzip.compress(text.encode()),
        }
        for tool, text in self.LOGS.items():
            expected = self.read(text)
            for name, change in changes.items():
                with self.subTest(tool=tool, change=name):
                    self.assertEqual(self.read(change(text)), expected)

    def test_a_process_id_in_any_number_format(self):
        for cell, pid in (("1268.0", 1268), ("1268,000", 1268), ("1.268", 1268), ("12,000", 12000),
                          ("1,200.00", 1200), ("1 200", 1200), ("1200", 1200)):
            log = sheet([["Application", "ProcessID", "MsBetweenPresents"], ["a", cell, "16.7"]])
            self.assertEqual(self.read(log)["surfaces"][0]["pid"], pid, cell)

    def test_an_edited_name_does_not_split_a_surface_of_ours(self):
        surface, = self.read(changed(self.LOGS["vivscope"], 4, "process", "planter."))["surfaces"]
        self.assertEqual(surface["frames"], 10)

    def test_harmful_changes_are_refused_with_their_line_and_cause(self):
        text = self.LOGS["PresentMon 1"]
        for contents, message in (
                (changed(text, 5, "MsBetweenPresents", "#DIV/0!"), 'line 5: MsBetweenPresents is "#DIV/0!"'),
                (changed(text, 5, "MsBetweenPresents", "16. Jul"), "line 5: .* not a plain number"),
                (changed(text, 5, "MsBetweenPresents", "1,016.7"), "line 5: .* thousands"),
                (changed(text, 5, "MsBetweenPresents", "-3"), "line 5: .* negative"),
                (changed(text, 1, "MsInPresentAPI", "MsBetweenPresents"), "line 1 has two columns"),
                (re.sub(r"(\d)\.(\d)", r"\1,\2", text), "line 2 .* decimal commas"),
                (text + "Total" + "," * 10 + "2000,,,\n", 'line 122 .*"Total"'),
                (text + text, "line 123: the time goes back"),
                (text.splitlines()[0] + "\n", "a header and no frames")):
            with self.subTest(message):
                self.assertRegex(self.refusal(contents), message)

    def test_a_clock_that_was_rounded_is_left_out_with_a_note(self):
        rows = cells(log_files.presentmon("2.5", FRAMES_MS))
        column = rows[0].index("TimeInQPC")
        for row in rows[1:]:
            row[column] = f"{int(row[column]):.5E}"
        report = self.read(sheet(rows))
        self.assert_noted(report, "A spreadsheet may have rounded")
        self.assertEqual(report["surfaces"][0]["missed_vblanks"], 2)
