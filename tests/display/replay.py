# SPDX-License-Identifier: MIT
"""Plays a run's logged lengths again on paper, as the stand-ins would have.

With the lengths as they were, each frame comes when the display's log says.
With a delay taken out, this tells whether the frame would have fitted.
"""

from typing import NamedTuple

CALL_NS = 200_000


class Cost(NamedTuple):
    thread_ns: int = 0  # from when the render thread could go on until it has drawn
    gpu_ns: int = 0
    submit_ns: int = 0  # the submit waits while the GPU powers up
    handover_ns: int = 0  # in the swap, the pan or the commit, beyond their waits
    repaint_ns: int = 0  # how late the compositor woke
    compose_ns: int = 0

    def less(self, other):
        return Cost(*(mine - theirs for mine, theirs in zip(self, other)))


class State(NamedTuple):
    """When each thing happened for the latest frame."""

    resumed_ns: int  # the render thread could go on
    rendered_ns: int
    ready_ns: int  # the display or the compositor had it
    taken_ns: int  # its pan returned, or its repaint began
    shown_ns: int


class Stack:
    """The waits of standin/egl.c, planter/loops.c and compositor/main.c."""

    def __init__(self, setup):
        env = setup.env
        self.setup = setup
        self.period_ns = setup.period_ns
        self.display = env.get("STANDIN_DISPLAY")
        self.buffers = int(env.get("STANDIN_BUFFERS", env.get("FB_MULTI_BUFFER", 2)))
        self.waits_for_own_flip = env.get("STANDIN_BLOCKS_ON") == "own"

    def vblank_after(self, time_ns):
        return (time_ns // self.period_ns + 1) * self.period_ns

    def play(self, before, cost, interval):
        now_ns = before.resumed_ns + cost.thread_ns
        if self.setup.compositor:
            return self.commit(before, cost, now_ns)
        if self.setup.loop == "wait-for-vsync":
            now_ns = self.vblank_after(now_ns)
        elif self.setup.loop in ("poll-flip", "thread-flip") or (
                self.display == "opaque" and self.buffers == 2):
            now_ns = max(now_ns, before.shown_ns)
        now_ns += cost.submit_ns

        pans = self.display in ("fb", "fb-thread") and self.buffers > 1
        rendered_ns = max(now_ns, before.rendered_ns) + cost.gpu_ns
        ready_ns = max(rendered_ns, before.shown_ns if pans else 0) + cost.handover_ns
        shown_ns = max(before.shown_ns + interval * self.period_ns, self.vblank_after(ready_ns))
        taken_ns = shown_ns if self.waits_for_own_flip else ready_ns

        if pans:
            runs_ahead = self.display == "fb-thread" and self.buffers > 2
            awaited_ns = before.taken_ns if runs_ahead else taken_ns
        elif self.waits_for_own_flip or self.setup.loop == "flip-select":
            awaited_ns = shown_ns
        elif self.setup.loop == "wait-for-vsync":
            awaited_ns = max(now_ns + cost.handover_ns, before.rendered_ns)
        else:
            awaited_ns = before.shown_ns if self.display == "opaque" else before.rendered_ns
        return State(max(now_ns, awaited_ns), rendered_ns, ready_ns, taken_ns, shown_ns)

    def commit(self, before, cost, now_ns):
        """Mesa waits for the last frame's callback, which comes with its repaint."""
        window_ns = self.setup.compositor.window_ns
        ready_ns = max(now_ns, before.taken_ns) + cost.handover_ns
        aimed_at_ns = self.vblank_after(max(ready_ns + window_ns, before.shown_ns))
        taken_ns = aimed_at_ns - window_ns + cost.repaint_ns
        return State(ready_ns, 0, ready_ns, taken_ns, self.vblank_after(taken_ns + cost.compose_ns))

    def fit(self, before, cost, drawn_ns, shown):
        """Completes a cost with the lengths that give the logged times."""
        if self.setup.loop == "wait-for-vsync":
            # The wait begins a moment after the drawing ends, so it may be for the next vblank.
            vblank_ns = self.vblank_after(drawn_ns)
            if (vblank_ns - drawn_ns < CALL_NS
                    and shown["ready_ns"] - cost.gpu_ns - cost.submit_ns > vblank_ns + self.period_ns):
                drawn_ns = vblank_ns
        cost = cost._replace(thread_ns=drawn_ns - before.resumed_ns)
        cost = cost._replace(
            handover_ns=shown["ready_ns"] - self.play(before, cost, shown["interval"]).ready_ns)
        if self.setup.compositor:
            cost = cost._replace(repaint_ns=shown["repaint_ns"] - self.play(before, cost, 1).taken_ns)
        return cost
