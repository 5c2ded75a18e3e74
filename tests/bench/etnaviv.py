# SPDX-License-Identifier: MIT
"""What recording costs on the virtual board: a real ARM kernel with no vDSO clock."""

import re
import statistics
import subprocess
import sys

from capture import MOST_CALLS, MOST_CPU_PERCENT, MOST_FRAME_BYTES, MOST_MEMORY_MB, frames_in
from measure import MB, ROOT, VIVSCOPE, run, show

sys.path.insert(0, str(ROOT / "tests/board"))
import board  # noqa: E402

# Each program of virtual-board.sh, and the thread that it draws on.
PROGRAMS = {"kmscube": "kmscube", "simple-egl": "weston-simple-e",
            "qt-eglfs": "QSGRenderThread", "qt-wayland": "QSGRenderThread"}
# Mesa sends etnaviv one WAIT_FENCE in each swap.
FRAME_MARK = re.compile(r"NR 54 \(\w+, 40206447,")
FEWEST_FRAMES = 50
STALLS = ("compile", "upload", "gpu_sync", "gpu_wait", "gpu_wait_in_swap")


def calls_in_a_frame(trace, thread):
    """The median, from the guest kernel's trace of every system call."""
    calls = re.findall(rf"^ *{thread}-\d+ .* sys_enter: (.*)", trace.read_text(), re.MULTILINE)
    marks = [index for index, call in enumerate(calls) if FRAME_MARK.match(call)]
    if len(marks) < FEWEST_FRAMES:
        sys.exit(f"{trace.name} holds only {len(marks)} frames of {thread}")
    return statistics.median(later - earlier for earlier, later in zip(marks, marks[1:]))


def show_calls(folder, name, thread):
    own, hooked = (calls_in_a_frame(folder / f"{name}.{kind}", thread)
                   for kind in ("plain", "hooked"))
    dump = run(VIVSCOPE, "dump", folder / f"{name}.vpdx").output
    for column in STALLS:
        if statistics.median(map(int, re.findall(rf" {column}=(\d+)", dump))):
            sys.exit(f"the usual frame of {name} has a stalling call: {column}")
    show(f"system calls added to a frame, {name}", hooked - own, "", MOST_CALLS,
         f"the program's own {own:.0f}")


def etnaviv(folder):
    subprocess.run(["make", "-s", "virtual-board"], cwd=ROOT, check=True)
    board.run((ROOT / "tests/bench/virtual-board.sh").read_text(), folder)
    for name, thread in PROGRAMS.items():
        show_calls(folder, name, thread)
    (start_s, start_ns, _), (end_s, end_ns, peak_kib) = (
        map(float, line.split()) for line in (folder / "steady.usage").read_text().splitlines())
    show("recorder's CPU, etnaviv", (end_ns - start_ns) / (end_s - start_s) / 1e7, "%",
         MOST_CPU_PERCENT)
    show("recorder's memory, etnaviv", peak_kib * 1024 / MB, "MB", MOST_MEMORY_MB)
    opening, steady = (folder / f"{name}.vpdx" for name in ("opening", "steady"))
    show("file size a frame, etnaviv",
         (steady.stat().st_size - opening.stat().st_size) / frames_in(steady), "bytes",
         MOST_FRAME_BYTES)
