# SPDX-License-Identifier: MIT
"""What recording costs on the virtual board: a real ARM kernel with no vDSO clock."""

import statistics
import subprocess
import sys

from capture import MOST_FRAME_BYTES, MOST_MEMORY_MB, frames_in
from measure import MB, ROOT, show

sys.path.insert(0, str(ROOT / "tests/board"))
import board  # noqa: E402

MOST_ADDED_US = 50
CEILINGS_US = {"kmscube": 70, "simple-egl": 95, "qt-eglfs": 145, "qt-wayland": 210}
FIRST_FRAME, LAST_FRAME = 40, 140


def frame_cpu_us(log):
    """The render thread's CPU time in each of the steady frames."""
    rows = [line.split() for line in log.read_text().splitlines()]
    thread = statistics.mode(tid for tid, _ in rows)
    totals_ns = [int(cpu_ns) for tid, cpu_ns in rows if tid == thread]
    if len(totals_ns) <= LAST_FRAME:
        sys.exit(f"{log.name} holds only {len(totals_ns)} frames")
    return [(totals_ns[frame + 1] - totals_ns[frame]) / 1000
            for frame in range(FIRST_FRAME, LAST_FRAME)], len(totals_ns)


def show_added_time(folder, name):
    (own, _), (hooked, marks) = (frame_cpu_us(folder / f"{name}.{kind}")
                                 for kind in ("plain", "hooked"))
    frames = frames_in(folder / f"{name}.vpdx")
    if abs(marks - frames) > frames / 20:
        sys.exit(f"{name} has {frames} frames and {marks} marks")
    show(f"render-thread time added, {name}", statistics.mean(hooked) - statistics.mean(own), "us",
         MOST_ADDED_US, f"median {statistics.median(hooked) - statistics.median(own):.1f}; "
         f"the program's own {statistics.mean(own):.0f}", CEILINGS_US[name])


def etnaviv(folder):
    subprocess.run(["make", "-s", "bench-guest"], cwd=ROOT, check=True)
    board.run((ROOT / "tests/bench/virtual-board.sh").read_text(), folder)
    for name in CEILINGS_US:
        show_added_time(folder, name)
    (start_s, start_ns, _), (end_s, end_ns, peak_kib) = (
        map(float, line.split()) for line in (folder / "steady.usage").read_text().splitlines())
    show("recorder's CPU, etnaviv", (end_ns - start_ns) / (end_s - start_s) / 1e7, "%")
    show("recorder's memory, etnaviv", peak_kib * 1024 / MB, "MB", MOST_MEMORY_MB)
    opening, steady = (folder / f"{name}.vpdx" for name in ("opening", "steady"))
    show("file size a frame, etnaviv",
         (steady.stat().st_size - opening.stat().st_size) / frames_in(steady), "bytes",
         MOST_FRAME_BYTES)
