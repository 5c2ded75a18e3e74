# SPDX-License-Identifier: MIT
"""What holds for every recording, on seeded ones and on the frozen set."""

import collections
import csv
import json
import random
import re

import harness
import pages
import scenes
from scenes import MS, PERIOD_NS, START_NS

# A path reaches so far back, and a frame is shown before so many more are drawn.
PATH_FRAMES, QUEUED_FRAMES = 16, 4
SEEDS = range(12)
# Each kind of the frozen set comes in several stacks; this is a spread of both.
FROZEN = sorted((harness.FIXTURES / "frozen/tuning").glob("*.vpdx"))[::9]
BOARD = sorted((harness.FIXTURES / "virtual-board").glob("*.vpdx"))


def seeded_plan(seed):
    """Arguments of Surface.draw(): stalls, bursts and slow phases between light frames."""
    chance = random.Random(seed)
    plan = [{"count": 120}]
    for _ in range(chance.randint(2, 8)):
        work = chance.choice(("cpu_ms", "compile_ms", "upload_ms"))
        plan.append(chance.choice((
            {work: chance.randint(20, 120)}, {work: chance.randint(120, 3000)},
            {work: 22, "count": chance.randint(2, 6)}, {work: 22, "count": chance.randint(60, 150)})))
        plan.append({"count": chance.randint(1, 120)})
    return [*plan, {"count": 60}]


class Case(pages.TestCase):
    def save(self, plan, name="run.xml"):
        scene = scenes.Scene()
        self.surface = scene.surface()
        for step in plan:
            self.surface.draw(**step)
        return scene.save(self.dir / name)

    def recordings(self):
        yield from (self.save(seeded_plan(seed), f"seed-{seed}.xml") for seed in SEEDS)
        yield from FROZEN + BOARD

    def csv_surfaces(self, path):
        streams = collections.defaultdict(list)
        for row in csv.DictReader(self.vivscope("export", path, "--format", "csv", "-o", "-").stdout.splitlines()):
            streams[row["stream"]].append(row)
        return list(streams.values())

    def compare(self, before, after):
        return json.loads(self.vivscope("compare", before, after, "--json").stdout)


def worst_first(stalls):
    return sorted(stalls, key=lambda stall: (-(stall["missed"] or 0), -stall["frame_ms"]))


