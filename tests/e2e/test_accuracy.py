# SPDX-License-Identifier: MIT
"""The targets on the frozen sets, and the truth and the scoring that they rest on."""

import unittest

import live
import accuracy
import frozen
import scoring
import truth
from planted import MS, Frame
from scoring import Cause, Miss, Score, found_percent, right_percent
from setups import setup_named

CPU, BLOCKED = Cause("cpu"), Cause("blocked")


class FrozenSets(unittest.TestCase):
    def check(self, group):
        total = sum(accuracy.score_cases(group, accuracy.names_in(group)).values(), Score())
        self.assertGreater(total.counts["frames"], 15_000)
        self.assertEqual(list(accuracy.shortfalls(total)), [])
        return total

    def test_the_tuning_set_meets_the_targets(self):
        errors = self.check("tuning").errors
        self.assertEqual([error for error in errors if "WRONG VERDICT" in error], [])

    def test_the_held_out_set_meets_the_targets(self):
        self.check("held-out")


class LiveDiagnosis(live.TestCase):
    """Today's capture still gives the analysis what the frozen sets hold."""

    def check(self, stack, *actions):
        plan = [Frame()] * 30
        for action in actions:
            plan += [Frame(action, 200 * MS)] + [Frame()] * 14
        run = self.plant(setup_named(stack), plan)
        misses = truth.misses_of(run)
        claims = scoring.claims_of(run.report()["surfaces"][0])
        planted = [miss for miss in misses if plan[miss.frame].amount]
        self.assertEqual(len(planted), len(actions))
        for miss, paired in zip(planted, scoring.pair(planted, claims)):
            self.assertAlmostEqual(sum(count for claim, count in paired.items() if claim.is_right(miss)),
                                   miss.vblanks, delta=1, msg=f"{miss}: {[*map(str, claims)]}")

    def test_threads_on_kms(self):
        self.check("kms-event-thread", "worker-computes", "read", "hog")

    def test_calls_on_wayland(self):
        self.check("wayland", "slow-link", "slow-upload", "compute")

    def test_the_gpu_on_galcore(self):
        self.check("galcore-2-held-on", "gpu", "gpu-contention", "finish")


def paper_run(plan):
    """The logs of a perfect machine, on which a swap waits for its own flip."""
    setup = setup_named("own-flip-2")
    logs = {"frames": [], "display": []}
    now_ns = 0
    for number, frame in enumerate(plan):
        drawn_ns = now_ns + frame.amount + frame.second_amount + frame.cpu_ns
        ready_ns = drawn_ns + frame.gpu_ns
        now_ns = (ready_ns // setup.period_ns + 1) * setup.period_ns
        parts = {"action": frame.amount, "second": frame.second_amount, "work": frame.cpu_ns,
                 "swap": now_ns - drawn_ns}
        logs["frames"].append({"end_ns": now_ns, "runqueue_ns": 0, **{
            f"{part}_{what}_ns": 0 if what == "runqueue" else length_ns
            for part, length_ns in parts.items() for what in ("wall", "cpu", "runqueue")}})
        logs["display"].append({"frame": number, "interval": 1, "ready_ns": ready_ns,
                                "shown_ns": now_ns})
    return frozen.FrozenRun(setup, plan, None, "", logs)


class Truth(unittest.TestCase):
    def misses(self, *frames):
        run = paper_run([Frame()] * 5 + list(frames) + [Frame()] * 5)
        return [(miss.frame, miss.vblanks, set(miss.causes)) for miss in truth.misses_of(run)]

    def test_a_larger_delay_that_fitted_is_no_cause(self):
        self.assertEqual(self.misses(Frame("compute", 12 * MS), Frame("read", 4 * MS, cpu_ns=12 * MS)),
                         [(6, 1, {BLOCKED})])

    def test_two_delays_that_only_miss_together_are_both_causes(self):
        self.assertEqual(self.misses(Frame("compute", 9 * MS, second="read", second_amount=6 * MS)),
                         [(5, 1, {CPU, BLOCKED})])

    def test_a_delay_without_which_it_still_misses_is_no_cause(self):
        self.assertEqual(self.misses(Frame("compute", 16 * MS, second="read", second_amount=9 * MS)),
                         [(5, 1, {CPU})])

    def test_own_work_that_misses_alone_is_a_cause_beside_a_longer_wait_for_a_cpu(self):
        for work_ms, causes in ((20, {CPU, truth.PREEMPTED}), (8, {truth.PREEMPTED})):
            miss, = self.misses(Frame("compute", work_ms * MS, second="hog", second_amount=90 * MS))
            self.assertEqual(miss[2], causes)

    def test_rest_is_no_miss_and_a_slow_handler_is(self):
        self.assertEqual(self.misses(Frame("idle", 900 * MS)), [])
        self.assertEqual(self.misses(Frame("idle", 900 * MS, second="compute", second_amount=210 * MS)),
                         [(5, 11, {CPU})])


class Scoring(unittest.TestCase):
    def score(self, *stalls, misses=(Miss(50, 2, (CPU,)),), phases=()):
        return scoring.score(misses, [{"frames": 100, "phases": phases, "stalls": [
            {"frame": frame, "missed": missed, "cause": cause, "evidence": ""}
            for frame, missed, cause in stalls]}])

    def shares(self, score):
        return found_percent(score.vblanks), right_percent(score.vblanks)

    def test_a_right_report_has_no_errors(self):
        score = self.score((49, 2, "cpu"))
        self.assertEqual((self.shares(score), score.errors), ((100, 100), []))
        self.assertEqual(list(accuracy.shortfalls(score)), [])

    def test_a_wrong_cause_is_found_but_not_right(self):
        self.assertEqual(self.shares(self.score((50, 2, "blocked"))), (100, 0))

    def test_the_thread_at_fault_must_be_named(self):
        score = self.score((50, 2, "cpu"), misses=[Miss(50, 2, (Cause("cpu", "decoder"),))])
        self.assertEqual(self.shares(score), (100, 0))

    def test_wrong_counts_show(self):
        self.assertEqual(self.shares(self.score((50, 1, "cpu"))), (50, 50))
        self.assertEqual(self.score((50, 3, "cpu")).counts["surplus"], 1)

    def test_a_stall_elsewhere_is_invented(self):
        score = self.score((50, 2, "cpu"), (60, 2, "cpu"))
        self.assertEqual(score.counts["invented"], 1)
        self.assertEqual(len(list(accuracy.shortfalls(score))), 1)

    def test_a_stall_with_no_count_finds_nothing(self):
        self.assertEqual(self.shares(self.score((50, None, "cpu"))), (0, 0))

    def test_a_slow_phase_counts_only_its_own_frames(self):
        phase = {"first_frame": 10, "last_frame": 12, "divisor": 2, "missed_vblanks": 4,
                 "cause": "cpu", "evidence": ""}
        score = self.score(misses=[Miss(frame, 1, (CPU,)) for frame in (10, 11, 12, 50)], phases=[phase])
        self.assertEqual((self.shares(score), score.counts["surplus"]), ((75, 75), 1))

    def test_a_long_freeze_hides_no_short_stall(self):
        score = self.score((50, 300, "cpu"), misses=[Miss(50, 300, (CPU,)), Miss(90, 1, (CPU,))])
        self.assertEqual(found_percent(score.stalls), 50)
        self.assertTrue(list(accuracy.shortfalls(score)))
