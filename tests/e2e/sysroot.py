# SPDX-License-Identifier: MIT
"""A folder that stands in for a board's /sys and /proc, through VIVSCOPE_SYSROOT."""

import struct
import time

from harness import BUILD

CORE_3D = "130000.gpu"
CORE_2D = "134000.gpu"
TRACEFS = "sys/kernel/tracing"
HIGHEST_FD = 64
# The MMDC's first register, as boot loaders set it for each width of the bus.
MDCTL_ADDRESS = 0x021b0000
MDCTL = {64: 0x831a0000, 32: 0x83190000, 16: 0x83180000}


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

    def add_soc(self, compatible, pmu=None, bus_bits=64, has_filter=True):
        self.write("proc/device-tree/compatible", f"acme,board\0{compatible}\0")
        usual_pmu, number = ("imx8_ddr0", 9) if "imx8" in compatible else ("mmdc0", 8)
        folder = f"sys/bus/event_source/devices/{pmu or usual_pmu}"
        self.write(f"{folder}/type", number)
        self.write(f"{folder}/cpumask", 0)
        if has_filter:
            self.write(f"{folder}/format/axi_id", "config1:0-63")
        if bus_bits:
            self.write("dev/mem", "")
            with open(self.path / "dev/mem", "wb") as memory:
                memory.seek(MDCTL_ADDRESS)
                memory.write(struct.pack("<I", MDCTL.get(bus_bits, 0)))

    def add_card(self, has_master):
        self.write("dev/dri/card1", "")
        self.write("sys/class/drm/card1/device/graphics/fb0/name", "imx-drmdrmfb")
        self.write("dev/fb0", "master" if has_master else "none")

    def card_was_opened(self):
        return "opened" in (self.path / "dev/dri/card1").read_text()

    def add_cores(self, letters):
        """Behind the render node; see etnaviv-stand-in.c."""
        self.write("dev/dri/renderD128", letters)

    def add_etnaviv(self):
        for core, clocks in ((CORE_2D, "bus\0core\0"), (CORE_3D, "bus\0core\0shader\0")):
            self.write(f"sys/bus/platform/drivers/etnaviv-gpu/{core}/of_node/clock-names",
                       clocks)

    def add_clocks_and_heat(self, cooling_state, gpu_clock="gpu3d_core", gpu_hz=528000000):
        cpufreq = "sys/devices/system/cpu/cpu0/cpufreq"
        self.write(f"{cpufreq}/scaling_cur_freq", 792000)
        self.write(f"{cpufreq}/cpuinfo_max_freq", 996000)
        self.write(f"{cpufreq}/scaling_governor", "ondemand")
        self.write(f"sys/kernel/debug/clk/{gpu_clock}/clk_rate", gpu_hz)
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

    def add_tracefs(self, kernel, jobs=()):
        """`jobs` are (thread, tid, ring, microseconds), run in turn just before now.

        Each step has a CPU of its own. Of other rings' jobs, the filter leaves only the end.
        """
        (self.path / TRACEFS / "instances").mkdir(parents=True)
        self.write(f"{TRACEFS}/saved_cmdlines",
                   "\n".join(f"{tid} {thread}" for thread, tid, *_ in set(jobs)))
        instance = f"{TRACEFS}/next-instance"
        for name in ("trace_pipe", "trace_clock", "buffer_size_kb", "per_cpu/cpu0/trace_pipe_raw"):
            self.write(f"{instance}/{name}", "")
        if not kernel:
            return
        self.write(f"{instance}/events/header_page", kernel.header_page())
        for step, event in enumerate(kernel.events):
            for name, text in (("enable", ""), ("filter", ""), ("format", kernel.format(step))):
                self.write(f"{instance}/events/gpu_scheduler/{event}/{name}", text)
        time_us = time.monotonic_ns() // 1000 - sum(job[3] + 20 for job in jobs)
        cpus = [[], [], []]
        for number, (_, tid, ring, length_us) in enumerate(jobs):
            for step, (pid, after_us) in enumerate(((tid, 0), (111, 10), (0, 10 + length_us))):
                if ring == CORE_3D or step == 2:
                    cpus[2 - step].append((1000 * (time_us + after_us),
                                           kernel.record(step, pid, number)))
            time_us += length_us + 20
        for cpu, records in enumerate(cpus):
            self.write(f"{instance}/per_cpu/cpu{cpu}/trace_pipe_raw", "")
            (self.path / instance / f"per_cpu/cpu{cpu}/trace_pipe_raw").write_bytes(
                kernel.pages(records))

    def instances(self):
        return sorted(entry.name for entry in (self.path / TRACEFS / "instances").iterdir())
