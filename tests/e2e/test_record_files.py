# SPDX-License-Identifier: MIT
"""The recorder's files: bounded, told of truly, and never passed with frames lost."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import harness
import recording
from recording import FAULTS, script

FLIGHT = ("--last", "60", "--stall", "0")


class Names(recording.TestCase):
    def test_a_crash_loop_keeps_to_max_size_and_spares_other_files(self):
        self.record("true")
        plain = (self.dir / "run.vpdx").read_bytes()
        (self.dir / "run.1.vpdx").write_text("notes")
        for _ in range(12):
            self.record("sh", "-c", "kill -9 $$", options=(*FLIGHT, "--max-size", "16K"), status=137)
        self.assertEqual((self.dir / "run.1.vpdx").read_text(), "notes")
        self.assertEqual((self.dir / "run.2.vpdx").read_bytes(), plain)
        saves = {path.name: path.stat() for path in self.dir.iterdir()
                 if path.name not in ("run.1.vpdx", "run.2.vpdx")}
        self.assertLessEqual(sum(max(each.st_size, each.st_blocks * 512) for each in saves.values()), 16 << 10)
        self.assertEqual(set(saves), {"run.vpdx", *(f"run.{13 - age}.vpdx" for age in range(len(saves) - 1))})
        self.assertGreater(len(saves), 1)

    def test_each_of_two_recorders_on_one_name_tells_of_its_own_file(self):
        first = self.start("frames 7 await end")
        first.step("frames")
        (self.dir / "second").symlink_to(recording.SCRIPTED)
        second = self.vivscope("record", "-o", "run.vpdx", "--", "./second", "frames", 9, env=recording.MESA)
        self.touch("end")
        said = first.wait()
        self.assertRegex(said, r"wrote \S*run\.1\.vpdx")
        self.assertIn("scripted", said)
        self.assertNotIn("second ", said)
        self.assertIn("wrote run.vpdx", second.stderr)
        self.assert_every_frame(7, "run.1.vpdx")
        self.assert_every_frame(9)

    def test_recorders_that_start_together_each_get_a_file(self):
        recorders = [subprocess.Popen([harness.VIVSCOPE, "record", "--", "true"], cwd=self.dir,
                                      stderr=subprocess.DEVNULL) for _ in range(12)]
        self.assertEqual([each.wait() for each in recorders], [0] * 12)
        self.assertEqual([self.rows(path.name).complete for path in self.dir.iterdir()], [True] * 12)

    def test_a_file_that_was_deleted_is_not_said_to_be_written(self):
        live = self.start("frames 7 await end")
        live.step("frames")
        (self.dir / "run.vpdx").unlink()
        self.touch("end")
        said = live.wait()
        self.assertIn("run.vpdx was deleted", said)
        self.assertNotIn("wrote", said)

    def test_a_save_on_a_full_disk_is_not_claimed_and_costs_no_earlier_one(self):
        live = self.start("frames 7 await end", *FLIGHT, "--max-size", "16K", env=FAULTS)
        live.step("frames")
        live.process.send_signal(signal.SIGUSR1)
        self.until_rows(lambda rows: rows.complete)
        self.touch("full-disk")
        self.touch("end")
        said = live.wait()
        self.assertIn("No space left on device; that save is lost", said)
        self.assertNotIn("wrote", said)
        self.assertEqual([path.name for path in self.dir.glob("*.vpdx")], ["run.vpdx"])
        self.assertIn("SIGUSR1", self.rows().notes())

    def test_a_recording_of_which_nothing_fits_leaves_the_earlier_one(self):
        self.run_script("frames 3")
        self.touch("full-disk")
        self.assertNotIn("wrote", self.run_script("frames 7", env=FAULTS))
        self.assertEqual([path.name for path in self.dir.glob("*.vpdx")], ["run.vpdx"])
        self.assert_every_frame(3)


class StandardOutput(recording.TestCase):
    def run_into(self, output, *options):
        return subprocess.run([harness.VIVSCOPE, "record", "-o", "-", *options, "--", *script("frames 9")],
                              cwd=self.dir, stdout=output, stderr=subprocess.PIPE, check=False,
                              env={**os.environ, **recording.MESA})

    def test_it_gets_the_recording_and_none_of_the_programs_output(self):
        result = self.run_into(subprocess.PIPE)
        self.assertEqual((result.returncode, list(self.dir.iterdir())), (0, []))
        self.assertIn(b"frames 9 ", result.stderr)
        (self.dir / "run.vpdx").write_bytes(result.stdout)
        self.assert_every_frame(9)

    def test_a_file_that_the_shell_made_becomes_private(self):
        with open(self.dir / "run.vpdx", "wb") as file:
            self.run_into(file)
        self.assertEqual((self.dir / "run.vpdx").stat().st_mode & 0o777, 0o600)
        self.assert_every_frame(9)

    def test_a_closed_pipe_does_not_harm_the_program(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        result = self.run_into(writer)
        self.assertEqual(result.returncode, 0)
        self.assertIn(b"standard output: Broken pipe", result.stderr)

    def test_a_terminal_and_the_flight_recorder_are_refused(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        for result, cause in ((self.run_into(ends[1]), b"terminal"),
                              (self.run_into(subprocess.PIPE, *FLIGHT), b"--last")):
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)


class LostFrames(recording.TestCase):
    def assert_only_passed_on_request(self):
        check = ("check", "run.vpdx", "--min-fps", 0.001)
        self.assertIn("not recorded", self.vivscope(*check, status=2).stdout)
        self.assertNotIn("not recorded", self.vivscope(*check, "--allow-incomplete", status=None).stdout)

    def test_a_file_that_max_size_ended(self):
        live = self.start("pace 100 until stop", "--max-size", "16K")
        self.until_rows(lambda rows: rows.complete)
        self.touch("stop")
        live.wait()
        self.assert_only_passed_on_request()

    def test_a_save_that_max_size_shortened(self):
        self.run_script("pace 100 frames 4000", *FLIGHT, "--max-size", "16K")
        self.assertNotIn(0, self.rows().numbers())
        self.assert_only_passed_on_request()

    def test_a_save_that_only_forgot_older_frames_passes(self):
        self.run_script("frames 2500", "--last", "1", "--stall", "0", "--max-size", "1M")
        self.assertNotIn(0, self.rows().numbers())
        self.vivscope("check", "run.vpdx", "--min-fps", 0.001)

    def test_a_ring_that_stayed_full_to_the_end(self):
        live = self.start("frames 10 await go frames 600", "--ring-size", "16K")
        self.until_rows(lambda rows: len(rows.frames()) == 10)
        live.process.send_signal(signal.SIGSTOP)
        self.touch("go")
        live.step("await")
        live.step("frames")
        live.process.send_signal(signal.SIGCONT)
        live.wait()
        numbers = self.rows().numbers()
        self.assertEqual(numbers, list(range(len(numbers))))
        self.assert_only_passed_on_request()

    def test_a_file_of_the_first_release_that_says_so_in_a_note(self):
        xml = (harness.FIXTURES / "formats/system.xml").read_text()
        (self.dir / "run.vpdx").write_text(xml.replace(
            'kind="8"', 'kind="7" detail="The recording ended at its limit of 16384 bytes (--max-size)."'))
        self.assert_only_passed_on_request()


class Kiosk(recording.TestCase):
    def test_a_plain_recording_has_every_pop_up(self):
        # Thousands a second would fill the usual ring whenever the recorder is held up.
        self.run_script("frames 1 pace 100 pop-ups 4500 frames 9", "--ring-size", "16M")
        rows = self.rows()
        self.assertEqual((len(rows.surfaces), rows.numbers()), (4501, list(range(10))))

    def test_the_flight_recorder_forgets_closed_surfaces_and_keeps_the_open_one(self):
        def resident_kib():
            return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{live.process.pid}/status").read_text())[1])

        live = self.start("frames 1 pace 500 pop-ups 3000 await more pop-ups 5000 frames 9 await end",
                          "--last", "1", "--stall", "0")
        live.step("pop-ups")
        before_kib = resident_kib()
        self.touch("more")
        live.step("pop-ups")
        live.step("frames")
        # A surface that is not forgotten takes 5 KiB.
        self.assertLess(resident_kib() - before_kib, 5000 * 2)
        self.touch("end")
        live.wait()
        rows = self.rows()
        self.assertEqual(rows.numbers(), list(range(1, 10)))
        self.assertLess(len(rows.surfaces), 8000)
        self.assertEqual({each["properties"].get("width") for each in rows.surfaces}, {"1", "64"})
