# SPDX-License-Identifier: MIT
"""The recorder and the hook on the galcore stand-in.

Each figure is compared with the jobs that the stand-in really ran.
"""

import errno
import re
import signal
import subprocess
import sys
import time

from harness import BUILD, ROOT, VIVSCOPE, TestCase

sys.path.append(str(ROOT / "tests/galcore"))
from galcore_standin import CORE_2D, CORE_3D, DRAWS, LIBRARY, TOOL, Galcore, releases

PLANTER = BUILD / "tests/display/planter"
FRAMEBUFFER = {"LIBGL_ALWAYS_SOFTWARE": 1, "LP_NUM_THREADS": 0, "STANDIN_DISPLAY": "fb"}
FIRST_USERS = ("4.6.9.p13", "5.0.11.p4")
QUERIES = {"VERSION", "CHIP_INFO", "QUERY_CHIP_IDENTITY", "READ_REGISTER", "GET_FSCALE_VALUE"}
FAMILIES = (*FIRST_USERS, "6.2.2.p0", "6.2.4.p4.8", "6.4.3.p2.0", "6.4.11.p3.2")
MS = 1_000_000
LONGEST_POLL_GAP_NS = 60 * MS
GPU_OFF, GPU_ON = 5, 6
UPPER_BOUND = 4
CELL = re.compile(r'(\w+)=(-?\d+|"[^"]*")')

# What each commit counts on the stand-in.
COUNTS = {
    "gpu_read": 600000, "gpu_write": 300000, "pe_color_killed": 102, "pe_depth_killed": 5120,
    "pe_color_drawn": 15360, "pe_depth_drawn": 15462, "ps_instructions": 240000,
    "ps_pixels": 20000, "vs_instructions": 9000, "vs_vertices": 300, "vs_branches": 11,
    "vs_texture_loads": 12, "ps_branches": 2000, "ps_texture_loads": 34000, "pa_vertices": 301,
    "pa_primitives_in": 100, "pa_primitives_out": 60, "pa_depth_clipped": 3, "pa_rejected": 7,
    "pa_culled": 30, "se_culled_triangles": 14, "se_culled_lines": 15, "ra_pixels": 25000,
    "ra_quads": 8000, "ra_quads_after_early_z": 6400, "ra_primitives": 46, "ra_pipe_misses": 16,
    "ra_prefetch_misses": 17, "tx_bilinear": 33000, "tx_trilinear": 1000, "tx_discarded": 19,
    "tx_requests": 34019, "tx_cache_misses": 24, "axi_read_stalls": 52800,
    "axi_write_stalls": 28, "axi_data_stalls": 29,
}
COUNTS_BEFORE_6 = {
    "tx_memory_reads": 21, "tx_read": 22, "tx_hit_texels": 90000, "tx_missed_texels": 10000,
    "mc_pipeline_read": 25, "mc_ip_read": 26, "mc_pipeline_write": 27,
}
COUNTS_FROM_6 = {"shader_cycles": 13, "ra_culled_quads": 18}
NOT_COUNTS = {"time", "frame", "flags", "gpu_cycles", "gpu_total_cycles", "gpu_idle_cycles"}


