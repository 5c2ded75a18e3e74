# SPDX-License-Identifier: MIT
"""Boots the virtual i.MX6 Quad, runs a shell job on it and fetches the results.

usage: board.py JOB.sh FOLDER
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / os.environ.get("BUILD", "build") / "virtual-board"
DEBIAN = BUILD / "debian"
MODULES = ("sdhci-esdhc-imx", "ext4", "evdev", "etnaviv", "vkms")
MODULE_OPTIONS = {
    "drm_kms_helper.ko": "drm_fbdev_overalloc=200",  # room for a client to pan
    "vkms.ko": "enable_cursor=0",  # an i.MX6 has no cursor plane
}
KERNEL_OPTIONS = "console=ttymxc1 quiet cma=256M video=Virtual-1:640x480"
FINISHED = "vivscope board: finished"
SERVING = "vivscope board: serving"
CRASHES = ("end Kernel panic", "end trace")
TIMEOUT_S = 1500


class BoardError(Exception):
    """The guest did not finish its job."""


def tool(*command, **options):
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    return subprocess.run(command, check=True, stdout=subprocess.PIPE,
                          env={**os.environ, "PATH": path}, **options).stdout


def write_device_tree(path, release):
    """Debian's tree for the SABRE Lite, less what qemu lacks."""
    shutil.copy(DEBIAN / f"kernel/usr/lib/linux-image-{release}/imx6q-sabrelite.dtb", path)
    tool("fdtput", "-d", path, "/soc/gpu@130000", "power-domains")
    for absent in ("gpu@134000", "gpu@2204000"):
        tool("fdtput", "-ts", path, f"/soc/{absent}", "status", "disabled")
    card_slot = "/soc/bus@2100000/mmc@219c000"
    tool("fdtput", "-d", path, card_slot, "cd-gpios", "vmmc-supply")
    tool("fdtput", "-d", path, "/soc/bus@2100000/ethernet@2188000", "phy-reset-gpios")
    tool("fdtput", "-d", path, "/soc/bus@2000000/spba-bus@2000000/serial@2020000", "dmas")
    # qemu's Cortex-A9 timer counts at 100 MHz, whatever the clock tree says.
    clock, handle = "/timer-clock", "4000"
    tool("fdtput", "-c", path, clock)
    tool("fdtput", "-ts", path, clock, "compatible", "fixed-clock")
    for name, value in (("#clock-cells", "0"), ("clock-frequency", "100000000"),
                        ("phandle", handle)):
        tool("fdtput", path, clock, name, value)
    tool("fdtput", path, "/soc/timer@a00600", "clocks", handle)


def copy_modules(folder, release, names):
    listing = tool("modprobe", "-C", os.devnull, "-d", DEBIAN / "kernel", "-S", release,
                   "--all", "--show-depends", *names, text=True)
    modules = [BUILD / "gc2000/gc2000.ko"]
    modules += dict.fromkeys(Path(line.split()[1]) for line in listing.splitlines()
                             if line.startswith("insmod"))
    with open(folder / "order", "w", encoding="utf-8") as order:
        for module in modules:
            shutil.copy(module, folder)
            print(module.name, MODULE_OPTIONS.get(module.name, ""), file=order)


def write_initramfs(path, release, job, modules):
    tree = path.with_suffix("")
    for folder in ("bin", "dev", "root", "modules"):
        (tree / folder).mkdir(parents=True)
    shutil.copy(DEBIAN / "root/bin/busybox", tree / "bin")
    shutil.copy(HERE / "guest/init", tree)
    (tree / "init").chmod(0o755)
    copy_modules(tree / "modules", release, modules)
    shutil.copytree(BUILD / "bin", tree / "job/bin")
    shutil.copytree(HERE / "guest", tree / "job/guest")
    (tree / "job/run.sh").write_text(job, encoding="utf-8")
    names = "\n".join(str(file.relative_to(tree)) for file in sorted(tree.rglob("*")))
    path.write_bytes(tool("cpio", "-o", "-H", "newc", "-R", "0:0", "--quiet", cwd=tree,
                          input=names.encode()))


