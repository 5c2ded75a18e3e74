# SPDX-License-Identifier: MIT
"""The GPU's readings through the real etnaviv driver, against what the stand-in did."""

import re
import statistics

from harness import ROOT
from results import (GPU_OFF, GPU_ON, IMPOSSIBLE, INTRUSION, NS_PER_MS, NS_PER_S, BoardTest,
                     gaps, logged_times, missed_vblanks)

PERIOD_NS = NS_PER_S / 60
CYCLES_PER_US = 528


def column_of_each_signal():
    """{"PA.INPUT_PRIM_COUNTER": its column's name, ...} from the counter table."""
    rows = (ROOT / "vpd/counters/gpu.def").read_text(encoding="utf-8").split("COUNTER(")
    found = (re.search(r'"(\w+)".*etnaviv_name = "(.*?)"', row, re.S) for row in rows)
    return {match[2]: match[1] for match in found if match}


class GpuTest(BoardTest):
    job = "gpu"

    def assert_interval_true(self, run, row, points):
        true = run.true_busy_percent(row["time"] - row["elapsed"], row["time"])
        self.assertAlmostEqual(100 * row["gpu_busy"] / row["elapsed"], true, delta=points, msg=row)

    def assert_intervals_true(self, run, points):
        self.assertGreater(len(run.tables["gpu_intervals"]), 20)
        for row in run.tables["gpu_intervals"]:
            self.assert_interval_true(run, row, points)

    def assert_busy_true(self, run, points=3):
        self.assertAlmostEqual(run.report["gpu"]["busy_percent"],
                               run.true_busy_percent(*run.span), delta=points)


class Busy(GpuTest):
    def check_load(self, percent):
        run = self.recording(f"busy-{percent}")
        self.assertAlmostEqual(run.true_busy_percent(run.draws[0].start, run.draws[-1].end),
                               percent, delta=2)
        self.assert_busy_true(run)
        self.assert_intervals_true(run, points=1)
        gpu = run.report["gpu"]
        self.assertEqual((gpu["driver"], gpu["model"], gpu["method"]),
                         ("etnaviv", "GC2000", "cycle-registers"))

    def test_kmscube_at_10_percent(self):
        self.check_load(10)

    def test_kmscube_at_40_percent(self):
        self.check_load(40)

    def test_kmscube_at_80_percent(self):
        self.check_load(80)

    def test_memory_traffic(self):
        run = self.recording("busy-40")
        weight = run.weights["HI.TOTAL_WRITE_BYTES8"].per_busy_us
        rows = [row for row in run.tables["gpu_intervals"] if row["gpu_busy"] > 0]
        self.assertGreater(len(rows), 40)
        for row in rows:
            busy_us = sum(draw.busy_us for draw in run.draws
                          if row["time"] - row["elapsed"] < draw.end <= row["time"])
            self.assertEqual(row["gpu_write"], busy_us * weight, row)

    def test_with_no_application(self):
        run = self.recording("system")
        self.assert_busy_true(run)
        self.assert_intervals_true(run, points=1)

    def test_a_program_that_draws_now_and_then(self):
        run = self.recording("sporadic")
        self.assertGreaterEqual(len(run.events(GPU_ON)), 6)
        self.assertGreater(run.true_busy_percent(*run.span), 6)
        self.assert_busy_true(run, points=3)
        gpu = run.report["gpu"]
        bytes_per_busy_s = 8e6 * run.weights["HI.TOTAL_WRITE_BYTES8"].per_busy_us
        self.assertAlmostEqual(100 * gpu["figures"]["write_bandwidth"] / bytes_per_busy_s,
                               gpu["busy_percent"], delta=0.2)

    def test_at_a_quarter_of_the_clock(self):
        run = self.recording("throttled")
        self.assert_busy_true(run)
        self.assertEqual(run.report["verdict"]["cause"], "thermal")

    def test_every_millisecond(self):
        run = self.recording("fine")
        rows = [row for row in run.tables["gpu_intervals"] if "gpu_total_cycles" in row]
        self.assertLess(statistics.median(row["elapsed"] for row in rows), 1.2 * NS_PER_MS)
        self.assertFalse([row for row in rows if row.get("flags", 0) & IMPOSSIBLE])
        self.assert_busy_true(run, points=1)

    def test_impossible_readings_are_flagged_and_not_used(self):
        run = self.recording("impossible")
        rows = [row for row in run.tables["gpu_intervals"] if "gpu_total_cycles" in row]
        self.assertGreater(len(rows), 5)
        self.assertTrue(all(row["flags"] & IMPOSSIBLE for row in rows))

    def test_the_clock_is_read_from_debugfs(self):
        clocks = {row["gpu_clock"] for row in self.recording("busy-40").tables["system"]
                  if "gpu_clock" in row}
        self.assertEqual(len(clocks), 1)
        self.assertGreater(clocks.pop(), 0)

    def test_a_hang(self):
        run = self.recording("hang")
        hung = max(run.draws, key=lambda draw: draw.end - draw.start)
        self.assertGreater(hung.end - hung.start, 500 * NS_PER_MS)
        self.assertEqual(run.report["verdict"]["cause"], "gpu")
        self.assertEqual(sum("GPU hangs" in note for note in run.report["notes"]), 1)
        # The reset loses the counts, and sampling goes on after it.
        for row in run.tables["gpu_intervals"]:
            if not row.get("flags", 0) & IMPOSSIBLE:
                self.assert_interval_true(run, row, points=1)
        self.assertGreater(run.events(INTRUSION)[-1]["time"], hung.end + NS_PER_S)


