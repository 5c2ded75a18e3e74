# SPDX-License-Identifier: MIT
"""Compares a report's culprits with what planted.c and the dashboard say of themselves."""

import re
import zlib
from pathlib import Path

HERE = Path(__file__).resolve().parent
SECRET = b"correct horse battery staple"
SIGNATURE_BYTES, HEADER_BYTES = 8, 34
# Under each mark of dashboard.qml: the well-known work, and the dashboard's own function.
DASHBOARD = {"delegate": ("qml-delegate", None), "loader": ("qml-loader", None),
             "image": ("image-decoding", "Cover::load"), "timer": ("qml-timer", None),
             "write": ("file-io", "Settings::save")}


def line_with(text):
    lines = (HERE / "dashboard.cpp").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def planted_in(output):
    """The function and line that each frame had planted in it."""
    return {int(frame): (function, int(line))
            for frame, function, line in re.findall(r"^(\d+) (\w+) (\d+)$", output, re.M)}


def named(stall):
    culprit = stall["culprit"]
    return culprit and (culprit["function"], culprit["line"])


def dashboard_findings(surface):
    """For each mark, what its worst stall of the program's own making was blamed on."""
    found = {}
    for stall in sorted(surface["stalls"], key=lambda stall: stall["frame_ms"] or 0):
        culprit = stall["culprit"]
        if stall["mark"] and culprit:
            own = culprit["module"] == "dashboard"
            found[stall["mark"]] = culprit["work"], culprit["function"] if own else None
    return found


def inflated(path):
    """Every byte that the recording holds."""
    rest, content = path.read_bytes()[SIGNATURE_BYTES:], b""
    while rest:
        inflater = zlib.decompressobj()
        content += inflater.decompress(rest[HEADER_BYTES:])
        rest = inflater.unused_data
    return content


def leaked_pieces(path, word_bytes):
    """Each word of the secret that is there, as text or as a stack copy would write it."""
    content = inflated(path)
    words = [SECRET[at:at + word_bytes] for at in range(len(SECRET) - word_bytes + 1)]
    return ([word for word in words if b"=%x," % int.from_bytes(word, "little") in content]
            + [SECRET[at:at + 8] for at in range(len(SECRET) - 7) if SECRET[at:at + 8] in content])