def qemu_command(release, ssh_port=None):
    # With -icount the guest's clock counts instructions, one a nanosecond, so
    # the host's load changes how long a job takes and not what it measures.
    # A guest that talks to the host must not skip its idle time, and reaches nothing itself.
    sleep, network = "off", "none"
    if ssh_port:
        sleep, network = "on", f"user,restrict=on,hostfwd=tcp:127.0.0.1:{ssh_port}-:22"
    return [
        "qemu-system-arm", "-M", "sabrelite", "-accel", "tcg", "-smp", "1", "-m", "1G",
        "-icount", f"shift=0,sleep={sleep}", "-global", "cortex-a9-arm-cpu.has_el3=off",
        "-nic", network, "-display", "none", "-monitor", "none",
        "-serial", "file:out.tar.gz", "-serial", "stdio",
        "-drive", "file=card.img,format=raw,if=none,id=card,snapshot=on",
        "-device", "sd-card,drive=card", "-kernel", DEBIAN / f"kernel/boot/vmlinuz-{release}",
        "-dtb", "board.dtb", "-initrd", "initramfs.cpio", "-append", KERNEL_OPTIONS]


def boot(scratch, release, console):
    """Whether the job finished. The board cannot power itself off."""
    with subprocess.Popen(qemu_command(release), cwd=scratch, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace") as qemu:
        watchdog = threading.Timer(TIMEOUT_S, qemu.kill)
        watchdog.start()
        started_s = time.monotonic()
        try:
            for line in qemu.stdout:
                print(f"{time.monotonic() - started_s:6.1f} {line}", end="", file=console,
                      flush=True)
                if FINISHED in line or any(crash in line for crash in CRASHES):
                    return FINISHED in line
            return False
        finally:
            watchdog.cancel()
            qemu.kill()


@contextlib.contextmanager
def prepared(job, modules=MODULES):
    """Gives a folder from which qemu boots into the text `job`, and the kernel's release."""
    release = (DEBIAN / "release").read_text(encoding="utf-8").strip()
    with tempfile.TemporaryDirectory(prefix="vivscope-board-") as name:
        scratch = Path(name)
        write_device_tree(scratch / "board.dtb", release)
        write_initramfs(scratch / "initramfs.cpio", release, job, modules)
        (scratch / "card.img").symlink_to(DEBIAN / "card.img")
        yield scratch, release


@contextlib.contextmanager
def serving_ssh(public_key, port):
    """Keeps a board up whose dropbear takes this key, at this port of 127.0.0.1 alone."""
    job = f"key='{public_key.strip()}'; . /job/guest/dropbear.sh"
    with contextlib.ExitStack() as stack:
        scratch, release = stack.enter_context(prepared(job, (*MODULES, "fec")))
        # dropbear waits for entropy, of which an emulator has none.
        tool("fdtput", "-tbx", scratch / "board.dtb", "/chosen", "rng-seed",
             *os.urandom(64).hex(" ").split())
        qemu = stack.enter_context(subprocess.Popen(
            qemu_command(release, port), cwd=scratch, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"))
        watchdog = threading.Timer(TIMEOUT_S, qemu.kill)
        watchdog.start()
        try:
            console = ""
            while SERVING not in console:
                console += (line := qemu.stdout.readline())
                if not line or any(end in line for end in (FINISHED, *CRASHES)):
                    raise BoardError(f"dropbear did not start:\n{console[-3000:]}")
            yield
        finally:
            watchdog.cancel()
            qemu.kill()


def run(job, out):
    """Runs the text `job`, and puts what it leaves in the folder `out`."""
    out.mkdir(parents=True, exist_ok=True)
    log = out / "console.log"
    with prepared(job) as (scratch, release), open(log, "w", encoding="utf-8") as console:
        if not boot(scratch, release, console):
            raise BoardError(f"the guest did not finish; {log} ends:\n"
                             + log.read_text(encoding="utf-8")[-3000:])
        with tarfile.open(scratch / "out.tar.gz") as archive:
            archive.extractall(out)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    run(Path(sys.argv[1]).read_text(encoding="utf-8"), Path(sys.argv[2]))
