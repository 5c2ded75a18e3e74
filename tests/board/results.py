# SPDX-License-Identifier: MIT
"""What a job left on the virtual board: recordings, and the truth beside them."""

import bisect
import json
import re
import statistics
import subprocess
import unittest
from collections import defaultdict, namedtuple
from functools import cached_property

from board import BUILD
from harness import VIVSCOPE

NS_PER_MS = 1_000_000
NS_PER_S = 1_000_000_000
# From vpd/schema.h.
INTRUSION, GPU_OFF, GPU_ON, START, STOP = 2, 5, 6, 8, 9
IMPOSSIBLE = 2
EVERY_3D_UNIT, TEXTURE_UNIT = 0xfd, 0x80

Draw = namedtuple("Draw", "start end primitives busy_us")
Stop = namedtuple("Stop", "start end")
Weights = namedtuple("Weights", "per_primitive per_busy_us")


def vivscope(*arguments):
    return subprocess.run([VIVSCOPE, *arguments], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def log_lines(path, kind):
    """The fields after `kind` in each line that starts with it."""
    lines = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return [fields[1:] for fields in lines if fields[0] == kind]


def logged_times(path, kind):
    return [int(fields[0]) for fields in log_lines(path, kind)]


def gaps(times):
    return [later - earlier for earlier, later in zip(times, times[1:])]


def typical_fps(times):
    return NS_PER_S / statistics.mean(gaps(times))


def missed_vblanks(shown, period_ns):
    return sum(round(gap / period_ns) - 1 for gap in gaps(shown))


class Run:
    """One recording. Times are nanoseconds on the guest's clock."""

    def __init__(self, folder, name):
        self.folder = folder
        self.name = name

    def file(self, extension):
        return self.folder / f"{self.name}.{extension}"

    @cached_property
    def report(self):
        return json.loads(vivscope("report", self.file("vpdx"), "--json"))

    @cached_property
    def tables(self):
        """The rows of each table, of all streams, with their numeric cells."""
        tables = defaultdict(list)
        for line in vivscope("dump", self.file("vpdx")).splitlines():
            cells = re.findall(r' (\w+)=(-?\d+)\b', re.sub(r'"(\\.|[^"\\])*"', "", line))
            if cells:
                tables[line.split()[0]].append({name: int(value) for name, value in cells})
        return tables

    def events(self, kind):
        return [row for row in self.tables["events"] if row["kind"] == kind]

    @property
    def span(self):
        return self.events(START)[0]["time"], self.events(STOP)[0]["time"]

    @property
    def not_measured(self):
        return {entry["what"]: entry["why"] for entry in self.report["not_measured"]}

    @cached_property
    def draws(self):
        return [Draw(*map(int, fields)) for fields in log_lines(self.file("gpu"), "draw")]

    @cached_property
    def stops(self):
        return [Stop(*map(int, fields)) for fields in log_lines(self.file("gpu"), "stop")]

    @cached_property
    def weights(self):
        return {name: Weights(*map(int, numbers))
                for name, *numbers in log_lines(self.file("gpu"), "signal")}

    def true_units(self, time):
        draw = self.draws[max(bisect.bisect(self.draws, (time,)) - 1, 0)]
        if not draw.start <= time < draw.end:
            return 0
        return EVERY_3D_UNIT - (0 if 2 * time < draw.start + draw.end else TEXTURE_UNIT)

    def true_busy_percent(self, start, end, primitives=None):
        """Of the whole GPU, or of the draws with that many primitives."""
        busy = sum(max(0, min(draw.end, end) - max(draw.start, start)) for draw in self.draws
                   if primitives in (None, draw.primitives))
        return 100 * busy / (end - start)


class BoardTest(unittest.TestCase):
    """Checks the results of jobs/`job`.sh."""

    job = None

    @property
    def folder(self):
        return BUILD / "results" / self.job

    def text(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def recording(self, name):
        log = self.text(f"{name}.log")
        self.assertTrue(log.endswith("exit status 0\n"), log)
        run = Run(self.folder, name)
        self.assertTrue(run.report["complete"])
        return run
