# SPDX-License-Identifier: MIT
"""The thread sampler, against a program that says what it was doing and when."""

import os
import re
import signal
import subprocess
from collections import Counter

import harness
import recording
from recording import Live, script

# enum vpd_thread_state
RUNNING, IO, LOCK, EVENT_LOOP, TIMER, STOPPED = 1, 2, 3, 4, 5, 9
# enum vpd_thread_rest, enum vpd_thread_role and enum vpd_event
IN_LOOP = 1
FRAME_THREAD, BYSTANDER = 1, 2
SCREENS, GPU_USER = 12, 14


def samples_of(rows, tid, start_ns=0, end_ns=float("inf")):
    return [row for row in rows.tables.get("threads", [])
            if row["tid"] == tid and start_ns < row["time"] < end_ns]


class Sampler(recording.TestCase):
    def test_each_kind_of_wait_is_told_apart(self):
        kinds = {"compute": RUNNING, "sleep": TIMER, "events": EVENT_LOOP, "lock": LOCK}
        live = self.start(" ".join(f"frames 10 {kind} 1000" for kind in kinds) + " frames 10")
        steps = [live.step(kind) for kind in kinds]
        live.wait()
        rows = self.rows()
        for step in steps:
            states = Counter(row["thread_state"]
                             for row in samples_of(rows, step.pid, step.start_ns, step.end_ns))
            states[RUNNING] *= step.name == "compute"  # anything may be caught on its way in
            self.assertEqual((+states).most_common(1)[0][0], kinds[step.name], step.name)

    def test_io_names_its_file_beside_a_busy_worker_and_a_round_closes_it(self):
        os.mkfifo(self.dir / "slow")
        live = self.start("worker decoder frames 10 read slow frames 1 await end")
        pid = live.step("frames").pid
        wanted = f"read {self.dir.resolve()}/slow"[:100]
        self.until_rows(lambda rows: any(
            row.get("detail", "").startswith(wanted) and row["thread_state"] == IO
            for row in samples_of(rows, pid)))
        (self.dir / "slow").write_text("x")
        end_ns = live.step("frames").end_ns
        self.until_rows(lambda rows: samples_of(rows, pid, end_ns))
        self.until_rows(lambda rows: any(
            row["name"] == "decoder" and row["thread_state"] == RUNNING
            for row in rows.tables["threads"]))

    def test_stopped_process(self):
        live = self.start(f"frames 10 signal {signal.SIGSTOP:d}")
        pid = live.step("frames").pid
        self.until_rows(lambda rows: any(row["thread_state"] == STOPPED
                                         for row in samples_of(rows, pid)))

    def test_a_ui_at_rest_gets_next_to_no_rows(self):
        live = self.start("frames 10 events 2000 exec napper frames 10 naps 400")
        rests = [live.step("events"), live.step("naps")]
        live.wait()
        for rest in rests:
            rows = samples_of(self.rows(), rest.pid, rest.start_ns, rest.end_ns - 3e8)
            asleep = [row for row in rows if row["thread_state"] != RUNNING]
            self.assertEqual(asleep[-1]["thread_rest"], IN_LOOP, rest.name)
            # Only a wait for a CPU is worth rows this late.
            late = [row for row in rows if row["time"] > rest.start_ns + 5e8]
            self.assertLessEqual(len(late), 2 + sum(row["runqueue"] for row in late) / 1e6)

    def test_a_thread_that_never_sleeps_is_a_bystander(self):
        self.run_script("worker cruncher pace 16000 frames 90")
        roles = {(row["name"], row["kind"]) for row in self.rows().tables["thread_roles"]}
        self.assertLessEqual({("scripted", FRAME_THREAD), ("cruncher", BYSTANDER)}, roles)

    def test_a_spin_is_told_from_work(self):
        self.run_script("frames 2 spin 100 frames 1 compute 100 frames 1")
        spun, worked = self.rows().frames()[2:]
        self.assertGreater(spun["spin"], spun["cpu"] / 2)
        self.assertEqual((spun["display_spin"], worked["spin"]), (0, 0))

    def test_steady_slow_frames_are_left_alone(self):
        live = self.start("pace 33000 frames 75")
        pid = live.step("frames").pid
        live.wait()
        rows = self.rows()
        frames = rows.frames()
        # A frame at most 10% over the shortest cannot have been overdue.
        limit_ns = 1.1 * min(row["elapsed"] for row in frames[1:])
        steady = [row for before, row in zip(frames[10:], frames[11:])
                  if max(before["elapsed"], row["elapsed"]) < limit_ns]
        sampled = [row for row in steady
                   if samples_of(rows, pid, row["time"] - row["elapsed"], row["time"])]
        self.assertLessEqual(len(sampled), 4 + len(steady) // 3)

    def test_who_held_the_cpu_is_named(self):
        cpu = str(min(os.sched_getaffinity(0)))
        hog = subprocess.Popen(["taskset", "-c", cpu, "yes"], stdout=subprocess.DEVNULL,
                               start_new_session=True)  # a scheduling group of its own
        self.addCleanup(hog.wait)
        self.addCleanup(hog.kill)
        Live(self, [harness.VIVSCOPE, "record", "-o", "run.vpdx", "--", "taskset", "-c", cpu,
                    *script("frames 10 compute 300 " * 250 + "await end")])
        self.until_rows(lambda rows: any(
            row["pid"] == hog.pid and row["name"] == "yes" and 0 < row["cpu"]
            for row in rows.tables.get("processes", [])))


class Surroundings(recording.TestCase):
    def mock(self, path, text=""):
        file = self.dir / "root" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def record(self):
        return self.start("pace 16000 until end", env={"VIVSCOPE_SYSROOT": self.dir / "root"})

    def test_the_screen_is_blank_once_every_connector_is_off(self):
        panel = self.mock("sys/class/drm/card1-LVDS-1/dpms", "On\n")
        self.mock("sys/class/drm/card1-HDMI-A-1/dpms", "On\n")
        self.mock("sys/class/drm/card1-HDMI-A-1/enabled", "disabled\n")
        self.record()
        self.until_rows(lambda rows: [row["count"] for row in rows.events(SCREENS)] == [1])
        panel.write_text("Off\n")
        self.until_rows(lambda rows: rows.events(SCREENS)[-1]["count"] == 0)

    def test_who_has_the_gpu_open_is_listed(self):
        self.mock("dev/galcore")
        for pid, name, file in ((7, "logger", "/var/log/all"), (8, "camera", "/dev/galcore")):
            self.mock(f"proc/{pid}/comm", name + "\n")
            self.mock(f"proc/{pid}/fd/0").with_name("5").symlink_to(file)
        self.record()
        self.until_rows(lambda rows: rows.events(GPU_USER))
        self.assertEqual({(row["pid"], row["name"]) for row in self.rows().events(GPU_USER)},
                         {(8, "camera")})

    def test_the_crash_of_a_grandchild_is_recorded(self):
        kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
        if kernel < (6, 15):
            self.skipTest("the kernel keeps an exit status for others only from 6.15 on")
        program = " ".join(map(str, script(f"pace 16000 frames 30 signal {signal.SIGSEGV:d}")))
        Live(self, [harness.VIVSCOPE, "record", "-o", "run.vpdx", "--",
                    "sh", "-c", f"ulimit -c 0; {program}; true"]).wait()
        self.assertEqual([row["count"] for row in self.rows().events(recording.EXIT)],
                         [128 + signal.SIGSEGV, 0])
        self.assert_report_says("signal 11")
