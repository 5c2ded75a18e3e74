# SPDX-License-Identifier: MIT
"""Faults from public bug reports, each frozen once for tests/e2e/test_scenarios.py."""

from dataclasses import replace

import planted
from cases import Case
from planted import MS, Compositor, Frame, Setup
from setups import FENCES, KMS, framebuffer, opaque, setup_named

FRAMES = 90
CALM = [Frame()] * FRAMES
EVERY_SECOND_VBLANK = [Frame("interval", 2)] + CALM
NINE_AND_NINE = [Frame(cpu_ns=9 * MS, gpu_ns=9 * MS)] * FRAMES
ELEVEN_AND_ELEVEN = CALM[:40] + [Frame(cpu_ns=11 * MS, gpu_ns=11 * MS)] * FRAMES


def scenario(setup, plan, name=None):
    return Case("scenario", replace(setup, name=name or setup.name),
                lambda setup, _, folder: planted.record(setup, plan, folder))


def with_fences(name, display):
    return Setup(name, {**display, **FENCES}, options=("--fences",))


def hidden_window(interval):
    return [Frame("interval", interval)] + CALM[:29] + [Frame("compositor", 1500 * MS)] + CALM[:30]


SCENARIOS = {case.setup.name: case for case in [
    scenario(with_fences("series-two-buffers", opaque("own", 2)), NINE_AND_NINE),
    scenario(with_fences("series-three-buffers", opaque("previous", 3)), NINE_AND_NINE),
    scenario(setup_named("galcore-2-held-on"), ELEVEN_AND_ELEVEN, "series-held-on"),
    scenario(setup_named("galcore-2-managed"), ELEVEN_AND_ELEVEN, "series-managed"),
    scenario(Setup("previous-flip", KMS, loop="poll-flip"), CALM),
    scenario(Setup("two-waits", framebuffer(2, STANDIN_BLOCKS_ON="own")),
             [Frame("vsyncs", 1, early=True)] * FRAMES),
    scenario(Setup("slow-compositor", loop="wayland", compositor=Compositor(compose_ns=9 * MS)),
             [Frame(cpu_ns=3 * MS)] * FRAMES),
    scenario(Setup("upload-each-frame", opaque("own", 2)), [Frame("slow-upload", 20 * MS)] * FRAMES),
    scenario(Setup("interval-two", framebuffer(2)), EVERY_SECOND_VBLANK),
    scenario(Setup("interval-clamped", framebuffer(2, STANDIN_MAX_INTERVAL=1)), EVERY_SECOND_VBLANK),
    scenario(Setup("interval-changes", opaque("own", 2)), CALM + EVERY_SECOND_VBLANK),
    scenario(Setup("one-buffer", framebuffer(1)), [Frame(cpu_ns=7 * MS)] * 2 * FRAMES),
    *(scenario(Setup(f"panel-{hz}", framebuffer(2, STANDIN_HZ=hz, STANDIN_MODE_HZ=60.3)), CALM)
      for hz in (54.3, 59.94, 70.5)),
    scenario(Setup("shaders", framebuffer(2)),
             CALM[:30] + [frame for action in ("slow-link", "slow-link-status", "slow-first-draw")
                          for frame in [Frame(action, 80 * MS)] + CALM[:29]]),
    scenario(Setup("hidden-in-swap", loop="wayland", compositor=Compositor()), hidden_window(1)),
    scenario(Setup("hidden-in-callback", loop="wayland-callback", compositor=Compositor()),
             hidden_window(0)),
    scenario(Setup("cursor", opaque("own", 2)),
             [Frame("idle", 500 * MS, early=True)] * 5 + CALM[:40] + [Frame("compute", 20 * MS)]
             + CALM[:40]),
]}