class GalcoreCase(TestCase):
    def galcore(self, release="5.0.11.p4", **settings):
        self.machines = getattr(self, "machines", 0) + 1
        return Galcore(self.dir / f"gpu{self.machines}", release, **settings)

    def run_on(self, gpu, *command, options=(), env=None, **keywords):
        """Records, and fails if anything that could harm a board was sent."""
        path = self.record(*command, options=options, name=f"{gpu.folder.name}.vpdx",
                           env={**gpu.env, **(env or {})}, **keywords)
        self.assertEqual(gpu.log("harm"), [])
        return path

    def animate(self, gpu, frames, gpu_ms=3, faults=None, env=None, **keywords):
        plan = gpu.folder / "plan"
        plan.write_text("".join(
            f"{MS} {gpu_ms * MS} {(faults or {}).get(frame, 'none 0')} 0 none 0\n"
            for frame in range(frames)))
        return self.run_on(gpu, PLANTER, "swap", plan, gpu.folder / "frames.csv",
                           env={**FRAMEBUFFER, **(env or {})}, **keywords)

    def rows(self, path, table, stream=None):
        rows, current = [], None
        for line in self.vivscope("dump", path).stdout.splitlines():
            words = line.split()
            if words[:1] == ["stream"]:
                current = int(words[1].rstrip(","))
            elif words[:1] == [table] and stream in (None, current):
                rows.append({key: value if value[0] == '"' else int(value)
                             for key, value in CELL.findall(line)})
        return rows

    def true_busy(self, gpu, path, core=CORE_3D):
        """Over the time that was read, since a busy machine can hold the recorder up."""
        times = [row["time"] for row in self.rows(path, "gpu_polls", stream=1 + core)]
        spans = [(start, end) for start, end in zip(times, times[1:])
                 if end - start <= LONGEST_POLL_GAP_NS]
        if core == CORE_3D:
            spans += [(row["time"] - row["elapsed"], row["time"])
                      for row in self.rows(path, "gpu_intervals")]
        return gpu.busy_percent(spans, core)

    def assert_busy(self, gpu, path, points, method=None):
        """A busy machine widens the error that the report states, and then that holds."""
        report = self.report(path)["gpu"]
        self.assertAlmostEqual(report["busy_percent"], self.true_busy(gpu, path),
                               delta=max(points, 2.5 * report["busy_error_percent"]))
        if method:
            self.assertEqual(report["method"], method)
        return report

    def why_not_measured(self, path, what):
        return " ".join(f"{entry['why']} {entry['fix']}"
                        for entry in self.report(path)["not_measured"]
                        if entry["what"].startswith(what))


class StandIn(GalcoreCase):
    def test_the_vendors_formula_gives_100_percent_on_old_drivers_and_0_on_later(self):
        for release, percent in (("4.6.9.p13", 100), ("5.0.11.p4", 100), ("5.0.11.p7.1", 0)):
            gpu = self.galcore(release, power_management=0)
            said = gpu.tool("profiling", 1, 0, "3d", 5, 10000, 2000, "vendor-busy")
            self.assertEqual(float(said), percent, release)

    def test_it_catches_harmful_commands(self):
        for release, number, word, meaning in (
                ("6.2.4.p1.0", 22, 4, "WRITE_REGISTER"), ("6.2.4.p2.3", 23, 0, "WRITE_REGISTER"),
                ("4.6.9.p13", 25, 0, "context"), ("5.0.11.p4", 27, 0, "SET_POWER"),
                ("5.0.11.p4", 40, 0, "ATTACH"), ("6.2.2.p0", 38, 0, "CACHE"),
                ("6.2.4.p4.0", 22, 0x90000, "register"), ("6.4.3.p2.0", 21, 0, "SIGNAL"),
                ("5.0.11.p4", 28, 0, "no power lock")):
            gpu = self.galcore(release)
            gpu.tool("send", number, word)
            self.assertIn(meaning, " ".join(gpu.log("harm")), release)


