# SPDX-License-Identifier: MIT
"""`vivscope export` and `dump`, and the frozen recording that they start from."""

import collections
import csv
import gzip
import hashlib
import io
import json
import re
import resource
import struct
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import formats
import log_files
from formats import FIXTURES, RECORDING, SYSTEM
from vendor_file import GENERATIONS, Frame, Layout, steady_frames

WRITTEN_GENERATIONS = [generation for generation in GENERATIONS if generation != "2"]
BLOCK_OFFSETS = [8, 635, 2691, 3706]


def tables(path):
    """The rows of an XML export, by the name of their table."""
    rows = collections.defaultdict(list)
    for table in ElementTree.parse(path).iter("table"):
        rows[table.get("name")] += [row.attrib for row in table]
    return rows


class FrozenRecording(formats.TestCase):
    """Every later release has to read this file of format version 1."""

    def test_it_has_not_been_replaced(self):
        self.assertEqual(hashlib.sha256(RECORDING.read_bytes()).hexdigest(),
                         "be571933cb3b325773b0e05ece861b14c9056a77a7c4d88b307ccb3d2e4243c0")

    def test_it_opens_whole_with_its_known_values(self):
        report = self.report(RECORDING)
        surface, = report["surfaces"]
        self.assertTrue(report["complete"])
        self.assertEqual((surface["process"], surface["pid"], surface["frames"]), ("planter", 31325, 150))
        self.assertEqual([(stall["frame"], stall["missed"], stall["cause"]) for stall in surface["stalls"]],
                         [(40, 5, "shader-compile"), (90, 2, "blocked")])

    def test_every_table_has_its_known_rows(self):
        rows = tables(self.export(RECORDING, "xml"))
        self.assertEqual({name: len(table) for name, table in rows.items()}, {
            "events": 3, "not_measured": 10, "programs": 2, "threads": 36, "frames": 150,
            "display_calls": 150, "presents": 150, "completions": 149})
        self.assertEqual(rows["frames"][40], {
            "elapsed": "96769000", "cpu": "82072000", "gl_calls": "42", "draw_calls": "13",
            "points": "0", "lines": "0", "triangles": "13", "program": "4", "time": "2229615671000",
            "frame": "40", "tid": "31325", "before_gl": "14528000", "in_swap": "76000",
            "cpu_before_gl": "59000", "cpu_in_swap": "76000", "runqueue": "227000",
            "voluntary_switches": "1", "involuntary_switches": "6", "minor_faults": "225",
            "major_faults": "0", "compile": "79954000", "upload": "0", "upload_bytes": "0",
            "gpu_sync": "0", "slowest_call": "glDrawArrays", "slowest_call_time": "54586000",
            "swap_interval": "1", "other_swaps": "0", "display_wait": "14454000",
            "display_waits": "1", "timer_sleep": "0"})
        self.assertEqual({name: sum(int(row["time"]) for row in rows[name])
                          for name in ("frames", "presents", "completions", "threads")}, {
            "frames": 334527756794000, "presents": 334529923266000, "completions": 332296287704000,
            "threads": 80279034959000})

    def test_a_cut_or_a_damaged_block_loses_only_its_own_frames(self):
        data = RECORDING.read_bytes()
        whole = tables(self.export(RECORDING, "xml"))["frames"]

        def frames_of(contents):
            self.assertFalse(self.read(contents)["complete"])
            return tables(self.export("input", "xml"))["frames"]

        ends = [*BLOCK_OFFSETS[1:], len(data)]
        counts = [0, *(len(frames_of(data[:end + 20])) for end in ends[:-1]), len(whole)]
        self.assertEqual(len(set(counts[1:])), len(ends))
        for index, end in enumerate(ends):
            self.assertEqual(frames_of(data[:end - 50] + bytes(20) + data[end - 30:]),
                             whole[:counts[index]] + whole[counts[index + 1]:])

    def test_gzip_changes_nothing(self):
        self.assertEqual(self.read(gzip.compress(RECORDING.read_bytes())), self.report(RECORDING))


