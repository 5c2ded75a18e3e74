# SPDX-License-Identifier: MIT
"""What a full report costs, and how that grows with the size of the file."""

import subprocess
import sys

from measure import MB, PROGRAMS, VIVSCOPE, run, show

HOUR_FRAMES = 3600 * 60
USUAL_STALLS = 1000
WORST_FRAME_MS = "216."  # synthesize.c plants one frame of 13 periods
# Ten times the frames may cost this many times as much, which allows for noise.
LINEAR = 13


def synthesize(folder, frames, stall_every):
    path = folder / f"{frames}-{stall_every}.vpdx"
    with open(path, "wb") as file:
        subprocess.run([PROGRAMS / "synthesize", str(frames), str(stall_every)], stdout=file,
                       check=True)
    return path


def report(path, tries=1):
    costs = [run(VIVSCOPE, "report", path, "-o", path.parent / "report") for _ in range(tries)]
    return min(costs, key=lambda cost: cost.seconds)


def long_reports(folder):
    page = folder / "report/index.html"
    hour = report(synthesize(folder, HOUR_FRAMES, USUAL_STALLS), 3)
    show("report of 1 hour", hour.seconds, "s", 1, f"CPU time {hour.cpu_seconds:.2f}",
         ceiling=1.6)
    day = report(synthesize(folder, 24 * HOUR_FRAMES, USUAL_STALLS))
    show("report of 24 hours", day.seconds, "s", 3, f"CPU time {day.cpu_seconds:.2f}",
         ceiling=7)
    show("its memory", day.peak_bytes / MB, "MB", 500)
    show("its page", page.stat().st_size / MB, "MB", 10)
    if WORST_FRAME_MS not in page.read_text():
        sys.exit("the page has lost the worst frame")
    blank = folder / "blank.html"
    blank.write_text("<!DOCTYPE html>")
    opened = [min(run("chromium", "--headless", "--no-sandbox", f"--user-data-dir={folder}/profile",
                      f"--screenshot={folder}/page.png", path.as_uri()).seconds for _ in range(3))
              for path in (page, blank)]
    show("Chromium starts and shows it", opened[0], "s", beside=f"an empty page {opened[1]:.2f}")


def exports(folder):
    path = synthesize(folder, HOUR_FRAMES, USUAL_STALLS)
    csv_s, trace_s = (min(run(VIVSCOPE, "export", path, "--format", kind, "-o", folder / kind).cpu_seconds
                          for _ in range(3)) for kind in ("csv", "perfetto"))
    show("Perfetto export of 1 hour, against the CSV", trace_s / csv_s, "times", 2,
         f"CPU time {trace_s:.2f} s, {csv_s:.2f} s")


def converted(path, kind):
    if kind == "vpdx":
        return path
    target = path.with_suffix(f".{kind}")
    run(VIVSCOPE, "export", path, "--format", kind, "-o", target)
    return target


def scaling(folder):
    for stall_every, name in ((USUAL_STALLS, "few stalls"), (1, "all stalls")):
        files = [synthesize(folder, frames, stall_every) for frames in (HOUR_FRAMES, 10 * HOUR_FRAMES)]
        for kind in ("vpdx", "vpd", "csv"):
            paths = [converted(path, kind) for path in files]
            small, large = map(report, paths)
            show(f".{kind}, {name}: CPU time at 10 times", large.cpu_seconds / small.cpu_seconds,
                 "times", LINEAR, f"{small.cpu_seconds:.2f} s, {large.cpu_seconds:.2f} s")
            show(f".{kind}, {name}: memory", large.peak_bytes / small.peak_bytes, "times", LINEAR,
                 f"{small.peak_bytes / MB:.0f} MB, {large.peak_bytes / MB:.0f} MB")
            for path in set(paths) - set(files):
                path.unlink()
