#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs the cmocka programs and the end-to-end tests, and counts them together."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UNIT_TIMEOUT_S = 600
TAP_RESULT = re.compile(r"(ok|not ok) \d+ (?:- )?(# SKIP )?(\S+)( # SKIP)?")


class Tally:
    """Prints each result as it comes, and failures and skips again at the end."""

    def __init__(self):
        self.passed = 0
        self.failures = []
        self.skips = []

    def add_pass(self, name, seconds=0.0):
        self.passed += 1
        print(f"ok    {name}" + (f" ({seconds:.0f} s)" if seconds >= 2 else ""))

    def add_failure(self, name, detail):
        self.failures.append((name, detail))
        print(f"FAIL  {name}")

    def add_skip(self, name, reason):
        self.skips.append((name, reason))
        print(f"skip  {name}")

    def print_summary(self):
        for name, detail in self.failures:
            print(f"\n==== FAIL {name}\n{detail.rstrip()}")
        print()
        for name, reason in self.skips:
            print(f"skipped {name}: {reason}")
        if self.skips:
            print(f"{len(self.skips)} skipped")
        print(f"{self.passed} passed, {len(self.failures)} failed")


class TallyResult(unittest.TestResult):
    """Hands unittest's results to a Tally, one for each test."""

    def __init__(self, tally):
        super().__init__()
        self.tally = tally
        self.started_s = time.monotonic()

    def startTest(self, test):
        super().startTest(test)
        self.started_s = time.monotonic()

    def addSuccess(self, test):
        self.tally.add_pass(test.id(), time.monotonic() - self.started_s)

    def addError(self, test, err):
        super().addError(test, err)
        self.tally.add_failure(test.id(), self.errors[-1][1])

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err is not None:
            self.addError(subtest, err)

    def addSkip(self, test, reason):
        self.tally.add_skip(test.id(), reason)

    def addExpectedFailure(self, test, err):
        self.tally.add_skip(test.id(), f"known to fail: {err[1]}")

    def addUnexpectedSuccess(self, test):
        self.tally.add_failure(test.id(), "passed, but is marked as known to fail")


def run_unit_program(program, tally):
    """A crash, a leak or a sanitizer's report fails the program as a whole."""
    try:
        result = subprocess.run(
            [program], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "TAP"}, text=True,
            errors="replace", timeout=UNIT_TIMEOUT_S, check=False)
    except subprocess.TimeoutExpired:
        tally.add_failure(program.name, f"still running after {UNIT_TIMEOUT_S} s")
        return
    failures_before = len(tally.failures)
    said = ""
    for line in result.stdout.splitlines():
        match = TAP_RESULT.match(line)
        if not match:
            said = line
            continue
        name = f"{program.name}.{match[3]}"
        if match[2] or match[4]:
            tally.add_skip(name, said)
        elif match[1] == "ok":
            tally.add_pass(name)
        else:
            tally.add_failure(name, result.stdout)
    if result.returncode != 0 and len(tally.failures) == failures_before:
        tally.add_failure(program.name, f"{result.stdout}exit status {result.returncode}")


def each_test(suite):
    for entry in suite:
        if isinstance(entry, unittest.TestSuite):
            yield from each_test(entry)
        else:
            yield entry


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only names that hold one of these")
    parser.add_argument("--unit", nargs="*", type=Path, default=[], help="cmocka programs")
    parser.add_argument("--folder", type=Path, default=ROOT / "tests/e2e",
                        help="where the test_*.py files are")
    options = parser.parse_args()

    def chosen(name):
        return not options.words or any(word in name for word in options.words)

    # No report of a test may ask a server for debug files.
    os.environ.pop("DEBUGINFOD_URLS", None)
    # A shell's background job ignores SIGINT, and would hand that down to what the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)
    sys.path.append(str(ROOT / "tests/e2e"))
    tally = Tally()
    for program in options.unit:
        if chosen(program.name):
            run_unit_program(program.resolve(), tally)
    found = unittest.defaultTestLoader.discover(str(options.folder.resolve()))
    unittest.TestSuite(test for test in each_test(found) if chosen(test.id())).run(
        TallyResult(tally))
    if not (tally.passed or tally.failures or tally.skips):
        sys.exit(f"no test's name holds any of: {' '.join(options.words)}")
    tally.print_summary()
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
