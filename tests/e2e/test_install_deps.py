# SPDX-License-Identifier: MIT
"""scripts/install-deps, with stand-ins for apt, dpkg and sudo that install nothing."""

import shutil
import subprocess

import harness

PACKAGES = """\
build gcc           sh
build libabsent-dev absent.pc
demo  plotter       absent-program
demo  some-font
lint  linter        absent-linter
"""
STAND_INS = {
    "apt-get": 'echo "apt-get $*" >>calls',
    "sudo": 'echo sudo >>calls; exec "$@"',
    "dpkg-query": 'case $4 in gcc | some-font) echo "install ok installed" ;; *) exit 1 ;; esac',
}


class InstallDeps(harness.TestCase):
    def install(self, *groups, has=(), user_id=0, status=0):
        (self.dir / "scripts").mkdir()
        script = shutil.copy(harness.ROOT / "scripts/install-deps", self.dir / "scripts")
        (self.dir / "packages.txt").write_text(PACKAGES)
        (self.dir / "calls").touch()
        tools = self.dir / "bin"
        tools.mkdir()
        for name in ("sh", "awk", "cut", "dirname", "env", "flock", "grep", "sort"):
            (tools / name).symlink_to(shutil.which(name))
        bodies = {"id": f"echo {user_id}", **{name: STAND_INS[name] for name in has}}
        for name, body in bodies.items():
            (tools / name).write_text(f"#!/bin/sh\n{body}\n")
            (tools / name).chmod(0o755)
        result = subprocess.run([script, *groups], cwd=self.dir, env={"PATH": str(tools)},
                                capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stdout + result.stderr, (self.dir / "calls").read_text()

    def test_it_installs_only_what_is_missing_and_says_so(self):
        said, calls = self.install("build", "demo", has=STAND_INS)
        self.assertEqual(said, "Installing missing Debian packages: libabsent-dev plotter\n")
        self.assertRegex(calls, r"^apt-get .*update\napt-get .*install .* libabsent-dev plotter\n$")

    def test_a_user_goes_through_sudo(self):
        _, calls = self.install("demo", has=STAND_INS, user_id=1000)
        self.assertRegex(calls, r"sudo\napt-get .*install .* plotter\n$")

    def test_a_user_without_sudo_is_given_the_command(self):
        said, calls = self.install("demo", has=("apt-get", "dpkg-query"), user_id=1000, status=2)
        self.assertRegex(said, r"Run as root: apt-get install .* plotter\n")
        self.assertEqual(calls, "")

    def test_another_system_is_told_what_is_missing(self):
        said, _ = self.install("build", "demo")
        self.assertIn("names: libabsent-dev (absent.pc) plotter (absent-program)\n", said)
        self.assertIn("not looked for: some-font\n", said)

    def test_an_unknown_group_is_an_error(self):
        said, _ = self.install("biuld", has=STAND_INS, status=2)
        self.assertIn("no group 'biuld'", said)

    def test_plain_make_installs_nothing(self):
        def commands(*targets):
            return subprocess.run(["make", "-n", "-C", harness.ROOT, f"BUILD={self.dir}", *targets],
                                  env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True,
                                  check=True).stdout

        self.assertIn("install-deps", commands("deps"))
        self.assertNotIn("install-deps", commands("all", "board", "install"))
