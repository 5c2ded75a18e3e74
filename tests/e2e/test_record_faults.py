# SPDX-License-Identifier: MIT
"""When recording goes wrong, the application runs on and the file says so."""

import os
import re
import signal
import time

import harness
import recording
from recording import FAULTS, Live, script


class Faults(recording.TestCase):
    def assert_gap_is_no_stall(self):
        """Each frame and stall of the report is one that was measured."""
        measured_ms = {row["frame"]: row.get("elapsed", 0) / 1e6 for row in self.rows().frames()}
        surface = self.report("run.vpdx")["surfaces"][0]
        self.assertEqual(surface["frames"], len(self.rows().frames()))
        self.assertAlmostEqual(surface["frame_ms"]["max"], max(measured_ms.values()), delta=0.1)
        for stall in surface["stalls"]:
            self.assertAlmostEqual(stall["frame_ms"], measured_ms[stall["frame"]], delta=0.1)

    def test_recorder_killed(self):
        live = self.start("frames 50 await go pace 0 frames 20000")
        self.until_rows(lambda rows: len(rows.frames()) == 50)
        live.process.kill()
        live.process.wait()
        self.touch("go")
        live.step("await")
        self.assertEqual(live.step("frames").frames, 20050)
        self.assertEqual(self.rows().numbers(), list(range(50)))
        self.assertFalse(self.report("run.vpdx")["complete"])
        self.assert_report_says("cut or damaged")

    def test_recorder_stopped_while_the_ring_has_room(self):
        live = self.start("frames 10 await go frames 200 await end")
        self.until_rows(lambda rows: rows.frames())
        live.process.send_signal(signal.SIGSTOP)
        self.touch("go")
        live.step("await")
        live.step("frames")
        time.sleep(1.5)
        live.process.send_signal(signal.SIGCONT)
        self.touch("end")
        live.wait()
        gaps = self.assert_every_frame(210).events(recording.GAP)
        self.assertGreater(max(gap["elapsed"] for gap in gaps), 1e9)
        self.assert_report_says("recorder was held up")
        self.assert_gap_is_no_stall()

    def test_ring_overflows(self):
        live = self.start("frames 10 await go frames 600 await more frames 10",
                          "--ring-size", "16K")
        self.until_rows(lambda rows: len(rows.frames()) == 10)
        live.process.send_signal(signal.SIGSTOP)
        self.touch("go")
        live.step("await")
        live.step("frames")
        live.process.send_signal(signal.SIGCONT)
        self.until_rows(lambda rows: len(rows.frames()) > 10)
        self.touch("more")
        self.assertIn("lost in a full ring", live.wait())
        rows = self.rows()
        lost = sum(gap.get("count", 0) for gap in rows.events(recording.GAP))
        self.assertGreater(lost, 400)
        self.assertEqual(len(rows.frames()) + lost, 620)
        self.assertEqual(rows.numbers()[-10:], list(range(610, 620)))
        self.assert_report_says(f"{lost} records were lost")
        self.assert_gap_is_no_stall()

    def test_disk_full_for_a_while(self):
        live = self.start("pace 5000 until stop frames 5", env=FAULTS)
        self.until_rows(lambda rows: rows.frames())
        self.touch("full-disk")
        self.until(lambda: "No space left" in live.errors.read_text())
        (self.dir / "full-disk").unlink()
        self.touch("stop")
        count = live.step("frames").frames
        live.wait()
        rows = self.rows()
        self.assertFalse(rows.complete)
        self.assert_report_says("Part of the recording is missing", "No space left")
        self.assertNotIn("damaged", rows.notes())
        self.assertEqual((rows.numbers()[0], rows.numbers()[-1]), (0, count - 1))
        self.assertLess(len(rows.frames()), count)
        self.assert_gap_is_no_stall()

    def test_file_size_limit_kills_neither_side(self):
        live = Live(self, ["sh", "-c", 'ulimit -S -f 16; exec "$@"', "sh", harness.VIVSCOPE,
                           "record", "-o", "run.vpdx", "--", "sh", "-c",
                           'ulimit -S -f 4096; exec "$@"', "sh",
                           *script("pace 100 until stop exit 3")])
        self.until(lambda: "File too large" in live.errors.read_text())
        self.touch("stop")
        live.wait(3)
        self.assert_report_says("cut or damaged")

    def test_application_that_can_have_no_ring_runs_on(self):
        live = Live(self, [harness.VIVSCOPE, "record", "--", "prlimit", "--fsize=100000",
                           *script("frames 30")])
        self.assertEqual(live.step("frames").frames, 30)
        self.assertIn("could not make its ring", live.wait())
        self.assert_report_says("could not make its ring", name="capture.vpdx")

    def assert_draining_goes_on_during(self, fault, env):
        """More frames pass than the ring holds, while the fault holds a thread."""
        live = self.start("await go pace 1500 frames 2200", env={**FAULTS, **env})
        self.until_rows(lambda rows: True)
        self.touch(fault)
        self.until_exists(fault + ".met")
        self.touch("go")
        live.step("frames")
        (self.dir / fault).unlink()
        live.wait()
        self.assert_every_frame(2200)
        self.assertNotRegex(self.report_text(), "were lost|is missing|cut or damaged")

    def test_slow_disk(self):
        self.assert_draining_goes_on_during("slow-disk", {})

    def test_slow_sensor(self):
        zone = self.dir / "root/sys/class/thermal/thermal_zone0"
        zone.mkdir(parents=True)
        (zone / "type").write_text("imx_thermal_zone\n")
        (zone / "temp").write_text("51000\n")
        self.assert_draining_goes_on_during("slow-sensor", {"VIVSCOPE_SYSROOT": self.dir / "root"})
        self.assertEqual(self.rows().tables["system"][0]["temperature"], 51000)

    def test_slow_cpu_on_which_blocks_are_encoded_in_pieces(self):
        self.touch("slow-cpu")
        self.run_script("pace 16000 frames 200", env=FAULTS)
        self.assertTrue((self.dir / "slow-cpu.met").exists())
        self.assert_every_frame(200)

    def test_power_cut_keeps_what_was_synced(self):
        log = self.dir / "synced-sizes"
        live = self.start("pace 10000 until stop", env=FAULTS)
        self.until_rows(lambda rows: rows.frames())
        count, size = len(self.rows().frames()), (self.dir / "run.vpdx").stat().st_size
        self.until(lambda: log.exists() and max(map(int, log.read_text().split() or [0])) >= size)
        live.end()
        # A file system may have grown the file, and not yet written its data.
        with open(self.dir / "run.vpdx", "r+b") as file:
            file.truncate(int(log.read_text().split()[-1]))
            file.seek(0, os.SEEK_END)
            file.write(bytes(4096))
        self.assertGreaterEqual(self.report("run.vpdx")["surfaces"][0]["frames"], count)
        self.assert_report_says("cut or damaged")
        self.assert_gap_is_no_stall()

    def test_system_clock_is_set(self):
        live = self.start("frames 20 await go frames 20 lock 1 await end", env=FAULTS)
        first = live.step("frames")
        self.touch("clock-set")
        self.touch("go")
        last = live.step("frames")
        self.until_rows(lambda rows: len(rows.frames()) == 40)
        self.touch("end")
        live.wait()
        self.assertTrue((self.dir / "clock-set.met").exists())
        for row in self.assert_every_frame(40).frames():
            self.assertTrue(first.start_ns < row["time"] < last.end_ns + 1000)
        self.assert_gap_is_no_stall()

    def test_garbled_ring(self):
        for seed in range(3):
            live = self.start(f"frames 30 await go{seed} garble {seed} until stop{seed} exit 5")
            live.step("frames")
            self.until_rows(lambda rows: len(rows.frames()) == 30 and not rows.complete)
            self.touch(f"go{seed}")
            self.until_rows(lambda rows: len(rows.frames()) > 30)
            self.touch(f"stop{seed}")
            count = live.step("until").frames
            live.wait(5)
            rows = self.rows()
            self.assert_report_says("was garbled")
            self.assert_gap_is_no_stall()
            self.assertEqual(rows.numbers(), sorted(set(rows.numbers())))
            self.assertEqual(rows.numbers()[-1], count - 1)

    def test_truncated_ring(self):
        live = self.start("frames 30 await go truncate 0 exit 5")
        self.until_rows(lambda rows: len(rows.frames()) == 30)
        self.touch("go")
        live.wait(5)
        self.assert_every_frame(30)
        self.assert_report_says("was truncated")

    def test_swap_never_returns(self):
        live = self.start("frames 25 await hung-swap frames 1", env=FAULTS)
        live.step("frames")
        self.touch("hung-swap")
        self.until_rows(lambda rows: rows.events(recording.HUNG_SWAP))
        live.process.terminate()
        live.wait(-signal.SIGTERM)
        rows = self.assert_every_frame(25)
        hang = rows.events(recording.HUNG_SWAP)[-1]
        self.assertEqual((hang["frame"], hang["stream"]), (25, rows.surfaces[0]["id"]))
        self.assertGreaterEqual(hang["elapsed"], 3e9)
        self.assert_report_says("froze after frame 24", "swap never returned")

    def test_application_drops_its_privileges(self):
        self.require_root()
        for steps in (f"user {recording.NOBODY} frames 20",
                      f"frames 10 user {recording.NOBODY} frames 10"):
            self.run_script(steps)
            self.assert_every_frame(20)
            self.assertEqual(os.stat(self.dir / "run.vpdx").st_uid, 0)


