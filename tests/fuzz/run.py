#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs libFuzzer targets for some CPU time, or for a seeded number of inputs."""

import argparse
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from seeds import ROOT, seeds

MAX_INPUT_BYTES = 16384
SECONDS_FOR_ONE_INPUT = 60
SHORTEST_ROUND_S = 60
MEMORY_MB = 2048


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seeded_corpus(program, name, fresh):
    corpus = program.parent / ("seeded" if fresh else "corpus") / name
    if fresh:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds(name)):
        (corpus / f"seed-{index}").write_bytes(seed)
    return corpus


def fuzz(program, seconds, runs):
    """libFuzzer's own limit is wall time, so it is restarted until it has had its share."""
    name = program.name.removeprefix("fuzz-")
    corpus = seeded_corpus(program, name, fresh=not seconds)
    kept = ROOT / "fixtures/fuzz" / name
    start_s = children_cpu_s()
    used_s = inputs = 0
    while True:
        limits = ([f"-max_total_time={max(round(seconds - used_s), SHORTEST_ROUND_S)}"]
                  if seconds else ["-seed=1", f"-runs={runs}"])
        result = subprocess.run(
            [program, *limits, f"-max_len={MAX_INPUT_BYTES}", f"-timeout={SECONDS_FOR_ONE_INPUT}",
             f"-rss_limit_mb={MEMORY_MB}", f"-artifact_prefix={program}-", corpus,
             *([kept] if kept.is_dir() else [])],
            capture_output=True, text=True, errors="replace", check=False)
        used_s = children_cpu_s() - start_s
        done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr)
        if result.returncode != 0 or not done:
            report = [line for line in result.stderr.splitlines() if not re.match(r"#\d+\t", line)]
            print(f"FAIL  {name} after {used_s:.0f} s of CPU", *report[-60:],
                  f"Once mended, keep the input in {kept}/", sep="\n", flush=True)
            return False
        inputs += int(done[1])
        if used_s >= (seconds or 0):
            print(f"ok    {name}: {inputs} inputs in {used_s:.0f} s of CPU, {done[2]} edges",
                  flush=True)
            return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=int, help="of CPU for each target; its corpus grows")
    length.add_argument("--runs", type=int, help="for each target, from the seeds alone")
    parser.add_argument("programs", nargs="+", type=Path)
    options = parser.parse_args()
    passed = [fuzz(program, options.seconds, options.runs) for program in options.programs]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
