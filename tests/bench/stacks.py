# SPDX-License-Identifier: MIT
"""What stacks cost: on the virtual board, in the file, and in the report."""

import json
import re
import subprocess
import sys

from capture import MOST_FRAME_BYTES
from measure import BUILD, ROOT, VIVSCOPE, run, show
from reports import HOUR_FRAMES, synthesize

sys.path += [str(ROOT / "tests/board"), str(ROOT / "tests/display")]
import board  # noqa: E402
import planted  # noqa: E402
import programs  # noqa: E402

FRAMES = 900
STALLS = 200
# Each program runs with stacks and without. The dashboard has ten stalls. About
# 12 s after its boot, the kernel takes the CPU for 3 ms to end deferred probing.
JOB = f"""
export QT_QPA_PLATFORM=eglfs QSG_RENDER_LOOP=threaded QML_DISABLE_DISK_CACHE=1
record opening -- busy 1 0
sleep 12
for option in "" --no-stacks; do
	record busy$option $option -- busy {FRAMES} 15000
	record dashboard$option $option -- dashboard 2 /job/bin/dashboard.qml
done
"""


def surface_of(path):
    return json.loads(run(VIVSCOPE, "report", path, "--json").output)["surfaces"][0]


def stacks_on_the_board(folder):
    subprocess.run(["make", "-s", "virtual-board"], cwd=ROOT, check=True)
    board.run(JOB, folder)
    size = {path.stem: path.stat().st_size for path in folder.glob("*.vpdx")}
    worked, missed = zip(*((int(re.search(r"worked (\d+)", (folder / f"{name}.log").read_text())[1]),
                            surface_of(folder / f"{name}.vpdx")["missed_vblanks"])
                           for name in ("busy", "busy--no-stacks")))
    show("sampling slows a busy thread by", 100 * (worked[0] / worked[1] - 1), "%", 2)
    show("misses added at 90% of the budget", missed[0] - missed[1], "", 0, f"{missed[1]} without")
    show("file size a frame, clean run", (size["busy"] - size["opening"]) / FRAMES, "bytes",
         MOST_FRAME_BYTES, f"{(size['busy--no-stacks'] - size['opening']) / FRAMES:.1f} without")
    stalls = len(surface_of(folder / "dashboard.vpdx")["stalls"])
    show("stacks of a QML stall", (size["dashboard"] - size["dashboard--no-stacks"]) / stalls,
         "bytes", 4096, f"{stalls} stalls")


def stacks_in_a_report(folder):
    """A real hour would take one, so its frames and its stalls are timed apart."""
    dashboard = [BUILD / "tests/stacks/dashboard", STALLS // 5, ROOT / "tests/stacks/dashboard.qml"]
    stalls = planted.record_command(programs.QT_ON_EGLFS, dashboard, folder).recording
    costs = [min(run(VIVSCOPE, "report", path, "-o", folder / "report", "--sysroot",
                     BUILD / "tests/stacks").seconds for _ in range(3))
             for path in (synthesize(folder, HOUR_FRAMES, HOUR_FRAMES // STALLS), stalls)]
    show(f"report of 1 hour with {STALLS} stalls", sum(costs), "s", 3,
         f"the frames {costs[0]:.2f}, the stacks {costs[1]:.2f}")
