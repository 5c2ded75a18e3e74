# SPDX-License-Identifier: MIT
"""A private OpenSSH server on loopback, with keys and a configuration of its own."""

import os
import shlex
import shutil
import socket
import subprocess
import time
import unittest
from pathlib import Path

from harness import BUILD

UNPACKED = BUILD / "tests/sshd"
PASSPHRASE = "open sesame"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def write_client(folder, port, user):
    """Returns a PATH whose ssh knows the hosts `board` and `locked`, and none of the user's."""
    (folder / "config").write_text(f"""
        Host board
            IdentityFile {folder}/key
        Host locked
            IdentityFile {folder}/locked-key
        Host *
            HostName 127.0.0.1
            Port {port}
            User {user}
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {folder}/known-hosts
            StrictHostKeyChecking accept-new
            KexAlgorithms curve25519-sha256
            LogLevel ERROR
        """)
    (folder / "ssh").write_text(
        f'#!/bin/sh\necho $$ >>{folder}/clients\nexec {shutil.which("ssh")} -F {folder}/config "$@"\n')
    (folder / "ssh").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


class Server:
    """Each login first runs the shell commands in `login`, which a test may write."""

    def __init__(self, folder):
        program = next((path for path in (Path("/usr/sbin/sshd"), UNPACKED / "usr/sbin/sshd")
                        if path.exists()), None)
        if not program or not shutil.which("ssh"):
            raise unittest.SkipTest("there is no OpenSSH client and server")
        self.folder, self.login, port = folder, folder / "login", free_port()
        self.path = write_client(folder, port, "tester")
        make_key(folder / "host-key")
        (folder / "authorized").write_text(make_key(folder / "key")
                                           + make_key(folder / "locked-key", PASSPHRASE))
        # The server sees these users in place of the machine's.
        (folder / "passwd").write_text(f"tester:*:{os.getuid()}:{os.getgid()}::{folder}:/bin/sh\n"
                                       "sshd:*:65534:65534::/:/bin/false\n")
        (folder / "group").write_text(f"tester:*:{os.getgid()}:\n")
        settings = [f"ListenAddress 127.0.0.1:{port}", f"HostKey {folder}/host-key", "PidFile none",
                    f"AuthorizedKeysFile {folder}/authorized", "StrictModes no", "UsePAM no",
                    "AuthenticationMethods publickey", "DisableForwarding yes",
                    f'ForceCommand . {shlex.quote(str(self.login))}; eval "$SSH_ORIGINAL_COMMAND"']
        for name in ("session", "auth"):
            if (helper := UNPACKED / f"usr/lib/openssh/sshd-{name}").exists():
                settings.append(f"Sshd{name}Path {helper}")
        (folder / "sshd-config").write_text("\n".join(settings) + "\n")
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self.process = subprocess.Popen(
            [program, "-D", "-f", folder / "sshd-config", "-E", folder / "log"],
            env={"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
                 "NSS_WRAPPER_GROUP": str(folder / "group")})
        while not ((folder / "log").exists() and "listening" in (folder / "log").read_text()):
            if self.process.poll() is not None:
                raise RuntimeError((folder / "log").read_text())
            time.sleep(0.01)

    def clients(self):
        """The pid of each ssh that has been started."""
        path = self.folder / "clients"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def stop(self):
        self.process.terminate()
        self.process.wait()
