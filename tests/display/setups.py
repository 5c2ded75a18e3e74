# SPDX-License-Identifier: MIT
"""The stacks that `make accuracy` plants faults on."""

import sys

from planted import ROOT, Compositor, Setup

sys.path.append(str(ROOT / "tests/galcore"))
import galcore_standin


def opaque(blocks_on, buffers, **env):
    return {"STANDIN_DISPLAY": "opaque", "STANDIN_BLOCKS_ON": blocks_on,
            "STANDIN_BUFFERS": buffers, **env}


def framebuffer(buffers, display="fb", **env):
    return {"STANDIN_DISPLAY": display, "EGL_PLATFORM": "fbdev", "FB_MULTI_BUFFER": buffers, **env}


def on_galcore(name, display, release, managed, **keywords):
    """A framebuffer EGL on the galcore stand-in, with or without power management."""
    env = galcore_standin.environment(release, power_management=int(managed), rival=1)
    return Setup(f"galcore-{name}-{'managed' if managed else 'held-on'}", {**display, **env},
                 extra_actions=("gpu", "serialised", "gpu-contention", "thermal")
                 + (("gpu-wakeup",) if managed else ()), **keywords)


KMS = {"STANDIN_DISPLAY": "kms"}
# Under its own name, Mesa would be known to use no GPU.
FENCES = {"STANDIN_NATIVE_FENCES": 1, "force_gl_renderer": "stand-in GPU"}
# Without a reading of the GPU, nothing can show that it was at fault.
WITH_FENCES = {"options": ("--fences",), "extra_actions": ("gpu", "serialised")}

SETUPS = [
    Setup("own-flip-2", opaque("own", 2), extra_actions=("cpu-clock",)),
    Setup("own-flip-3", opaque("own", 3, STANDIN_HZ=50, **FENCES), **WITH_FENCES),
    Setup("previous-flip-2", opaque("previous", 2, STANDIN_HZ=59.94)),
    Setup("previous-flip-3", opaque("previous", 3, **FENCES), **WITH_FENCES),
    Setup("fb-1-vsync", framebuffer(1), loop="wait-for-vsync", extra_actions=("vsyncs",)),
    Setup("fb-2", framebuffer(2, STANDIN_HZ=54.3, STANDIN_MODE_HZ=60.3),
          extra_actions=("vsyncs",)),
    Setup("fb-2-own-flip", framebuffer(2, STANDIN_BLOCKS_ON="own"), extra_actions=("cpu-clock",)),
    Setup("fb-3-thread", framebuffer(3, "fb-thread")),
    Setup("kms-own-flip", {**KMS, **FENCES}, loop="flip-select", **WITH_FENCES),
    Setup("kms-previous-flip", KMS, loop="poll-flip"),
    Setup("kms-event-thread", KMS, loop="thread-flip"),
    Setup("wayland", loop="wayland", compositor=Compositor(), extra_actions=("compositor",)),
    *(on_galcore(name, display, release, managed, loop=loop)
      for name, display, loop in (("1-vsync", framebuffer(1), "wait-for-vsync"),
                                  ("2", framebuffer(2), "swap"),
                                  ("2-thread", framebuffer(2, "fb-thread"), "swap"),
                                  ("3", framebuffer(3), "swap"),
                                  ("3-thread", framebuffer(3, "fb-thread"), "swap"))
      for release, managed in (("4.6.9.p13", False), ("5.0.11.p4", True))),
]


def setup_named(name):
    return next(setup for setup in SETUPS if setup.name == name)