class Detection(GalcoreCase):
    def test_every_release_is_named_and_gets_only_queries(self):
        self.assertEqual(len(releases()), 43)
        for row in releases():
            with self.subTest(row["release"]):
                gpu = self.galcore(row["release"])
                path = self.run_on(gpu, TOOL, "3d", 3, 10000, 6000, "2d", 1, 1000, 1000)
                dump = self.vivscope("dump", path).stdout
                family = ".".join(row["release"].split(".")[:3])
                self.assertRegex(dump, rf'"driver_version"="{family}[.p\d]*\.{row["build"]}"')
                self.assertIn('"model"="GC2000"', dump)
                self.assertIn('"model"="GC320"', dump)
                self.assertIn("gpu_clock_64ths=64", dump)
                self.assertEqual(set(gpu.log("commands")), QUERIES)
                self.assertTrue(self.rows(path, "gpu_jobs"))

    def test_an_unknown_build_is_sent_nothing_after_its_version(self):
        for release in ("4.6.9.p13", "6.2.4.p1.0", "6.2.4.p4.0", "6.4.11.p3.0"):
            gpu = self.galcore(release, build=12345)
            path = self.run_on(gpu, TOOL, "3d", 2, 1000, 500, options=["--counters"])
            self.assertLessEqual(set(gpu.log("commands")), {"VERSION", "CHIP_INFO"})
            self.assertRegex(self.why_not_measured(path, "GPU load"), r"\.12345.*nothing more")
            self.assertIsNone(self.report(path)["gpu"]["busy_percent"])

    def test_an_unknown_build_gets_an_upper_bound_from_debugfs(self):
        gpu = self.galcore("6.4.11.p3.2", build=1190909, debugfs=1, model=0x7000)
        path = self.run_on(gpu, TOOL, "3d", 40, 16667, 5000)
        report = self.report(path)["gpu"]
        self.assertEqual(gpu.log("commands"), ["VERSION"])
        self.assertEqual((report["method"], report["model"]), ("powered-time", "GC7000"))
        self.assertAlmostEqual(report["busy_percent"], self.true_busy(gpu, path), delta=3)
        self.assertEqual(report["busy_error_percent"], report["busy_percent"])
        self.assertRegex(self.vivscope("report", path).stdout, r"busy +at most \d")

    def test_debugfs_is_not_read_where_that_resets_it_or_would_give_100_percent(self):
        for release, managed in (("5.0.11.p8.6", 1), ("6.2.4.p4.8", 1), ("6.4.11.p3.2", 0)):
            gpu = self.galcore(release, build=12345, debugfs=1, power_management=managed)
            path = self.run_on(gpu, TOOL, "3d", 5, 16667, 5000)
            self.assertIsNone(self.report(path)["gpu"]["busy_percent"], release)

    def test_a_known_build_with_another_layout_is_unknown(self):
        for size, why in ((168, "no known size"), (320, "320 bytes")):
            gpu = self.galcore(size=size)
            self.assertIn(why, self.why_not_measured(self.run_on(gpu, "true"), "GPU load"))
            self.assertLessEqual(set(gpu.log("commands")), {"VERSION"})

    def test_debugfs_can_rule_out_a_build_before_any_command(self):
        folder = self.dir / "root/sys/kernel/debug/gc"
        folder.mkdir(parents=True)
        for text, known in (("5.0.11.p4.25762\n", True), ("5.0.11.p5.26000 built at x\n", False),
                            ("5\n", True), ("", True)):
            (folder / "version").write_text(text)
            gpu = self.galcore()
            self.run_on(gpu, "true", env={"VIVSCOPE_SYSROOT": self.dir / "root"})
            self.assertEqual(bool(gpu.log("commands")), known, text)

    def test_a_node_that_may_not_be_opened_says_how_to_fix_it(self):
        path = self.run_on(self.galcore(open_error=errno.EACCES), "true")
        self.assertRegex(self.why_not_measured(path, "GPU load"), "Permission denied.*group")

    def test_a_driver_that_stops_answering_does_not_end_the_recording(self):
        path = self.run_on(self.galcore(), TOOL, "3d", 10, 20000, 9000, "unplug", "rest", 900000)
        self.assertIn("stopped answering", self.why_not_measured(path, "GPU load"))
        self.assertTrue(self.report(path)["complete"])
        self.assertIsNotNone(self.report(path)["gpu"]["busy_percent"])