class ExportXml(formats.TestCase):
    def test_every_kind_of_file_reads_back_without_loss(self):
        layout, frames = Layout("4.6.9", per_draw=True), steady_frames(30)
        frames[2].extra = layout.program(3, 'a < b && "c"\r\n\t\\x41 ü', "]]>")
        for contents in (RECORDING.read_bytes(), RECORDING.read_bytes()[:3000], SYSTEM.read_bytes(),
                         layout.file(frames), log_files.weston([1, 2, 1] * 9),
                         log_files.presentmon("2.5", [16.7] * 30, {4}),
                         (FIXTURES / "mangohud-samples.csv").read_bytes()):
            report = self.read(contents)
            first = self.export("input", "xml", name="first")
            self.assertEqual(self.report(first), report)
            self.assertEqual(self.export(first, "xml").read_bytes(), first.read_bytes())
            self.assertEqual(self.rows(first), self.rows("input"))

    def test_it_holds_every_cell_and_property(self):
        def properties(path):
            return [each.attrib for each in ElementTree.parse(path).iter("property")]

        exported = self.export(SYSTEM, "xml")
        self.assertEqual(tables(exported), tables(SYSTEM))
        self.assertEqual(properties(exported), properties(SYSTEM))

    def test_cut_xml_is_refused_with_its_line(self):
        self.assertRegex(self.refusal(SYSTEM.read_bytes()[:2000]), r"line \d+: ")


