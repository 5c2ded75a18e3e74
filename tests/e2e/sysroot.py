# SPDX-License-Identifier: MIT
"""A folder that stands in for a board's /sys and /proc, through VIVSCOPE_SYSROOT."""

import time

from harness import BUILD

OLD_EVENTS = ("drm_sched_job", "drm_run_job", "drm_sched_process_job")
NEW_EVENTS = ("drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done")
CORE_3D = "130000.gpu"
CORE_2D = "134000.gpu"
TRACEFS = "sys/kernel/tracing"
HIGHEST_FD = 64


def trace_line(thread, tid, time_us, event, fields):
    seconds, microseconds = divmod(time_us, 10**6)
    return (f"{thread:>16}-{tid:<7} [000] d.h.. {seconds:5}.{microseconds:06}: "
            f"{event}: {fields}\n")


class Sysroot:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.env = {"VIVSCOPE_SYSROOT": str(path),
                    "LD_PRELOAD": str(BUILD / "tests/system/kernel-stand-in.so")}

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")

    def link(self, name, target):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).symlink_to(target)

    def add_soc(self, compatible):
        self.write("proc/device-tree/compatible", f"acme,board\0{compatible}\0")
        pmu, number = ("imx8_ddr0", 9) if "imx8" in compatible else ("mmdc0", 8)
        self.write(f"sys/bus/event_source/devices/{pmu}/type", number)
        self.write(f"sys/bus/event_source/devices/{pmu}/cpumask", 0)

    def add_etnaviv(self):
        for core, clocks in ((CORE_2D, "bus\0core\0"), (CORE_3D, "bus\0core\0shader\0")):
            self.write(f"sys/bus/platform/drivers/etnaviv-gpu/{core}/of_node/clock-names",
                       clocks)

    def add_clocks_and_heat(self, cooling_state):
        cpufreq = "sys/devices/system/cpu/cpu0/cpufreq"
        self.write(f"{cpufreq}/scaling_cur_freq", 792000)
        self.write(f"{cpufreq}/cpuinfo_max_freq", 996000)
        self.write("sys/kernel/debug/clk/gpu3d_core/clk_rate", 528000000)
        for folder, kind, file, value in (
                ("thermal_zone0", "battery", "temp", 25000),
                ("thermal_zone1", "imx_thermal_zone", "temp", 87500),
                ("cooling_device0", "cpufreq-cpu0", "cur_state", 1),
                ("cooling_device1", CORE_2D, "cur_state", 5),
                ("cooling_device2", CORE_3D, "cur_state", cooling_state)):
            self.write(f"sys/class/thermal/{folder}/type", kind)
            self.write(f"sys/class/thermal/{folder}/{file}", value)

    def add_process(self, pid, name, threads=()):
        self.write(f"proc/{pid}/comm", name)
        for tid in (pid, *threads):
            self.write(f"proc/{tid}/status", f"Name:\t{name}\nTgid:\t{pid}\nPid:\t{tid}")

    def add_render_node(self, own_fdinfo):
        self.write("dev/dri/renderD128", "")
        for fd in range(HIGHEST_FD):
            self.write(f"proc/self/fdinfo/{fd}", own_fdinfo)

    def add_drm_client(self, pid, fd, fdinfo):
        self.link(f"proc/{pid}/fd/{fd}", "/dev/dri/renderD128")
        self.write(f"proc/{pid}/fdinfo/{fd}", fdinfo)

    def add_tracefs(self, events, jobs=()):
        """`jobs` are (thread, tid, ring, microseconds), run in turn just before now."""
        (self.path / TRACEFS / "instances").mkdir(parents=True)
        instance = f"{TRACEFS}/next-instance"
        for name in ("trace_options", "trace_clock", "buffer_size_kb",
                     *(f"events/gpu_scheduler/{event}/enable" for event in events)):
            self.write(f"{instance}/{name}", "")
        time_us = time.monotonic_ns() // 1000 - sum(job[3] + 20 for job in jobs)
        text = ""
        for number, (thread, tid, ring, length_us) in enumerate(jobs):
            fence = f"15:{number}" if events == NEW_EVENTS else f"{number % 2:08x}"
            start = f"dev={ring}" if events == NEW_EVENTS else f"entity=b27fed4d, id={number}"
            fields = f"{start}, fence={fence}, ring={ring}, job count:0, hw job count:0"
            text += trace_line(thread, tid, time_us, events[0], fields)
            text += trace_line(ring, 111, time_us + 10, events[1], fields)
            text += trace_line("<idle>", 0, time_us + 10 + length_us, events[2],
                               f"fence={fence} signaled")
            time_us += length_us + 20
        self.write(f"{instance}/trace_pipe", text)

    def instances(self):
        return sorted(entry.name for entry in (self.path / TRACEFS / "instances").iterdir())
