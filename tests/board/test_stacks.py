# SPDX-License-Identifier: MIT
"""Stripped Thumb-2 programs, unwound on the PC through Debian's armhf libraries."""

import json
import sys

from board import BUILD, DEBIAN
from harness import ROOT
from results import BoardTest, vivscope

sys.path.append(str(ROOT / "tests/stacks"))
import culprits

RESULTS = BUILD / "results/stacks"
PLANTED = 24


def report(name):
    return json.loads(vivscope("report", RESULTS / f"{name}.vpdx", "--json",
                               "--sysroot", DEBIAN / "root", "--sysroot", BUILD / "bin"))


class Stacks(BoardTest):
    job = "stacks"

    def test_planted_functions_are_named_with_their_lines(self):
        truth = culprits.planted_in((RESULTS / "planted.log").read_text())
        found = {stall["frame"]: culprits.named(stall)
                 for stall in report("planted")["surfaces"][0]["stalls"]}
        wrong = {frame: (code, found.get(frame)) for frame, code in truth.items()
                 if found.get(frame) != code}
        self.assertEqual(len(truth), PLANTED)
        self.assertLessEqual(len(wrong), 0.05 * PLANTED, wrong)

    def test_the_dashboard_has_five_culprits(self):
        whole = report("dashboard")
        surface = whole["surfaces"][0]
        self.assertEqual(culprits.dashboard_findings(surface), culprits.DASHBOARD)
        self.assertIn(("Cover::load", "dashboard.cpp", culprits.line_with("the image's line")),
                      [(each["function"], each["file"], each["line"]) for each in surface["culprits"]])
        self.assertRegex(" ".join(whole["notes"]), "no debug file .*-dbgsym")

    def test_the_text_has_room_for_all_five(self):
        text = vivscope("report", RESULTS / "dashboard.vpdx", "--sysroot", DEBIAN / "root", "--sysroot", BUILD / "bin")
        self.assertLessEqual(text.count("\n"), 30)
        for function in ("Cover::load", "Settings::save", "QQuickLoader::", "QQmlTimer::", "View::"):
            self.assertIn(function, text)

    def test_a_caller_found_with_no_unwind_table_is_a_guess(self):
        stall = next(stall for stall in report("dashboard")["surfaces"][0]["stalls"]
                     if stall["culprit"] and stall["culprit"]["function"] == "Cover::load")
        self.assertTrue(stall["culprit"]["guess"])

    def test_the_board_names_a_module_by_itself(self):
        verdict = " ".join((RESULTS / "planted.log").read_text().split("Verdict")[1].split())
        self.assertRegex(verdict, r" in (planted|libc\.so\.6|libz\.so)")

    def test_no_data_of_the_stack_is_in_the_file(self):
        self.assertEqual(culprits.leaked_pieces(RESULTS / "planted.vpdx", 4), [])
