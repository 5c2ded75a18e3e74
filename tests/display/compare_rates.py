# SPDX-License-Identifier: MIT
"""How often compare is wrong on live runs, on this machine under whatever load it has.

Each program runs plain, and in every third run with a planted regression.
Runs that the folder holds already count too.
"""

import argparse
import concurrent.futures
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import planted
import programs
from planted import MS, ROOT, Compositor, Frame, Setup
from setups import framebuffer

sys.path.append(str(ROOT / "tests/e2e"))
import weston

SECONDS = 8
STALLS = 12
STALL_S = 0.045
SETTLE_S = 1.5
PLANTED_EVERY = 3
NEIGHBOURS = 4
RUNS_A_SIDE = (1, 3)
QML_SCENE = """import QtQuick
Window { width: 200; height: 200; visible: true
    Rectangle { anchors.centerIn: parent; width: 100; height: 100; color: "teal"
        RotationAnimation on rotation { from: 0; to: 360; duration: 2000; loops: Animation.Infinite } } }
"""


class Cleanups(contextlib.ExitStack):
    addCleanup = contextlib.ExitStack.callback

    def skipTest(self, why):
        sys.exit(why)

    fail = skipTest


def record(path, command, env, stops=0):
    """The program is stopped so many times, evenly."""
    with tempfile.NamedTemporaryFile("r") as pid_file, subprocess.Popen(
            [planted.VIVSCOPE, "record", "-o", path, "--duration", str(SECONDS), "--",
             "sh", "-c", 'echo $$ >"$0"; exec "$@"', pid_file.name, *command],
            env={**os.environ, **{key: str(value) for key, value in {**planted.MESA_ENV, **env}.items()}},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        time.sleep(SETTLE_S)
        with contextlib.suppress(ProcessLookupError):
            for _ in range(stops):
                pid = int(Path(pid_file.name).read_text())
                os.kill(pid, signal.SIGSTOP)
                time.sleep(STALL_S)
                os.kill(pid, signal.SIGCONT)
                time.sleep((SECONDS - SETTLE_S) / (stops + 1) - STALL_S)


def simple_egl(path, regressed, _):
    with Cleanups() as cleanups:
        record(path, ["weston-simple-egl"], weston.Weston.start(cleanups).env, STALLS * regressed)


def qt_quick(path, regressed, scratch):
    (scratch / "scene.qml").write_text(QML_SCENE)
    with planted.display(Setup("qt", compositor=Compositor()), (), scratch / "display.csv") as env:
        record(path, [weston.QML, scratch / "scene.qml"], {**env, **programs.QT_WAYLAND}, STALLS * regressed)


def planter(path, regressed, scratch):
    frames = SECONDS * 60
    apart = frames // (STALLS + 2)
    (scratch / "plan").write_text("".join(
        (Frame("compute", int(STALL_S * 1000) * MS) if regressed and frame % apart == apart - 1 else Frame()).line()
        for frame in range(2 * frames)))
    record(path, [planted.PROGRAMS / "planter", "swap", scratch / "plan", "/dev/null"], framebuffer(2))


PROGRAMS = (simple_egl, qt_quick, planter)


def record_runs(program, folder, count):
    first = len(list(folder.glob(f"{program.__name__}-*")))
    for number in range(first, first + count):
        regressed = number % PLANTED_EVERY == 1
        with tempfile.TemporaryDirectory() as scratch:
            program(folder / f"{program.__name__}-{number:03}-{'planted' if regressed else 'plain'}.vpdx",
                    regressed, Path(scratch))


def result_of(before, after):
    return json.loads(planted.vivscope("compare", "--json", *before, "--vs", *after))["verdict"]["result"]


def score(program, folder, size, verbose):
    """Each side is consecutive runs, and meets the next few sides in time."""
    plain, regressed = (sorted(folder.glob(f"{program.__name__}-*-{kind}.vpdx")) for kind in ("plain", "planted"))
    alike = [(plain[i:i + size], plain[k:k + size]) for i in range(len(plain))
             for k in range(i + size, min(i + size + NEIGHBOURS, len(plain) - size + 1))]
    unlike = [(plain[k:k + size], regressed[i:i + size]) for i in range(len(regressed) - size + 1)
              for k in range(2 * i, min(2 * i + 2, len(plain) - size + 1))]
    results = [result_of(*pair) for pair in alike]
    alarms = [pair for pair, result in zip(alike, results) if result in ("regression", "improvement")]
    found = sum(result_of(*pair) == "regression" for pair in unlike)
    # An improvement is a regression with the sides swapped, so each pair is two comparisons.
    print(f"{program.__name__}, {size} a side: {len(alarms)} false alarms in {2 * len(alike)}, and "
          f"{2 * results.count('undecided')} undecided; "
          f"{found} of {len(unlike)} planted regressions found")
    for before, after in alarms if verbose else ():
        print("   ", before[0].name, after[0].name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--record", type=int, default=30, metavar="N", help="new runs of each program")
    parser.add_argument("--errors", action="store_true", help="list the false alarms")
    parser.add_argument("--no-score", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with concurrent.futures.ThreadPoolExecutor(len(PROGRAMS)) as pool:
        list(pool.map(lambda program: record_runs(program, arguments.folder, arguments.record), PROGRAMS))
    for program in () if arguments.no_score else PROGRAMS:
        for size in RUNS_A_SIDE:
            score(program, arguments.folder, size, arguments.errors)


if __name__ == "__main__":
    main()
