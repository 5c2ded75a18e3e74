# SPDX-License-Identifier: MIT
"""Writes .vpdx blocks that no recorder would, for the tests of limits."""

import struct
import zlib

SIGNATURE = bytes.fromhex("89 56 50 44 58 0d 0a 1a")
TEXT, STREAM, TABLE = 1, 2, 3
SURFACE, FRAMES = 1, 1


def varint(value):
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes(group | 0x80 for group in groups[:-1]) + bytes(groups[-1:])


def section(kind, contents):
    return varint(kind) + varint(len(contents)) + contents


def surface(number):
    return section(STREAM, varint(number) + varint(SURFACE))


def system(**properties):
    texts = [text.encode() for pair in properties.items() for text in pair]
    return section(STREAM, varint(0) + varint(0) + b"".join(varint(len(text)) + text for text in texts))


def frames(rows, columns=1):
    """Frames of surface 1. Every cell is 0, which takes no bytes."""
    return section(TABLE, varint(1) + varint(FRAMES) + varint(rows) + b"\1\0\0" * columns)


def block(contents, inflated_bytes=None):
    stored = zlib.compress(contents)
    header = b"\xb5VB\x9d" + struct.pack("<BBIIIqI", 1, 0, 0, len(stored),
                                         inflated_bytes or len(contents), 0, zlib.crc32(stored))
    return header + struct.pack("<I", zlib.crc32(header)) + stored


def file(*blocks):
    return SIGNATURE + b"".join(blocks)
