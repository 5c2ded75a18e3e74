# SPDX-License-Identifier: MIT
"""The thread sampler, against a program that says what it was doing and when."""

import os
import signal
import subprocess
from collections import Counter

import harness
import recording
from recording import Live, script

# enum vpd_thread_state
RUNNING, IO, LOCK, EVENT_LOOP, TIMER, STOPPED = 1, 2, 3, 4, 5, 9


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

    def test_idle_program_is_sampled_ever_more_rarely(self):
        live = self.start("frames 10 events 2500")
        idle = live.step("events")
        live.wait()
        late = samples_of(self.rows(), idle.pid, idle.start_ns + 1e9, idle.end_ns)
        self.assertLessEqual(len(late), (idle.end_ns - idle.start_ns - 1e9) / 1e8 + 2)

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
