#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs libFuzzer targets for a time, or for a seeded number of inputs."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

from seeds import ROOT, seeds

MAX_INPUT_BYTES = 16384
SECONDS_FOR_ONE_INPUT = 60
MEMORY_MB = 2048


def fuzz(program, limits, fresh):
    name = program.name.removeprefix("fuzz-")
    corpus = program.parent / ("seeded" if fresh else "corpus") / name
    if fresh:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds(name)):
        (corpus / f"seed-{index}").write_bytes(seed)
    kept = ROOT / "fixtures/fuzz" / name

    result = subprocess.run(
        [program, *limits, f"-max_len={MAX_INPUT_BYTES}", f"-timeout={SECONDS_FOR_ONE_INPUT}",
         f"-rss_limit_mb={MEMORY_MB}", f"-artifact_prefix={program}-", corpus,
         *([kept] if kept.is_dir() else [])],
        capture_output=True, text=True, errors="replace", check=False)
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+).*Done \d+ runs in (\d+)", result.stderr, re.S)
    if result.returncode == 0 and done:
        print(f"ok    {name}: {done[1]} inputs in {done[3]} s, {done[2]} edges", flush=True)
        return True
    report = [line for line in result.stderr.splitlines() if not re.match(r"#\d+\t", line)]
    print(f"FAIL  {name}", *report[-60:], f"Once mended, keep the input in {kept}/",
          sep="\n", flush=True)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=int, help="for each target; its corpus grows")
    length.add_argument("--runs", type=int, help="for each target, from the seeds alone")
    parser.add_argument("programs", nargs="+", type=Path)
    options = parser.parse_args()
    limits = ([f"-max_total_time={options.seconds}"] if options.seconds
              else ["-seed=1", f"-runs={options.runs}"])
    passed = [fuzz(program, limits, fresh=not options.seconds) for program in options.programs]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