class Counters(GpuTest):
    def test_every_signal_of_every_frame(self):
        run = self.recording("counters")
        columns = column_of_each_signal()
        rows = run.tables["frame_counters"]
        self.assertGreaterEqual(len(rows), 58)
        self.assertEqual(len(run.weights), 45)
        for row in rows:
            draw = run.draws[row["frame"]]
            true = {columns[name]: weights.per_primitive * draw.primitives
                    + weights.per_busy_us * draw.busy_us
                    for name, weights in run.weights.items()}
            self.assertEqual({name: row.get(name) for name in true}, true)
            busy_us = (row["gpu_total_cycles"] - row["gpu_idle_cycles"]) / CYCLES_PER_US
            self.assertAlmostEqual(busy_us, draw.busy_us, delta=50)

    def test_the_load_of_each_unit(self):
        run = self.recording("units")
        polls = run.tables["gpu_polls"]
        self.assertGreater(len(polls), 300)
        for poll in polls:
            # The register is read a moment after the clock.
            self.assertIn(poll["gpu_units"], {run.true_units(poll["time"] + delay_us * 1000)
                                              for delay_us in range(0, 1000, 20)}, poll)
        figures = run.report["gpu"]["figures"]
        true = run.true_busy_percent(*run.span)
        for unit, share in (("pa", 1), ("se", 1), ("ra", 1), ("sh", 1), ("pe", 1), ("tx", 0.5)):
            self.assertAlmostEqual(figures[f"load_{unit}"], share * true, delta=15, msg=unit)
        self.assert_busy_true(run)
        self.assertLess(run.events(GPU_OFF)[-1]["time"] - run.draws[-1].end, 1700 * NS_PER_MS)
        self.assertGreater(run.events(GPU_OFF)[-1]["time"], run.draws[-1].end)

    def test_gallium_hud_agrees(self):
        rows = self.recording("hud").tables["frame_counters"]
        columns = column_of_each_signal()
        for hud_name, signal, scale in (
                ("pa_input_prim_counter", "PA.INPUT_PRIM_COUNTER", 1),
                ("sh_vs_inst_counter", "SH.VS_INST_COUNTER", 1),
                ("pe_pixel_count_drawn_by_color_pipe", "PE.PIXEL_COUNT_DRAWN_BY_COLOR_PIPE", 1),
                ("tx_mem_read_bytes", "TX.MEM_READ_IN_8B_COUNT", 8),
                ("hi_total_read_bytes", "HI.TOTAL_READ_BYTES8", 8)):
            theirs = statistics.mode(map(float, self.text(f"hud/{hud_name}").split()))
            ours = statistics.mode(row[columns[signal]] for row in rows)
            self.assertGreater(theirs, 0)
            self.assertEqual(ours * scale, theirs, signal)