class Busy(GalcoreCase):
    def test_registers_are_within_a_point_across_the_wrap(self):
        for release, model, busy_us in (("4.6.9.p13", 0x2000, 1700), ("5.0.11.p4", 0x880, 13300),
                                        ("6.4.3.p4.0", 0x7000, 6700)):
            gpu = self.galcore(release, power_management=0, model=model)
            path = self.run_on(gpu, TOOL, "3d", 70, 16667, busy_us)
            self.assert_busy(gpu, path, 1, "cycle-registers")

    def test_polls_are_within_three_points_with_power_management(self):
        gpu = self.galcore()
        path = self.run_on(gpu, TOOL, "3d", 150, 16667, 6700)
        report = self.assert_busy(gpu, path, 3, "idle-polling")
        self.assertGreater(report["busy_error_percent"], 0)
        self.assertEqual(report["figures"]["load_sh"], report["busy_percent"])
        self.assertLess(report["figures"]["load_tx"], 0.8 * report["busy_percent"])

    def test_a_core_with_no_clock_is_idle_on_every_family(self):
        for release in FAMILIES:
            with self.subTest(release):
                gpu = self.galcore(release)
                self.assert_busy(gpu, self.run_on(gpu, TOOL, "3d", 8, 50000, 15000), 3)

    def test_polls_do_not_wait_for_the_application_to_give_up_the_cpu(self):
        if subprocess.run(["chrt", "-f", "1", "true"], capture_output=True).returncode:
            self.skipTest("this user may not use real-time priority")
        self.run_on(self.galcore(), "sh", "-c", "sleep 0.5; chrt -p $$ > own; chrt -ap $PPID > all")
        self.assertIn("SCHED_OTHER", (self.dir / "own").read_text())
        self.assertEqual((self.dir / "all").read_text().count("SCHED_FIFO"), 1)

    def test_doctor_gives_the_load(self):
        gpu = self.galcore()
        self.assertIn("busy: 0%", self.vivscope("doctor", env=gpu.env).stdout)
        gpu.tool("submit", 60_000_000)
        self.assertIn("busy: 100%", self.vivscope("doctor", env=gpu.env).stdout)
        self.assertEqual(gpu.log("harm"), [])

    def test_work_of_the_blitter_alone_counts(self):
        gpu = self.galcore("6.4.3.p4.0", model=0x7000, units=1 << 12, **{"2d": 0})
        report = self.assert_busy(gpu, self.run_on(gpu, TOOL, "3d", 8, 50000, 25000), 3)
        self.assertEqual(report["figures"]["load_sh"], 0)

    def test_a_gc600_gives_neither_cycles_nor_units(self):
        gpu = self.galcore("6.4.3.p4.0", model=0x600, power_management=0)
        path = self.run_on(gpu, TOOL, "3d", 8, 50000, 15000)
        self.assertNotIn("load_sh", self.assert_busy(gpu, path, 3, "idle-polling")["figures"])
        self.assertIn("GC600", self.why_not_measured(path, "The load of each"))
        path = self.animate(gpu, 5, options=["--counters"])
        self.assertIn("overdraw", self.report(path)["gpu"]["figures"])
        self.assertNotIn("axi_stall_share", self.report(path)["gpu"]["figures"])

    def test_polls_do_not_alias_with_a_load_of_their_own_period(self):
        gpu = self.galcore()
        path = self.run_on(gpu, TOOL, "3d", 600, 3600, 1000)
        self.assert_busy(gpu, path, 3)
        self.assertIn('"poll_hz"="277"', self.vivscope("dump", path).stdout)

    def test_another_tool_that_zeroes_the_registers_does_not_bend_the_figure(self):
        for words in (("3d", 40, 16667, 5000, "zero", "3d", 40, 16667, 5000),
                      ("keep-zeroing", "3d", 120, 16667, 5000)):
            gpu = self.galcore(power_management=0)
            path = self.run_on(gpu, TOOL, *words)
            self.assert_busy(gpu, path, 3)
            self.assertIn("zeroed the registers", self.vivscope("report", path).stdout.replace("\n ", ""))

    def test_without_register_access_there_is_no_figure(self):
        path = self.run_on(self.galcore(registers=0), TOOL, "3d", 3, 50000, 20000)
        self.assertIsNone(self.report(path)["gpu"]["busy_percent"])
        self.assertIn("gcdREGISTER_ACCESS_FROM_USER", self.why_not_measured(path, "GPU load"))

    def test_the_2d_core_is_measured_apart(self):
        for release, npu in (("5.0.11.p4", 0), ("6.4.3.p4.0", 1), ("6.4.11.p1.0", 0)):
            gpu = self.galcore(release, npu=npu)
            path = self.run_on(gpu, TOOL, "2d", 4, 150000, 90000)
            figures = self.report(path)["gpu"]["figures"]
            self.assertEqual(figures["busy"], 0)
            self.assertAlmostEqual(figures["busy_2d"], self.true_busy(gpu, path, CORE_2D), delta=8)

    def test_a_chip_with_no_2d_core_is_never_asked_about_one(self):
        path = self.run_on(self.galcore("6.2.4.p4.0", **{"2d": 0}), TOOL, "rest", 100000)
        self.assertNotIn("busy_2d", self.report(path)["gpu"]["figures"])

    def test_interval_sets_the_period(self):
        def readings(milliseconds):
            gpu = self.galcore(power_management=0)
            path = self.run_on(gpu, TOOL, "rest", 700000, options=["--interval", milliseconds])
            return sorted(row["elapsed"] for row in self.rows(path, "gpu_intervals"))

        self.assertLess(readings(1)[0], 1.5 * MS)
        self.assertGreater(readings(50)[0], 10 * MS)

    def test_a_slow_wakeup_is_timed_and_is_not_work(self):
        gpu = self.galcore()
        path = self.run_on(gpu, TOOL, "rest", 200000, "slow-wakeup", 400000, "3d", 1, 600000, 100000)
        off, on = (row for row in self.rows(path, "events") if row["kind"] in (GPU_OFF, GPU_ON))
        start_ns = gpu.truth()["jobs"][CORE_3D][0][0]
        self.assertEqual((off["kind"], on["kind"]), (GPU_OFF, GPU_ON))
        self.assertAlmostEqual(off["time"], start_ns - 400 * MS, delta=LONGEST_POLL_GAP_NS)
        self.assertAlmostEqual(on["time"], start_ns, delta=LONGEST_POLL_GAP_NS)
        self.assert_busy(gpu, path, 3)

    def test_throttling_is_followed(self):
        for release in ("4.6.9.p13", "6.4.0.p1.0"):
            path = self.run_on(self.galcore(release), TOOL, "rest", 200000,
                               "heat", 8, "3d", 1, 0, 40000, "heat", 64, "3d", 1, 0, 300000)
            self.assertEqual([row["gpu_clock_64ths"] for row in self.rows(path, "system")
                              if "gpu_clock_64ths" in row], [64, 8, 64])


