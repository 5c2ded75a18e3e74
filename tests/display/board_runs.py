# SPDX-License-Identifier: MIT
"""Weston, etnaviv and vkms on the virtual board, with the truth that the EGL client logged."""

import subprocess
import sys

import planted
from planted import ROOT, Run, Setup
from scoring import QUEUE_FRAMES, Cause, Miss

# From some frame on, tests/board/guest/desktop.sh has the client compute for 20 ms in each.
SETUP = Setup("weston.egl-cpu.traced", {"STANDIN_HZ": 59.94})
JOB = "start_tracefs\nrecord_desktop run weston egl-cpu\n"
CPU = Cause("cpu")
# The programs are starting before this frame, and no fault begins before it.
SETTLED_FRAME = 40


def record(setup, _, folder):
    (folder / "job.sh").write_text(JOB)
    subprocess.run([sys.executable, ROOT / "tests/board/board.py", folder / "job.sh", folder], check=True)
    lines = map(str.split, (folder / "run.egl").read_text().splitlines())
    planted.write_log(folder, "display", [{"frame": int(words[1]), "shown_ns": int(words[2])}
                                          for words in lines if words[0] == "presented"])
    return Run(setup, [], folder)


def client_of(report):
    return [surface for surface in report["surfaces"] if surface["process"] == "egl-client"]


def misses_of(run):
    """The guest's clock counts instructions, so once all have started there is no noise."""
    shown = run.log("display")
    gaps = {row["frame"]: round((row["shown_ns"] - before["shown_ns"]) / run.setup.period_ns) - 1
            for before, row in zip(shown, shown[1:])}
    spell = [frame for frame, vblanks in gaps.items() if vblanks > 0 and frame >= SETTLED_FRAME]
    starting = [Miss(frame, 0, leeway=vblanks) for frame, vblanks in gaps.items()
                if vblanks > 0 and frame < SETTLED_FRAME]
    # The client is killed before it hears of its last frames.
    unheard = [Miss(shown[-1]["frame"] + 1, 0, leeway=QUEUE_FRAMES, noticed_within=QUEUE_FRAMES)]
    return starting + [Miss(frame, gaps[frame], (CPU,), share=1 / len(spell)) for frame in spell] + unheard
