# SPDX-License-Identifier: MIT
"""What the tests of file formats share. The writers are in tests/formats/."""

import csv
import io
import sys

import harness

sys.path.insert(0, str(harness.ROOT / "tests/formats"))

FIXTURES = harness.FIXTURES / "formats"
RECORDING = FIXTURES / "version-1.vpdx"
SYSTEM = FIXTURES / "system.xml"


class TestCase(harness.TestCase):
    def write(self, contents, name="input"):
        """The name has no extension, since a file is known by its content."""
        (self.dir / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def read(self, contents, *options):
        return self.report(self.write(contents), *options)

    def refusal(self, contents):
        """The message, which has to name the file."""
        result = self.vivscope("report", self.write(contents), status=2)
        self.assertEqual(result.stdout, "")
        self.assertTrue(result.stderr.startswith("vivscope: input: "), result.stderr)
        return result.stderr

    def export(self, path, form, *options, name="exported"):
        self.vivscope("export", path, "--format", form, "-o", name, *options)
        return self.dir / name

    def rows(self, path, *options):
        text = self.export(path, "csv", *options, name="rows.csv").read_text()
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def column(self, path, name, *options):
        return [row[name] for row in self.rows(path, *options)]

    def assert_noted(self, report, text):
        self.assertIn(text, "\n".join(report["notes"]))
