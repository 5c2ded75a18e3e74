# SPDX-License-Identifier: MIT
"""What the tests of the hook share: its test programs, and a recording's rows."""

import json
import subprocess

import harness

PROGRAMS = harness.BUILD / "tests/hook"
FAKE_DRIVER = {"LD_LIBRARY_PATH": str(PROGRAMS / "fake")}
MESA = {"EGL_PLATFORM": "surfaceless", "LIBGL_ALWAYS_SOFTWARE": "1",
        "MESA_SHADER_CACHE_DISABLE": "true"}
MS = 1_000_000
SYSTEM, SURFACE, CLIENT = 0, 1, 4


class Stream:
    def __init__(self, kind, properties, tables):
        self.kind = kind
        self.properties = properties
        self.tables = tables
        self.frames = self.rows("frames")

    def rows(self, table):
        return self.tables.get(table, [])

    def column(self, name):
        """Of the frames, with None where it was not measured."""
        return [frame.get(name) for frame in self.frames]


class Recording:
    """Surfaces come most frames first. `stdout` is the program's."""

    def __init__(self, path, result=None):
        streams = [Stream(**each) for each in
                   json.loads(subprocess.check_output([PROGRAMS / "rows", path]))]
        self.path = path
        self.stdout = result and result.stdout
        self.stderr = result and result.stderr
        self.system = streams[SYSTEM]
        self.surfaces = sorted((each for each in streams if each.kind == SURFACE),
                               key=lambda each: -len(each.frames))
        self.clients = [each for each in streams if each.kind == CLIENT]
        self.frame_counts = [len(each.frames) for each in self.surfaces]


class TestCase(harness.TestCase):
    def capture(self, *command, options=(), **keywords):
        path = self.dir / "run.vpdx"
        result = self.vivscope("record", "-o", path, *options, "--", *command, **keywords)
        return Recording(path, result)

    def fake_scene(self, name, env=None, **keywords):
        scene = PROGRAMS / "scene"
        return self.capture(scene, name, env={**FAKE_DRIVER, "SCENE": scene, **(env or {})},
                            **keywords)

    def mesa_scene(self, name, *options):
        return self.capture(PROGRAMS / "scene-mesa", name, options=options, env=MESA)
