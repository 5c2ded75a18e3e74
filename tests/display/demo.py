# SPDX-License-Identifier: MIT
"""Records an animation with a few planted spikes, and writes its report."""

import os
import shutil
import sys

import truth
from planted import BUILD, MS, Frame, Setup, record, vivscope
from setups import KMS

FRAMES = 600
SPIKE_NS = 16 * MS
SPIKES = {
    100: ("slow-link", "linking a shader program"),
    190: ("slow-upload", "uploading a texture"),
    270: ("slow-link", "linking a shader program"),
    380: ("read", "waiting in read()"),
    450: ("slow-link", "linking a shader program"),
    530: ("compute", "computing"),
}
DISPLAY = Setup("demo", {**KMS, "STANDIN_WIDTH": 320, "STANDIN_HEIGHT": 240}, loop="flip-select")


def main():
    folder = BUILD / "demo"
    shutil.rmtree(folder, ignore_errors=True)
    plan = [Frame(SPIKES[number][0], SPIKE_NS) if number in SPIKES else Frame()
            for number in range(FRAMES)]

    print(f"Recording {FRAMES} frames of an OpenGL ES animation. No GPU or screen is used:\n"
          "Mesa draws on the CPU, and the display is a stand-in driven by a 60 Hz timer.\n"
          f"These frames each lose {SPIKE_NS // MS} ms on purpose, and vivscope is not told:")
    for number, (_, words) in SPIKES.items():
        print(f"  frame {number}: {words}")
    print(flush=True)

    run = record(DISPLAY, plan, folder)
    print(vivscope("report", run.recording, "-o", folder / "report"))
    missed = sum(miss.vblanks for miss in truth.misses_of(run))
    print(f"For comparison, the stand-in display's own log has {missed} missed vblanks.")
    print(f"Open the report: {os.path.relpath(folder / 'report/index.html')}")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