class FlightRecorder(recording.TestCase):
    def saved(self, reason):
        self.until_rows(lambda rows: rows.complete and reason in rows.notes())
        return self.rows()

    def test_sigusr1_saves_the_last_seconds_only(self):
        live = self.start("frames 10 sleep 3500 frames 30 await end", "--last", "1",
                          "--stall", "0")
        live.step("sleep")
        self.assertFalse((self.dir / "run.vpdx").exists())
        live.step("frames")
        live.process.send_signal(signal.SIGUSR1)
        rows = self.saved("SIGUSR1")
        self.assertEqual(rows.properties["kernel"], os.uname().release)
        self.assertNotIn(0, rows.numbers())
        self.touch("end")
        live.wait()
        self.assertIn("SIGUSR1", self.rows("run.1.vpdx").notes())

    def test_stall_is_saved_with_the_frames_around_it(self):
        live = self.start("frames 10 compute 1500 frames 10 await end",
                          "--last", "60", "--stall", "1200")
        live.step("compute")
        live.step("frames")
        rows = self.saved("a frame took")
        self.assertEqual(rows.numbers()[:11], list(range(11)))
        self.assertGreater(rows.frames()[10]["elapsed"], 1.5e9)
        self.assertEqual(rows.surfaces[0]["properties"]["type"], "pbuffer")

    def test_frames_before_a_freeze_outlast_the_history(self):
        os.mkfifo(self.dir / "silent")
        live = self.start("frames 25 read silent", "--last", "2", "--stall", "0")
        live.step("frames")

        def has_left_out_a_stretch():
            saves = live.errors.read_text().count("saving")
            time.sleep(1)
            live.process.send_signal(signal.SIGUSR1)
            self.until(lambda: live.errors.read_text().count("saving") > saves)
            return "left out" in self.saved("SIGUSR1").notes()

        self.until(has_left_out_a_stretch)
        live.process.terminate()
        live.wait(-signal.SIGTERM)
        self.assertEqual(self.rows().numbers()[-1], 24)
        self.assert_report_says("froze after frame 24", "was in I/O", "kept the last frames")

    def test_idle_time_is_no_stall(self):
        self.run_script("frames 10 events 2500 frames 10 events 300", "--last", "60",
                        "--stall", "2400")
        self.assertIn("exited with status 0", self.rows().notes())
        self.assertFalse((self.dir / "run.1.vpdx").exists())

    def test_a_video_whose_feed_stops_is_saved(self):
        self.start("pace 40000 frames 50 events 800 frames 5 events 9000", "--last", "60", "--stall", "500")
        self.assertGreater(self.saved("a frame took").frames()[50]["elapsed"], 0.8e9)

    def test_a_freeze_is_saved_once_while_it_lasts(self):
        os.mkfifo(self.dir / "silent")
        live = self.start("frames 25 read silent frames 5 await end", "--last", "1")
        frozen_from_ns = live.step("frames").end_ns
        rows = self.saved("had been frozen")
        self.assertEqual(rows.numbers()[-1], 24)
        self.assertLess(max(row["time"] for row in rows.tables["threads"]), frozen_from_ns + 4e9)
        time.sleep(1.5)
        self.assertEqual(live.errors.read_text().count("had been frozen"), 1)

    def test_a_tap_is_timed_from_when_the_thread_woke(self):
        live = self.start("frames 10 events 1500 sleep 600 frames 10 events 9000",
                          "--last", "60", "--stall", "500")
        handler = live.step("sleep")
        took_ms = re.search(r"a frame took ([0-9.]+) ms", self.saved("a frame took").notes())[1]
        self.assertLess(float(took_ms), (handler.end_ns - handler.start_ns) / 1e6 + 750)

    def test_death_is_saved(self):
        self.run_script("frames 40 signal 9", "--last", "60", "--stall", "0", status=137)
        self.assert_every_frame(40)
        self.assert_report_says("saved this because the application was ended by signal 9")

    def test_hung_swap_is_saved(self):
        live = self.start("frames 25 await hung-swap frames 1", "--last", "60", "--stall", "0",
                          env=FAULTS)
        live.step("frames")
        self.touch("hung-swap")
        rows = self.saved("a swap did not return")
        self.assertEqual(rows.numbers(), list(range(25)))
        self.assert_report_says("never returned")

    def test_max_size_bounds_all_saves_and_spares_earlier_files(self):
        (self.dir / "run.vpdx").write_text("earlier")
        live = self.start("pace 100 frames 4000 await end", "--last", "60", "--stall", "0",
                          "--max-size", "24K")
        live.step("frames")
        for count in range(1, 5):
            live.process.send_signal(signal.SIGUSR1)
            self.until(lambda n=count: live.errors.read_text().count("saving") == n)
        self.touch("end")
        live.wait()
        self.assertEqual((self.dir / "run.1.vpdx").read_text(), "earlier")
        sizes = [path.stat().st_size for path in self.dir.glob("run*.vpdx")]
        self.assertLessEqual(sum(sizes) - len("earlier"), 24 << 10)
        self.assertTrue(self.rows().complete)
        self.assertEqual(self.rows().numbers()[-1], 3999)
