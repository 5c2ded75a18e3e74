# SPDX-License-Identifier: MIT
"""Drives a live recorder and tests/recorder/scripted.c, and reads the raw rows."""

import json
import os
import signal
import subprocess
import time
from collections import namedtuple

import harness

PROGRAMS = harness.BUILD / "tests/recorder"
SCRIPTED = PROGRAMS / "scripted"
FAULTS = {"LD_PRELOAD": PROGRAMS / "faults.so"}
MESA = {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_SHADER_CACHE_DISABLE": "true",
        "LP_NUM_THREADS": "0"}
PATIENCE_S = 90
NOBODY = 65534

# From vpd/schema.h.
SURFACE = 1
GAP, EXIT, HUNG_SWAP, NOTE = 1, 3, 4, 7

Step = namedtuple("Step", "name frames start_ns end_ns pid")


def script(text):
    return [SCRIPTED, *text.split()]


def parse_step(line):
    name, *numbers = line.split()
    return Step(name, *map(int, numbers))


class Rows:
    """A file's streams and tables, as they were recorded."""

    def __init__(self, path):
        dump = subprocess.run([PROGRAMS / "rows", path], capture_output=True, check=True)
        whole = json.loads(dump.stdout)
        self.complete = whole["complete"]
        self.properties = whole["streams"][0]["properties"]
        self.tables = whole["streams"][0]["tables"]
        self.surfaces = [stream for stream in whole["streams"]
                         if stream["kind"] == SURFACE and "frames" in stream["tables"]]

    def frames(self, surface=0):
        return self.surfaces[surface]["tables"]["frames"] if self.surfaces else []

    def numbers(self, surface=0):
        return [row["frame"] for row in self.frames(surface)]

    def events(self, kind):
        return [row for row in self.tables.get("events", []) if row["kind"] == kind]

    def notes(self):
        return "\n".join(row["detail"] for row in self.events(NOTE))


class Live:
    """A running command, in a process group that ends with the test."""

    def __init__(self, test, command, env=None, **options):
        self.test = test
        self.errors = test.dir / f"stderr-{time.monotonic_ns()}"
        with open(self.errors, "w") as errors:
            self.process = subprocess.Popen(
                list(map(str, command)), cwd=test.dir, stdout=subprocess.PIPE,
                stderr=errors, text=True, start_new_session=True,
                env={**os.environ, **MESA, **{k: str(v) for k, v in (env or {}).items()}}, **options)
        test.addCleanup(self.end)

    def end(self):
        try:
            os.killpg(self.process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.process.wait()
        self.process.stdout.close()

    def step(self, name):
        """Waits until the script has done a step of this name."""
        for line in self.process.stdout:
            if line.startswith(name + " "):
                return parse_step(line)
        return self.test.fail(f"no step '{name}': {self.errors.read_text()}")

    def wait(self, status=0):
        """Checks the exit status, and returns what went to stderr."""
        self.test.assertEqual(self.process.wait(PATIENCE_S), status, self.errors.read_text())
        return self.errors.read_text()


class TestCase(harness.TestCase):
    def start(self, steps, *options, env=None):
        command = ["--", *script(steps)] if steps else []
        return Live(self, [harness.VIVSCOPE, "record", "-o", "run.vpdx", *options, *command], env)

    def run_script(self, steps, *options, env=None, status=0):
        live = self.start(steps, *options, env=env)
        return live.wait(status)

    def rows(self, name="run.vpdx"):
        return Rows(self.dir / name)

    def touch(self, name):
        (self.dir / name).touch()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            self.assertLess(time.monotonic(), deadline, "waited in vain")
            time.sleep(0.05)

    def until_exists(self, name):
        self.until((self.dir / name).exists)

    def until_rows(self, condition, name="run.vpdx"):
        """Waits until what has reached the file so far meets the condition."""
        def holds():
            try:
                return condition(self.rows(name))
            except subprocess.CalledProcessError:
                return False
        self.until(holds)

    def assert_every_frame(self, count, name="run.vpdx"):
        rows = self.rows(name)
        self.assertTrue(rows.complete, rows.notes())
        self.assertEqual(rows.numbers(), list(range(count)))
        return rows

    def report_text(self, name="run.vpdx"):
        """On one line, since the report wraps its sentences."""
        return " ".join(self.vivscope("report", name, "--verbose").stdout.split())

    def assert_report_says(self, *phrases, name="run.vpdx"):
        text = self.report_text(name)
        for phrase in phrases:
            self.assertIn(phrase, text)

    def require_root(self):
        if os.geteuid() != 0:
            self.skipTest("only root can run a program as another user")
