# SPDX-License-Identifier: MIT
"""compare, as text, JSON and HTML."""

import itertools
import json
import random

import harness
import pages
import scenes
from pages import by_first_cell, tiles
from scenes import MS, START_NS
from test_stacks import DISPLAY, PLANTED, SYSROOT, StacksTest

REPEATS = harness.FIXTURES / "compare"


def dashboard(seed, compile_every=0, busy=0.3, frames=1200, **properties):
    """A slow frame now and then, and perhaps a compile at regular intervals."""
    scene = scenes.Scene(**properties)
    surface = scene.surface(pid=400 + seed, seed=seed)
    for frame in range(1, frames):
        if compile_every and frame % compile_every == 0:
            surface.draw(compile_ms=18)
        else:
            surface.draw(cpu_ms=22 if surface.random.random() < 0.004 else 5)
    scene.gpu(surface.now_ns, lambda _: busy + surface.random.uniform(-0.02, 0.02))
    return scene


def with_stalls(stalls, frames=2400, stall_ms=22, **properties):
    scene = scenes.Scene(**properties)
    surface = scene.surface()
    for frame in range(frames):
        surface.draw(cpu_ms=stall_ms if frame in stalls else 5)
    return scene


def unlocked(frames_ms):
    scene = scenes.Scene()
    surface = scene.stream("surface", process="benchmark", pid=7, type="pbuffer")
    for frame, (frame_ms, end_ms) in enumerate(zip(frames_ms, itertools.accumulate(frames_ms))):
        surface.add("frames", time=START_NS + end_ms * MS, frame=frame, elapsed=frame_ms * MS)
    return scene


def benchmark(seed, slowdown=1.0, by_time=True):
    """Scenes of very different cost, each of a fixed time or number of frames."""
    generator = random.Random(seed)
    return unlocked([scene_ms * slowdown * generator.uniform(0.9, 1.1)
                     for scene_ms in (2, 3, 7, 11, 5)
                     for _ in range(round(1000 / scene_ms / slowdown) if by_time else 200)])


class Comparing(pages.TestCase):
    def files(self, before, after):
        return before.save(self.dir / "before.xml").name, after.save(self.dir / "after.xml").name

    def compare_files(self, *arguments):
        return json.loads(self.vivscope("compare", *arguments, "--json").stdout)

    def compare(self, before, after, *options):
        return self.compare_files(*self.files(before, after), *options)


