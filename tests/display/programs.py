# SPDX-License-Identifier: MIT
"""Faults in programs that we did not write, and their truth.

Each run logs `episodes`: when each line of its plan began and ended. These
programs do not log their own costs, so any other miss has no known cause.
"""

import json
import os
import re
import threading
import time

import planted
import plans
from planted import MS, Compositor, Frame, Setup
from scoring import QUEUE_FRAMES, Cause, Miss
from setups import framebuffer

QT = {"QSG_RENDER_LOOP": "threaded", "QML_DISABLE_DISK_CACHE": 1,
      "QT_DISABLE_SHADER_DISK_CACHE": 1, "QSG_RHI_DISABLE_DISK_CACHE": 1}
# No device is opened, and the terminal is left as it is.
EGLFS = {
    "QT_QPA_PLATFORM": "eglfs", "QT_QPA_EGLFS_INTEGRATION": "none", "QT_QPA_EGLFS_FB": "/dev/null",
    "QT_QPA_EGLFS_WIDTH": 96, "QT_QPA_EGLFS_HEIGHT": 64, "QT_QPA_EGLFS_DEPTH": 32,
    "QT_QPA_EGLFS_PHYSICAL_WIDTH": 24, "QT_QPA_EGLFS_PHYSICAL_HEIGHT": 16,
    "QT_QPA_EGLFS_DISABLE_INPUT": 1, "QT_QPA_EGLFS_HIDECURSOR": 1, "QT_QPA_NO_SIGNAL_HANDLER": 1,
    "QT_QPA_PRESERVE_CONSOLE_STATE": 1, "QT_QPA_ENABLE_TERMINAL_KEYBOARD": 1,
}
QT_WAYLAND = {"QT_QPA_PLATFORM": "wayland", "QT_WAYLAND_DISABLE_WINDOWDECORATION": 1}
QT_ON_EGLFS = Setup("qt.eglfs", {**QT, **EGLFS, **framebuffer(2)})
QT_ON_WAYLAND = Setup("qt.wayland", {**QT, **QT_WAYLAND}, compositor=Compositor())
QT_ACTIONS = ("compute", "socket", "socket-beside-worker", "child", "idle")

CAUSES = {"compute": Cause("cpu", "qt-scene"), "script": Cause("cpu"),
          **dict.fromkeys(("socket", "socket-beside-worker", "child", "feed-stops"), Cause("blocked"))}
FREEZE_MS = (150, 600)
EPISODES = 5
# Before the first episode by more than this, a program is still starting.
SETTLED_NS = 300 * MS
# An animation's first and last frames are at no exact time.
EDGE_NS = 50 * MS

VIDEO_FPS = 30
VIDEO_SIZE = (96, 64)
PICTURES_APART = 45

PAGE = """<!DOCTYPE html><body style="margin: 0"><div id="box" style="width: 30px; height: 30px;
background: teal"></div><script>
const lengths = %s, framesApart = 50;
let frames = 0;
function step() {
  box.style.marginLeft = (++frames & 63) + "px";
  if (frames %% framesApart == 0 && lengths.length) {
    const start = Date.now(), end = start + lengths.shift();
    while (Date.now() < end);
    console.log(`episode ${start} ${Date.now()}`);
  }
  requestAnimationFrame(step);
}
step();
</script>"""
BROWSER_SECONDS = 11


def episodes(rng, actions):
    return [Frame(action, plans.some_ns(rng, FREEZE_MS)) for action in actions]


