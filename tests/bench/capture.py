# SPDX-License-Identifier: MIT
"""What recording costs: on the render thread, in the recorder, and on disk."""

import json
import re
import statistics
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

from measure import BOARD_VIVSCOPE, BUILD, MB, PROGRAMS, ROOT, VIVSCOPE, environment, run, show

sys.path.insert(0, str(ROOT / "tests/display"))
import planted  # noqa: E402
import setups  # noqa: E402

CLIENT = PROGRAMS / "client"
ROUNDS = 7
COST_FRAMES = 500
CALL_BATCHES = 200
MOST_OF_MANGOHUD, CEILING_OF_MANGOHUD = 0.5, 0.8
MOST_OF_APITRACE = 1 / 20
MOST_OF_EMPTY_LOOP, CEILING_OF_EMPTY_LOOP = 1.6, 3.0
MOST_BOARD_MB = 1
MOST_MEMORY_MB = 8
MOST_FRAME_BYTES, CEILING_GALCORE_BYTES = 32, 45
STEADY_S = 15
NAPS_A_SECOND = 250  # by client.c
STACKS = {"Wayland": "wayland", "galcore": "galcore-2-held-on",
          "galcore, managed": "galcore-2-managed"}
DAY_FRAMES = 24 * 3600 * 60
FAST_HOUR_S = 3.6  # by fast-clock.c

Usage = namedtuple("Usage", "cpu_ns wakes peak_bytes")
Added = namedtuple("Added", "frame_ns spread_ns")


def mangohud(folder, seconds):
    """The variables with which MangoHud logs every frame and draws nothing."""
    return {"LD_PRELOAD": next(Path("/usr/lib").glob("*/mangohud/libMangoHud.so")),
            "MANGOHUD_CONFIG": f"no_display,autostart_log=1,log_duration={seconds},"
                               f"log_interval=0,output_folder={folder}"}


def added_costs(folder):
    """Each tool's median over the rounds, in which the tools take turns."""
    tools = {
        "vivscope": ([BOARD_VIVSCOPE, "record", "-o", folder / "costs.vpdx", "--"], {}),
        "MangoHud": ([], mangohud(folder, 60)),
    }
    rounds = {name: [] for name in tools}
    for _ in range(ROUNDS):
        for name, (wrapper, env) in tools.items():
            output = run(*wrapper, CLIENT, "costs", COST_FRAMES, env=env).output
            rounds[name].append([float(word) for word in output.split()])
    if frames_in(folder / "costs.vpdx") < 2 * COST_FRAMES:
        sys.exit("the client was not recorded")
    return [Added(*map(statistics.median, zip(*rounds[name]))) for name in tools]


def render_thread(folder):
    own, hud = added_costs(folder)
    for name, own_ns, hud_ns, limit in (
            ("time added to a frame, of MangoHud's", own.frame_ns, hud.frame_ns, MOST_OF_MANGOHUD),
            ("the same, with work between draw and swap", own.spread_ns, hud.spread_ns, None)):
        show(name, own_ns / hud_ns, "times", limit,
             f"{own_ns / 1000:.2f} us, MangoHud {hud_ns / 1000:.2f}", CEILING_OF_MANGOHUD)


def gl_calls(folder):
    output = folder / "calls.vpdx"
    client = [CLIENT, "calls", CALL_BATCHES]
    own = run(BOARD_VIVSCOPE, "record", "-o", output, "--", *client).output.split()
    if not re.search(r" draw_calls=\d{5}", run(VIVSCOPE, "dump", output).output):
        sys.exit("the client's draws were not counted")
    peer = run("apitrace", "trace", "-a", "egl", "-o", folder / "trace", *client).output.split()
    for name, limit, own_ns, peer_ns in zip(("state calls", "draws"), (None, 100 * MOST_OF_APITRACE),
                                            map(float, own), map(float, peer)):
        show(f"time added to 1000 {name}, of apitrace's", 100 * own_ns / peer_ns, "%", limit,
             f"{own_ns / 1000:.1f} us, apitrace {peer_ns / 1000:.0f}", ceiling=7)


