# SPDX-License-Identifier: MIT
"""Real Qt Quick on its threaded render loop: a freeze must never read as healthy."""

import unittest

import live
import frozen
import programs
import scoring
from planted import MS, Frame


class FrozenCases:
    setup = None

    def stalls_of(self, action):
        """Each time that the GUI thread did this: what it missed, and the stalls there."""
        run = frozen.load(self.setup, "tuning", f"programs.{self.setup.name}")
        misses = [miss for miss in programs.misses_of(run) if miss.why.endswith(f" of {action}")]
        self.assertEqual(len(misses), 2)
        return zip(misses, scoring.pair(misses, scoring.claims_of(run.report()["surfaces"][0])))

    def check_freeze(self, action, cause):
        for miss, stalls in self.stalls_of(action):
            self.assertEqual([(stall.cause, stall.entry["missed"]) for stall in stalls],
                             [(cause, miss.vblanks)])
            for stall in stalls:
                self.assertRegex(stall.entry["evidence"], "qt-scene|main thread|GUI thread")
                self.assertNotIn("bystander", stall.entry["evidence"])

    def test_the_gui_thread_computes(self):
        self.check_freeze("compute", "cpu")

    def test_the_gui_thread_reads_a_socket(self):
        self.check_freeze("socket", "blocked")

    def test_the_gui_thread_waits_for_a_child(self):
        self.check_freeze("child", "blocked")

    def test_a_busy_worker_is_not_blamed(self):
        self.check_freeze("socket-beside-worker", "blocked")

    def test_an_idle_scene_misses_nothing(self):
        run = frozen.load(self.setup, "tuning", f"programs.{self.setup.name}")
        self.assertIn("idle", [step.action for step in run.plan])
        score = scoring.score(programs.misses_of(run), run.report()["surfaces"][:1])
        self.assertEqual(score.counts["invented"], 0, score.errors)


class Framebuffer(FrozenCases, unittest.TestCase):
    setup = programs.QT_ON_EGLFS


class Wayland(FrozenCases, unittest.TestCase):
    setup = programs.QT_ON_WAYLAND


class Live(live.TestCase):
    def check(self, setup):
        run = programs.record_qt_plan(setup, [Frame("socket", 400 * MS)], self.new_folder())
        miss, = (miss for miss in programs.misses_of(run) if miss.causes)
        report = run.report()
        self.assertTrue(report["complete"])
        stalls, = scoring.pair([miss], scoring.claims_of(report["surfaces"][0]))
        self.assertAlmostEqual(sum(count for stall, count in stalls.items() if stall.is_right(miss)),
                               miss.vblanks, delta=1, msg=report["surfaces"][0]["stalls"])

    def test_eglfs(self):
        self.check(programs.QT_ON_EGLFS)

    def test_wayland_with_the_teardown(self):
        self.check(programs.QT_ON_WAYLAND)
