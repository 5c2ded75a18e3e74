# SPDX-License-Identifier: MIT
"""A headless Weston of the test's own, and what WAYLAND_DEBUG says of a client.

    weston = Weston.start(self)
    self.record("weston-simple-egl", options=["--duration", "1"], env=weston.env)

It claims 60 Hz, has no vblank grid, and shows about 40 frames a second.
"""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

SOCKET = "wayland-test"
START_TIMEOUT_S = 60
QML = "/usr/lib/qt6/bin/qml"


def require(test, *programs):
    for program in programs:
        if not shutil.which(program):
            test.skipTest(f"{program} is not installed")


def command(renderer="pixman", *arguments):
    """Weston's command line. The renderer is pixman or gl."""
    return ["weston", "--backend=headless-backend.so", f"--use-{renderer}",
            f"--socket={SOCKET}", "--idle-time=0", "--no-config", *arguments]


class Weston:
    """`env` is for its clients, and `process` is Weston or what wraps it."""

    def __init__(self, test):
        # Short, since a socket's path is limited to 108 bytes.
        runtime = tempfile.TemporaryDirectory(prefix="wl-")
        test.addCleanup(runtime.cleanup)
        self.dir = Path(runtime.name)
        self.log = self.dir / "weston.log"
        self.process = None
        self.env = {"XDG_RUNTIME_DIR": runtime.name, "WAYLAND_DISPLAY": SOCKET,
                    "XDG_CACHE_HOME": runtime.name, "LIBGL_ALWAYS_SOFTWARE": "1",
                    "QT_QPA_PLATFORM": "wayland", "LC_ALL": "C.UTF-8"}

    @classmethod
    def start(cls, test, *arguments, renderer="pixman", wrapper=(), env=None):
        """Runs until the test ends. `wrapper` goes before the command line."""
        require(test, "weston")
        return cls.start_command(
            test, [*wrapper, *command(renderer, *arguments)], env)

    @classmethod
    def start_command(cls, test, command_line, env=None):
        """The same for any compositor that listens on SOCKET."""
        server = cls(test)
        own = {**os.environ, **server.env}
        del own["WAYLAND_DISPLAY"]
        own.update(env or {})
        with open(server.log, "wb") as log:
            server.process = subprocess.Popen(
                list(map(str, command_line)), env=own, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log)
        test.addCleanup(server.stop)
        deadline = time.monotonic() + START_TIMEOUT_S
        while not server.is_listening():
            if server.process.poll() is not None or time.monotonic() > deadline:
                test.fail("the compositor did not start:\n" + server.log.read_text())
            time.sleep(0.02)
        return server

    def is_listening(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.dir / SOCKET)) == 0

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(START_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def buffer_commits(wayland_debug):
    """Commits with a new buffer in a client's log, by surface, most first."""
    attached = set()
    commits = Counter()
    for surface, request, first in re.findall(
            r"-> wl_surface[@#](\d+)\.(attach|commit)\((\w*)", wayland_debug):
        if request == "attach" and first == "wl_buffer":
            attached.add(surface)
        elif surface in attached:
            attached.remove(surface)
            commits[surface] += request == "commit"
    return sorted(commits.values(), reverse=True)