class Application(GalcoreCase):
    def test_each_frame_has_a_job_that_holds_its_true_one(self):
        for display, buffers in (("fb", 1), ("fb", 2), ("fb-thread", 3)):
            gpu = self.galcore()
            path = self.animate(gpu, 30, env={"STANDIN_DISPLAY": display, "FB_MULTI_BUFFER": buffers})
            jobs = self.rows(path, "gpu_jobs")
            # The last job of a single buffer is never waited for.
            for start, end, _ in gpu.truth()["jobs"][CORE_3D][:-1]:
                self.assertTrue(any(job["time"] - job["elapsed"] - MS <= start
                                    and end <= job["time"] + MS for job in jobs), display)

    def test_a_wait_for_the_gpu_is_charged_to_its_frame(self):
        path = self.animate(self.galcore(), 20, faults={10: f"finish {400 * MS}"})
        waits = [row.get("gpu_wait", 0) for row in self.rows(path, "frames")]
        self.assertEqual([frame for frame, wait in enumerate(waits) if wait], [10])

    def test_a_signal_that_a_thread_sets_is_not_the_gpus(self):
        path = self.run_on(self.galcore(), TOOL, "wait-for-thread", 1000, "submit", 200000,
                           "wait-for-thread", 5000)
        self.assertEqual(self.rows(path, "gpu_jobs"), [])

    def test_a_wait_for_the_2d_core_or_the_npu_does_not_end_a_3d_job(self):
        for core in ("2d", "npu"):
            path = self.run_on(self.galcore("6.4.3.p4.0", npu=1), TOOL, "rest", 1000,
                               "submit", 1, "submit", 60_000_000, core, 1, 0, 20000)
            self.assertEqual([job for job in self.rows(path, "gpu_jobs")
                              if job["elapsed"] > 15 * MS and not job["flags"] & UPPER_BOUND], [])

    def test_planted_gpu_faults_get_their_causes(self):
        faults = {30: "gpu", 60: "gpu-contention", 90: "thermal", 120: "gpu-wakeup"}
        gpu = self.galcore(rival=1)
        path = self.animate(gpu, 140, gpu_ms=5,
                            faults={frame: f"{cause} {300 * MS}" for frame, cause in faults.items()})
        report = self.report(path)
        stalls = report["surfaces"][0]["stalls"]
        for frame, cause in faults.items():
            worst = max((stall for stall in stalls if abs(stall["frame"] - frame) <= 2),
                        key=lambda stall: stall["frame_ms"])
            self.assertEqual(worst["cause"], cause, worst)
            self.assertEqual("rival" in worst["evidence"], cause == "gpu-contention")
        self.assertEqual({process["process"] for process in report["gpu"]["processes"]},
                         {"planter", "rival"})