class Compare(Comparing):
    def regressed_pair(self):
        return self.files(dashboard(1, kernel="5.4"),
                          dashboard(2, compile_every=20, busy=0.6, kernel="<6.1>"))

    def test_json_names_the_regression_its_cause_the_gpu_and_the_system(self):
        result = self.compare_files(*self.regressed_pair())
        self.assertEqual((result["regression"], result["verdict"]["result"]), (True, "regression"))
        surface, = result["surfaces"]
        self.assertEqual({cause: figure["result"]
                          for cause, figure in surface["missed_by_cause"].items()},
                         {"cpu": "within-noise", "shader-compile": "worse"})
        self.assertEqual(surface["figures"]["p50_ms"]["result"], "within-noise")
        self.assertEqual(result["gpu"]["busy"]["result"], "higher")
        self.assertEqual(result["system_changes"],
                         [{"where": "System", "key": "kernel", "before": "5.4", "after": "<6.1>"}])
        for run in ("before", "after"):
            own = self.report(f"{run}.xml")["surfaces"][0]
            self.assertAlmostEqual(surface["figures"]["fps"][run], own["fps"], places=2)
            self.assertEqual(surface[run]["missed_vblanks"], own["missed_vblanks"])

    def test_the_other_way_round_is_an_improvement(self):
        result = self.compare_files(*reversed(self.regressed_pair()))
        self.assertEqual((result["regression"], result["verdict"]["result"]),
                         (False, "improvement"))

    def test_text_and_page_say_the_same(self):
        text = self.write_page("compare", *self.regressed_pair()).stdout
        for line in ("A regression in dashboard. dashboard is worse", r"shader-compile \(/min\) +0.0 .* worse",
                     r"Median frame \(ms\) +16.7 +16.7 .* within noise", "kernel: 5.4 -> <6.1>"):
            self.assertRegex(text, line)
        page = self.open_page()
        self.assertEqual(page.text(".verdict strong"), "A regression in dashboard.")
        self.assertEqual(tiles(page, "#verdict")["99th percentile"], "16.7 → 33.3 ms")
        self.assertEqual(by_first_cell(page, ".figures")["shader-compile"][-1], "worse")
        self.assertEqual(page.rows(".changes"), [["System", "kernel", "5.4", "<6.1>"]])
        self.assertEqual(page.each("img", "node.naturalWidth > 0 && node.dataset.chart"),
                         ["compare-histogram", "compare-frame-time"])
        self.assertEqual(list(self.charts["How long the frames of dashboard took"].series),
                         ["before", "after"])

    def test_from_and_to_hold_for_both_runs(self):
        result = self.compare(dashboard(1), dashboard(2, busy=0.6), "--from", 5, "--to", 15)
        self.assertAlmostEqual(result["surfaces"][0]["after"]["frames"], 600, delta=10)
        self.assertEqual(result["gpu"]["busy"]["result"], "higher")

    def test_a_client_that_never_swaps_can_regress(self):
        result = self.compare(scenes.clock_on_a_desktop(False), scenes.clock_on_a_desktop(True))
        self.assertTrue(result["regression"])
        self.assertIn("clock is worse", result["verdict"]["text"])
        self.assertAlmostEqual(result["clients"]["clock"]["after"], 45, delta=0.2)

    def test_the_process_at_fault_is_named_and_not_its_victim(self):
        boards = harness.FIXTURES / "virtual-board"
        verdict = self.compare_files(boards / "weston-egl-cpu-plain.vpdx", boards / "weston-compositor-traced.vpdx",
                                     "--from", 1)["verdict"]
        self.assertEqual((verdict["result"], verdict["process"]), ("regression", "weston"))

    def test_the_cause_that_grew_is_at_fault_and_not_the_costliest(self):
        def run(compiles):
            scene = scenes.Scene()
            surface = scene.surface()
            for frame in range(2400):
                surface.draw(cpu_ms=22 if frame % 40 == 39 else 5, compile_ms=18 * (compiles and frame % 50 == 10))
            return scene

        self.assertEqual(self.report(run(True).save(self.dir / "run.xml"))["verdict"]["cause"], "cpu")
        verdict = self.compare(run(False), run(True))["verdict"]
        self.assertEqual((verdict["result"], verdict["cause"]), ("regression", "shader-compile"))

    def test_two_recordings_differ_in_the_governor_and_in_nothing_else(self):
        governor = self.dir / "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"
        governor.parent.mkdir(parents=True)
        runs = []
        for name in ("ondemand", "performance"):
            governor.write_text(name + "\n")
            runs.append(self.record(PLANTED, 5, name=name + ".vpdx",
                                    env={**DISPLAY, "VIVSCOPE_SYSROOT": self.dir}))
        self.assertEqual(self.compare_files(*runs)["system_changes"],
                         [{"where": "System", "key": "cpu.governor", "before": "ondemand", "after": "performance"}])

    def test_surfaces_pair_by_name_and_the_rest_are_listed(self):
        result = self.compare(scenes.desktop("player"), scenes.desktop("viewer"))
        self.assertEqual([(pair["before"]["process"], pair["after"]["process"])
                          for pair in result["surfaces"]], [("weston", "weston")])
        self.assertRegex(" ".join(result["notes"]), "before.*player.*after.*viewer")

    def test_a_missing_file_is_named(self):
        before, _ = self.regressed_pair()
        self.assertIn("gone.vpdx", self.vivscope("compare", before, "gone.vpdx", status=2).stderr)


class CompareCode(Comparing, StacksTest):
    def test_the_code_that_went_is_named_with_its_line(self):
        truth = set(self.run_planted(130, 12).values())
        fixed = self.record(PLANTED, 110, 1000, name="fixed.vpdx", env=DISPLAY)
        result = self.compare_files("run.vpdx", fixed, *SYSROOT)
        reported, compared = ([culprit for culprit in surface["culprits"]
                               if (culprit["function"], culprit["line"]) in truth]
                              for surface in (self.surface(), result["surfaces"][0]))
        self.assertEqual(*({culprit["function"] for culprit in found} for found in (reported, compared)))
        gone = [culprit for culprit in compared if culprit["change"] == "gone"]
        self.assertRegex(self.vivscope("compare", "run.vpdx", fixed, *SYSROOT).stdout,
                         "|".join(rf"gone +\w+ in {culprit['function']} \(planted.c:{culprit['line']}\)"
                                  for culprit in gone) or "gone, of which the JSON has none")

        # The same stalls, of which one side has no names, neither came nor went.
        self.vivscope("export", "run.vpdx", "--share", "--format", "xml", "-o", "nameless.xml")
        culprits = self.compare_files("nameless.xml", "run.vpdx", *SYSROOT)["surfaces"][0]["culprits"]
        self.assertEqual({culprit["change"] for culprit in culprits if culprit["function"]}, {None})