def board_files(_):
    for architecture in ("armhf", "aarch64"):
        subprocess.run(["make", "-s", f"cross-{architecture}"], cwd=ROOT, check=True)
        files = (BUILD / "cross" / architecture / "board").iterdir()
        show(f"both board files, {architecture}", sum(file.stat().st_size for file in files) / MB,
             "MB", MOST_BOARD_MB)


def planter(folder, setup, plan):
    (folder / "plan").write_text("".join(frame.line() for frame in plan))
    return [planted.PROGRAMS / "planter", setup.loop, folder / "plan", folder / "frames.csv"]


def frames_in(path):
    return json.loads(run(VIVSCOPE, "report", path, "--json").output)["surfaces"][0]["frames"]


def usage_of(pid):
    """Of all threads together."""
    tasks = [task.read_text().split() for task in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return Usage(sum(int(task[0]) for task in tasks), sum(int(task[2]) for task in tasks),
                 int(status["VmHWM"].split()[0]) * 1024)


def watch_recorder(output, command, env, moments):
    """The board recorder's usage at each of these seconds after its start."""
    with subprocess.Popen([BOARD_VIVSCOPE, "record", "-o", output, "--", *map(str, command)],
                          env=environment(env), stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as recorder:
        start = time.monotonic()
        usages = []
        for moment in moments:
            time.sleep(max(0, start + moment - time.monotonic()))
            usages.append(usage_of(recorder.pid))
    return usages


def mangohud_bytes_per_frame(folder):
    logs = folder / "mangohud"
    logs.mkdir()
    run(CLIENT, "paced", 360, env=mangohud(logs, 3))
    log = max(logs.glob("*.csv"), key=lambda path: path.stat().st_size).read_text()
    return len(log) / log.count("\n")


def steady_run(folder, name, setup, peer_bytes):
    plan = [planted.Frame()] * (60 * (STEADY_S + 4))
    folder.mkdir()
    command = planter(folder, setup, plan)
    output = folder / f"{setup.name}.vpdx"
    with planted.display(setup, plan, folder / "display.csv") as env:
        env = {"GALCORE_STANDIN": folder, **setup.env, **env}
        with subprocess.Popen([CLIENT, "naps", str(STEADY_S * NAPS_A_SECOND)],
                              stdout=subprocess.PIPE) as empty_loop:
            first, last = watch_recorder(output, command, env, (2, 2 + STEADY_S))
            nap_ns = float(empty_loop.stdout.read())
    wakes, cpu_ns = last.wakes - first.wakes, last.cpu_ns - first.cpu_ns
    show(f"recorder's CPU, {name}", cpu_ns / (wakes * nap_ns), "times",
         MOST_OF_EMPTY_LOOP if "galcore" in name else None,
         f"{cpu_ns / STEADY_S / 1e7:.2f}% of a core; an empty loop that also wakes "
         f"{wakes / STEADY_S:.0f} times a second {wakes * nap_ns / STEADY_S / 1e7:.2f}%",
         CEILING_OF_EMPTY_LOOP)
    show(f"recorder's memory, {name}", last.peak_bytes / MB, "MB", MOST_MEMORY_MB)
    opening = planted.record(setup, plan[:1], folder / "opening").recording.stat().st_size
    show(f"file size a frame, {name}", (output.stat().st_size - opening) / frames_in(output),
         "bytes", MOST_FRAME_BYTES,
         f"MangoHud {peer_bytes:.0f}; the file's first frame takes {opening}",
         CEILING_GALCORE_BYTES if "galcore" in name else None)


def recorder(folder):
    peer_bytes = mangohud_bytes_per_frame(folder)
    for name, setup in STACKS.items():
        steady_run(folder / setup, name, setups.setup_named(setup), peer_bytes)


def simulated_day(folder):
    env = {"LD_PRELOAD": PROGRAMS / "fast-clock.so", "FAST_CLOCK_ORIGIN_NS": time.monotonic_ns()}
    early, late = watch_recorder(folder / "day.vpdx", [CLIENT, "paced", DAY_FRAMES], env,
                                 (2 * FAST_HOUR_S, 23.8 * FAST_HOUR_S))
    show("recorder's memory after 2 hours", early.peak_bytes / MB, "MB", MOST_MEMORY_MB)
    show("recorder's memory after 24 hours", late.peak_bytes / MB, "MB", MOST_MEMORY_MB,
         f"{frames_in(folder / 'day.vpdx'):,} frames recorded")
