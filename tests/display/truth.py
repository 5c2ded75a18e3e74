# SPDX-License-Identifier: MIT
"""Which vblanks a run of the planter really missed, and why.

Misses come from the display's log. Delays are what was planted, at the length
that the run measured, and the machine's own noise. A delay is a cause of a miss
if the run, played again without it, misses less there.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from planted import FULL_CLOCK_KHZ, MS
from replay import Cost, Stack, State
from scoring import Cause, Miss

CPU, BLOCKED, PREEMPTED = Cause("cpu"), Cause("blocked"), Cause("preempted")
SHADER, UPLOAD, GPU_SYNC = Cause("shader-compile"), Cause("upload"), Cause("gpu-sync")
COMPOSITOR, SOFTWARE, CPU_CLOCK = Cause("compositor"), Cause("cpu", "llvmpipe"), Cause("cpu-clock")
# Time that no counter shows, as when the host pauses a guest or a thread wakes late.
MACHINE = (PREEMPTED, Cause("unknown"))

COMPUTING = {
    "compute": CPU, "compile": SHADER, "slow-link": SHADER, "slow-link-status": SHADER,
    "slow-first-draw": SHADER, "upload": UPLOAD, "slow-upload": UPLOAD, "small-uploads": UPLOAD,
    "read-back": GPU_SYNC, "compute-at-low-clock": CPU_CLOCK, "serialised": Cause("serialised"),
}
WAITING = {
    "worker-computes": Cause("cpu", "decoder"), "relay": Cause("cpu", "decoder"),
    "process-computes": Cause("cpu", "indexer"), "finish": GPU_SYNC, "vsyncs": Cause("paced"),
    "ui-computes": Cause("cpu", "loader"), "other-display": Cause("paced"),
    **dict.fromkeys(("read", "write", "poll", "socket", "lock", "child", "sleep", "spin", "ui-blocks"),
                    BLOCKED),
}
RIVAL = (Cause("gpu-contention", "rival"),)
UNSEEN_RIVAL = (Cause("gpu-contention"), Cause("unknown"))
LEAST_DELAY_NS = MS // 4
NOTICEABLE_NS = 3 * MS
# A loaded board takes this long to fill its queue again.
MEMORY_FRAMES = 16
ENDING_VBLANKS = 3  # how well the end of a run is known
# No report could tell two delays apart that are this alike.
TIE = 0.8


class Delay(NamedTuple):
    frame: int
    causes: tuple
    cost: Cost
    is_planted: bool = True

    @property
    def length_ns(self):
        return sum(self.cost)

    def __str__(self):
        return (f"{self.length_ns / MS:.1f} ms of {self.causes[0]}"
                f"{'' if self.is_planted else ' by chance'} in frame {self.frame}")


def action_delay(frame, action, amount, spent, part):
    wall_ns, cpu_ns, runqueue_ns = (spent[f"{part}_{what}_ns"] for what in ("wall", "cpu", "runqueue"))
    if action in COMPUTING:
        return Delay(frame, (COMPUTING[action],), Cost(cpu_ns, amount * (action == "serialised")))
    if action in WAITING:
        # A spin's answer comes no sooner if it keeps its CPU.
        length_ns = wall_ns - runqueue_ns * (action != "spin")
        # Beyond what was asked for, a wait is the machine's doing.
        is_exact = action not in ("finish", "vsyncs", "child", "other-display")
        return Delay(frame, (WAITING[action],), Cost(min(length_ns, amount) if is_exact else length_ns))
    if action == "hog":
        return Delay(frame, (PREEMPTED,), Cost(wall_ns))
    if action == "gpu":
        return Delay(frame, (Cause("gpu"),), Cost(gpu_ns=amount))
    if action == "compositor":
        return Delay(frame, (COMPOSITOR,), Cost(compose_ns=amount))
    return Delay(frame, (), Cost())


def planted_delays(frame, planned, spent, shown):
    rival = RIVAL if "gpu-contention" in (planned.action, planned.second) else UNSEEN_RIVAL
    return [action_delay(frame, planned.action, planned.amount, spent, "action"),
            action_delay(frame, planned.second, planned.second_amount, spent, "second"),
            Delay(frame, rival, Cost(gpu_ns=shown.get("behind_others_ns", 0))),
            Delay(frame, (Cause("thermal"),), Cost(gpu_ns=shown.get("throttled_ns", 0))),
            Delay(frame, (Cause("gpu-wakeup"),), Cost(submit_ns=shown.get("wakeup_ns", 0)))]


def undisturbed(lengths_ns):
    """Noise only adds, and may touch most frames."""
    lengths_ns = sorted(lengths_ns)
    return lengths_ns[len(lengths_ns) // 5]


class History:
    """Each frame's cost, the delays in it, and the state after it."""

    def __init__(self, run):
        self.stack = Stack(run.setup)
        self.plan, self.spent, self.shown = run.plan, run.log("frames"), run.log("display")
        first = self.shown[0]
        self.states = [State(self.spent[0]["end_ns"], 0, first["ready_ns"],
                             first.get("repaint_ns", first["ready_ns"]), first["shown_ns"])]
        self.costs, self.delays = [Cost()], [[]]
        compose_ns = run.setup.compositor.compose_ns if run.setup.compositor else 0
        for frame in range(1, min(len(self.spent), len(self.shown))):
            self.add_frame(frame, compose_ns)
        self.add_noise()

    def add_frame(self, frame, compose_ns):
        planned, spent, shown = self.plan[frame], self.spent[frame], self.shown[frame]
        delays = planted_delays(frame, planned, spent, shown)
        if planned.action == "serialised" and self.stack.setup.loop == "wait-for-vsync":
            # A vblank lies between the two, so each has a deadline of its own.
            both = delays[0].cost
            delays[:1] = [Delay(frame, (CPU,), Cost(both.thread_ns)),
                          Delay(frame, (Cause("gpu"),), Cost(gpu_ns=both.gpu_ns))]
        cost = Cost(gpu_ns=planned.gpu_ns + sum(delay.cost.gpu_ns for delay in delays),
                    submit_ns=sum(delay.cost.submit_ns for delay in delays),
                    compose_ns=compose_ns + sum(delay.cost.compose_ns for delay in delays))
        cost = self.stack.fit(self.states[-1], cost, spent["end_ns"] - spent["swap_wall_ns"], shown)
        state = self.stack.play(self.states[-1], cost, shown["interval"])
        if shown["frame"] != frame or state.shown_ns != shown["shown_ns"]:
            raise RuntimeError(f"frame {frame} does not play again as it was logged")
        self.states.append(state)
        self.costs.append(cost)
        self.delays.append(delays)

    def unplanned_ns(self, frame):
        planned = self.plan[frame]
        return (self.costs[frame].thread_ns - self.spent[frame]["work_cpu_ns"]
                - sum(delay.cost.thread_ns for delay in self.delays[frame])
                - planned.amount * (planned.action == "idle"))

    def add_noise(self):
        frames = range(1, len(self.costs))
        usual_thread_ns = undisturbed(map(self.unplanned_ns, frames))
        usual_handover_ns = undisturbed(cost.handover_ns for cost in self.costs)
        clock_khz = FULL_CLOCK_KHZ
        for frame in frames:
            cost, spent, planned = self.costs[frame], self.spent[frame], self.plan[frame]
            clock_khz = planned.amount if planned.action == "cpu-clock" else clock_khz
            lost = Cost(max(self.unplanned_ns(frame) - usual_thread_ns, 0),
                        handover_ns=max(cost.handover_ns - usual_handover_ns, 0))
            if planned.action == "overdraw":
                # The swap waits for Mesa's threads, which log nothing.
                self.delays[frame].append(Delay(frame, (SOFTWARE,), lost._replace(thread_ns=0)))
                lost = Cost(lost.thread_ns)
            queued_ns = spent["runqueue_ns"] + self.spent[frame - 1]["swap_runqueue_ns"]
            causes = (PREEMPTED,) if 2 * queued_ns > sum(lost) else MACHINE
            slept = spent.get("work_sleeps", 1) or WAITING.keys() & {planned.action, planned.second}
            if causes == MACHINE:
                if slept:
                    causes += (BLOCKED,)  # as on a page fault, or for a helper that woke late
                if self.stack.setup.compositor and lost.handover_ns > lost.thread_ns:
                    causes += (COMPOSITOR,)  # it read the commit, or sent its callback, late
            noise = [(causes, lost),
                     ((CPU,), Cost(spent["work_cpu_ns"] - planned.cpu_ns)),
                     ((COMPOSITOR,), Cost(repaint_ns=cost.repaint_ns))]
            delays = self.delays[frame] + [Delay(frame, *each, is_planted=False) for each in noise]
            slowed_ns = planned.cpu_ns - planned.cpu_ns * clock_khz // FULL_CLOCK_KHZ
            delays.append(Delay(frame, (CPU_CLOCK,), Cost(slowed_ns)))
            self.delays[frame] = [delay for delay in delays if delay.length_ns >= LEAST_DELAY_NS]

    def missed_between(self, before, after, frame):
        return ((after.shown_ns - before.shown_ns) // self.stack.period_ns
                - max(1, self.shown[frame]["interval"]))

    def missed(self, frame, without=()):
        """The vblanks that are missed before a frame, had some delays not been."""
        first = min((delay.frame for delay in without), default=frame)
        before = after = self.states[first - 1]
        for number in range(first, frame + 1):
            cost = self.costs[number]
            for delay in without:
                cost = cost.less(delay.cost) if delay.frame == number else cost
            before, after = after, self.stack.play(after, cost, self.shown[number]["interval"])
        return max(self.missed_between(before, after, frame), 0)

    def delays_from(self, first, frame):
        return [delay for delays in self.delays[max(first, frame - MEMORY_FRAMES, 0):frame + 1]
                for delay in delays]

    def culprits(self, frame, delays):
        """Those without which the least is missed, or else those that are enough alone."""
        missed = self.missed(frame)
        saved = {delay: missed - self.missed(frame, [delay]) for delay in delays}
        most = max(saved.values(), default=0)
        if most > 0:
            best = [delay for delay in delays if saved[delay] == most]
            tied_ns = TIE * max(delay.length_ns for delay in best)
            return best + [delay for delay in delays
                           if 0 < saved[delay] < most and delay.length_ns >= tied_ns]
        if self.missed(frame, delays) >= missed:
            return []
        return [delay for delay in delays
                if self.missed(frame, [other for other in delays if other is not delay])] or delays


