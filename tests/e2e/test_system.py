# SPDX-License-Identifier: MIT
"""The system sources, as `top` and `doctor` show them, on stand-ins for the kernel."""

import os
import pty
import re
import signal
import subprocess
import termios
import time

import harness
from sched_events import LINUX_5_15, LINUX_6_1, LINUX_6_17
from sysroot import CORE_2D, CORE_3D, TRACEFS, Sysroot

PATIENCE_S = 60
JOBS = [("QSGRenderThread", 413, CORE_3D, 6000), ("weston", 300, CORE_3D, 2000),
        ("blitter", 500, CORE_2D, 9000)] * 20


class SystemTest(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.root = Sysroot(self.dir / "root [1]")

    def start_top(self, *options, env=None, **streams):
        top = subprocess.Popen(
            [harness.VIVSCOPE, "top", "-d", "0.25", "-n", str(4 * PATIENCE_S), *options],
            env={**os.environ, **self.root.env, **(env or {})}, text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, **streams})
        self.addCleanup(top.__exit__, None, None, None)
        self.addCleanup(top.kill)
        return top

    @staticmethod
    def lines_of(top):
        names = top.stdout.readline().split()
        for line in top.stdout:
            yield dict(zip(names, line.strip().split(None, len(names) - 1)))

    def first_with(self, column, lines):
        """A busy machine may leave an interval without a reading."""
        return next(line for line in lines if line[column] != "-")

    def top_line(self, column, *options):
        with self.start_top(*options) as top:
            return self.first_with(column, self.lines_of(top))

    def doctor(self, *options, **env):
        output = self.vivscope("doctor", *options, env={**self.root.env, **env}).stdout
        return " ".join(output.split())


class Gauges(SystemTest):
    def test_clocks_heat_and_the_3d_cores_throttling(self):
        self.root.add_etnaviv()
        self.root.add_clocks_and_heat(cooling_state=2)
        line = self.top_line("temp_C")
        self.assertEqual([line[name] for name in ("gpu_MHz", "64ths", "cpu_MHz", "temp_C")],
                         ["528", "16", "792", "87.5"])

    def test_a_change_is_followed(self):
        self.root.add_etnaviv()
        self.root.add_clocks_and_heat(cooling_state=0)
        lines = self.lines_of(self.start_top())
        self.assertEqual(self.first_with("64ths", lines)["64ths"], "64")
        with open(self.root.path / "sys/class/thermal/cooling_device2/cur_state", "r+b") as state:
            state.write(b"6")
        self.assertIn("1", (line["64ths"] for line in lines))

    def test_the_gpu_clock_under_older_names(self):
        for name in ("gpu3d_div", "gpu3d_core_div", "gpu_core_div"):
            self.root = Sysroot(self.dir / name)
            self.root.add_clocks_and_heat(cooling_state=0, gpu_clock=name)
            self.assertEqual(self.top_line("temp_C")["gpu_MHz"], "528", name)

    def test_throttling_that_lowers_the_clock_shows_once(self):
        self.root.add_etnaviv()
        self.root.add_cores("g")
        self.root.add_clocks_and_heat(cooling_state=0, gpu_hz=800000000)
        lines = self.lines_of(self.start_top())
        self.first_with("gpu_MHz", lines)
        # A core that is off keeps its low rate after the throttling.
        for state, share in ((b"2", "16"), (b"0", "64")):
            for name, text in (("sys/class/thermal/cooling_device2/cur_state", state),
                               ("sys/kernel/debug/clk/gpu3d_core/clk_rate", b"200000000")):
                with open(self.root.path / name, "r+b") as file:
                    file.write(text)
            next(line for line in lines if line["64ths"] == share)
            self.assertEqual(next(lines)["gpu_MHz"], "800")

    def test_a_clock_that_was_lowered_from_the_start_is_not_the_full_one(self):
        self.root.add_etnaviv()
        self.root.add_clocks_and_heat(cooling_state=2, gpu_hz=200000000)
        self.root.add_cores("g")
        self.assertEqual(self.top_line("64ths")["gpu_MHz"], "-")
        self.assertIn("throttled from the start", self.doctor())
        self.root.add_cores("d")
        self.assertEqual(self.top_line("64ths")["gpu_MHz"], "200")

    def test_one_cpu_clock_does_not_stand_for_several(self):
        self.root.add_clocks_and_heat(cooling_state=0)
        for policy in (0, 4):
            self.root.write(f"sys/devices/system/cpu/cpufreq/policy{policy}/related_cpus", policy)
        self.assertEqual(self.top_line("temp_C")["cpu_MHz"], "-")
        self.assertIn("do not share one clock", self.doctor())
        self.assertIn("cpu.governor: ondemand", self.doctor())


