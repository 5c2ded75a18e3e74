# SPDX-License-Identifier: MIT
"""Keeps a run under fixtures/frozen: its recording, and its plan and logs in one file."""

import json
import lzma
import shutil
from dataclasses import asdict, dataclass

from planted import ROOT, Frame, Run, vivscope

FOLDER = ROOT / "fixtures/frozen"
LOGS_SUFFIX = ".truth.xz"
# Lengths, which are most of the size, need no more. Moments keep their nanoseconds.
LENGTH_STEP_NS = 10_000
LENGTHS = ("wall_ns", "cpu_ns", "runqueue_ns", "overslept_ns")


def to_columns(rows):
    return {key: [round(row[key] / LENGTH_STEP_NS) * LENGTH_STEP_NS if key.endswith(LENGTHS)
                  else row[key] for row in rows] for key in (rows[0] if rows else ())}


def to_rows(columns):
    return [dict(zip(columns, cells)) for cells in zip(*columns.values())]


@dataclass
class FrozenRun(Run):
    name: str
    logs: dict

    @property
    def recording(self):
        return self.folder / f"{self.name}.vpdx"

    def log(self, name):
        return self.logs[name]


def save(run, group, name):
    if str(ROOT) in vivscope("dump", run.recording):
        raise RuntimeError(f"{name} holds the path {ROOT}: set BUILD to a folder such as /tmp/build")
    tables = {path.stem: run.log(path.stem) for path in run.folder.glob("*.csv")}
    tables["plan"] = list(map(asdict, run.plan))
    text = json.dumps({table: to_columns(rows) for table, rows in tables.items()},
                      separators=(",", ":"))
    folder = FOLDER / group
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}{LOGS_SUFFIX}").write_bytes(lzma.compress(text.encode()))
    shutil.copyfile(run.recording, folder / f"{name}.vpdx")


def load(setup, group, name):
    tables = json.loads(lzma.decompress((FOLDER / group / f"{name}{LOGS_SUFFIX}").read_bytes()))
    logs = {table: to_rows(columns) for table, columns in tables.items()}
    return FrozenRun(setup, [Frame(**row) for row in logs.pop("plan")], FOLDER / group, name, logs)
