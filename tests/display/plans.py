# SPDX-License-Identifier: MIT
"""Seeded plans for the planter. Each takes a setup, a count of frames and a generator."""

import itertools
import math
from dataclasses import replace

from planted import FULL_CLOCK_KHZ, MS, Frame

ACTIONS = ("compute", "worker-computes", "read", "lock", "hog", "compile", "slow-link",
           "upload", "read-back", "finish", "sleep", "idle")
# These take as long as they are told to, however short that is.
EXACT_ACTIONS = ("compute", "worker-computes", "read", "write", "lock", "hog", "slow-link",
                 "slow-upload", "sleep")
CHAINS = ("worker-computes", "relay", "process-computes")
WAITS = ("read", "write", "poll", "socket", "lock", "child", "sleep")
NEED_NO_GL = {"compute", "hog", "spin", *CHAINS, *WAITS}
GPU_ACTIONS = ("gpu", "gpu-contention", "thermal")
CALM_START_FRAMES = 30
GAP_FRAMES = (8, 24)
WORK_MS = (1, 4)
FITTING_MS = (6, 10)
LOW_CLOCK_KHZ = 396000
FAULT_MS = (6, 70)
FREEZE_MS = (100, 300)
FREEZE_SHARE = 0.03
IDLE_MS = (300, 500)
EXTRA_VSYNCS = (1, 4)
# With a frame's usual work, CPU and GPU each still fit the period.
SERIALISED_MS = (8, 10)
LOAD_MS = (12, 14)
LOADED_FAULT_MS = (4, 10)
PAIRED_FAULT_MS = (4, 35)
BURST_FAULTS = (3, 6)
BURST_FAULT_MS = (10, 40)
SLOW_FRAMES = (40, 60)
SLOW_MS = (19, 26)
LONG_FREEZE_MS = (50, 5000)
FOR_EVER_NS = 60_000 * MS
REST_MS = (30, 400)
LONG_REST_MS = (1000, 3000)
LONG_REST_SHARE = 0.02
HANDLER_MS = (60, 400)
OVERDRAWS = (40, 160)


def some_ns(rng, range_ms):
    return int(rng.uniform(*range_ms) * MS)


def calm_frame(rng, slowdown=1.0, **fault):
    return Frame(cpu_ns=int(rng.randint(*WORK_MS) * MS * slowdown),
                 gpu_ns=rng.randint(*WORK_MS) * MS, **fault)


def fault(rng, action, range_ms):
    return {"action": action, "amount": some_ns(rng, range_ms),
            "early": action in NEED_NO_GL and rng.random() < 0.5}


def in_turn(rng, actions):
    """Each action once in a random order, and so on for ever."""
    while True:
        yield from rng.sample(actions, len(actions))


def spread(rng, frames, episodes, calm=calm_frame, gap=GAP_FRAMES):
    """Puts calm frames before, between and after the episodes, each a list of frames."""
    plan = [calm(rng) for _ in range(CALM_START_FRAMES)]
    for episode in episodes:
        plan += episode + [calm(rng) for _ in range(rng.randint(*gap))]
        if len(plan) >= frames:
            break
    return plan


def exact_actions(setup):
    return EXACT_ACTIONS + tuple(action for action in GPU_ACTIONS if action in setup.extra_actions)


def low_clock_episode(rng):
    """The governor slows a light load, and then comes a frame that would have fitted."""
    slowdown = FULL_CLOCK_KHZ / LOW_CLOCK_KHZ
    heavy_ns = int(some_ns(rng, FITTING_MS) * slowdown)
    return [calm_frame(rng, slowdown, action="cpu-clock", amount=LOW_CLOCK_KHZ),
            *(calm_frame(rng, slowdown) for _ in range(GAP_FRAMES[0])),
            calm_frame(rng, slowdown, action="compute-at-low-clock", amount=heavy_ns),
            calm_frame(rng, action="cpu-clock", amount=FULL_CLOCK_KHZ)]


def single_fault(rng, action):
    if action == "cpu-clock":
        return low_clock_episode(rng)
    if action == "serialised":
        return [calm_frame(rng, **fault(rng, action, SERIALISED_MS))]
    if action == "vsyncs":
        return [calm_frame(rng, action=action, amount=rng.randint(*EXTRA_VSYNCS))]
    if action == "idle":
        return [calm_frame(rng, action=action, amount=some_ns(rng, IDLE_MS), early=True)]
    range_ms = FREEZE_MS if rng.random() < FREEZE_SHARE else FAULT_MS
    return [calm_frame(rng, **fault(rng, action, range_ms))]


def single(setup, frames, rng):
    """Light frames of uneven cost, and one fault at a time."""
    # Mesa's own Wayland swap does not wait for the stand-in GPU.
    actions = [action for action in ACTIONS + setup.extra_actions
               if not (setup.compositor and action == "finish")]
    return spread(rng, frames, (single_fault(rng, action) for action in in_turn(rng, actions)))


def loaded(setup, frames, rng, actions=None):
    """Frames that leave little to spare, and faults smaller than their usual work."""
    gpu_ns = (5 if "gpu" in setup.extra_actions else 1) * MS

    def heavy_frame(rng, **planted):
        return Frame(cpu_ns=some_ns(rng, LOAD_MS) - gpu_ns, gpu_ns=gpu_ns, **planted)

    return spread(rng, frames, ([heavy_frame(rng, **fault(rng, action, LOADED_FAULT_MS))]
                                for action in in_turn(rng, actions or exact_actions(setup))),
                  heavy_frame, gap=(6, 14))