class MemoryTraffic(SystemTest):
    def traffic(self, *options):
        line = self.top_line("ddr%", *options)
        return [line[name] for name in ("rd_MB/s", "wr_MB/s", "ddr%")]

    def test_mmdc_against_the_peak_of_its_measured_clock(self):
        self.root.add_soc("fsl,imx6q")
        self.assertEqual(self.traffic(), ["1488", "496", "23"])  # of 8448 MB/s

    def test_mmdc_bus_masters(self):
        self.root.add_soc("fsl,imx6q")
        self.assertEqual(self.traffic("--bus-master", "GPU3D")[:2], ["800", "400"])
        self.assertEqual(self.traffic("--bus-master", "cpu")[:2], ["192", "96"])
        self.assertEqual(self.traffic("--bus-master", "ipu1")[:2], ["496", "0"])

    def test_the_peak_follows_the_boards_bus(self):
        for bus_bits, percent in ((32, "47"), (16, "94")):
            self.root.add_soc("fsl,imx6dl", bus_bits=bus_bits)  # as a Solo calls itself
            self.assertEqual(self.traffic()[2], percent)

    def test_a_bus_of_unknown_width_has_no_peak(self):
        for bus_bits in (None, "a register that reads 0"):
            self.root.add_soc("fsl,imx6dl", bus_bits=bus_bits)
            line = self.top_line("rd_MB/s")
            self.assertEqual((line["rd_MB/s"], line["ddr%"]), ("1488", "-"))
            self.assertIn("give the peak with --ddr-peak", self.doctor())

    def test_the_counters_under_older_names(self):
        for soc, pmu in (("fsl,imx6q", "mmdc"), ("fsl,imx8mm", "ddr0")):
            self.root = Sysroot(self.dir / pmu)
            self.root.add_soc(soc, pmu)
            self.assertEqual(self.traffic()[:2], ["1488", "496"])

    def test_a_master_is_refused_where_the_filter_would_be_ignored(self):
        self.root.add_soc("fsl,imx6q", "mmdc", has_filter=False)
        self.root.env["STAND_IN_FAULT"] = "unfiltered"
        result = self.vivscope("top", "-n", 2, "-d", 0.25, "--bus-master", "gpu3d",
                               env=self.root.env)
        self.assertNotRegex(result.stdout, r"\d{3}")
        self.assertIn("leave out --bus-master", result.stderr)
        self.assertEqual(self.traffic("--bus-master", "all")[:2], ["1488", "496"])

    def test_a_given_peak_wins(self):
        self.root.add_soc("fsl,imx6q")
        self.assertEqual(self.traffic("--ddr-peak", "3200")[2], "62")

    def test_imx8mm_counts_cycles_of_16_bytes(self):
        self.root.add_soc("fsl,imx8mm")
        self.assertEqual(self.traffic(), ["1488", "496", "17"])  # of 12000 MB/s

    def test_imx8mp_masks_the_other_way(self):
        self.root.add_soc("fsl,imx8mp")
        self.assertEqual(self.traffic()[:2], ["1488", "496"])
        self.assertEqual(self.traffic("--bus-master", "gpu3d")[:2], ["800", "400"])

    def test_an_unknown_master_is_refused_with_the_choices(self):
        self.root.add_soc("fsl,imx8mp")
        result = self.vivscope("top", "-n", 1, "-d", 0.25, "--bus-master", "vpu",
                               env=self.root.env)
        self.assertIn("one of: all gpu3d", result.stderr)

    def test_a_second_vivscope_leaves_the_counters_to_the_first(self):
        self.root.add_soc("fsl,imx6q")
        self.start_top().stdout.readline()
        self.assertIn("another vivscope is using the counters", self.doctor())

    def test_no_permission_names_the_sysctl(self):
        self.root.add_soc("fsl,imx6q")
        self.assertIn("kernel.perf_event_paranoid=0", self.doctor(STAND_IN_FAULT="paranoid"))

    def test_counters_shared_with_another_program_give_no_figure(self):
        self.root.add_soc("fsl,imx6q")
        result = self.vivscope("top", "-n", 3, "-d", 0.25,
                               env={**self.root.env, "STAND_IN_FAULT": "contended"})
        self.assertNotRegex(result.stdout, r"\d{3}")
        self.assertIn("another program held the counters", result.stderr)

    def test_counters_that_stand_still_are_not_an_idle_bus(self):
        self.root.add_soc("fsl,imx6q")
        result = self.vivscope("top", "-n", 3, "-d", 0.25,
                               env={**self.root.env, "STAND_IN_FAULT": "silent"})
        self.assertEqual({word for line in result.stdout.splitlines()[1:]
                          for word in line.split()[1:]}, {"-"})
        self.assertIn("counts no cycles", result.stderr)


