# SPDX-License-Identifier: MIT
"""A reader written from docs/internals/vpdx.md alone sees what vivscope sees."""

import io
import struct
import zlib

import harness

FRAMES, TIME, ELAPSED, SLOWEST_CALL = 1, 0x1000001, 0x30001, 0x100001e


def varint(data):
    value = shift = 0
    for byte in iter(lambda: data.read(1), b""):
        value |= (byte[0] & 0x7f) << shift
        shift += 7
        if byte[0] < 0x80:
            break
    return value


def sized(data):
    return io.BytesIO(data.read(varint(data)))


def more(data):
    return data.tell() < len(data.getbuffer())


def column(body, coding, rows, times):
    scale = 1000 if coding & 0x08 else 1
    present = int.from_bytes(body.read((rows + 7) // 8), "little") if coding & 0x04 else -1
    cells, before, trend = {}, None, 0
    for row in (row for row in range(rows) if present >> row & 1):
        step = (times[row] - times[row - 1]) // scale if row in times and row - 1 in times else 0
        zigzag = varint(body)
        cell = (0, before or 0, (before or 0) + trend, step)[coding & 3] + (zigzag >> 1 ^ -(zigzag & 1))
        before, trend = cell, 0 if before is None else cell - before
        cells[row] = cell * scale
    return cells


def table(body, texts):
    rows, columns, counter = varint(body), {}, 0
    while more(body):
        step, coding = varint(body), varint(body)
        counter += step
        cells = column(sized(body), coding, rows, columns.get(TIME, {}))
        columns[counter if step else TIME] = (
            {row: texts[cell] for row, cell in cells.items()} if coding & 0x10 else cells)
    return [{key: cells.get(row) for key, cells in columns.items()} for row in range(rows)]


class Layout(harness.TestCase):
    def blocks(self, file):
        self.assertEqual(file.read(8).hex(" "), "89 56 50 44 58 0d 0a 1a")
        while more(file):
            header = file.read(34)
            marker, version, flags, _, stored, inflated, base_ns, crc, header_crc = (
                struct.unpack("<4sBBIIIqII", header))
            packed = file.read(stored)
            self.assertEqual((marker.hex(" "), version), ("b5 56 42 9d", 1))
            self.assertEqual((crc, header_crc), (zlib.crc32(packed), zlib.crc32(header[:30])))
            self.assertEqual(bool(flags & 2), not more(file))
            payload = zlib.decompress(packed)
            self.assertEqual(len(payload), inflated)
            yield base_ns, io.BytesIO(payload)

    def test_the_frames_of_a_recording(self):
        path = harness.FIXTURES / "formats/version-1.vpdx"
        frames = []
        for base_ns, payload in self.blocks(io.BytesIO(path.read_bytes())):
            texts = []
            while more(payload):
                kind, body = varint(payload), sized(payload)
                if kind == 1:
                    texts.append(body.read().decode())
                elif kind == 3 and (varint(body), varint(body))[1] == FRAMES:
                    frames += [{**row, TIME: row[TIME] + base_ns} for row in table(body, texts)]

        surface = self.report(path)["surfaces"][0]
        self.assertEqual(len(frames), surface["frames"])
        self.assertEqual(frames[40][ELAPSED] / 1e6, surface["frame_ms"]["max"])
        self.assertIn(frames[40][SLOWEST_CALL], surface["stalls"][0]["evidence"])
        for before, frame in zip(frames, frames[1:]):
            self.assertAlmostEqual(frame[TIME] - before[TIME], frame[ELAPSED], delta=2000)
