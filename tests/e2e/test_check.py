# SPDX-License-Identifier: MIT
"""`vivscope check`, on logs whose frame times the tests choose."""

import random
import xml.etree.ElementTree as ElementTree

import harness

PERIOD_MS = 1000 / 60
SMOOTH = [PERIOD_MS] * 600
# Two frames that miss one vblank and three.
STUTTERING = SMOOTH[:200] + [2 * PERIOD_MS] + SMOOTH[:200] + [4 * PERIOD_MS] + SMOOTH[:198]


class Check(harness.TestCase):
    def write_log(self, **frame_times_ms):
        """A PresentMon log with no display times, and a surface for each process."""
        rows = []
        for pid, (process, times_ms) in enumerate(frame_times_ms.items(), 100):
            now_ms = 0
            for time_ms in times_ms:
                now_ms += time_ms
                rows.append((now_ms, f"{process},{pid},0x{pid:x},1,{now_ms / 1000:.6f},{time_ms:.4f}"))
        (self.dir / "run.csv").write_text(
            "Application,ProcessID,SwapChainAddress,SyncInterval,TimeInSeconds,MsBetweenPresents\n"
            + "".join(f"{row}\n" for _, row in sorted(rows)))

    def check(self, *options, status, file="run.csv"):
        return self.vivscope("check", file, *options, status=status).stdout

    def junit(self):
        return ElementTree.parse(self.dir / "out.xml").find("testsuite")

    def test_a_smooth_run_keeps_every_limit(self):
        self.write_log(app=SMOOTH)
        output = self.check("--max-missed", 0, "--min-fps", 59.9, "--max-p99", 16.7,
                            "--max-frame", 16.7, status=0)
        self.assertIn("4 kept, 0 broken", output)

    def test_each_limit_breaks_just_past_the_figure(self):
        self.write_log(app=STUTTERING)
        for option, kept, broken in (("--max-missed", 4, 3), ("--min-fps", 59.6, 59.61),
                                     ("--max-p99", 16.68, 16.66), ("--max-frame", 66.67, 66.66)):
            with self.subTest(option):
                self.check(option, kept, status=0)
                self.assertIn("FAIL  app:", self.check(option, broken, status=1))

    def test_a_failure_lists_the_worst_stall_first(self):
        self.write_log(app=STUTTERING)
        self.assertRegex(self.check("--max-missed", 0, status=1),
                         r"missed vblanks: 4 \(at most 0\)(?s:.*)missed 3, (?s:.*)missed 1, ")

    def test_a_figure_never_reads_as_the_limit_that_it_broke(self):
        self.write_log(app=SMOOTH)
        self.assertRegex(self.check("--max-p99", 16.666, status=1), r": 16\.6667 ms")

    def test_a_limit_on_what_was_not_measured_is_an_error_even_beside_a_failure(self):
        self.write_log(app=STUTTERING)
        for option in ("--max-latency", "--max-gpu-busy"):
            self.assertIn("not measured", self.check(option, 100, "--max-missed", 0, status=2))

    def test_misses_cannot_be_counted_off_the_grid(self):
        seeded = random.Random(1)
        self.write_log(app=[seeded.uniform(3, 11) for _ in range(600)])
        self.check("--min-fps", 100, status=0)
        self.assertIn("missed vblanks: not measured", self.check("--max-missed", 1000, status=2))

    def test_surfaces_and_stretches_can_be_chosen(self):
        self.write_log(good=SMOOTH, bad=STUTTERING)
        self.check("--max-missed", 0, status=1)
        self.check("--max-missed", 0, "--process", "good", status=0)
        self.check("--max-missed", 0, "--surface", "0x65", status=1)
        self.check("--max-missed", 0, "--from", 7.5, status=0)
        self.assertIn("--process good", self.check("--max-missed", 0, "--process", "gone", status=2))

    def test_a_pass_says_what_it_left_out(self):
        path = harness.FIXTURES / "frozen/tuning/idle.fb-3-thread.vpdx"
        self.assertRegex(self.check("--max-frame", 500, file=path, status=0),
                         r"Left out: \d+ idle spells .*the longest \d")

    def test_a_freeze_to_the_end_breaks_any_limit_on_frames(self):
        path = harness.FIXTURES / "frozen/tuning/freezes.to-the-end.wayland.vpdx"
        self.assertIn("it froze", self.check("--min-fps", 1, file=path, status=1))

    def test_no_limit_and_a_wrong_one_are_errors(self):
        self.write_log(app=SMOOTH)
        for options in ((), ("--max-missed", "-1"), ("--min-fps", "59,9"), ("--max-p99", "nan")):
            self.check(*options, status=2)

    def test_a_cut_file_does_not_pass(self):
        client = harness.BUILD / "tests/packaging/client"
        path = self.record(client, env={"EGL_PLATFORM": "surfaceless"})
        self.check("--min-fps", 0.01, file=path, status=0)
        path.write_bytes(path.read_bytes() + path.read_bytes()[:60])
        self.assertIn("cut or damaged", self.check("--min-fps", 0.01, file=path, status=2))
        self.check("--min-fps", 0.01, "--allow-incomplete", file=path, status=0)

    def test_junit_has_a_case_for_each_limit_and_keeps_text_as_text(self):
        name = "<a&b>]]>'"
        self.write_log(**{name: STUTTERING})
        self.check("--max-missed", 0, "--min-fps", 30, "--max-latency", 50, "--junit", "out.xml",
                   status=2)
        suite = self.junit()
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "errors")], ["3", "1", "1"])
        self.assertEqual([(case.get("classname"), case.get("name"), case[0].tag) for case in suite],
                         [(name, "max-missed", "failure"), (name, "min-fps", "system-out"),
                          (name, "max-latency", "error")])
        self.assertIn("missed 3", suite[0][0].text)

    def test_junit_never_leaves_an_earlier_pass_standing(self):
        self.write_log(app=SMOOTH)
        self.check("--max-missed", 0, "--junit", "out.xml", status=0)
        self.check("--max-missed", 0, "--junit", "out.xml", file="gone.vpdx", status=2)
        self.assertEqual(self.junit().get("errors"), "1")

    def test_junit_does_not_overwrite_a_recording_or_fail_quietly(self):
        self.write_log(app=SMOOTH)
        before = (self.dir / "run.csv").read_bytes()
        for path in ("run.csv", "no/such/folder.xml", "/dev/full"):
            result = self.vivscope("check", "run.csv", "--min-fps", 1, "--junit", path, status=2)
            self.assertIn(path, result.stderr)
        self.assertEqual((self.dir / "run.csv").read_bytes(), before)
