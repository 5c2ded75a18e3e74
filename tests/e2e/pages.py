# SPDX-License-Identifier: MIT
"""What the tests of the HTML pages share: one browser, and a tap on gnuplot."""

import atexit
import functools
import os
import re
import shutil
from collections import namedtuple

import harness
from browser import Browser

# `series` has, for each title, its colour and its points as (x, y).
Chart = namedtuple("Chart", "series labels script")
Series = namedtuple("Series", "colour points")


@functools.cache
def shared_browser():
    browser = Browser()
    atexit.register(browser.close)
    return browser


def unescape(octal):
    return octal.encode().decode("unicode_escape").encode("latin-1").decode()


def parse_chart(script):
    commands, plot, data = re.split(r"^(plot .*)\n", script, maxsplit=1, flags=re.M)
    styles = re.findall(r"linecolor rgb '(#\w+)' title \"(.*?)\"", plot)
    series = {}
    for (colour, title), block in zip(styles, re.split(r"^e\n", data, flags=re.M)):
        points = [tuple(map(float, line.split()[:2])) for line in block.splitlines() if line]
        series[unescape(title)] = Series(colour, points)
    return Chart(series, [unescape(text) for text in re.findall(r'set label "(.*?)"', commands)],
                 script)


class TestCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        if not shutil.which("gnuplot"):
            self.skipTest("gnuplot is not installed")
        self.out = self.dir / "out"

    def fake_gnuplot(self, script):
        """The variables with which this shell script runs in gnuplot's place."""
        program = self.dir / "bin/gnuplot"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return {"PATH": f"{program.parent}:{os.environ['PATH']}"}

    def write_page(self, *arguments):
        """Sets `charts`: by their titles, what the real gnuplot was given."""
        tap = self.fake_gnuplot(f'tee "script.$$" | {shutil.which("gnuplot")} "$@"')
        result = self.vivscope(*arguments, "-o", self.out, env=tap, timeout=600)
        self.charts = {}
        for path in self.dir.glob("script.*"):
            for chart in map(parse_chart, path.read_text().split("reset\n")[1:]):
                self.charts[chart.labels[0]] = chart
            path.unlink()
        return result

    def open_page(self, **screen):
        """Whatever the test does, the page must raise no error and fetch nothing."""
        page = shared_browser()
        page.open(self.out / "index.html", **screen)
        self.addCleanup(lambda: self.assertEqual((page.problems, page.requests), ([], [])))
        self.assertEqual((page.problems, page.requests), ([], []))
        return page

    def show(self, source, *options, **screen):
        """Opens the report of a file, or of one of scenes.py."""
        path = source.save(self.dir / "run.xml") if hasattr(source, "save") else source
        self.write_page("report", path, *options)
        return self.open_page(**screen)


def tiles(page, section):
    return dict(page.each(f"{section} .tile",
                          "[node.children[0].innerText, node.children[1].innerText.trim()]"))


def by_first_cell(page, table):
    return {row[0]: row[1:] for row in page.rows(table)}


def cut_or_squeezed(page, *tables):
    """Those of these tables that are wider than their box, or break a text into a thin column."""
    return [table for table in tables if page.first(table, """
        node.offsetWidth > node.parentNode.clientWidth + 1 ||
        [...node.querySelectorAll("td")].some((cell) => cell.scrollWidth > cell.clientWidth + 1 ||
            cell.clientHeight > 2 * cell.clientWidth)""")]


def pixels_of(page, selector, colour, top_share=1):
    """How many pixels of an image or a canvas, or of its top, have this colour."""
    return page.first(selector, f"""{{
        const copy = new OffscreenCanvas(node.naturalWidth ?? node.width,
                                         node.naturalHeight ?? node.height);
        const pen = copy.getContext("2d");
        pen.drawImage(node, 0, 0);
        const bytes = pen.getImageData(0, 0, copy.width, {top_share} * copy.height).data;
        return new Uint32Array(bytes.buffer).filter((pixel) => pixel ===
            0xff{colour[5:7]}{colour[3:5]}{colour[1:3]}).length;
    }}""")