def pairs(setup, frames, rng):
    """Two faults in one frame."""
    def pair():
        first, second = rng.sample(exact_actions(setup), 2)
        return [calm_frame(rng, action=first, amount=some_ns(rng, PAIRED_FAULT_MS),
                           second=second, second_amount=some_ns(rng, PAIRED_FAULT_MS))]

    return spread(rng, frames, (pair() for _ in itertools.count()))


def bursts(setup, frames, rng):
    """Several faults with at most one calm frame between them."""
    actions = in_turn(rng, exact_actions(setup))

    def burst():
        for action in itertools.islice(actions, rng.randint(*BURST_FAULTS)):
            yield calm_frame(rng, **fault(rng, action, BURST_FAULT_MS))
            yield from [calm_frame(rng)] * rng.randint(0, 1)

    return spread(rng, frames, (list(burst()) for _ in itertools.count()), gap=(20, 40))


def slow(setup, frames, rng):
    """Spells in which every frame has the same fault."""
    actions = [action for action in exact_actions(setup) if action != "sleep"]

    def spell(action):
        frame = Frame(action, some_ns(rng, SLOW_MS))
        return [replace(frame, cpu_ns=some_ns(rng, (1, 2)))
                for _ in range(rng.randint(*SLOW_FRAMES))]

    return spread(rng, frames, map(spell, in_turn(rng, actions)), gap=SLOW_FRAMES)


def rival(setup, frames, rng):
    """Another process takes the GPU before every frame, from some point on."""
    crowded = Frame("gpu-contention", some_ns(rng, SLOW_MS))
    return [Frame()] * (frames // 2) + [crowded] * (frames // 2)


def any_scale_ns(rng, range_ms):
    return int(math.exp(rng.uniform(*map(math.log, range_ms))) * MS)


def in_turn_of(*actions, range_ms=FAULT_MS):
    """A plan with only these faults."""
    return lambda setup, frames, rng: spread(rng, frames, (
        [calm_frame(rng, **fault(rng, action, range_ms))] for action in in_turn(rng, actions)))


def freezes(setup, frames, rng):
    """Every way to stand still once, the shortest and the longest time among them."""
    actions = sorted(NEED_NO_GL - {"hog"})
    lengths_ns = [ms * MS for ms in LONG_FREEZE_MS] + [any_scale_ns(rng, LONG_FREEZE_MS)
                                                       for _ in actions[2:]]
    return spread(rng, math.inf, ([calm_frame(rng, action=action, amount=length_ns, early=True)]
                                  for action, length_ns in zip(in_turn(rng, actions), lengths_ns)))


def never_again(first, amount, action):
    """A plan whose last frame freezes in `action` for good."""
    return lambda setup, frames, rng: [calm_frame(rng) for _ in range(frames)] + [
        Frame(first, amount, early=True, second=action, second_amount=FOR_EVER_NS)]


def new_surfaces(setup, frames, rng):
    """The program destroys its surface, is held up, and goes on with a new one."""
    return spread(rng, frames, ([calm_frame(rng, action="drop-surface", early=True, second=action,
                                            second_amount=some_ns(rng, (300, 1500)))]
                                for action in in_turn(rng, ("compute", "read"))), gap=SLOW_FRAMES)


def rest(rng, **handler):
    range_ms = LONG_REST_MS if rng.random() < LONG_REST_SHARE else REST_MS
    return [calm_frame(rng, action="idle", amount=any_scale_ns(rng, range_ms), early=True, **handler)]


def rests(setup, spells, rng):
    """A UI that draws a few frames for each input, and is never late."""
    return spread(rng, math.inf, (rest(rng) for _ in range(spells)), gap=(0, 3))


def taps(setup, frames, rng):
    """Every second input has a slow handler."""
    actions = in_turn(rng, ("compute", "read", "ui-computes", "socket", "child"))
    return spread(rng, frames, (
        rest(rng) + rest(rng, second=action, second_amount=some_ns(rng, HANDLER_MS))
        for action in actions), gap=(0, 12))


def ui_thread(setup, frames, rng):
    """A thread that neither swaps nor is the main one builds every frame, and is at times slow."""
    def built_frame(rng, **second):
        return Frame("ui-computes", some_ns(rng, (1, 2)), early=True, **second)

    return spread(rng, frames, (
        [built_frame(rng, second=action, second_amount=any_scale_ns(rng, (11, 300)))]
        for action in in_turn(rng, ("ui-computes", "ui-blocks", "relay"))), built_frame)


def software(setup, frames, rng):
    """Some frames have more pixels to shade. The first compiles their shader."""
    heavy = ([Frame("overdraw", rng.randint(*OVERDRAWS))] for _ in itertools.count())
    return [Frame("overdraw", 1)] + spread(rng, frames, heavy)


def two_displays(setup, frames, rng):
    return [Frame()] * CALM_START_FRAMES + [Frame("other-display", 1, early=True)] * frames


def on_a_timer(tick_ns, faults=(), fault_ms=None, cpu_ns=2 * MS, start=()):
    """A plan with a frame at each tick. A fault makes one late, and drops the ticks that pass."""
    def picture(rng, **second):
        return Frame("tick", tick_ns, early=True, cpu_ns=cpu_ns, **second)

    def plan(setup, frames, rng):
        late = ([picture(rng, second=action, second_amount=some_ns(rng, fault_ms))]
                for action in in_turn(rng, faults))
        return [*start, *spread(rng, frames, late if faults else itertools.repeat([]), picture)]

    return plan
