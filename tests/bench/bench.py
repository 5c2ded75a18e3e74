#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints each figure beside its target and its peers. Arguments choose groups."""

import sys
import tempfile
from pathlib import Path

import capture
import etnaviv
import measure
import reports
import stacks

GROUPS = (capture.render_thread, capture.gl_calls, capture.board_files, capture.recorder,
          capture.simulated_day, etnaviv.etnaviv, reports.long_reports, reports.exports,
          reports.scaling,
          stacks.stacks_on_the_board, stacks.stacks_in_a_report)


def main(words):
    chosen = [group for group in GROUPS
              if not words or any(word in group.__name__ for word in words)]
    if not chosen:
        sys.exit("the groups are " + ", ".join(group.__name__ for group in GROUPS))
    for group in chosen:
        print(group.__name__, flush=True)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=measure.BUILD) as folder:
            group(Path(folder))
    if measure.known_misses:
        print("Over the target, as docs/internals/performance.md says, and under the ceiling:",
              *measure.known_misses, sep="\n  ", flush=True)
    if measure.failures:
        sys.exit("Failed: " + "; ".join(measure.failures))
    if not measure.known_misses:
        print("Every target is met.")


if __name__ == "__main__":
    main(sys.argv[1:])
