# SPDX-License-Identifier: MIT
"""GPU time per process, the tracefs instance, top and doctor, on the real driver."""

import re

from results import BoardTest

TOP_LOAD_PERCENT = 40


class SystemTest(BoardTest):
    job = "system"


class Processes(SystemTest):
    def check_shares(self, name, estimated):
        run = self.recording(name)
        shares = {entry["process"]: entry for entry in run.report["gpu"]["processes"]}
        self.assertEqual(set(shares), {"light", "heavy"})
        self.assertEqual("Exact GPU time per process" in run.not_measured, estimated)
        for process, triangles in (("light", 3000), ("heavy", 10000)):
            self.assertEqual(shares[process]["estimated"], estimated)
            self.assertAlmostEqual(shares[process]["busy_percent"],
                                   run.true_busy_percent(*run.span, triangles), delta=3)

    def test_shares_from_tracefs(self):
        self.check_shares("pair-traced", estimated=False)

    def test_shares_from_fences(self):
        self.check_shares("pair-plain", estimated=True)


class TraceInstance(SystemTest):
    def instances(self, moment):
        return self.text(f"instances-{moment}.txt").split()

    def test_it_goes_with_the_recording(self):
        self.assertEqual(self.instances("after-exit"), [])

    def test_it_goes_on_any_signal(self):
        for signal in ("TERM", "HUP", "KILL"):
            self.assertEqual(len(self.instances(f"before-{signal}")), 1, signal)
            self.assertEqual(self.instances(f"after-{signal}"), [], signal)

    def test_the_next_run_removes_an_abandoned_one(self):
        self.assertEqual(len(self.instances("abandoned")), 1)
        self.assertEqual(self.instances("after-top"), [])


class Top(SystemTest):
    def assert_loads(self, texts):
        self.assertGreaterEqual(len(texts), 2)
        for text in texts:
            self.assertAlmostEqual(float(text), TOP_LOAD_PERCENT, delta=3)

    def test_into_a_file(self):
        lines = re.findall(r"^ +[\d.]+ +([\d.]+) .* \d+:client=([\d.]+)$", self.text("top.log"),
                           re.M)
        self.assert_loads([gpu for gpu, _ in lines])
        self.assert_loads([client for _, client in lines])

    def test_on_the_serial_console(self):
        console = self.text("console.log")
        self.assert_loads(re.findall(r"GPU busy +([\d.]+)%", console))
        self.assert_loads(re.findall(r" \d+ +([\d.]+) +- +client", console))
        self.assertRegex(console, r"shader +[\d.]+%")
        self.assertTrue(console.isascii())
        self.assertEqual(set(re.findall("\033" r"\[\d*(.)", console)), set("HJK"))


class Doctor(SystemTest):
    def test_it_finds_the_gpu_and_the_display(self):
        log = self.text("doctor.log")
        for words in ("driver: etnaviv", "model: GC2000", "vkms CRTC 0", "mount -t tracefs"):
            self.assertIn(words, log)

    def test_the_selftest_passes(self):
        log = self.text("selftest.log")
        self.assertRegex(log, r"cycle-registers .* right\n")
        self.assertRegex(log, r"scheduler-trace .* right\n")
        # Polls come at random times, so once in a long while they are outside their error.
        self.assertRegex(log, r"idle-polling( +[\d.]+!?){4} ")
        self.assertTrue(log.endswith(f"exit status {int('WRONG' in log)}\n"), log)

    def test_the_selftest_fails_on_a_faulty_counter(self):
        log = self.text("selftest-faulty.log")
        self.assertNotRegex(log, r"cycle-registers .* right\n")
        self.assertRegex(log, r"scheduler-trace .* right\n")
        self.assertNotIn("Every method", log)