class CompareNoise(Comparing):
    def test_real_runs_of_one_program_show_no_regression(self):
        runs = sorted(REPEATS.glob("*.vpdx"))
        self.assertEqual(len(runs), 3)
        for pair in itertools.permutations(runs, 2):
            self.assertEqual(self.compare_files(*pair)["verdict"]["result"], "same", pair)

    def test_chance_stalls_are_no_regression(self):
        runs = [dashboard(seed).save(self.dir / f"{seed}.xml") for seed in range(5)]
        counts = set()
        for pair in itertools.combinations(runs, 2):
            result = self.compare_files(*pair)
            self.assertEqual((result["verdict"]["result"], result["system_changes"]), ("same", []))
            counts.add(result["surfaces"][0]["after"]["missed_vblanks"])
        self.assertGreater(len(counts), 1)

    def test_one_burst_of_stalls_is_one_event_and_as_many_apart_are_not(self):
        burst = self.compare(with_stalls(()), with_stalls(range(1000, 1060, 3)))
        self.assertFalse(burst["regression"])
        self.assertIn("from 0 to 20, but in too few episodes", burst["verdict"]["text"])
        self.assertTrue(self.compare(with_stalls(()), with_stalls(range(60, 2400, 120)))["regression"])

    def test_six_separate_stalls_are_a_change_and_one_is_not(self):
        clean, six = with_stalls((), 480), with_stalls(range(40, 480, 80), 480)
        self.assertEqual(self.compare(clean, with_stalls([40], 480))["verdict"]["result"], "same")
        self.assertIn("New: cpu (6 missed)", self.compare(clean, six)["verdict"]["text"])
        verdict = self.compare(six, clean)["verdict"]
        self.assertEqual((verdict["result"], verdict["process"]), ("improvement", "dashboard"))
        self.assertIn("Gone: cpu (6 missed)", verdict["text"])
        longer = self.compare(six, with_stalls(range(40, 480, 80), 480, stall_ms=170))
        self.assertEqual(longer["surfaces"][0]["figures"]["missed_vblanks_per_minute"]["result"], "worse")

    def test_stalls_count_where_vblanks_cannot(self):
        def run(every):
            chance = random.Random(every)
            return unlocked([40 if frame % every == 90 else chance.uniform(4, 6) for frame in range(3000)])

        figures = self.compare(run(5000), run(300))["surfaces"][0]["figures"]
        self.assertEqual([figures[key]["result"] for key in ("missed_vblanks_per_minute", "stalls_per_minute")],
                         ["not-measured", "worse"])

    def test_a_freeze_is_a_regression_however_long_it_and_however_short_the_run(self):
        for frames, freeze_ms in itertools.product((40, 480), (220, 900, 5000, 600_000)):
            result = self.compare(with_stalls((), frames), with_stalls([20], frames, freeze_ms))
            self.assertTrue(result["regression"], (frames, freeze_ms))

    def test_several_runs_show_what_one_cannot(self):
        before = [with_stalls((), 480).save(self.dir / f"old-{i}.xml").name for i in range(3)]
        after = [with_stalls((100, 300), 480, **{"cpu.governor": governor}).save(self.dir / f"new-{i}.xml").name
                 for i, governor in enumerate(("ondemand", "ondemand", "powersave"))]
        self.assertFalse(self.compare_files(before[0], after[0])["regression"])
        result = self.compare_files(*before, "--vs", *after)
        self.assertEqual((result["regression"], result["after"]["files"]), (True, after))
        self.assertEqual(result["surfaces"][0]["culprits"],
                         [{"name": "cpu", "cause": "cpu", "change": "new", "missed_before": 0, "missed_after": 6,
                           "stalls_before": 0, "stalls_after": 6, "function": None, "file": None, "line": None}])
        self.assertEqual([(change["key"], change["after"]) for change in result["system_changes"]],
                         [("cpu.governor", "ondemand")])
        self.assertEqual(result["notes"],
                         ["new-2.xml differs from new-0.xml, on the same side, in cpu.governor."])
        for files in (before, [*before, "--vs"], ["--vs", *after], [*before * 17, "--vs", *after]):
            self.assertIn("compare takes", self.vivscope("compare", *files, status=2).stderr)

    def test_intervals_stay_within_what_is_possible(self):
        figures = self.compare(with_stalls(range(100, 110), 480, 150),
                               with_stalls([9], 480, 4000))["surfaces"][0]["figures"]
        for side in ("before_interval", "after_interval"):
            self.assertLessEqual(figures["fps"][side][1], 60)
            self.assertLessEqual(figures["missed_vblanks_per_minute"][side][1], 3600)
            self.assertGreaterEqual(min(figure[side][0] for figure in figures.values() if figure[side]), 0)

    def test_a_slowdown_shows_through_scenes_that_differ_far_more(self):
        for by_time in (True, False):
            same = self.compare(benchmark(1, by_time=by_time), benchmark(2, by_time=by_time))
            self.assertEqual(same["verdict"]["result"], "same")
            slower = self.compare(benchmark(1, by_time=by_time), benchmark(2, 1.15, by_time))
            rate = slower["surfaces"][0]["figures"]["fps"]
            self.assertEqual(rate["result"], "worse")
            self.assertGreater(rate["after_interval"][1], rate["before_interval"][0])
            self.assertAlmostEqual(sum(rate["paired_change_interval"]) / 2, -13, delta=1)

    def test_too_few_frames_decide_nothing(self):
        result = self.compare(unlocked([5] * 50), unlocked([10] * 50))
        self.assertEqual((result["regression"], result["verdict"]["result"]), (False, "undecided"))
