# SPDX-License-Identifier: MIT
"""The inputs that each fuzz target starts from, beside fixtures/fuzz/NAME/."""

import gzip
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/formats"))

import log_files
from vendor_file import GENERATIONS, Layout, steady_frames

FIXTURES = ROOT / "fixtures/formats"
VPDX_SIGNATURE_BYTES = 8
VPDX_HEADER_BYTES = 34
FRAMES_MS = [16.6, 16.7, 33.4, 16.6, 16.8, 16.6, 300.0, 16.7]


def vendor_files():
    for generation in GENERATIONS:
        for layout in (Layout(generation, per_draw=True),
                       Layout(generation, first_number=None, ends=False, text_fields=(6,),
                              running_from_us=5)):
            frames = steady_frames(3, draws=2, link_us=900)
            frames[1].extra = layout.program(3, "void main() {}", "void main() { }")
            yield layout.file(frames)
    yield gzip.compress(Layout().file(steady_frames(2)), mtime=0)


def csv_files():
    for version in log_files.PRESENTMON_COLUMNS:
        yield log_files.presentmon(version, FRAMES_MS, dropped={3}).encode()
    for version in ("0.4.1", "0.5.1", "0.6.8", "0.7.0"):
        yield log_files.mangohud(version, FRAMES_MS).encode()
    yield ("\ufeff//Game=x\r\n" + log_files.presentmon("1.6", FRAMES_MS, name='"a;""b"')
           .replace(",", ";").replace(".", ",")).encode()
    yield from fixtures("*.csv")


def weston_files():
    yield log_files.weston([1, 1, 2, 1, 60], replaced={1}).encode()
    yield log_files.weston([2, 2], title='say "hi\\').encode()


def fixtures(pattern):
    return [path.read_bytes() for path in sorted(FIXTURES.glob(pattern))]


def vpdx_blocks():
    for data in fixtures("*.vpdx"):
        rest = data[VPDX_SIGNATURE_BYTES:]
        while rest:
            inflater = zlib.decompressobj()
            yield inflater.decompress(rest[VPDX_HEADER_BYTES:])
            rest = inflater.unused_data


def elf_files():
    for build_id in ("sha1", "none"):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["cc", "-shared", "-nostdlib", f"-Wl,--build-id={build_id},-z,noseparate-code",
                            "-x", "c", "-", "-o", f"{folder}/one.so"],
                           input=b"int one(void) { return 1; }", check=True)
            yield Path(folder, "one.so").read_bytes()


def seeds(target):
    """Empty for a target that has only files of its own."""
    return {
        "elf": elf_files, "vpd": vendor_files, "csv": csv_files, "weston": weston_files,
        "xml": lambda: fixtures("*.xml"), "vpdx": lambda: fixtures("*.vpdx"),
        "where": lambda: [b"frame_ms > 20 and upload_bytes >= 1MB or cause = shader-compile"],
        "vpdx-block": vpdx_blocks, "analysis": vpdx_blocks,
        "export": lambda: [*fixtures("*.xml"), *vendor_files(), *csv_files(), *weston_files()],
    }.get(target, list)()
