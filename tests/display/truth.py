# SPDX-License-Identifier: MIT
"""Which vblanks a run really missed and why, and how a report compares.

Misses come from the display's log, and causes from what the program measured
of itself, so the machine's own noise is part of the truth.
"""

from collections import Counter
from dataclasses import dataclass, field

from planted import MS

CAUSE_OF_ACTION = {
    "compute": "cpu", "worker-computes": "cpu", "read": "blocked", "lock": "blocked",
    "hog": "preempted", "compile": "shader-compile", "slow-link": "shader-compile",
    "slow-link-status": "shader-compile", "slow-first-draw": "shader-compile",
    "upload": "upload", "slow-upload": "upload", "read-back": "gpu-sync", "finish": "gpu-sync",
    "compute-at-low-clock": "cpu-clock", "serialised": "serialised", "sleep": "blocked",
    "vsyncs": "paced",
}
NEVER_SLEEP = {"compute", "compile", "slow-link", "slow-link-status", "slow-first-draw", "upload",
               "slow-upload", "read-back", "compute-at-low-clock", "serialised"}
# A delay that was not planted and that no counter shows, such as the host pausing a guest.
MACHINE = "machine"
CAUSE_OF_COLUMN = {
    "behind_others_ns": "gpu-contention", "wakeup_ns": "gpu-wakeup", "throttled_ns": "thermal",
    "overslept_ns": MACHINE,
}
RIGHT_FOR_MACHINE = {"preempted", "unknown"}
NOT_FOUND = "not found"
QUEUE_FRAMES = 3  # no stand-in queues more
NOTICEABLE_NS = 3 * MS


@dataclass(frozen=True)
class Miss:
    frame: int  # the frame before which the display repeated
    vblanks: int
    cause: str


def lost_ns(spent, part):
    """The time in a part that never sleeps which the thread neither used nor queued for."""
    return spent[f"{part}_wall_ns"] - spent[f"{part}_cpu_ns"] - spent[f"{part}_runqueue_ns"]


def delays_of(planned, spent, shown):
    """What held one frame up, in nanoseconds by cause."""
    delays = Counter(preempted=spent["runqueue_ns"],
                     cpu=spent["cpu_ns"] - spent["action_cpu_ns"] - planned.cpu_ns)
    delays[MACHINE] = lost_ns(spent, "work")
    if planned.action in NEVER_SLEEP:
        delays[CAUSE_OF_ACTION[planned.action]] += spent["action_cpu_ns"]
        delays[MACHINE] += lost_ns(spent, "action")
    elif planned.action in CAUSE_OF_ACTION:
        delays[CAUSE_OF_ACTION[planned.action]] += (
            spent["action_wall_ns"] - spent["action_runqueue_ns"])
    if planned.action == "gpu":
        delays["gpu"] += planned.amount
    for column, cause in CAUSE_OF_COLUMN.items():
        delays[cause] += shown.get(column, 0)
    return delays


def compositor_was_late(run, spent, shown, previous):
    """Whether the frame was committed in time for an earlier vblank than it got."""
    if not run.setup.compositor:
        return False
    period_ns = 1e9 / run.setup.hz
    committed_ns = min(spent["end_ns"], shown["ready_ns"])
    return committed_ns + run.setup.compositor.window_ns < previous["shown_ns"] + period_ns


def misses_of(run):
    spent = run.log("frames")
    shown = {row["frame"]: row for row in run.log("display")}
    rows = list(shown.values())
    misses = []
    for previous, row in zip(rows, rows[1:]):
        frame = row["frame"]
        vblanks = row["vblank"] - previous["vblank"] - max(1, row["interval"])
        if vblanks <= 0:
            continue
        # A delay that an earlier miss has paid for is not this one's cause.
        paid = misses[-1].frame if misses and misses[-1].frame < frame - 2 else 0
        delays = Counter()
        for queued in range(max(paid + 1, frame - QUEUE_FRAMES), frame + 1):
            delays |= delays_of(run.plan[queued], spent[queued], shown.get(queued, {}))
        cause, delay_ns = max(delays.items(), key=lambda item: item[1], default=(MACHINE, 0))
        if run.plan[frame].action == "idle":
            # No vblank was due at any exact time, so a delay here is not counted.
            if delay_ns > NOTICEABLE_NS:
                misses.append(Miss(frame, 0, cause))
            continue
        if compositor_was_late(run, spent[frame], row, previous):
            cause = "compositor"
        elif delay_ns < NOTICEABLE_NS:
            cause = MACHINE
        misses.append(Miss(frame, vblanks, cause))
    return misses


def was_quiet(run):
    """Whether nothing but the plan held the program up."""
    shown = {row["frame"]: row for row in run.log("display")}

    def disturbed(planned, spent):
        delays = delays_of(planned, spent, shown.get(spent["frame"], {}))
        return planned.action != "hog" and delays["preempted"] + delays[MACHINE] > NOTICEABLE_NS

    unexplained = sum(miss.cause == MACHINE for miss in misses_of(run))
    is_steady = unexplained > len(run.plan) / 2  # the plan's own pace, and no accident
    return ((is_steady or not unexplained)
            and not any(map(disturbed, run.plan[1:], run.log("frames")[1:])))


def is_right(truth, reported):
    return reported == truth or (truth == MACHINE and reported in RIGHT_FOR_MACHINE)


@dataclass
class Score:
    frames: int = 0
    matrix: Counter = field(default_factory=Counter)  # (truth, reported): vblanks
    invented_stalls: int = 0
    surplus_vblanks: int = 0  # counted too high in a stall that is real
    errors: list = field(default_factory=list)

    @property
    def missed(self):
        return sum(self.matrix.values())

    @property
    def found(self):
        return sum(count for (_, reported), count in self.matrix.items() if reported != NOT_FOUND)

    @property
    def right(self):
        return sum(count for causes, count in self.matrix.items() if is_right(*causes))

    def __add__(self, other):
        return Score(self.frames + other.frames, self.matrix + other.matrix,
                     self.invented_stalls + other.invented_stalls,
                     self.surplus_vblanks + other.surplus_vblanks, self.errors + other.errors)


def is_near(stall, miss):
    """A stall names the frame at fault, which may lie back in the queue."""
    return miss.frame - QUEUE_FRAMES <= stall["frame"] <= miss.frame + 1


def score(misses, surface):
    """Pairs each missed vblank with at most one that the report counts."""
    result = Score(frames=surface["frames"])
    stalls = [{**stall, "unpaired": stall["missed"] or 0} for stall in surface["stalls"]]
    for miss in misses:
        left = miss.vblanks
        for stall in (stall for stall in stalls if is_near(stall, miss)):
            paired = min(left, stall["unpaired"])
            stall["unpaired"] -= paired
            left -= paired
            result.matrix[miss.cause, stall["cause"]] += paired
            if paired and not is_right(miss.cause, stall["cause"]):
                result.errors.append(f"{miss} is given as {stall['cause']}: {stall['evidence']}")
        if left:
            result.matrix[miss.cause, NOT_FOUND] += left
            result.errors.append(f"{miss}: {left} not found")
    for stall in (stall for stall in stalls if stall["unpaired"]):
        near = [miss for miss in misses if is_near(stall, miss)]
        if near and not all(miss.vblanks for miss in near):
            continue
        if near:
            result.surplus_vblanks += stall["unpaired"]
            result.errors.append(f"counted too high: {stall}")
        else:
            result.invented_stalls += 1
            result.errors.append(f"invented: {stall}")
    return result
