# SPDX-License-Identifier: MIT
"""Outputs take the place of our own files only, are whole, and keep secrets."""

import os
import re
import resource
import shutil
import stat
import tarfile
from xml.sax.saxutils import quoteattr

import formats
import harness
from formats import FIXTURES, RECORDING, SYSTEM

import vpdx_file as vpdx

FORMS = ("vpd", "csv", "xml", "perfetto")
LOG = "frame_ms\n" + "16.7\n" * 50
OTHERS_JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="ui" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="ui" name="login"/>
  </testsuite>
</testsuites>
"""


def with_room_for(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


class TestCase(formats.TestCase):
    def files(self, folder="."):
        return {each.name: each.read_bytes() for each in (self.dir / folder).iterdir() if each.is_file()}

    def assert_refused(self, name, *command):
        folder = os.path.dirname(name)
        before = self.files(folder)
        self.assertRegex(self.vivscope(*command, status=2).stderr, f"{name}.* not replaced")
        self.assertEqual(self.files(folder), before)

    def unpack_released(self):
        with tarfile.open(FIXTURES / "outputs-0.1.0.tar.xz") as archive:
            archive.extractall(self.dir)


class OwnFiles(TestCase):
    def test_an_export_replaces_only_its_own_kind(self):
        self.unpack_released()
        others = [self.write(RECORDING.read_bytes(), "other.vpdx"), self.write(LOG, "log.csv"),
                  self.write('{"displayTimeUnit":"ms","traceEvents":[{"ph":"B"}]}', "chrome.json"),
                  self.write(b"\0\0\1\0VP20\0\0\2\0\1\0\2\0\x13\0\0\0Vivante Corporation", "vendor.vpd"),
                  "junit.xml"]
        (self.dir / "dangling").symlink_to("absent")
        for form in FORMS:
            for name in (*others, "dangling", *(f"export.{each}" for each in FORMS if each != form)):
                self.assert_refused(name, "export", SYSTEM, "--format", form, "-o", name)
            for name in (f"export.{form}", self.write("", "empty")):
                for source in (RECORDING, SYSTEM):
                    before = (self.dir / name).read_bytes()
                    self.assertNotEqual(self.export(source, form, name=name).read_bytes(), before)

    def test_every_variant_of_an_export_is_known_again(self):
        for generation in ("4.6.6", "4.6.9", "6.2", "6.4", "5.0.11"):
            self.export(RECORDING, "vpd", "--generation", generation, name="vpd")
        for options in (("--samples",), ("--table", "events"), ()):
            self.export(SYSTEM, "csv", *options, name="csv")

    def test_junit_replaces_only_its_own(self):
        self.unpack_released()
        check = ("check", self.write(LOG), "--max-frame")
        for name in (self.write(OTHERS_JUNIT, "tests.xml"), "export.xml"):
            self.assert_refused(name, *check, 20, "--junit", name)
        for limit, failures in ((1, 1), (20, 0)):
            self.vivscope(*check, limit, "--junit", "junit.xml", status=failures)
            self.assertIn(f'failures="{failures}"', (self.dir / "junit.xml").read_text())

    def test_a_page_refuses_to_replace_and_never_deletes_the_users_files(self):
        log = self.write(LOG)
        (self.dir / "site").mkdir()
        for command, name in ((("report", log), "site/index.html"), (("report", log), "site/histogram.png"),
                              (("compare", log, log), "site/index.html"),
                              (("compare", log, log), "site/compare-histogram.png")):
            self.write("mine", name)
            self.assert_refused(name, *command, "-o", "site")
            (self.dir / name).unlink()
        self.write("mine", "site/timeline.png")
        self.vivscope("report", log, "-o", "site")
        self.assertEqual(self.files("site")["timeline.png"], b"mine")

    def test_a_page_replaces_the_one_before_with_all_its_charts(self):
        self.unpack_released()
        log = self.write(LOG)
        for number, command in enumerate((("compare", log, log), ("report", log))):
            chart = next(each for each in (self.dir / "page").glob("*histogram.png"))
            shutil.copy(chart, self.dir / f"page/copy-{number}.png")
            self.vivscope(*command, "-o", "page")
            self.vivscope(*command, "-o", command[0])
            self.assertEqual(set(self.files("page")) - set(self.files(command[0])),
                             {f"copy-{each}.png" for each in range(number + 1)})
        (self.dir / "page/index.html").unlink()
        self.vivscope("report", log, "-o", "page")
        with open(self.dir / "page/histogram.png", "r+b") as drawn_on:
            drawn_on.seek(100)
            drawn_on.write(b"arrow")
        self.assert_refused("page/histogram.png", "report", log, "-o", "page")

    def test_record_moves_only_a_recording_aside(self):
        for options in ((), ("--last", 5)):
            self.assert_refused(self.write("notes"), "record", "-o", "input", *options, "--", "true")
        self.record("true", name=self.write(RECORDING.read_bytes()))
        self.assertEqual(self.files()["input.1"], RECORDING.read_bytes())


class WholeOrAbsent(TestCase):
    def test_junit_that_does_not_fit_leaves_no_part_and_no_earlier_pass(self):
        check = ("check", self.write(LOG), "--max-frame", 20, "--junit", "junit.xml")
        self.vivscope(*check)
        for _ in range(2):
            self.assertIn("junit.xml: File too large", self.vivscope(*check, status=2, **with_room_for(99)).stderr)
            self.assertEqual(list(self.files()), ["input"])

    def test_a_page_that_does_not_fit_leaves_the_one_before(self):
        self.unpack_released()
        before = self.files("page")
        log = self.write(LOG)
        self.vivscope("report", log, "-o", "whole")
        room = len(self.files("whole")["index.html"]) - 1
        self.assertIn("index.html: File too large",
                      self.vivscope("report", log, "-o", "page", status=2, **with_room_for(room)).stderr)
        self.assertEqual(self.files("page"), before)


class Secrets(TestCase):
    def outputs(self, path, *options, page=True):
        """All that can be made from a file, as text."""
        commands = [("report", path), ("report", path, "--json"), ("compare", path, path, "--json"),
                    ("compare", path, path), ("export", path, "--format", "csv", "--table", "threads", "-o", "-")]
        texts = [self.vivscope(*command, *options).stdout for command in commands]
        texts += [self.export(path, form, *options, name=form).read_text("latin-1") for form in FORMS]
        for command in (("report", path), ("compare", path, path))[:2 * page]:
            self.vivscope(*command, *options, "-o", "page")
            texts.append((self.dir / "page/index.html").read_text())
        return "\n".join(texts)

    def test_arguments_are_not_stored(self):
        (self.dir / "my app").symlink_to(shutil.which("true"))
        path = self.record("./my app", "--password=hunter2")
        self.assertIn(r'"command"="./my\ app"' + "\n", self.vivscope("dump", path).stdout)

    def test_arguments_in_old_files_are_never_shown(self):
        command = "./dash --password=hunter2 " + "x" * 2000 + "hunter2"
        path = self.write(SYSTEM.read_text().replace(
            "<property ", f'<property name="command"\nvalue="{command}"/>\n<property ', 1).replace(
            "</vivscope>", '<stream id="99" kind="client"><property name="process" value="web --key=hunter2"/>'
            "</stream></vivscope>"))
        old = self.write(vpdx.file(vpdx.block(vpdx.system(command=command))), "old.vpdx")
        for text in (self.outputs(path), self.vivscope("dump", path).stdout, self.vivscope("dump", old).stdout,
                     self.export(old, "xml").read_text()):
            self.assertIn("./dash", text)
            self.assertNotIn("hunter2", text)

    def test_outputs_are_as_private_as_the_most_private_input(self):
        def mode(name):
            return stat.S_IMODE((self.dir / name).stat().st_mode)

        public, private = self.write(LOG, "public"), self.write(LOG, "private")
        (self.dir / public).chmod(0o644)
        for name, file_mode in ((public, 0o644), (private, 0o640), (private, 0o600)):
            (self.dir / name).chmod(file_mode)
            self.vivscope("export", name, "--format", "xml", "-o", "xml", umask=0o022)
            self.vivscope("check", name, "--max-frame", 20, "--junit", "junit", umask=0o022)
            self.assertEqual((mode("xml"), mode("junit")), (file_mode, file_mode))
        for command in (("report", private), ("compare", private, public)):
            self.vivscope(*command, "-o", command[0], umask=0)
            self.assertEqual(mode(command[0]), 0o700)
            self.assertEqual({mode(each) for each in (self.dir / command[0]).iterdir()}, {0o600})
        self.vivscope("export", private, "--share", "--format", "xml", "-o", "shared", umask=0o022)
        self.assertEqual(mode("shared"), 0o644)

    def test_share_lets_no_text_of_any_table_through(self):
        """Tables and columns come from the source, so a new one is tried too."""
        tables = re.findall(r'\[VPD_TABLE_\w+\] = "(\w+)"', (harness.ROOT / "vpd/table.c").read_text())
        columns = re.findall(r'"(\w+)", TEXT,', "".join(
            each.read_text() for each in (harness.ROOT / "vpd/counters").iterdir()))
        self.assertLessEqual({"name", "detail", "vertex_source"}, set(columns))
        ours = {"frames": "slowest_call", "calls": "name", "not_measured": "name"}

        def rows(table):
            # Of an exit or a gap (1 and 3), the recorder itself words the detail.
            for kind in (2, *range(4, 30)):
                for text in ("/home/secret/file", "read /home/secret x" if table == "threads" else "secret"):
                    yield f'<row time="1040000000" pid="999" tid="999" kind="{kind}" ' + " ".join(
                        f"{column}={quoteattr(text)}" for column in columns
                        if "/" in text or column != ours.get(table)) + "/>"

        properties = {"command": "/home/secret/dashboard", "host": "secret", "log.secret": "1",
                      "env.QT_QPA_EGLFS_KMS_CONFIG": "secret.json", "env.FB_MULTI_BUFFER": "3",
                      "compositor": "secret", "description": "secret", "soc": "i.MX6Q", "unit_bits": "0x7e"}
        extra = "".join(f'<property name="{key}" value="{value}"/>' for key, value in properties.items())
        extra += "".join(f'<table name="{table}">{"".join(rows(table))}</table>' for table in tables)
        path = self.write(SYSTEM.read_text().replace("</stream>", extra + "</stream>", 1).replace(
            "</vivscope>", '<stream id="99" kind="client"><property name="process" value="secret"/>'
            '<property name="pid" value="999"/></stream></vivscope>'), "secret.xml")

        private, shared = self.outputs(path, page=False), self.outputs(path, "--share")
        for word in ("secret", "gl_Position", "map.db"):
            self.assertIn(word, private)
            self.assertEqual(re.findall(f".{{0,60}}{word}", shared), [])
        for word in ("dashboard", "program 1", "i.MX6Q", "FB_MULTI_BUFFER", "unit_bits"):
            self.assertIn(word, shared)

    def test_share_changes_no_figure_and_no_cause(self):
        def findings(*options):
            report = self.report(path, *options)
            return report["verdict"]["cause"], report["gpu"]["busy_percent"], [
                (each["frame_ms"], each["missed_vblanks"], [(stall["frame"], stall["cause"]) for stall in each["stalls"]])
                for each in report["surfaces"]]

        for path in sorted((harness.FIXTURES / "virtual-board").glob("*.vpdx")):
            self.assertEqual(findings("--share"), findings(), path.name)

    def test_share_names_only_the_command_where_several_programs_draw(self):
        def names(path):
            return {each["process"] for each in self.report(path, "--share")["surfaces"]}

        folder = harness.FIXTURES / "virtual-board"
        self.assertEqual(names(folder / "kmscube-atomic.vpdx"), {"kmscube"})
        self.assertEqual(names(folder / "pair-traced.vpdx"), {"program 1", "program 2"})
        xml = self.export(folder / "pair-traced.vpdx", "xml").read_text()
        self.assertEqual(names(self.write(re.sub(r'("command" value=)"[^"]*"', r'\1"/opt/light"', xml))),
                         {"light", "program 1"})

    def test_share_keeps_the_kind_of_a_wait(self):
        path = self.write(SYSTEM.read_text().replace("read map.db", "read pipe:[77]"))
        self.assertEqual([row["detail"] for row in self.rows(path, "--table", "threads", "--share")], ["read pipe:[77]"])
        self.assertEqual([row["detail"] for row in self.rows(SYSTEM, "--table", "threads", "--share")], ["read"])

    def test_share_hides_the_window_titles_of_a_log(self):
        path = self.write("process,pid,frame_ms\n" + "secret,7,16.7\n" * 9)
        self.assertEqual(self.report(path, "--share")["surfaces"][0]["process"], "program 1")
