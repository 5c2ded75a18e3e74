# SPDX-License-Identifier: MIT
"""Writes other tools' logs for the tests, from the layouts that those tools use."""

PERIOD_MS = 1000 / 60
QPC_START = 2466961604351

PRESENTMON_COLUMNS = {
    "1.6": "Application,ProcessID,SwapChainAddress,Runtime,SyncInterval,PresentFlags,"
           "AllowsTearing,PresentMode,Dropped,TimeInSeconds,MsBetweenPresents,"
           "MsInPresentAPI,MsUntilRenderComplete,MsUntilDisplayed",
    "1.10": "Application,ProcessID,SwapChainAddress,Runtime,SyncInterval,PresentFlags,"
            "Dropped,TimeInSeconds,msInPresentAPI,msBetweenPresents,AllowsTearing,"
            "PresentMode,msUntilRenderComplete,msUntilDisplayed,msGPUActive",
    "2.0": "Application,ProcessID,SwapChainAddress,Runtime,SyncInterval,PresentFlags,"
           "AllowsTearing,PresentMode,CPUStartQPC,CPUBusy,CPUWait,GPULatency,GPUBusy,"
           "GPUWait,DisplayLatency",
    "2.2": "Application,ProcessID,SwapChainAddress,PresentRuntime,SyncInterval,"
           "PresentFlags,AllowsTearing,PresentMode,CPUStartTime,FrameTime,CPUBusy,CPUWait,"
           "GPULatency,GPUBusy,GPUWait,DisplayLatency",
    "2.5": "Application,ProcessID,SwapChainAddress,PresentRuntime,SyncInterval,"
           "PresentFlags,AllowsTearing,PresentMode,TimeInQPC,MsBetweenPresents,"
           "MsInPresentAPI,MsRenderPresentLatency,MsUntilDisplayed,CPUStartQPC,MsGPUBusy",
}


def presentmon(version, frames_ms, dropped=(), name="game.exe", qpc_hz=10_000_000):
    """Each frame that is not in `dropped` is shown 10 ms after its present call."""
    columns = PRESENTMON_COLUMNS[version].split(",")
    missing = "NA" if version in ("2.2", "2.5") else "0.0000"
    lines = [",".join(columns)]
    now_ms = 500.0
    for index, frame_ms in enumerate(frames_ms):
        start_ms, now_ms = now_ms, now_ms + frame_ms
        shown = index not in dropped
        cells = {
            "application": name, "processid": "4242", "swapchainaddress": "0x2A70D2CAC00",
            "runtime": "DXGI", "presentruntime": "DXGI", "syncinterval": "1",
            "presentflags": "0", "allowstearing": "0", "presentmode": "Composed: Flip",
            "dropped": str(int(not shown)), "timeinseconds": f"{now_ms / 1000:.7f}",
            "timeinqpc": str(QPC_START + round(now_ms * qpc_hz / 1000)),
            "cpustartqpc": str(QPC_START + round(start_ms * qpc_hz / 1000)),
            "cpustarttime": start_ms, "msbetweenpresents": frame_ms, "frametime": frame_ms,
            "cpubusy": frame_ms - 0.5, "cpuwait": 0.5, "msinpresentapi": 0.5,
            "msuntilrendercomplete": 2.0, "msrenderpresentlatency": 2.0,
            "msgpuactive": 1.5, "msgpubusy": 1.5, "gpubusy": 1.5, "gpuwait": 0.0,
            "gpulatency": frame_ms, "msuntildisplayed": 10.0 if shown else missing,
            "displaylatency": frame_ms - 0.5 + 10 if shown else missing,
        }
        lines.append(",".join(cell if isinstance(cell, str) else f"{cell:.4f}"
                              for cell in (cells[column.lower()] for column in columns)))
    return "\n".join(lines) + "\n"