def worth_naming(delays):
    """A little noise tips many a long frame over its deadline, and is no cause for that."""
    delays = sorted(delays, key=lambda delay: -delay.length_ns)
    return [delay for delay in delays if 2 * delay.length_ns >= delays[0].length_ns
            or delay.is_planted and delay.length_ns >= NOTICEABLE_NS]


def miss_of(frame, vblanks, delays, leeway=0):
    causes = tuple(dict.fromkeys(cause for delay in delays for cause in delay.causes))
    return Miss(frame, vblanks, causes, min((delay.frame for delay in delays), default=frame), leeway,
                "; ".join(map(str, delays)))


def miss_after_rest(history, frame):
    """No vblank was due at an exact time, so only the time since the waking counts."""
    delays = history.delays[frame]
    late_ns = sum(delay.length_ns for delay in delays)
    if late_ns < NOTICEABLE_NS:
        return None
    return miss_of(frame, max(late_ns // history.stack.period_ns - 1, 0), worth_naming(delays),
                   leeway=3)


def causes_of(history, frame, since):
    """What made an earlier miss is asked about only if nothing planted since explains this one."""
    recent = worth_naming(history.culprits(frame, history.delays_from(since, frame)))
    noticeable = [delay for delay in recent if delay.length_ns >= NOTICEABLE_NS]
    if any(delay.is_planted for delay in noticeable):
        return recent
    older = history.culprits(frame, history.delays_from(0, frame))
    return list(dict.fromkeys(noticeable + worth_naming(recent + older)))


def parts_of(history, frame, vblanks):
    """A slow phase and a stall on top of it may each count some of a frame's misses."""
    saved = {delay: vblanks - history.missed(frame, [delay]) for delay in history.delays[frame]
             if delay.length_ns >= NOTICEABLE_NS}
    return tuple((cause, count) for delay, count in saved.items() if 0 < count < vblanks
                 for cause in delay.causes)


def own_work(history, frame, delays):
    """Where the frame would have missed with a CPU of its own, what made it is a cause too."""
    waits = [delay for delay in delays if delay.causes[0] == PREEMPTED]
    missed = history.missed(frame, waits)
    saved = {delay: missed - history.missed(frame, waits + [delay]) for delay in delays
             if delay not in waits and delay.length_ns >= NOTICEABLE_NS}
    return [delay for delay in saved if saved[delay] == max(saved.values()) > 0]


def share_spells(plan, misses):
    """The misses of a spell with the same fault in every frame count as one stall."""
    def spell(miss):
        planned = plan[miss.frame]
        is_alone = planned.amount and planned.second == "none"
        return (planned.action, planned.amount) if is_alone else miss

    counts = Counter(map(spell, misses))
    return [replace(miss, share=1 / counts[spell(miss)]) for miss in misses]


def misses_of(run):
    history = History(run)
    misses = []
    for frame in range(1, len(history.costs)):
        if run.plan[frame].action == "idle":
            misses += filter(None, [miss_after_rest(history, frame)])
        elif vblanks := history.missed(frame):
            since = misses[-1].frame + 1 if misses else 0
            delays = causes_of(history, frame, since)
            if any(delay.causes[0] == PREEMPTED for delay in delays):
                delays += own_work(history, frame, history.delays_from(since, frame))
            miss = replace(miss_of(frame, vblanks, list(dict.fromkeys(delays))),
                           parts=parts_of(history, frame, vblanks))
            if run.plan[frame].action == "drop-surface":
                # The new surface's first frame had no vblank to aim at.
                miss = replace(miss, vblanks=vblanks - 1, leeway=2)
            misses.append(miss)
    return share_spells(run.plan, misses)


def misses_to_the_end(run):
    """The plan's last frame never comes. `ending` is when the program or the recording ended."""
    last, (ending,) = run.log("display")[-1], run.log("ending")
    vblanks = (ending["end_ns"] - last["shown_ns"]) // run.setup.period_ns
    cause = {**COMPUTING, **WAITING}[run.plan[-1].second]
    return misses_of(run) + [Miss(len(run.plan) - 1, vblanks - ENDING_VBLANKS, (cause,),
                                  leeway=3 * ENDING_VBLANKS, why="to the end")]


def misses_on_a_timer(run):
    """A picture is late if the one before stayed longer than the cadence ever asks."""
    period_ns, spent, shown = run.setup.period_ns, run.log("frames"), run.log("display")
    tick_ns = run.plan[-1].amount
    longest = -(-(tick_ns - MS // 10) // period_ns)
    misses = []
    for before, row in zip(shown, shown[1:]):
        frame, stayed = row["frame"], row["vblank"] - before["vblank"]
        planned, cost = run.plan[frame], spent[frame]
        woken_ns = cost["end_ns"] - sum(cost[f"{part}_wall_ns"] for part in ("swap", "work", "second"))
        fault = action_delay(frame, planned.second, planned.second_amount, cost, "second")
        lost_ns = (woken_ns % tick_ns + cost["second_wall_ns"] - fault.length_ns
                   + cost["work_wall_ns"] - planned.cpu_ns + cost["swap_runqueue_ns"])
        noise = Delay(frame, MACHINE, Cost(lost_ns), is_planted=False)
        if fault.causes and stayed > longest:
            misses.append(miss_of(frame, 1, worth_naming([fault, noise]), leeway=stayed - 2))
        elif fault.causes or stayed > longest or lost_ns > NOTICEABLE_NS:
            misses.append(Miss(frame, 0, leeway=stayed + longest, why=str(noise)))
    return misses


def disturbed_frames(run, by_ns=MS):
    """How many the machine held up, by the program's own log."""
    return sum(spent["runqueue_ns"] + spent["work_wall_ns"] - spent["work_cpu_ns"]
               - spent["work_runqueue_ns"] > by_ns and "hog" not in (planned.action, planned.second)
               for planned, spent in zip(run.plan[1:], run.log("frames")[1:]))
