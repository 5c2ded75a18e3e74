# SPDX-License-Identifier: MIT
"""What the end-to-end tests share: paths, a scratch folder and the command."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
VIVSCOPE = BUILD / "bin/vivscope"
HOOK = BUILD / "lib/vivscope/libvivscope-hook.so"
FIXTURES = ROOT / "fixtures"
SHARED = Path(os.environ.get("VIVSCOPE_SHARED", ROOT.parent / "shared"))


class TestCase(unittest.TestCase):
    """Runs each test in a folder of its own, self.dir."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="vivscope-test-")
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)

    def vivscope(self, *arguments, status=0, env=None, timeout=120, **options):
        """Runs the command and checks its exit status, unless that is None."""
        result = subprocess.run(
            [VIVSCOPE, *map(str, arguments)], cwd=self.dir, text=True,
            env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
            capture_output=True, timeout=timeout, check=False, **options)
        if status is not None:
            self.assertEqual(result.returncode, status, result.stderr)
        return result

    def record(self, *command, options=(), name="run.vpdx", **keywords):
        """Records a command and returns the path of the file."""
        self.vivscope("record", "-o", name, *options, "--", *command, **keywords)
        return self.dir / name

    def report(self, path, *options):
        return json.loads(self.vivscope("report", path, "--json", *options).stdout)

    def shared(self, name):
        """A file of other programs' data, which the repository cannot hold."""
        if not (SHARED / name).exists():
            self.skipTest(f"{name} is not in {SHARED}")
        return SHARED / name