class GpuJobs(SystemTest):
    def add_board(self, kernel, jobs=JOBS):
        self.root.add_etnaviv()
        self.root.add_process(412, "my dashboard", threads=[413])
        self.root.add_tracefs(kernel, jobs)

    def start_tracing(self):
        self.add_board(LINUX_6_1)
        top = self.start_top()
        top.stdout.readline()
        self.assertEqual(self.root.instances(), [f"vivscope-{top.pid}"])
        return top

    def check_shares(self, kernel):
        self.add_board(kernel)
        top = self.start_top()
        line = self.first_with("processes", self.lines_of(top))
        shares = dict(entry.split("=") for entry in line["processes"].split())
        self.assertEqual(list(shares), ["412:my_dashboard", "300:weston"])
        self.assertAlmostEqual(float(shares["412:my_dashboard"]),
                               3 * float(shares["300:weston"]), delta=0.21)
        top.terminate()
        self.assertEqual(top.wait(), 0)
        instance = self.root.path / TRACEFS / "last-instance"
        self.assertEqual((instance / "trace_clock").read_text(), "mono")
        self.assertEqual([file.read_text() for file in instance.glob("events/*/*/enable")],
                         ["1"] * 3)
        self.assertEqual([(instance / f"events/gpu_scheduler/{event}/filter").read_text().strip()
                          for event in kernel.events], [f'name == "{CORE_3D}"'] * 2 + [""])

    def edit_format(self, step, old, new):
        self.root.write(f"{TRACEFS}/next-instance/events/gpu_scheduler/{LINUX_6_1.events[step]}"
                        "/format", LINUX_6_1.format(step).replace(old, new))

    def assert_doctor_says(self, words):
        _, working, rest = self.doctor().split("Sources that ")
        self.assertNotIn("gpu-jobs", working)
        self.assertIn(words, rest)

    def test_a_share_is_of_the_interval_alone(self):
        self.add_board(LINUX_6_1)
        line = next(self.lines_of(self.start_top("-d", "2")))
        percent = float(re.search(r"dashboard=(\S+)", line["processes"])[1])
        self.assertAlmostEqual(percent / 100 * float(line["time_s"]), 0.12, delta=0.008)

    def test_shares_on_linux_5_15_whose_text_is_not_safe_to_read(self):
        self.check_shares(LINUX_5_15)

    def test_shares_on_linux_6_1(self):
        self.check_shares(LINUX_6_1)

    def test_shares_by_the_new_event_names(self):
        self.check_shares(LINUX_6_17)

    def test_an_unknown_layout_is_said(self):
        self.add_board(LINUX_6_1)
        self.edit_format(2, " fence;", " finished;")
        self.assert_doctor_says("a layout that vivscope does not know")

    def test_events_that_are_not_understood_are_said(self):
        self.add_board(LINUX_6_1)
        for step in range(3):
            self.edit_format(step, "ID: 9", "ID: 8")
        self.assert_doctor_says("events that vivscope does not understand")

    def test_events_that_make_no_job_are_said(self):
        self.add_board(LINUX_6_1)
        self.edit_format(2, "fence;\toffset:8", "fence;\toffset:0")
        self.assert_doctor_says("do not add up to any job")

    def test_jobs_of_other_cores_alone_are_noted(self):
        self.add_board(LINUX_6_1, [job for job in JOBS if job[2] == CORE_2D])
        path = self.dir / "run.vpdx"
        self.vivscope("record", "--system", "--duration", 0.2, "-o", path, env=self.root.env)
        self.assertIn(f"none that ran on the 3D core, {CORE_3D}", self.vivscope("dump", path).stdout)

    def test_the_instance_goes_when_the_reader_of_the_output_does(self):
        top = self.start_tracing()
        top.stdout.close()
        self.assertEqual(top.wait(), 0)
        self.assertEqual(self.root.instances(), [])

    def test_the_instance_goes_after_sigkill(self):
        self.start_tracing().send_signal(signal.SIGKILL)
        deadline = time.monotonic() + PATIENCE_S
        while self.root.instances() and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertEqual(self.root.instances(), [])

    def test_an_abandoned_instance_goes_and_those_in_use_stay(self):
        self.add_board(LINUX_6_1)
        in_use = ["someone-else", f"vivscope-{os.getpid()}"]
        for name in (*in_use, f"vivscope-{2**22 + 1}"):
            (self.root.path / TRACEFS / "instances" / name).mkdir()
        self.doctor()
        self.assertEqual(self.root.instances(), in_use)

    def test_a_kernel_without_the_events_leaves_no_instance(self):
        self.root.add_etnaviv()
        self.root.add_tracefs(None)
        self.assertIn("cannot turn on the gpu_scheduler events", self.doctor())
        self.assertEqual(self.root.instances(), [])

    def test_tracing_is_left_alone_without_etnaviv(self):
        self.root.add_tracefs(LINUX_6_1)
        self.doctor()
        self.assertTrue((self.root.path / TRACEFS / "next-instance").exists())

    def test_each_obstacle_has_its_fix(self):
        self.root.add_etnaviv()
        self.assertIn("mount -t tracefs", self.doctor())
        self.root.add_tracefs(LINUX_6_1)
        self.assertIn("run as root, with tracefs", self.doctor(STAND_IN_FAULT="unprivileged"))
        self.root.link("proc/self/ns/pid", "pid:[4026532301]")
        self.assertIn("--pid=host", self.doctor())