class Intrusion(GpuTest):
    def test_at_most_ten_samples_a_second(self):
        run = self.recording("busy-40")
        samples = run.events(INTRUSION)
        self.assertAlmostEqual(len(run.stops), 2 * len(samples), delta=2)
        self.assertLessEqual(len(samples) - 1,
                             10.05 * (samples[-1]["time"] - samples[0]["time"]) / NS_PER_S)

    def test_each_stop_of_the_gpu_is_listed(self):
        run = self.recording("busy-80")
        for sample, first, second in zip(run.events(INTRUSION), run.stops[::2], run.stops[1::2]):
            self.assertAlmostEqual(sample["time"], second.end, delta=0.2 * NS_PER_MS)
            self.assertAlmostEqual(sample["elapsed"], second.end - first.start,
                                   delta=0.2 * NS_PER_MS)

    def test_passive_never_stops_the_gpu(self):
        run = self.recording("passive")
        self.assertEqual((len(run.draws), run.stops), (60, []))
        self.assertIn("--passive", run.not_measured["GPU busy time and memory traffic"])

    def test_the_gpu_may_sleep_when_frames_stop(self):
        run = self.recording("pause")
        frames = logged_times(run.file("frames"), "frame")
        last, resumed = frames[59], frames[60]
        off, = (row["time"] for row in run.events(GPU_OFF) if last < row["time"] < resumed)
        self.assertLess(off - last, 450 * NS_PER_MS)
        self.assertAlmostEqual(run.events(GPU_ON)[-1]["time"], resumed, delta=5 * NS_PER_MS)
        self.assert_busy_true(run)

    def test_the_gpu_may_sleep_with_no_application(self):
        run = self.recording("system")
        self.assertLess(run.events(GPU_OFF)[-1]["time"] - run.draws[-1].end, 600 * NS_PER_MS)
        self.assertLess(run.stops[-1].end, run.events(GPU_OFF)[-1]["time"])

    def check_no_misses(self, name):
        run = self.recording(name)
        shown = logged_times(run.file("frames"), "shown")
        self.assertGreater(len(run.events(INTRUSION)), 90)
        self.assertEqual(len(gaps(shown)), 598)
        self.assertEqual(missed_vblanks(shown, PERIOD_NS), 0)

    def test_no_miss_at_90_percent_of_the_cpu(self):
        self.check_no_misses("cpu-90")

    def test_no_miss_at_90_percent_of_the_gpu(self):
        self.check_no_misses("gpu-90")


class Fences(GpuTest):
    def test_each_frame_has_the_time_that_the_gpu_finished_it(self):
        run = self.recording("passive")
        rows = run.tables["completions"]
        self.assertGreaterEqual(len(rows), 58)
        for row in rows:
            self.assertAlmostEqual(row["time"], run.draws[row["frame"]].end,
                                   delta=0.2 * NS_PER_MS)


class Waits(GpuTest):
    def test_a_wait_still_lasts_until_the_gpu_is_done(self):
        run = self.recording("waits")
        starts = logged_times(run.file("frames"), "frame")
        self.assertEqual(len(run.draws), 20)
        for draw, next_start in zip(run.draws, starts[1:]):
            self.assertGreater(next_start, draw.end)

    def test_a_wait_has_the_length_of_the_job(self):
        run = self.recording("waits")
        self.assertEqual(len(run.tables["frames"]), 20)
        for row in run.tables["frames"][1:]:
            # A thread that has been woken may still wait for the one CPU.
            self.assertAlmostEqual(row["gpu_wait"], run.draws[row["frame"]].busy_us * 1000,
                                   delta=0.5 * NS_PER_MS + row["runqueue"])

    def test_a_gpu_that_is_done_is_no_wait(self):
        rows = self.recording("passive").tables["frames"][1:]
        for row in rows:
            self.assertLess(row["gpu_wait"] + row["gpu_wait_in_swap"], 0.05 * NS_PER_MS)
