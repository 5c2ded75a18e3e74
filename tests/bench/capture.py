# SPDX-License-Identifier: MIT
"""What recording costs: on the render thread, in the recorder, and on disk."""

import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter, namedtuple
from pathlib import Path

from measure import BOARD_VIVSCOPE, MB, PROGRAMS, ROOT, VIVSCOPE, environment, run, show

sys.path.insert(0, str(ROOT / "tests/display"))
import planted  # noqa: E402
import setups  # noqa: E402

CLIENT = PROGRAMS / "client"
ROUNDS = 7
COST_FRAMES = 500
CALL_BATCHES = 400
MOST_CALL_NS = 5
MOST_CALLS = 10
MOST_CPU_PERCENT = 1
MOST_MEMORY_MB = 8
MOST_FRAME_BYTES = 32
STEADY_S = 15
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
        "apitrace": (["apitrace", "trace", "-a", "egl", "-o", folder / "trace"], {}),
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
    own, hud, trace = added_costs(folder)
    show("time added to a frame", own.frame_ns / 1000, "us", hud.frame_ns / 1000,
         f"MangoHud {hud.frame_ns / 1000:.2f}, apitrace {trace.frame_ns / 1000:.2f}")
    show("the same, with work between draw and swap", own.spread_ns / 1000, "us", None,
         f"MangoHud {hud.spread_ns / 1000:.2f}, apitrace {trace.spread_ns / 1000:.2f}")


def gl_calls(folder):
    """Where code lies moves a call's time by more than the target, so the hook is moved about."""
    output = folder / "calls.vpdx"
    client = [CLIENT, "calls", CALL_BATCHES]
    runs = [run(BOARD_VIVSCOPE, "record", "-o", output, "--", *client,
                env={"VIVSCOPE_HOOK": hook}).output.split()
            for hook in PROGRAMS.glob("placed/*/libvivscope-hook.so")]
    if not re.search(r" draw_calls=\d{5}", run(VIVSCOPE, "dump", output).output):
        sys.exit("the client's draws were not counted")
    peer = run("apitrace", "trace", "-a", "egl", "-o", folder / "trace", *client).output.split()
    for name, figures, peer_ns in zip(("counted GL call", "draw call"), zip(*runs), peer):
        added_ns = list(map(float, figures))
        show(f"time added to a {name}", statistics.mean(added_ns), "ns", MOST_CALL_NS,
             f"apitrace {float(peer_ns):.0f}; {min(added_ns):.1f} to {max(added_ns):.1f} "
             f"in {len(added_ns)} places")


def arm_system_calls(folder, frames, hooked):
    """qemu logs every system call. Clock reads are among them, as on an i.MX6."""
    log = folder / "calls.log"
    preload = f"LD_PRELOAD={PROGRAMS}/arm/board/libvivscope-hook.so" if hooked else "LD_PRELOAD="
    run(VIVSCOPE, "record", "-o", folder / "arm.vpdx", "--", "env", "-u", "LD_PRELOAD", "qemu-arm",
        "-L", "/usr/arm-linux-gnueabihf", "-E", preload, "-strace", "-D", log,
        PROGRAMS / "arm/client", "frames", frames)
    text = log.read_text(errors="replace")
    if hooked and (frames_in(folder / "arm.vpdx") != frames or text.count("clock_gettime") < frames):
        sys.exit("the ARM client was not recorded, or this qemu hides its clock reads")
    return text.count("\n")


def planter(folder, setup, plan):
    (folder / "plan").write_text("".join(frame.line() for frame in plan))
    return [planted.PROGRAMS / "planter", setup.loop, folder / "plan", folder / "frames.csv"]


def render_thread_calls(folder, setup, frames, hooked):
    """The planter's system calls by name, with only the hook's clock reads."""
    folder.mkdir()
    plan = [planted.Frame()] * frames
    wrapper = [VIVSCOPE, "record", "-o", folder / "run.vpdx", "--"] if hooked else []
    with planted.display(setup, plan, folder / "display.csv") as env:
        env = {"GALCORE_STANDIN": folder, **setup.env, **env}
        preload = f"LD_PRELOAD=$LD_PRELOAD:{PROGRAMS}/count-clock.so"
        run(*wrapper, "sh", "-c", f'exec strace -o "$0" -e "!clock_gettime" -E "{preload}" "$@"',
            folder / "calls", *planter(folder, setup, plan), env=env)
    return Counter(re.findall(r"^(\w+)\(", (folder / "calls").read_text(), re.MULTILINE))


def show_added_calls(folder, name, setup):
    added = Counter()
    for frames, hooked, sign in ((160, True, 1), (60, True, -1), (160, False, -1), (60, False, 1)):
        calls = render_thread_calls(folder / f"{setup.name}-{frames}-{hooked}", setup, frames, hooked)
        added.update({call: sign * count / 100 for call, count in calls.items()})
    added["clock reads"] = added.pop("getsid")
    added = {call: round(count) for call, count in added.most_common() if round(count) > 0}
    show(f"the same on this CPU, {name}", sum(added.values()), "", MOST_CALLS,
         ", ".join(f"{count} {call}" for call, count in added.items()))


def system_calls(folder):
    per_frame = [(arm_system_calls(folder, 1200, hooked) - arm_system_calls(folder, 200, hooked))
                 / 1000 for hooked in (False, True)]
    show("system calls added to a frame, on ARM", round(per_frame[1] - per_frame[0], 1), "",
         MOST_CALLS)
    show_added_calls(folder, "galcore", setups.setup_named(STACKS["galcore, managed"]))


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
        first, last = watch_recorder(output, command, env, (2, 2 + STEADY_S))
    wakes = last.wakes - first.wakes
    idle_ns = wakes * float(run(CLIENT, "naps", 250).output)
    show(f"recorder's CPU, {name}", (last.cpu_ns - first.cpu_ns) / STEADY_S / 1e7, "%",
         MOST_CPU_PERCENT, f"an empty loop that also wakes {wakes / STEADY_S:.0f} times a second "
         f"{idle_ns / STEADY_S / 1e7:.2f}")
    show(f"recorder's memory, {name}", last.peak_bytes / MB, "MB", MOST_MEMORY_MB)
    opening = planted.record(setup, plan[:1], folder / "opening").recording.stat().st_size
    show(f"file size a frame, {name}", (output.stat().st_size - opening) / frames_in(output),
         "bytes", MOST_FRAME_BYTES,
         f"MangoHud {peer_bytes:.0f}; the file's first frame takes {opening}")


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
