# SPDX-License-Identifier: MIT
"""Each stated limit on a file, and the worst files below them, under a cap."""

import gzip
import os
import resource

import formats
import log_files
import vpdx_file as vpdx
from vendor_file import INFO, Layout, steady_frames, tag, words

MIB = 1 << 20
# Of the process's own CPU, and far more than these files need.
CPU_CAP_S = 30
DATA_CAP_BYTES = 128 * MIB
WESTON = log_files.weston([1, 1])


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_S, CPU_CAP_S))
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_CAP_BYTES, DATA_CAP_BYTES))


def xml(contents, prologue=""):
    return f'{prologue}<vivscope version="1" complete="true">{contents}</vivscope>'


def xml_table(rows):
    return xml(f'<stream id="1" kind="surface"><table name="frames">{rows}</table></stream>')


def each(template, count):
    return "".join(template.replace("#", str(number)) for number in range(1, count + 1))


def gzip_bomb(head, filler):
    """Members follow each other in a gzip file; these inflate to 4 GiB."""
    return gzip.compress(head) + gzip.compress(filler * (4 * MIB // len(filler))) * 1024


class Limits(formats.TestCase):
    def vivscope(self, *arguments, **options):
        return super().vivscope(*arguments, preexec_fn=cap, errors="replace", **options)

    def assert_refused(self, *cases):
        for message, contents in cases:
            with self.subTest(message):
                self.assertRegex(self.refusal(contents), message)

    def test_vpdx(self):
        one = vpdx.surface(1)
        self.assert_refused(
            ("limit of 16 MiB", vpdx.file(vpdx.block(one, inflated_bytes=2**32 - 1))),
            ("stated size", vpdx.file(vpdx.block(bytes(64 * MIB), inflated_bytes=100))),
            ("text .* limit of 262144", vpdx.file(vpdx.block(vpdx.section(vpdx.TEXT, b"x" * 262145)))),
            ("surfaces .* limit of 65536", vpdx.file(vpdx.block(b"".join(map(vpdx.surface, range(1, 65537)))))),
            ("4096 rows a section", vpdx.file(vpdx.block(one + vpdx.frames(4097)))),
            ("1024 columns", vpdx.file(vpdx.block(one + vpdx.frames(1, 1025)))),
            ("4194304 cells a block", vpdx.file(vpdx.block(one + vpdx.frames(4096, 1000) * 2))))

    def test_a_small_vpdx_cannot_claim_a_huge_recording(self):
        for contents in (vpdx.frames(4096) * 200, vpdx.frames(4096, 1000),
                         vpdx.section(99, bytes(15 * MIB))):
            self.assert_refused(("for each byte of the file",
                                 vpdx.file(*[vpdx.block(vpdx.surface(1) + contents)] * 400)))

    def test_gzip_that_inflates_without_end(self):
        self.assert_refused(*(("limit of 256 times its size", gzip_bomb(head, filler)) for head, filler in (
            (vpdx.file(), b"\0"), (Layout().file(steady_frames(2)), tag(0xFF)),
            (b"frame_ms\n16.7\n", b"\n"), (WESTON.encode(), b" "),
            (b'<vivscope version="1" complete="true">', b"<!---->"))))

    def test_vpd(self):
        whole = Layout().file(steady_frames(2))
        unknown = b"".join(tag(0x40 + number // 200, 1 + number % 200) + words(1) for number in range(257))
        self.assert_refused(
            ("limit of 256 KiB", whole + tag(INFO, 1) + words(2**32 - 1)),
            ("unknown counters than the limit of 256", Layout().file(steady_frames(2, extra=unknown))))

    def test_csv(self):
        self.assert_refused(
            ("limit of 2048 cells", "frame_ms,frame\n" + "1," * MIB),
            ("1 MiB; is a quote left open", 'frame_ms,process\n1,"' + "x" * 20 * MIB),
            ("surfaces than the limit of 4095", "frame_ms,pid\n" + each("16.7,#\n", 4096)),
            ("limit of 18 years", "frame_ms\n" + "500000000000\n" * 2))

    def test_json(self):
        self.assert_refused(
            ("limit of 16 levels", WESTON + '{"a":' + "[" * MIB),
            ("limit of 64 KiB", WESTON + '{"a":"' + "x" * 20 * MIB),
            ("surfaces than the limit",
             WESTON + each('{"T":[200,#],"N":"core_commit_damage","ws":#}', 65536)),
            ("limit of 65536", WESTON + each('{"id":#}', 65537)))

    def test_xml(self):
        self.assert_refused(
            ("nesting limit", xml_table("<row>" * MIB)),
            ("limit of 1024 attributes", xml_table("<row " + each('a#="1" ', 200000) + "/>")),
            ("or 8 MiB", xml_table('<row name="' + "x" * 20 * MIB)),
            ("text is past the limit of 262144", xml_table(f'<row name="{"x" * 262145}"/>')),
            ("limit of 1024 columns", xml_table(each('<row counter_0x4#="1"/>', 1025))),
            ("limit of 65536", xml(each('<stream id="#" kind="surface"/>', 65536))),
            ("limit of 256", xml('<stream id="0" kind="system">'
                                 + each('<property name="#" value=""/>', 257) + "</stream>")),
            ("limit of 73 years", xml_table(f'<row time="{2**62}"/>')))

    def test_xml_opens_no_other_file_and_expands_no_entity(self):
        """Opening this pipe would block until the test's timeout."""
        os.mkfifo(self.dir / "pipe")
        laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
        for doctype in ('SYSTEM "pipe"', '[<!ENTITY e9 SYSTEM "pipe">]',
                        '[<!ENTITY % p SYSTEM "pipe"> %p;]', f'[<!ENTITY e0 "ha">{laughs}]'):
            self.assert_refused(("DOCTYPE is not allowed", xml("&e9;", f"<!DOCTYPE vivscope {doctype}>")))
        self.assert_refused(("does not belong here", xml(
            '<include xmlns="http://www.w3.org/2001/XInclude" href="pipe"/>')))

    def test_files_just_inside_the_limits_are_read(self):
        self.assertEqual(len(self.read("frame_ms,pid\n" + each("16.7,#\n", 4095))["surfaces"]), 4095)
        self.write(xml_table(f'<row time="1" slowest_call="{"x" * 262144}"/>'))
        self.assertIn("x" * 262144, self.export("input", "xml").read_text())

    def test_files_that_would_take_a_quadratic_reader_hours(self):
        count = 200000
        false_header = vpdx.block(os.urandom(MIB))[:34]
        for name, contents in (
                ("distinct texts", "frame_ms,slowest_call\n" + each("16.7,gl#\n", count)),
                ("rows in reverse", xml_table("".join(f'<row time="{n}000000"/>' for n in range(count, 0, -1)))),
                ("groups that never end", Layout().file(steady_frames(2, extra=tag(9) * count))),
                ("commits never shown", WESTON + each('{"T":[2#,0],"N":"core_commit_damage","ws":2}'
                                                      '{"T":[2#,1],"N":"core_flush_damage","ws":2,"wo":1}', count // 2)),
                ("block headers with no block", formats.RECORDING.read_bytes() + false_header * count)):
            with self.subTest(name):
                self.export(self.write(contents), "csv")