class Conservation(Case):
    def test_every_vblank_showed_a_frame_or_was_missed(self):
        for seed in SEEDS:
            surface, = self.report(self.save(seeded_plan(seed)))["surfaces"]
            self.assertEqual(surface["missed_vblanks"] + self.surface.frame,
                             (self.surface.now_ns - START_NS) // PERIOD_NS, seed)

    def test_every_output_gives_the_same_totals(self):
        for path in self.recordings():
            with self.subTest(path.name):
                surfaces = self.report(path, "--where", "frame >= 0")["surfaces"]
                counted = [surface for surface in surfaces if surface["missed_vblanks"] is not None]
                if not counted:
                    continue
                totals = sorted(surface["missed_vblanks"] for surface in counted)
                self.assert_json_and_csv_agree(path)
                text = self.vivscope("report", path, "--verbose").stdout
                self.assertEqual(sorted(map(int, re.findall(r"Missed vblanks +(\d+)", text))), totals)
                self.assertEqual(sum(map(int, re.findall(r"^  \S.*: (\d+) missed in", text, re.M))), sum(totals))
                gate = self.vivscope("check", path, "--max-missed", 0, status=None).stdout
                self.assertEqual(sorted(map(int, re.findall(r"missed vblanks: (\d+)", gate))),
                                 sorted(each["missed_vblanks"] for each in counted if each["frame_ms"]))
                pairs = self.compare(path, path)["surfaces"]
                self.assertEqual([(pair["after"]["missed_vblanks"] or 0, sum(each["missed_after"] for each in pair["culprits"]))
                                  for pair in pairs],
                                 [(each["missed_vblanks"] or 0,) * 2 for each in surfaces])
                self.assertEqual([bool(pair["figures"]["missed_vblanks_per_minute"]["after"]) for pair in pairs],
                                 [bool(each["missed_vblanks"]) for each in surfaces])

    def assert_json_and_csv_agree(self, path):
        streams = self.csv_surfaces(path)
        surfaces = self.report(path, "--where", "missed > 0")["surfaces"]
        self.assertEqual(len(streams), len(surfaces))
        for surface, rows in zip(surfaces, streams):
            late = [row for row in rows if int(row["missed"] or 0)]
            self.assertEqual([int(row["frame"]) for row in late], surface["matches"])
            for total in (sum(int(row["missed"]) for row in late),
                          sum((surface["missed_by_cause"] or {}).values()),
                          sum(each["missed"] or 0 for each in surface["stalls"])
                          + sum(each["missed_vblanks"] or 0 for each in surface["phases"])):
                self.assertEqual(total, surface["missed_vblanks"] or 0)

    def test_every_output_has_the_same_worst_stall(self):
        for path in self.recordings():
            report = self.report(path)
            if len(report["surfaces"]) != 1 or not report["surfaces"][0]["stalls"]:
                continue
            with self.subTest(path.name):
                surface = report["surfaces"][0]
                first = worst_first(surface["stalls"])[0]
                ties = {str(stall["frame"]) for stall in surface["stalls"]
                        if (stall["missed"], stall["frame_ms"]) == (first["missed"], first["frame_ms"])}
                text = self.vivscope("report", path, "--verbose").stdout
                gate = self.vivscope("check", path, "--max-frame", 0, status=None).stdout
                named = {re.search(r"Worst stalls.*\n.*?frame (\d+)", text)[1], re.search(r"- .*?frame (\d+)", gate)[1]}
                self.assertEqual(len(named), 1)
                self.assertLessEqual(named, ties)
                self.assertGreaterEqual(surface["active"]["frame_ms"]["max"], first["frame_ms"])

    def test_the_page_has_the_same_totals_and_worst_stall(self):
        for seed in SEEDS[:3]:
            path = self.save(seeded_plan(seed))
            surface, = self.report(path)["surfaces"]
            page = self.show(path)
            total = surface["missed_vblanks"]
            page.evaluate('document.querySelectorAll(".unfold").forEach((button) => button.click())')
            self.assertEqual(pages.tiles(page, "#verdict")["Missed vblanks"], f"{total:,}")
            for table, column in ((".causes", 1), (".stalls", 3)):
                self.assertEqual(sum(int(row[column].replace(",", "")) for row in page.rows(table)), total)
            self.assertEqual(page.evaluate('sum(readPage().surfaces[0].metric("missed").values)'), total)
            self.assertEqual(page.first(".frame-number", "node.valueAsNumber"),
                             worst_first(surface["stalls"])[0]["frame"])


class LongerIsNeverBetter(Case):
    LENGTHS_MS = (20, 40, 100, 240, 260, 990, 1010, 5000, 120_000)

    def test_in_a_figure_a_verdict_or_an_exit_status(self):
        for seed in SEEDS[:6]:
            plan = seeded_plan(seed) if seed else [{"count": 120}, {"count": 120}]
            at = random.Random(seed).randrange(1, len(plan))
            shortest = self.save(plan, "before.xml")
            earlier = None
            for length_ms in self.LENGTHS_MS:
                path = self.save([*plan[:at], {"cpu_ms": length_ms}, *plan[at:]])
                report = self.report(path)
                surface, = report["surfaces"]
                badness = {
                    "missed": surface["missed_vblanks"], "rate": -surface["active"]["fps"],
                    "1% low": -surface["active"]["low1_fps"], **surface["active"]["frame_ms"],
                    "verdict": report["verdict"]["cause"] != "none",
                    "check": self.vivscope("check", path, "--max-frame", 3500, "--min-fps", 20, status=None).returncode,
                    "compare": self.compare(shortest, path)["regression"]}
                self.assertEqual({key: (earlier[key], value) for key, value in badness.items()
                                  if earlier and value < earlier[key]}, {}, (seed, length_ms))
                earlier = badness
            self.assertEqual((badness["verdict"], badness["check"], badness["compare"]), (True, 1, True))


class EvidenceIsTheFramesOwn(Case):
    def test_no_segment_is_longer_than_the_time_that_it_lies_in(self):
        checked = 0
        for path in self.recordings():
            for surface, rows in zip(self.report(path)["surfaces"], self.csv_surfaces(path)):
                ends_ms = {int(row["frame"]): float(row["time_ms"]) for row in rows}
                for stall in surface["stalls"]:
                    around = [ends_ms.get(stall["frame"] + step) for step in (-PATH_FRAMES - 1, QUEUED_FRAMES)]
                    if stall["kind"] == "late-frame" and None not in around:
                        checked += 1
                        self.assertLessEqual(sum(segment["ms"] for segment in stall["path"]), around[1] - around[0],
                                             (path.name, stall))
        self.assertGreater(checked, 100)

    def test_no_work_is_charged_twice(self):
        for seed in SEEDS:
            path = self.save(seeded_plan(seed))
            done_ms = collections.Counter()
            for row in self.surface.tables["frames"]:
                for what, column in (("shader-compile", "compile"), ("upload", "upload")):
                    done_ms[what] += int(row.get(column, 0)) / MS
            for stall in self.report(path)["surfaces"][0]["stalls"]:
                self.assertLessEqual(sum(segment["ms"] for segment in stall["path"]), stall["frame_ms"] + 0.01, stall)
                done_ms.subtract({segment["what"]: segment["ms"] for segment in stall["path"] if segment["what"] in done_ms})
            self.assertGreater(min(done_ms.values()), -0.01, seed)