class ExportCsv(formats.TestCase):
    def test_a_row_for_each_frame_with_its_misses(self):
        rows = self.rows(RECORDING)
        self.assertEqual([row["frame"] for row in rows], list(map(str, range(150))))
        self.assertEqual([(row["frame"], row["missed"], row["cause"]) for row in rows if row["cause"]],
                         [("40", "5", "shader-compile"), ("90", "2", "blocked")])

    def test_it_reads_back_with_the_same_figures(self):
        before, = self.report(RECORDING)["surfaces"]
        first = self.export(RECORDING, "csv", name="first")
        after, = self.report(first)["surfaces"]
        for key in ("process", "pid", "frames", "fps", "frame_ms", "latency_ms", "refresh_hz", "missed_vblanks"):
            self.assertEqual(after[key], before[key], key)
        self.assertEqual(after["stalls"][0]["cause"], "shader-compile")

    def test_a_row_for_each_sample(self):
        self.assertEqual(
            [(row["table"], row["time_ms"], row["temperature"], row["ddr_read_bytes"], row["gpu_busy_ms"])
             for row in self.rows(SYSTEM, "--samples")],
            [("system", "0.000", "61500", "", ""), ("system", "50.000", "", "4000000", ""),
             ("processes", "20.000", "", "", ""), ("gpu_intervals", "80.000", "", "", "20.000")])

    def test_no_cell_becomes_a_formula_and_each_text_reads_back(self):
        for name in ("=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "a;=1", 'a,"=1', "a\n=1", "'=1", "'plain"):
            with self.subTest(name):
                root = ElementTree.parse(SYSTEM).getroot()
                root.find("stream[@id='1']/property[@name='process']").set("value", name)
                root.find(".//row[@name='map']").set("name", name)
                self.write(ElementTree.tostring(root))
                for options in (("--table", "gpu_jobs"), ()):
                    text = self.export("input", "csv", *options).read_text()
                    for separator in ",;\t":
                        for row in csv.reader(io.StringIO(text), delimiter=separator):
                            for cell in row:
                                self.assertNotRegex(cell, r"\A\s*[=+\-@]")
                self.assertEqual(self.report("exported")["surfaces"][0]["process"],
                                 self.report("input")["surfaces"][0]["process"])


class ExportVpd(formats.TestCase):
    def records(self, data):
        """Reads the file by the open headers' rules, with the grammar that the manual states."""
        at = re.match(b"\0\0\1\0VP20(10)?", data).end()
        while at < len(data):
            tag, = struct.unpack_from("<I", data, at)
            value, at = None, at + 4
            if tag & 0xFFFF or tag in (0x170000, 0x190000):
                value, = struct.unpack_from("<I", data, at)
                at += 4
            if tag >> 16 == 2 and value is not None or tag in (0x150007, 0x160007):
                value, at = data[at:at + value].decode(), at + value
            yield tag, value

    def test_each_generation_has_its_own_tags(self):
        self.write(Layout("4.6.9").file(steady_frames(3)))
        for generation in WRITTEN_GENERATIONS:
            with self.subTest(generation):
                frame_group, totals, _ = GENERATIONS[generation]
                values = collections.defaultdict(list)
                for tag, value in self.records(self.export("input", "vpd", "--generation", generation).read_bytes()):
                    values[tag].append(value)
                self.assertEqual(values[frame_group << 16], [0, 1, 2])
                self.assertEqual(values[0x030001], [16667, 16707, 16642])
                self.assertEqual(values[0x060000 + totals], [40] * 3)
                pixels = values[0x0C0004], values[0x270004]
                self.assertEqual(pixels, ([], [384000] * 3) if generation[0] == "6" else ([384000] * 3, []))

    def test_a_recording_reads_back_in_each_generation(self):
        for generation in WRITTEN_GENERATIONS:
            with self.subTest(generation):
                path = self.export(RECORDING, "vpd", "--generation", generation)
                report = self.report(path)
                self.assert_noted(report, f"generation {generation},")
                self.assertNotIn("synchronous", str(report["notes"]))
                for column in ("frame_ms", "cpu_ms", "draw_calls", "triangles"):
                    self.assertEqual(self.column(path, column), self.column(RECORDING, column))

    def test_repaired_cycles_are_written_right(self):
        self.write(Layout("4.6.9").file(steady_frames(30)))
        for generation in WRITTEN_GENERATIONS[1:]:
            gpu = self.report(self.export("input", "vpd", "--generation", generation))["gpu"]
            self.assertAlmostEqual(gpu["busy_percent"], 25, delta=0.01)
            self.assertIsNone(gpu["vendor_busy_percent"])

    def test_frames_that_only_get_longer_are_not_read_back_as_totals(self):
        times_ms = [f"{10 * step}.000" for step in range(1, 20)]
        self.write("frame_ms\n" + "\n".join(times_ms))
        self.assertEqual(self.column(self.export("input", "vpd"), "frame_ms"), times_ms)

    def test_one_surface_is_chosen_and_the_user_is_told(self):
        self.write("pid,frame_ms\n" + "1,10\n" * 5 + "2,20\n" * 3)
        self.assertIn("first of 2", self.vivscope("export", "input", "--format", "vpd", "-o", "out").stderr)
        self.assertEqual(self.column(self.export("input", "vpd", "--surface", 2), "frame_ms"), ["20.000"] * 3)

    def test_samples_are_not_passed_off_as_frames(self):
        result = self.vivscope("export", FIXTURES / "mangohud-samples.csv", "--format", "vpd",
                               "-o", "out", status=2)
        self.assertIn("holds samples", result.stderr)


class ExportPerfetto(formats.TestCase):
    def trace(self, path):
        """Checks what Perfetto asks of a trace. Gives slices by track, and counters by name."""
        events = json.loads(self.export(path, "perfetto").read_text(), parse_constant=self.fail)["traceEvents"]
        names = {(event["pid"], event["tid"]): event["args"]["name"] for event in events
                 if event["ph"] == "M" and event["name"] == "thread_name"}
        groups = {event["pid"] for event in events if event["name"] == "process_name"}
        slices, counters, open_ends = (collections.defaultdict(list) for _ in range(3))
        for event in events:
            self.assertIn(event["ph"], "MXC")
            self.assertIn(event["pid"], groups)
            if event["ph"] == "C":
                counters[event["name"]].append((event["ts"], event["args"]["value"]))
        for event in sorted((each for each in events if each["ph"] == "X"),
                            key=lambda each: (each["ts"], -each["dur"])):
            track, end_us = (event["pid"], event["tid"]), event["ts"] + event["dur"]
            self.assertGreaterEqual(min(event["ts"], event["dur"]), 0)
            ends = open_ends[track] = [each for each in open_ends[track] if each > event["ts"]]
            self.assertLessEqual(end_us, min(ends, default=end_us), "slices of a track must nest")
            ends.append(end_us)
            slices[names[track]].append(event)
        return slices, counters

    def test_frames_phases_jobs_vblanks_and_counters(self):
        slices, counters = self.trace(SYSTEM)

        def spans(track):
            return [(each["name"], each["ts"], each["dur"]) for each in slices[track]]

        self.assertEqual([span for span in spans("frames 0x5a10") if 33334 <= span[1] < 66667],
                         [("frame", 33334, 33333), ("before GL", 33334, 1000),
                          ("drawing", 34334, 24333), ("swap", 58667, 8000)])
        frame, = (each for each in slices["frames 0x5a10"] if (each["name"], each["ts"]) == ("frame", 33334))
        self.assertEqual((frame["args"]["elapsed_ms"], frame["args"]["before_gl_ms"]), (33.333, 1))
        self.assertEqual(spans("GPU jobs"),
                         [("dashboard", 4000, 6000), ("map", 7000, 5000), ("dashboard", 22000, 4000)])
        self.assertEqual([each["ts"] for each in slices["vblanks"]], [16600, 33267, 49933, 66600, 83267])
        self.assertEqual(counters["temperature (°C)"], [(0, 61.5)])
        self.assertEqual(counters["GPU busy (%)"], [(0, 25)])

    def test_stalls_have_their_causes(self):
        slices, _ = self.trace(RECORDING)
        stalls = slices["stalls 0x558ca5e18060"]
        self.assertEqual([(each["name"], each["args"]["frame"], each["args"]["missed"]) for each in stalls],
                         [("shader-compile", 40, 5), ("blocked", 90, 2)])
        self.assertIn("built shaders for 80.0 ms", stalls[0]["args"]["evidence"])

    def test_each_surface_of_any_file_has_its_frames(self):
        for contents, counts in (
                (Layout().file([*steady_frames(9), Frame(90000)]), [10]),
                (log_files.weston([1] * 12, title='a "b\\'), [12]),
                ("pid,surface,time_ms,frame_ms\n1,a,10,10\n1,b,12,10\n1,a,15,30\n", [2, 1])):
            slices, _ = self.trace(self.write(contents))
            self.assertEqual([len(events) for track, events in slices.items() if track.startswith("frames")],
                             counts)


class ExportCommand(formats.TestCase):
    def test_a_failed_export_leaves_the_old_file_and_no_other(self):
        for form in ("vpd", "csv", "xml", "perfetto"):
            old = self.export(SYSTEM, form, name="out").read_bytes()
            result = self.vivscope("export", RECORDING, "--format", form, "-o", "out", status=2,
                                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
            self.assertIn("out: File too large", result.stderr)
            self.assertEqual([(each.name, each.read_bytes()) for each in self.dir.iterdir()], [("out", old)])
            (self.dir / "out").unlink()

    def test_mistakes_are_named(self):
        self.write(RECORDING.read_bytes())
        for arguments, message in ((("--format", "xml", "-o", "./input"), "that is the input"),
                                   (("--format", "pdf", "-o", "out"), "vpd, csv, xml or perfetto"),
                                   (("--format", "vpd", "--generation", "7", "-o", "out"), "4.6.6, 4.6.9"),
                                   (("--format", "xml", "--samples", "-o", "out"), "needs --format csv"),
                                   (("--format", "csv", "--table", "draws", "-o", "out"), "no such rows"),
                                   (("--format", "csv", "-o", "no/out"), "no/out: No such file")):
            self.assertIn(message, self.vivscope("export", "input", *arguments, status=2).stderr)
        self.assertEqual([each.name for each in self.dir.iterdir()], ["input"])

    def test_reading_and_writing_are_the_same_in_a_turkish_locale(self):
        """It has a decimal comma, and its I is not the capital of i."""
        if not Path("/usr/share/i18n/locales/tr_TR").exists():
            self.skipTest("the locales package is not installed")
        subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", self.dir / "tr_TR"], check=True)
        self.write(log_files.presentmon("1.6", [16.7] * 20).upper())
        for path in ("input", RECORDING):
            for command in (("report", "--json"), ("report",), ("dump",),
                            *(("export", "--format", form, "-o", "-") for form in ("csv", "xml", "perfetto"))):
                self.assertEqual(
                    self.vivscope(*command, path, env={"LOCPATH": self.dir, "LC_ALL": "tr_TR"}).stdout,
                    self.vivscope(*command, path, env={"LC_ALL": "C"}).stdout)


class Dump(formats.TestCase):
    def test_blocks_with_their_offsets_and_rows(self):
        text = self.vivscope("dump", RECORDING).stdout
        self.assertEqual(list(map(int, re.findall(r"^ *(\d+)  block", text, re.M))), BLOCK_OFFSETS)
        self.assertEqual(len(re.findall(r"^ +frames ", text, re.M)), 150)

    def test_damage_is_shown_where_it_is(self):
        data = bytearray(RECORDING.read_bytes())
        data[1000] ^= 1
        self.assertIn("635  2056 damaged bytes", self.vivscope("dump", self.write(data)).stdout)

    def test_lines_of_text_with_their_offsets(self):
        for path in (SYSTEM, FIXTURES / "weston-10.log", FIXTURES / "mangohud-frames.csv"):
            data = path.read_bytes()
            lines = re.findall(r"^ *(\d+)  (.*)", self.vivscope("dump", path).stdout, re.M)
            self.assertEqual(len(lines), data.count(b"\n"))
            for offset, line in lines:
                line = "  <property" if line == "(see below)" else line
                self.assertTrue(data[int(offset):].startswith(line.encode()), line)

    def test_an_unknown_file_gives_its_first_bytes_and_no_escape_reaches_the_terminal(self):
        self.assertIn("0  bytes 7f 00 1b", self.vivscope("dump", self.write(b"\x7f\0\x1b"), status=2).stdout)
        self.assertNotIn("\x1b", self.vivscope("dump", self.write("process,frame_ms\n\x1b[2J,1\n")).stdout)
