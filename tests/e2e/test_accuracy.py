# SPDX-License-Identifier: MIT
"""The short form of `make accuracy`, and the scoring that it rests on."""

import unittest

import live
import accuracy
import truth
from live import despite_noise
from setups import setup_named
from truth import Miss

FRAMES = 240


class PlantedFaults(live.TestCase):
    def check(self, name):
        setup = setup_named(name)
        run = self.plant(setup, accuracy.random_plan(setup, FRAMES, seed=1))
        self.assertGreater(len(truth.misses_of(run)), 2)
        self.assert_matches_truth(run)

    @despite_noise
    def test_swap_blocks_on_its_own_flip(self):
        self.check("own-flip-2")

    @despite_noise
    def test_swap_blocks_on_the_previous_flip(self):
        self.check("previous-flip-3")

    @despite_noise
    def test_another_thread_pans(self):
        self.check("fb-3-thread")

    @despite_noise
    def test_another_thread_reads_flip_events(self):
        self.check("kms-event-thread")

    @despite_noise
    def test_wayland(self):
        self.check("wayland")

    @despite_noise
    def test_galcore_held_on(self):
        self.check("galcore-2-held-on")

    @despite_noise
    def test_galcore_with_power_management(self):
        self.check("galcore-3-thread-managed")


class Scoring(unittest.TestCase):
    def score(self, *stalls):
        return truth.score([Miss(50, 2, "cpu")], {"frames": 100, "stalls": [
            {"frame": frame, "missed": missed, "cause": cause, "evidence": ""}
            for frame, missed, cause in stalls]})

    def test_a_right_report_has_no_errors(self):
        score = self.score((49, 2, "cpu"))
        self.assertEqual((score.missed, score.found, score.right, score.errors), (2, 2, 2, []))

    def test_a_wrong_cause_is_found_but_not_right(self):
        score = self.score((50, 2, "blocked"))
        self.assertEqual((score.found, score.right), (2, 0))

    def test_wrong_counts_show(self):
        self.assertEqual(self.score((50, 1, "cpu")).found, 1)
        self.assertEqual(self.score((50, 3, "cpu")).surplus_vblanks, 1)

    def test_a_stall_elsewhere_is_invented(self):
        score = self.score((60, 2, "cpu"))
        self.assertEqual((score.found, score.invented_stalls), (0, 1))
        self.assertFalse(accuracy.meets_targets(score))

    def test_a_stall_with_no_count_finds_nothing(self):
        self.assertEqual(self.score((50, None, "cpu")).found, 0)