def record_qt_plan(setup, plan, folder):
    words = [word for step in plan for word in (step.action, step.amount // MS)]
    return planted.record_command(setup, [planted.PROGRAMS / "qt-scene", "episodes.csv", *words],
                                  folder, plan)


def record_qt(setup, rng, folder):
    return record_qt_plan(setup, episodes(rng, rng.sample(2 * QT_ACTIONS, 2 * len(QT_ACTIONS))), folder)


def feed(plan, folder):
    """A camera, which sends each picture as it is taken, and at times none."""
    logged = []
    with open(folder / "feed", "wb", buffering=0) as pipe:
        due_ns = time.monotonic_ns()
        for stop in [Frame(), *plan, Frame()]:
            for number in range(PICTURES_APART):
                time.sleep(max(due_ns - time.monotonic_ns(), 0) / 1e9)
                pipe.write(bytes([number]) * (VIDEO_SIZE[0] * VIDEO_SIZE[1] * 4))
                due_ns += 10**9 // VIDEO_FPS
            if stop.amount:
                logged.append({"start_ns": due_ns, "end_ns": due_ns + stop.amount})
                due_ns += stop.amount
    planted.write_log(folder, "episodes", logged)


def record_gstreamer(setup, rng, folder):
    plan = episodes(rng, ["feed-stops"] * EPISODES)
    os.mkfifo(folder / "feed")
    camera = threading.Thread(target=feed, args=(plan, folder), daemon=True)
    camera.start()
    pipeline = ("fdsrc ! rawvideoparse format=rgba width=%d height=%d framerate=%d/1 "
                "! glimagesink sync=false" % (*VIDEO_SIZE, VIDEO_FPS))
    command = f"exec gst-launch-1.0 -q {pipeline} <feed"
    run = planted.record_command(setup, ["sh", "-c", command], folder, plan)
    camera.join()
    return run


def record_browser(setup, rng, folder):
    plan = episodes(rng, ["script"] * EPISODES)
    (folder / "page.html").write_text(PAGE % json.dumps([step.amount // MS for step in plan]))
    command = ("exec cog -P wl --enable-write-console-messages-to-stdout=true "
               '"file://$PWD/page.html" >browser.log 2>&1')
    run = planted.record_command(setup, ["sh", "-c", command], folder, plan)
    offset_ns = time.monotonic_ns() - time.time_ns()
    planted.write_log(folder, "episodes", [
        {"start_ns": int(start) * MS + offset_ns, "end_ns": int(end) * MS + offset_ns}
        for start, end in re.findall(r"episode (\d+) (\d+)", (folder / "browser.log").read_text())])
    return run


def misses_of(run):
    shown, logged = run.log("display"), run.log("episodes")
    if len(logged) != len(run.plan):
        raise RuntimeError(f"{run.setup.name} logged {len(logged)} of its {len(run.plan)} episodes")
    is_video = run.plan[0].action == "feed-stops"
    usual = round(run.setup.hz / VIDEO_FPS) if is_video else 1
    misses = []
    for before, row in zip(shown, shown[1:]):
        frame, vblanks = row["frame"], row["vblank"] - before["vblank"] - usual
        start_ns, end_ns = before["shown_ns"], row["shown_ns"]
        step, episode = next(((step, episode) for step, episode in zip(run.plan, logged)
                              if episode["start_ns"] - EDGE_NS < end_ns
                              and start_ns < episode["end_ns"] + EDGE_NS), (None, None))
        is_held = step and start_ns < (episode["start_ns"] + episode["end_ns"]) / 2 < end_ns
        if vblanks <= 0 or is_held and step.action == "idle":
            continue
        if is_held:
            # Of a video, a report may count the pictures or the vblanks.
            least = vblanks // usual - is_video
            misses.append(Miss(frame, least, (CAUSES[step.action],), leeway=vblanks - least + is_video,
                               why=f"{step.amount // MS} ms of {step.action}"))
        elif step or is_video or start_ns < logged[0]["start_ns"] - SETTLED_NS:
            misses.append(Miss(frame, 0, leeway=vblanks + usual))
        else:
            misses.append(Miss(frame, vblanks, noticed_within=QUEUE_FRAMES))
    return misses


RUNS = [
    (QT_ON_EGLFS, record_qt),
    (QT_ON_WAYLAND, record_qt),
    (Setup("gstreamer.wayland", {"GST_GL_WINDOW": "wayland", "GST_GL_API": "gles2"},
           compositor=Compositor()), record_gstreamer),
    (Setup("cog.wayland", {"COG_PLATFORM_WL_VIEW_WIDTH": 96, "COG_PLATFORM_WL_VIEW_HEIGHT": 64},
           options=("--duration", BROWSER_SECONDS), compositor=Compositor()), record_browser),
]