class Cards(SystemTest):
    """Opening a card that has no master fails the pans of its framebuffer."""

    def add_board(self, has_master, open_file):
        self.root.add_card(has_master)
        self.root.link("proc/1/root", "/")
        self.root.link("proc/412/fd/7", open_file)

    def test_no_command_opens_it_while_a_program_may_pan(self):
        self.add_board(has_master=False, open_file="/dev/fb0")
        record = ("record", "-o", self.dir / "run.vpdx")
        for command in (("top", "-n", 1, "-d", 0.25), (*record, "--system", "--duration", 0.2),
                        (*record, "--", "true")):
            self.vivscope(*command, env=self.root.env, status=None)
        self.assertIn("would make its pans fail", self.doctor())
        self.assertFalse(self.root.card_was_opened())

    def test_it_is_opened_when_nobody_has_the_framebuffer(self):
        self.add_board(has_master=False, open_file="/dev/null")
        self.doctor()
        self.assertTrue(self.root.card_was_opened())

    def test_a_program_that_cannot_be_seen_may_pan(self):
        self.root.add_card(has_master=False)
        self.doctor()
        self.add_board(has_master=False, open_file="/dev/null")
        self.root.link("proc/self/ns/pid", "pid:[4026532301]")
        self.doctor()
        self.assertFalse(self.root.card_was_opened())

    def test_it_is_opened_once_it_has_a_master(self):
        self.add_board(has_master=False, open_file="/dev/fb0")
        lines = self.lines_of(self.start_top())
        next(lines)
        self.assertFalse(self.root.card_was_opened())
        self.root.write("dev/fb0", "master")
        self.assertTrue(any(self.root.card_was_opened() for _ in lines))


class Npu(SystemTest):
    def test_it_is_passed_over_for_the_gpu(self):
        self.root.add_etnaviv()
        self.root.add_cores("nbg")
        self.assertIn("model: GC7000", self.doctor())

    def test_it_is_no_gpu(self):
        self.root.write("sys/bus/platform/drivers/etnaviv-gpu/38500000.npu/of_node/clock-names",
                        "core\0shader\0bus\0reg\0")
        self.root.add_cores("n")
        self.root.add_tracefs(LINUX_6_1)
        self.assertNotIn("driver: etnaviv", self.doctor())
        self.assertTrue((self.root.path / TRACEFS / "next-instance").exists())


