# SPDX-License-Identifier: MIT
"""--help, the manual, the completion and the option parsers all agree."""

import re
import subprocess

import harness
from harness import BUILD, ROOT, VIVSCOPE

LONG_OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


class Manual(harness.TestCase):
    def setUp(self):
        super().setUp()
        listing = self.vivscope("--help").stdout.split("Example")[0]
        self.helps = {command: self.vivscope(command, "--help").stdout
                      for command in re.findall(r"^  ([a-z]+) ", listing, re.M)}
        self.assertLessEqual({"record", "report", "check", "top", "doctor"}, set(self.helps))

    def options_of(self, command):
        """Those that --help describes, each on a line of its own."""
        lines = re.findall(r"^ {2,6}(-\S.*?)(?:  |$)", self.helps[command], re.M)
        return set(LONG_OPTION.findall(" ".join(lines)))

    def page(self, name):
        result = subprocess.run(["man", "--warnings", "-E", "UTF-8", "-l", BUILD / "man" / name],
                                capture_output=True, text=True, check=True,
                                env={"PATH": "/usr/bin:/bin", "MANWIDTH": "1000", "LANG": "C.UTF-8"})
        self.assertEqual(result.stderr, "", name)
        return " ".join(result.stdout.split())

    def complete(self, *words):
        script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_vivscope; printf "%s\\n" "${COMPREPLY[@]}"')
        return set(subprocess.run(
            ["bash", "-c", script, "bash", ROOT / "packaging/vivscope.bash", VIVSCOPE, *words],
            capture_output=True, text=True, check=True).stdout.split())

    def test_each_help_has_usage_and_an_example_and_fits_a_console(self):
        for command, text in self.helps.items():
            with self.subTest(command):
                self.assertTrue(text.startswith(f"Usage: vivscope {command}"))
                self.assertRegex(text, rf"\nExamples?:\n(.*\n)*.*vivscope {command}")
                self.assertLessEqual(max(map(len, text.splitlines())), 80)

    def test_each_option_in_a_help_is_accepted(self):
        for command in self.helps:
            for option in self.options_of(command):
                with self.subTest(f"{command} {option}"):
                    result = self.vivscope(command, option, "--help", "--help", status=None)
                    self.assertNotIn("unknown option", result.stderr)

    def test_each_page_holds_every_word_of_its_help(self):
        for command, text in self.helps.items():
            with self.subTest(command):
                page = self.page(f"vivscope-{command}.1").lower()
                words = re.findall(r"[\w-]+", text.lower().removeprefix("usage:"))
                self.assertEqual([word for word in words if word not in page], [])
                self.assertIn(f"vivscope-{command}(1)", self.page("vivscope.1"))

    def test_the_format_page_lists_every_counter(self):
        table = "".join(file.read_text() for file in (ROOT / "vpd/counters").glob("*.def"))
        counters = re.findall(r'^COUNTER\(\s*\w+,\s*(0x\w+),\s*"(\w+)"', table, re.M)
        page = self.page("vpdx.5")
        self.assertGreater(len(counters), 100)
        self.assertEqual([name for number, name in counters
                          if f"{name} (id {int(number, 16):#x}" not in page], [])

    def test_the_pages_that_the_code_gives_are_current(self):
        subprocess.run([ROOT / "packaging/man/make-reference", VIVSCOPE, BUILD / "table-list", self.dir],
                       check=True)
        pages = list(self.dir.rglob("*.md"))
        self.assertEqual(len(pages), 4)
        for page in pages:
            self.assertEqual((ROOT / "docs" / page.relative_to(self.dir)).read_text(), page.read_text(),
                             "run 'make docs'")

    def test_each_limit_of_check_is_on_a_figure(self):
        self.assertEqual(set(re.findall(r"\| `(--\S+)` \|", (ROOT / "docs/reference/figures.md").read_text())),
                         {option for option in self.options_of("check") if option[2:5] in ("min", "max")})

    def test_each_link_leads_to_a_page_and_a_heading(self):
        pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("fixtures/*/README.md")]
        reached = set()
        for page in pages:
            for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(f"{page.name}: {file}#{heading}"):
                    target = (page.parent / file).resolve() if file else page
                    self.assertTrue(target.is_file())
                    reached.add(target)
                    if heading:
                        self.assertIn(heading, anchors_of(target))
        self.assertEqual(set(ROOT.glob("docs/**/*.md")) - reached, set())

    def test_completion_offers_the_commands_and_their_options(self):
        self.assertEqual(self.complete(""), {*self.helps, "--help", "--version"})
        self.assertEqual(self.complete("re"), {"record", "report"})
        self.assertEqual(self.complete("check", "--min"), {"--min-fps"})
        for command in self.helps:
            self.assertEqual(self.complete(command, "--"), self.options_of(command) | {"--help"})

    def test_completion_leaves_files_and_the_recorded_command_to_the_shell(self):
        self.assertEqual(self.complete("report", ""), set())
        self.assertIn("sleep", self.complete("record", "--", "slee"))
        self.assertEqual(self.complete("record", "--", "sleep", "--"), set())
