# SPDX-License-Identifier: MIT
"""Writes vendor .vpd files for the tests, with no code or table of the product.

The tags are those of gc_hal_profiler.h in the open galcore kernel drivers. The
grammar is not public, so each doubtful point is an option of Layout.
"""

import struct
from dataclasses import dataclass, field

HEADER, INFO, TIME, MEM, ES11, ES20, HAL, HW, GPU = 1, 2, 3, 4, 5, 6, 8, 9, 0x0A
VS, PS, PE, PROG, PVS, PPS = 0x0B, 0x0C, 0x11, 0x14, 0x15, 0x16
ES20_TIME, ES20_DRAW, MULTI_GPU, FINISH, END = 0x18, 0x21, 0x24, 0x31, 0xFF
NEW_VS, NEW_PS, NEW_PE, NEW_HI = 0x26, 0x27, 0x2C, 0x2F
DRAW_ARRAYS, LINK_PROGRAM = 0x29, 0x5A
UNAVAILABLE = 0xDEADDEAD
CLOCK_MHZ = 528

# Generation: the frame's group, the offset of the count of ES 2 calls, the driver's text.
GENERATIONS = {
    "2": (0x17, 143, "OpenGL ES 2.0"),
    "4.6.6": (0x17, 158, "OpenGL ES 2.0"),
    "4.6.9": (0x19, 159, "OpenGL ES 2.0 V4.6.9.9754"),
    "5.0.11": (0x19, 159, "OpenGL ES 3.0 V5.0.11.p8.41671"),
    "6.2": (0x19, 159, "OpenGL ES 3.0 V6.2.4.p4.190076"),
    "6.4": (0x19, 159, "OpenGL ES 3.0 V6.4.3.p4.398061"),
}


def words(*values):
    return struct.pack(f"<{len(values)}I", *(value & 0xFFFFFFFF for value in values))


def tag(group, offset=0):
    return words(group << 16 | offset)


def counted(text):
    return words(len(text.encode())) + text.encode()


@dataclass
class Frame:
    elapsed_us: int = 16667
    cpu_us: int = 4000
    busy: float = 0.25
    draws: int = 3
    link_us: int = 0
    extra: bytes = b""


@dataclass
class Layout:
    generation: str = "5.0.11"
    renderer: str = "Vivante GC2000"
    version: bytes = b"VP20"
    first_number: int = 0  # None for frames without numbers
    ends: bool = True
    text_fields: tuple = (4, 7)  # which of revision, mode and screen size are text
    running_from_us: int = None
    cycle_registers: str = None  # "idle reads 0", "idle twice" or "right"
    per_draw: bool = False
    names_driver: bool = True
    totals_us: list = field(default_factory=lambda: [0, 0])

    def block(self, group, *contents):
        return tag(group) + b"".join(contents) + (tag(END) if self.ends else b"")

    def counters(self, group, values):
        return self.block(group, *(tag(group, offset) + words(value)
                                   for offset, value in values.items()))

    def head(self):
        driver = GENERATIONS[self.generation][2] if self.names_driver else "OpenGL ES"
        fields = [tag(INFO, offset) + counted(text) for offset, text in
                  {1: "Vivante Corporation", 2: "1.3", 3: self.renderer, 5: driver}.items()]
        for offset, text, number in ((4, "5108", 0x5108), (6, "Release", 1),
                                     (7, "800x480", 800 * 480)):
            fields.append(tag(INFO, offset) +
                          (counted(text) if offset in self.text_fields else words(number)))
        return tag(HEADER) + self.version + self.block(INFO, *fields)

    def cycles(self, total, idle):
        """Cycles, total cycles and idle cycles as this driver reads them."""
        if self.generation in ("2", "4.6.6"):
            return {1: total}
        moved = "idle reads 0" if self.generation == "4.6.9" else "idle twice"
        registers = self.cycle_registers or (
            moved if self.renderer[-5:] in ("C2000", "GC880") else "right")
        return {"idle reads 0": {1: total, 4: idle, 5: 0},
                "idle twice": {1: total, 4: idle, 5: idle},
                "right": {1: total, 4: total, 5: idle}}[registers]

    def hardware(self, frame, share=1):
        total = frame.elapsed_us * CLOCK_MHZ // share
        idle = round(total * (1 - frame.busy))
        vertices, pixels = 600 // share, 384000 // share
        if self.generation.startswith("6"):
            return self.block(
                HW, self.counters(NEW_VS, {4: vertices, 7: UNAVAILABLE}),
                self.counters(NEW_PS, {4: pixels}),
                self.counters(NEW_PE, {3: pixels // 4, 7: pixels * 3 // 4}),
                self.counters(NEW_HI, {15: total, 16: idle, 17: 9000 // share}))
        return self.block(
            HW, self.counters(GPU, {**self.cycles(total, idle), 2: 9000 // share}),
            self.counters(VS, {4: vertices}), self.counters(PS, {4: pixels}),
            self.counters(PE, {3: pixels}))

    def times(self, frame):
        if self.running_from_us is None:
            return self.counters(TIME, {1: frame.elapsed_us, 2: frame.cpu_us})
        self.totals_us[0] += frame.elapsed_us
        self.totals_us[1] += frame.cpu_us
        return self.counters(TIME, {1: self.running_from_us + self.totals_us[0],
                                    2: self.totals_us[1]})

    def calls(self, frame):
        frame_group, totals, _ = GENERATIONS[self.generation]
        links = {LINK_PROGRAM: 1} if frame.link_us else {}
        counts = self.counters(ES20, {DRAW_ARRAYS: frame.draws, **links, totals: 40,
                                      totals + 1: frame.draws, totals + 5: 200})
        if frame_group == 0x17:
            return counts
        return counts + self.counters(
            ES20_TIME, {DRAW_ARRAYS: 150, **{offset: frame.link_us for offset in links}})

    def frame(self, index, frame):
        if self.per_draw:
            hardware = b"".join(
                self.block(ES20_DRAW, tag(ES20_DRAW, 1), words(draw),
                           self.hardware(frame, frame.draws))
                for draw in range(frame.draws))
        else:
            hardware = self.hardware(frame)
        number = b"" if self.first_number is None else words(self.first_number + index)
        return self.block(GENERATIONS[self.generation][0], number, self.times(frame),
                          self.counters(MEM, {1: 20480}), self.calls(frame), hardware,
                          frame.extra)

    def program(self, handle, vertex_source, fragment_source):
        return self.block(
            PROG, tag(PROG, 1), words(handle),
            self.block(PVS, tag(PVS, 1), words(12), tag(PVS, 7), counted(vertex_source)),
            self.block(PPS, tag(PPS, 1), words(34), tag(PPS, 7), counted(fragment_source)))

    def file(self, frames):
        self.totals_us = [0, 0]
        return self.head() + b"".join(self.frame(index, frame)
                                      for index, frame in enumerate(frames))


def steady_frames(count, **fields):
    """Frames at 60 Hz, with the jitter that real ones have."""
    jitter_us = (0, 40, -25, 10, -45, 20)
    return [Frame(elapsed_us=16667 + jitter_us[index % len(jitter_us)], **fields)
            for index in range(count)]