def mangohud(version, frames_ms, every=1):
    """`every` above 1 logs samples, as a log_interval does."""
    release = tuple(map(int, version.split(".")))
    lines = ["os,cpu,gpu,ram,kernel,driver", "Debian,Cortex-A9,GC2000,1024000,6.1.0,"]
    if release >= (0, 6):
        lines.append("fps,frametime,cpu_load,gpu_load,cpu_temp,elapsed")
    elif release >= (0, 5):
        lines.append("fps,cpu_load,gpu_load,cpu_temp,elapsed")
    now_ms = 0.0
    for index, frame_ms in enumerate(frames_ms):
        now_ms += frame_ms
        if index % every:
            continue
        fps = f"{1000 / frame_ms:.6g}"
        if release >= (0, 6):
            frametime = f"{frame_ms:.6g}" if release >= (0, 6, 9) else round(frame_ms * 1000)
            lines.append(f"{fps},{frametime},35,0,0,{round(now_ms * 1e6)}")
        else:
            temperature = "0," if release >= (0, 5) else ""
            lines.append(f"{fps},35,0,{temperature}{round(now_ms * 1000)}")
    return "\n".join(lines) + "\n"


def stamp(time_ms):
    return "[%d, %d]" % divmod(round(time_ms * 1e6), 10**9)


def weston(vblank_steps, title="demo", replaced=()):
    """A client commits once in each step of so many vblanks, twice in `replaced`."""
    def event(time_ms, name, rest):
        return f'{{ "T":{stamp(time_ms)}, "N":"core_{name}", {rest} }}'

    def finished(vblank_ms):
        return event(vblank_ms + 0.1, "repaint_finished",
                     f'"wo":1, "vblank_monotonic":{stamp(vblank_ms)}')

    lines = ['{ "id":1, "type":"weston_output", "name":"LVDS-1" }',
             f'{{ "id":2, "type":"weston_surface", "desc":"top-level window \'{title}\'" }}']
    shown_ms = 100_000.0
    for index, step in enumerate(vblank_steps):
        shown_ms += step * PERIOD_MS
        before_ms = shown_ms - PERIOD_MS
        if index in replaced:
            lines.append(event(before_ms + 1, "commit_damage", '"ws":2'))
        lines.append(event(before_ms + 3, "commit_damage", '"ws":2'))
        if step > 1:
            lines += [event(before_ms + 3.1, "repaint_enter_loop", '"wo":1'),
                      event(before_ms + 3.2, "repaint_finished",
                            f'"wo":1, "vblank_monotonic":{stamp(before_ms)}')]
        lines += [event(before_ms + 9, "repaint_begin", '"wo":1'),
                  event(before_ms + 9.5, "flush_damage", '"ws":2, "wo":1'),
                  event(before_ms + 11, "repaint_posted", '"wo":1'), finished(shown_ms)]
    return "\n".join(lines) + "\n"


def weston_on_a_timer(commits, window_ms=7, timer_ms=16, period_ms=PERIOD_MS, idle_ms=0):
    """The fbdev back end: repaint, a timer, and the period less the repaint window."""
    def event(time_ms, name, rest='"wo":1'):
        return f'{{ "T":{stamp(time_ms)}, "N":"core_{name}", {rest} }}'

    lines = ['{ "id":1, "type":"weston_output", "name":"fbdev" }',
             '{ "id":2, "type":"weston_surface", "desc":"top-level window \'demo\'" }']
    now_ms = 100_000.000333
    lines.append(event(now_ms - 1, "commit_damage", '"ws":2'))
    for index in range(commits - 1):
        lines += [event(now_ms, "repaint_begin"), event(now_ms, "flush_damage", '"ws":2, "wo":1')]
        now_ms += 0.2 + index % 3 / 10
        commit = event(now_ms + 2 + idle_ms, "commit_damage", '"ws":2')
        lines.append(event(now_ms, "repaint_posted"))
        now_ms += timer_ms + 0.08
        finished = event(now_ms + 0.02, "repaint_finished",
                         f'"wo":1, "vblank_monotonic":{stamp(now_ms)}')
        lines += [finished, commit] if idle_ms else [commit, finished]
        now_ms += max(int(period_ms - window_ms), 1) + idle_ms
    return "\n".join(lines) + "\n"
