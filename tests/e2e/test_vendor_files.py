# SPDX-License-Identifier: MIT
"""The vendor's .vpd files, as a stand-in writes them from the open headers."""

import csv
import gzip
import itertools
import json
import re
import zlib

import formats
import vendor_file as vendor
from vendor_file import GENERATIONS, Frame, Layout, counted, steady_frames, tag, words


def stuttering(count=120):
    """One frame misses two vblanks."""
    frames = steady_frames(count)
    frames[count // 2] = Frame(elapsed_us=50000, cpu_us=37000, link_us=33000)
    return frames


def milliseconds(frames, field):
    return [f"{getattr(frame, field) / 1000:.3f}" for frame in frames]


class VendorGenerations(formats.TestCase):
    def test_each_generation_gives_its_frames_and_is_named(self):
        frames = stuttering()
        for generation in GENERATIONS:
            with self.subTest(generation):
                report = self.read(Layout(generation).file(frames))
                self.assert_noted(report, f"fits this file: generation {generation},")
                self.assertTrue(report["complete"])
                surface, = report["surfaces"]
                self.assertEqual((surface["frames"], surface["missed_vblanks"]), (120, 2))
                self.assertEqual([stall["frame"] for stall in surface["stalls"]], [60])
                rows = self.rows("input")
                self.assertEqual([row["frame_ms"] for row in rows],
                                 milliseconds(frames, "elapsed_us"))
                self.assertEqual(
                    [rows[7][name] for name in ("cpu_ms", "max_resident", "gl_calls", "draw_calls",
                                                "triangles", "vs_vertices", "ps_pixels",
                                                "pe_color_drawn", "gpu_read")],
                    ["4.000", "20480", "40", "3", "200", "600", "384000", "384000", "9000"])

    def test_gzip_changes_nothing(self):
        for generation in GENERATIONS:
            data = Layout(generation).file(stuttering())
            self.assertEqual(self.read(gzip.compress(data)), self.read(data))

    def test_zlib_without_a_gzip_header_gets_its_remedy(self):
        self.assertIn("zlib", self.refusal(zlib.compress(Layout().file(stuttering()))))

    def test_check_and_compare_take_each_generation(self):
        slow = [Frame(elapsed_us=2 * frame.elapsed_us) for frame in steady_frames(600)]
        self.write(Layout("4.6.9").file(steady_frames(600)), "smooth")
        for generation in GENERATIONS:
            with self.subTest(generation):
                self.write(gzip.compress(Layout(generation).file(stuttering())))
                self.vivscope("check", "input", "--max-missed", 2)
                self.vivscope("check", "input", "--max-missed", 1, status=1)
                for frames, regression in ((steady_frames(600), False), (slow, True)):
                    self.write(gzip.compress(Layout(generation).file(frames)))
                    result = self.vivscope("compare", "smooth", "input", "--json")
                    self.assertEqual(json.loads(result.stdout)["regression"], regression)

    def test_a_file_that_could_be_of_two_generations_says_so(self):
        self.assert_noted(self.read(Layout(names_driver=False).file(stuttering())),
                          "generation 4.6.9 or 5.0.11")

    def test_functions_have_names_only_where_their_numbers_are_public(self):
        for generation, name in (("4.6.9", "glLinkProgram"), ("5.0.11", "OpenGL ES function 90")):
            self.write(Layout(generation).file(stuttering()))
            self.assertIn((name, "60", "1", "33.000"),
                          [(row["name"], row["frame"], row["count"], row["elapsed_ms"])
                           for row in self.rows("input", "--table", "calls")])

    def test_a_slow_link_is_the_cause_where_the_function_is_known(self):
        for generation, cause in (("4.6.9", "shader-compile"), ("5.0.11", "cpu")):
            self.assertEqual(self.read(Layout(generation).file(stuttering()))["verdict"]["cause"], cause)

    def test_draws_add_up_to_their_frame(self):
        for generation, ends in itertools.product(("4.6.9", "6.4"), (True, False)):
            self.write(Layout(generation, per_draw=True, ends=ends).file(steady_frames(10)))
            self.assertEqual(self.column("input", "ps_pixels"), ["384000"] * 10)
            self.assertEqual(self.column("input", "ps_pixels", "--table", "draws"),
                             ["128000"] * 30)

    def test_shader_sources_of_any_length_leave_the_rest_readable(self):
        layout, frames = Layout(), steady_frames(4)
        sources = ["void main() {}" + " " * extra + "//" for extra in range(4)]
        for handle, (frame, source) in enumerate(zip(frames, sources), 1):
            frame.extra = layout.program(handle, source, "x")
        self.write(layout.file(frames))
        self.assertEqual(self.column("input", "vertex_source", "--table", "programs"), sources)

    def test_the_old_xml_generation_gets_a_message(self):
        text = '<?xml version="1.0"?>\n<profile><frame number="1"/></profile>\n'
        for contents in (text, "\ufeff\n" + text, gzip.compress(text.encode())):
            self.assertRegex(self.refusal(contents), "old XML generation are not public")

    def test_every_counter_in_the_headers_is_kept(self):
        with open(self.shared("facts/vpd-tags.tsv"), newline="") as table:
            tags = list(csv.DictReader(table, delimiter="\t"))
        hardware_groups = {*range(0x0A, 0x14), 0x23, *range(0x25, 0x31)}
        for release, generation in (("4.6.6", "4.6.6"), ("4.6.9.1210", "4.6.9"),
                                    ("5.0.11", "5.0.11"), ("6.2.4", "6.2"), ("6.4.3", "6.4")):
            prefix = "VPNC_" if generation[0] == "6" else "VPC_"
            ids = {int(row["id"]) for row in tags if row["generation"] == release
                   and row["name"].startswith(prefix) and int(row["id"]) >> 16 in hardware_groups}
            self.assertGreater(len(ids), 40)
            layout = Layout(generation)
            layout.hardware = lambda frame, ids=ids: b"".join(words(each, each) for each in ids)
            with self.subTest(release):
                report = self.read(layout.file(steady_frames(3)))
                self.assertNotIn("no known name", str(report["notes"]))
                self.assertEqual(set(map(str, ids)) - set(self.rows("input")[1].values()), set())

    def test_function_names_are_those_of_the_headers(self):
        with open(self.shared("facts/vpd-tags.tsv"), newline="") as table:
            tags = [(int(row["id"]), row["name"]) for row in csv.DictReader(table, delimiter="\t")
                    if row["generation"] == "4.6.9.1210"]
        last_function = {5: 144, 6: 142, 7: 87}
        names = {each: name[len("VPC_ES20"):] for each, name in tags
                 if 0 < each & 0xFFFF <= last_function.get(each >> 16, 0)}
        self.assertEqual(len(names), sum(last_function.values()))
        layout = Layout("4.6.9")
        layout.calls = lambda frame: b"".join(words(each, each) for each in names)
        self.write(layout.file(steady_frames(1)))
        self.assertEqual({int(row["count"]): row["name"][2:].upper()
                          for row in self.rows("input", "--table", "calls")}, names)


class VendorReadings(formats.TestCase):
    def assert_reads(self, layout, frames):
        report = self.read(layout.file(frames))
        self.assertTrue(report["complete"])
        self.assertEqual(self.column("input", "frame_ms"), milliseconds(frames, "elapsed_us"))
        return report

    def test_every_form_of_the_header(self):
        for version in (b"", b"VP12", b"VP2010", counted("VP20"), counted("VP2010"),
                        counted("VP20") + counted("10"), counted("VP20") + b"10"):
            with self.subTest(version):
                self.assert_reads(Layout(version=version), stuttering(12))

    def test_every_doubtful_point_is_found_and_named(self):
        def kind(is_text):
            return "as text" if is_text else "as a number"

        for generation, number, ends, revision, mode, screen in itertools.product(
                ("4.6.6", "6.2"), (None, 0, 1000), *[(False, True)] * 4):
            fields = tuple(itertools.compress((4, 6, 7), (revision, mode, screen)))
            layout = Layout(generation, first_number=number, ends=ends, text_fields=fields)
            with self.subTest(layout):
                self.assert_noted(
                    self.assert_reads(layout, stuttering(12)),
                    f"{'frames without numbers' if number is None else 'numbered frames'}, "
                    f"revision {kind(revision)}, driver mode {kind(mode)}, "
                    f"screen size {'as text' if screen else 'in numbers'}")

    def test_finish_with_and_without_a_value(self):
        for value, name in ((b"", "FINISH bare"), (words(7), "FINISH with a value")):
            frames = steady_frames(12, extra=tag(vendor.FINISH) + value + tag(vendor.END))
            self.assert_noted(self.assert_reads(Layout("6.4"), frames), name)

    def test_running_times_become_each_frames_own_also_where_they_wrap(self):
        frames = stuttering()
        for start_us in (0, 123456789, 2**32 - 1000000):
            report = self.read(Layout(running_from_us=start_us).file(frames))
            self.assert_noted(report, "elapsed time as a running total, CPU time as a running")
            for column, field in (("frame_ms", "elapsed_us"), ("cpu_ms", "cpu_us")):
                self.assertEqual(self.column("input", column),
                                 ["", *milliseconds(frames[1:], field)])

    def test_frames_that_slowly_get_longer_are_no_running_total(self):
        frames = [Frame(elapsed_us=16000 + 20 * index) for index in range(200)]
        self.assert_noted(self.assert_reads(Layout(), frames), "elapsed time per frame")

    def test_unknown_counters_are_kept_by_number(self):
        report = self.read(Layout().file(steady_frames(5, extra=tag(0x40, 2) + words(0xF0000000))))
        self.assert_noted(report, "kept by number: 0x400002")
        self.assertEqual(self.column("input", "counter_0x400002"), [str(0xF0000000)] * 5)

    def test_an_unavailable_value_is_no_reading(self):
        self.write(Layout("6.4").file(steady_frames(5)))
        self.assertNotIn("vs_stalled", self.rows("input")[0])

    def test_where_no_reading_fits_the_offset_and_the_bytes_are_given(self):
        good = Layout().file(steady_frames(20))
        data = good + b"\xde\xc0\xad\x0b" + Layout().frame(20, Frame())
        for contents in (data, gzip.compress(data)):
            self.assertRegex(self.refusal(contents),
                             rf"offset {len(good)} .* the bytes there are de c0 ad 0b 00 00 19 00")

    def test_a_cut_file_gives_its_whole_frames(self):
        layout, frames = Layout(), steady_frames(6)
        data, start = layout.file(frames), len(layout.file(frames[:5]))
        for size in range(start + 1, len(data)):
            report = self.read(data[:size])
            self.assertEqual((report["complete"], report["surfaces"][0]["frames"]), (False, 5), size)

    def test_a_file_cut_before_its_first_frame_ends_is_refused(self):
        self.assertIn("no whole frame", self.refusal(Layout().head() + tag(0x19)))

    def test_cut_gzip_gives_the_frames_before_the_cut(self):
        data = gzip.compress(Layout().file(steady_frames(600)))
        report = self.read(data[:len(data) // 2])
        self.assertFalse(report["complete"])
        self.assertIn(report["surfaces"][0]["frames"], range(100, 400))


class VendorUtilisation(formats.TestCase):
    def gpu(self, layout, busy=0.25):
        return self.read(layout.file(steady_frames(60, busy=busy)))["gpu"]

    def test_old_drivers_figures_are_repaired_and_shown_beside_the_true_one(self):
        for model, (generation, wrong), busy in itertools.product(
                ("GC2000", "GC880"), (("4.6.9", 100), ("5.0.11", 0)), (0.005, 0.25, 0.9)):
            with self.subTest(model=model, generation=generation, busy=busy):
                gpu = self.gpu(Layout(generation, renderer=f"Vivante {model}"), busy)
                self.assertAlmostEqual(gpu["busy_percent"], 100 * busy, delta=0.01)
                self.assertEqual((gpu["model"], gpu["vendor_busy_percent"]), (model, wrong))
                self.assertIn("wrong registers", gpu["notes"][0])

    def test_right_figures_are_left_alone(self):
        for layout in (Layout(renderer="Vivante GC3000"), Layout(renderer="Vivante GC2000+"),
                       Layout(cycle_registers="right"), Layout("6.2"), Layout("6.4")):
            gpu = self.gpu(layout)
            self.assertAlmostEqual(gpu["busy_percent"], 25, delta=0.01)
            self.assertIsNone(gpu["vendor_busy_percent"])

    def test_a_generation_without_idle_cycles_gives_no_figure(self):
        self.assertIsNone(self.gpu(Layout("4.6.6"))["busy_percent"])

    def test_one_register_read_twice_is_no_idle_gpu(self):
        """6.2.2 on a GC2000, in the set of counters that has no third count of cycles."""
        report = self.read(Layout("6.2").file(steady_frames(60, busy=0)))
        self.assertIsNone(report["gpu"]["busy_percent"])
        self.assert_noted(report, "the same in every frame")

    def test_the_text_has_both_figures_and_warns_of_the_synchronous_mode(self):
        text = self.vivscope("report", self.write(Layout("4.6.9").file(stuttering())), "-v").stdout
        self.assertRegex(text, r"25\.0%.*vAnalyzer shows 100%")
        self.assertIn("synchronous mode", " ".join(text.split()))


class VendorDump(formats.TestCase):
    def test_each_offset_is_that_of_its_tag(self):
        layout, frames = Layout("6.4"), steady_frames(3)
        frames[1].extra = layout.program(3, "odd", "length")
        data = layout.file(frames)
        for contents in (data, gzip.compress(data)):
            text = self.vivscope("dump", self.write(contents)).stdout
            records = re.findall(r"^ *(\d+) +0x(\w{6}) ", text, re.M)
            self.assertEqual(int(records[-1][0]), len(data) - 4)
            for offset, name in records:
                self.assertEqual(data[int(offset):][:4], words(int(name, 16)))
            self.assertIn("0x030001 elapsed 16707", text)
            self.assertIn("vs_stalled unavailable", text)

    def test_it_shows_the_bytes_that_no_reading_fits(self):
        good = Layout().file(steady_frames(3))
        text = self.vivscope("dump", self.write(good + b"\xde\xc0\xad\x0b"), status=2).stdout
        self.assertIn("frame 2", text)
        self.assertRegex(text, rf"{len(good)}  bytes de c0 ad 0b")