class Counters(GalcoreCase):
    def test_every_interface_gives_true_counts_and_is_left_as_found(self):
        for release in sorted({row["interface"] for row in releases()}):
            with self.subTest(release):
                gpu = self.galcore(release, profiler=1, power_management=0)
                path = self.animate(gpu, 6, options=["--counters"])
                rows = self.rows(path, "frame_counters")
                expected = {**COUNTS, **(COUNTS_FROM_6 if release >= "6" else COUNTS_BEFORE_6)}
                self.assertEqual([row["frame"] for row in rows], [1, 2, 3, 4, 5])
                for row in rows:
                    self.assertEqual({key: row[key] for key in row.keys() - NOT_COUNTS}, expected)
                    # 3 ms at 528 MHz.
                    self.assertAlmostEqual(row["gpu_total_cycles"] - row["gpu_idle_cycles"],
                                           1_584_000, delta=2)
                self.assertEqual(gpu.truth()["profiling"][0], 0)

    def test_with_power_management_it_records_without_them_and_names_the_parameter(self):
        for release in FAMILIES[1:]:
            with self.subTest(release):
                gpu = self.galcore(release, profiler=1)
                path = self.run_on(gpu, TOOL, "3d", 3, 20000, 9000, options=["--counters"])
                self.assertNotIn("SET_PROFILE_SETTING", gpu.log("commands"))
                why = self.why_not_measured(path, "GPU counters")
                self.assertIn("galcore.powerManagement=0", why)
                self.assertEqual("galcore.gpuProfiler=1" in why, release not in FAMILIES[-2:])
                self.assertIsNotNone(self.report(path)["gpu"]["busy_percent"])

    def test_power_management_must_be_known_to_be_off(self):
        for settings in ({"power_parameter": 0}, {"power_management": 0, "sysfs": 0}):
            gpu = self.galcore("6.4.3.p4.0", **settings)
            self.run_on(gpu, "true", options=["--counters"])
            self.assertNotIn("SET_PROFILE_SETTING", gpu.log("commands"))

    def test_profiling_ends_when_a_program_turns_power_management_on(self):
        gpu = self.galcore("6.2.4.p4.8", profiler=1, power_management=0)
        path = self.run_on(gpu, TOOL, "rest", 100000, "manage-power", "rest", 700000,
                           "3d", 2, 0, 500, options=["--counters"])
        self.assertIn("turned galcore's power", self.why_not_measured(path, "GPU counters"))

    def test_a_request_that_fails_half_way_is_undone(self):
        gpu = self.galcore("6.2.4.p4.8", profiler=1, power_management=0, profiler_fails=1)
        path = self.run_on(gpu, "sh", "-c", f"'{TOOL}' truth > during", options=["--counters"])
        self.assertIn('"profiling": [0,', (self.dir / "during").read_text())
        self.assertIn("refuses", self.why_not_measured(path, "GPU counters"))

    def test_the_report_derives_its_figures(self):
        for release, settings in (("4.6.9.p13", {}),
                                  ("5.0.11.p4", {"model": 0x3000, "pipes": 1, "power_management": 0})):
            path = self.animate(self.galcore(release, profiler=1, **settings), 10, gpu_ms=1,
                                options=["--counters"])
            report = self.report(path)["gpu"]
            self.assertEqual(report["limiting_stage"], "pixel")
            for name, value in (("overdraw", 2.5), ("axi_stall_share", 10), ("primitives_out", 60),
                                ("texture_hit_rate", 90), ("alu_texture_ratio", 6)):
                self.assertAlmostEqual(report["figures"][name], value, places=2, msg=name)

    def test_a_driver_without_its_profiler_says_which_parameter_it_needs(self):
        for release in FIRST_USERS:
            gpu = self.galcore(release)
            path = self.animate(gpu, 4, options=["--counters"])
            self.assertIn("gpuProfiler=1", self.why_not_measured(path, "GPU counters"))
            self.assertNotIn("READ_ALL_PROFILE_REGISTERS", gpu.log("commands"))

    def test_no_context_is_read_but_a_live_one(self):
        gpu = self.galcore("4.6.9.p13", profiler=1)
        self.run_on(gpu, TOOL, "3d", 2, 0, 500, "2d", 2, 0, 500, "detach", "rest", 20000,
                    "3d", 2, 0, 500, "detach-in-commit", options=["--counters"])
        self.assertIn("READ_ALL_PROFILE_REGISTERS", gpu.log("commands"))

    def test_another_profilers_setting_is_put_back(self):
        for release, found in (("5.0.11.p4", [1, 0]), ("6.4.11.p1.0", [1, 1])):
            gpu = self.galcore(release, profiler=1, power_management=0)
            gpu.tool("profiling", *found)
            self.run_on(gpu, "true", options=["--counters"])
            self.assertEqual(gpu.truth()["profiling"], found)

    def test_profiling_is_turned_off_after_the_application_crashes(self):
        gpu = self.galcore(profiler=1, power_management=0)
        self.run_on(gpu, "sh", "-c", f"'{TOOL}' truth > during; kill -KILL $$",
                    options=["--counters"], status=None)
        self.assertIn('"profiling": [1, 0]', (self.dir / "during").read_text())
        self.assertEqual(gpu.truth()["profiling"], [0, 0])

    def test_profiling_is_turned_off_after_the_recorder_is_killed(self):
        gpu = self.galcore("6.4.3.p4.0", power_management=0)
        with subprocess.Popen([VIVSCOPE, "record", "--counters", "--", "sh", "-c", "echo; read x"],
                              cwd=self.dir, env={key: str(value) for key, value in gpu.env.items()},
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as recorder:
            recorder.stdout.readline()
            self.assertEqual(gpu.truth()["profiling"], [1, 1])
            recorder.send_signal(signal.SIGKILL)
            deadline = time.monotonic() + 30
            while gpu.truth()["profiling"][0] and time.monotonic() < deadline:
                time.sleep(0.02)
        self.assertEqual(gpu.truth()["profiling"][0], 0)


class Selftest(GalcoreCase):
    def selftest(self, gpu):
        env = {**gpu.env, "LD_PRELOAD": f"{LIBRARY} {DRAWS}", "LIBGL_ALWAYS_SOFTWARE": 1}
        result = self.vivscope("doctor", "--selftest", env=env, status=None)
        self.assertEqual(gpu.log("harm"), [])
        return result

    def test_sound_registers_pass(self):
        result = self.selftest(self.galcore("4.6.9.p13", power_management=0))
        self.assertRegex(result.stdout, r"cycle-registers .* right")
        self.assertRegex(result.stdout, r"idle-polling +\d\.\d ")
        self.assertEqual(result.returncode, "WRONG" in result.stdout)

    def test_an_idle_counter_that_stands_still_fails(self):
        result = self.selftest(self.galcore(power_management=0, counts_idle=0))
        self.assertRegex(result.stdout, r"cycle-registers +100\.0!.* WRONG")
        self.assertEqual(result.returncode, 1)

    def test_a_gpu_that_cannot_be_read_is_an_error(self):
        result = self.selftest(self.galcore(open_error=errno.ENOENT))
        self.assertIn("no Vivante GPU", result.stderr)
        self.assertEqual(result.returncode, 2)