class Terminal(SystemTest):
    def screen_of_top(self):
        """Runs top on a line with no size, as a serial console is, and types q."""
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        before = termios.tcgetattr(terminal)
        top = self.start_top(env={"TERM": "vt100"}, stdin=terminal, stdout=terminal,
                             start_new_session=True,
                             preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR)))
        output = b""
        while output.count(b"\033[J") < 2:
            output += os.read(master, 4096)
        os.write(master, b"q")
        self.assertEqual(top.wait(PATIENCE_S / 2), 0)
        self.assertEqual(termios.tcgetattr(terminal), before)
        screen = output.split(b"\033[J")[1].decode("ascii")
        return re.sub(r"\033\[[HK]", "", screen).splitlines()

    def test_the_screen_fits_a_serial_console(self):
        self.root.add_etnaviv()
        self.root.add_clocks_and_heat(cooling_state=1)
        self.root.add_render_node("drm-client-id:\t1")
        for pid in range(100, 140):
            self.root.add_process(pid, "\033[2Jclient")
            self.root.add_drm_client(pid, 5, f"drm-client-id:\t{pid}\ndrm-total-memory:\t3 MiB")
        lines = self.screen_of_top()
        self.assertEqual(len(lines), 23)
        self.assertLess(max(map(len, lines)), 80)
        self.assertIn("GPU 528 MHz THROTTLED to 32/64   CPU 792 MHz   SoC 87.5 C", lines)
        self.assertIn("    100      -      3.0  ?[2Jclient", lines)

    def test_memory_counts_each_client_of_a_process_once(self):
        self.root.add_render_node("drm-client-id:\t1")
        self.root.add_process(412, "dashboard")
        for fd, client, size in ((5, 7, "2048 KiB"), (6, 7, "2048 KiB"), (9, 8, "1048576")):
            self.root.add_drm_client(412, fd, f"drm-client-id:\t{client}\n"
                                     f"drm-total-memory:\t9 MiB\ndrm-resident-memory:\t{size}")
        self.assertIn("    412      -      3.0  dashboard", self.screen_of_top())


class BareSystem(SystemTest):
    def test_nothing_measured_is_never_zero(self):
        result = self.vivscope("top", "-n", 2, "-d", 0.25, env=self.root.env)
        lines = result.stdout.splitlines()
        self.assertEqual(len(lines), 3)
        self.assertEqual({cell for line in lines[1:] for cell in line.split()[1:]}, {"-"})
        self.assertIn("Temperature", result.stderr)

    def test_a_driver_without_fdinfo_names_the_kernel_that_has_it(self):
        self.root.add_render_node("pos:\t0\nflags:\t02100002")
        self.assertIn("Linux 6.14", self.doctor())

    def test_doctor_lists_what_works_apart_from_what_does_not(self):
        self.root.add_soc("fsl,imx6q")
        self.root.write("sys/devices/soc0/soc_id", "i.MX6Q")
        facts, working, rest = re.split("Sources that ", self.doctor())
        self.assertIn("soc: i.MX6Q", facts)
        self.assertIn(f"kernel: {os.uname().release}", facts)
        self.assertIn("ddr memory bandwidth", working)
        self.assertNotIn("temperature", working)
        self.assertIn("CONFIG_IMX_THERMAL", rest)
        self.assertIn("CONFIG_SCHEDSTATS", rest)

    def test_doctor_misses_a_gpu_driver(self):
        if os.path.exists("/dev/galcore"):
            self.skipTest("this machine has galcore")
        self.assertIn("modprobe galcore", self.doctor())
        self.root.add_etnaviv()
        self.assertNotIn("modprobe galcore", self.doctor())

    def test_doctor_names_the_module_parameter_for_counters(self):
        self.root.write("sys/module/galcore/parameters/gpuProfiler", 0)
        self.assertIn("galcore.gpuProfiler=1", self.doctor())
        self.root.write("sys/module/galcore/parameters/gpuProfiler", 1)
        self.assertNotIn("gpuProfiler", self.doctor())

    def test_doctor_names_what_hides_the_applications_threads(self):
        self.root.write("proc/self/schedstat", "1 2 3")
        self.root.write("proc/self/syscall", "0 0x3")
        self.assertNotRegex(self.doctor(), "SCHEDSTATS|sleeping thread")
        self.root.write("proc/sys/kernel/yama/ptrace_scope", 3)
        self.assertIn("ptrace_scope=1", self.doctor())

    def test_doctor_misses_the_hook(self):
        self.assertNotIn("Frames: not measured", self.doctor())
        self.assertIn("Frames: not measured", self.doctor(VIVSCOPE_HOOK=self.dir / "gone.so"))
