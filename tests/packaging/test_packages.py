# SPDX-License-Identifier: MIT
"""What `make test-packages` built, used outside the checkout as a user would."""

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import harness
from harness import BUILD, ROOT

VERSION = re.search(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.M)[1]
DIST = f"vivscope-{VERSION}"
CROSS = BUILD / "cross"
BOARD_FILES = ("vivscope", "libvivscope-hook.so")
CLIENT_FRAMES = 60
SIZE_LIMIT_BYTES = 1_000_000
OLDEST_GLIBC = (2, 18)
C_LIBRARY = re.compile(r"(lib(c|m|dl|pthread|rt)\.so|ld-linux)")
ARMHF = ("qemu-arm", "-cpu", "cortex-a9", "-L", "/usr/arm-linux-gnueabihf",
         "-E", f"LD_LIBRARY_PATH={CROSS}/zlib-armhf")
AARCH64 = ("qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu",
           "-E", f"LD_LIBRARY_PATH={CROSS}/zlib-arm64")
SDK_FLAGS = (f"CPPFLAGS=-isystem {CROSS}/zlib-armhf", f"LDFLAGS=-L{CROSS}/zlib-armhf")
# The C library's wrappers are held to glibc 2.18, which knows no newer call.
DIRECT_CALLS_IN_LINUX_3_10 = {"gettid", "perf_event_open", "futex", "tgkill", "getdents64",
                              "process_vm_readv", "ioctl", "ioprio_set", "write",
                              "sched_getscheduler"}
# The hook makes its ring in a folder, and tries this only where none can be written to.
LAST_RESORTS = {"memfd_create"}
# Where these fail, a thread keeps its time slice, and a stranger's exit status is not known.
EXTRAS = {"sched_setattr", "PIDFD_OPEN"}
NEWER_FLAGS = re.compile(r"\b(O_TMPFILE|F_OFD_\w+|F_ADD_SEALS|PERF_FLAG_FD_CLOEXEC|use_clockid"
                         r"|MADV_FREE|MADV_WIPEONFORK|MAP_FIXED_NOREPLACE)\b")
OLD_GLIBC = CROSS / "glibc-2.17/aarch64-conda-linux-gnu/sysroot"


class PackageTest(harness.TestCase):
    def run_here(self, *command, status=0):
        """Runs in the scratch folder, with nothing inherited from our own make."""
        env = {key: value for key, value in os.environ.items()
               if not key.startswith(("MAKE", "MFLAGS", "BUILD", "VIVSCOPE"))}
        env.update(EGL_PLATFORM="surfaceless", MAKEFLAGS=f"-j{os.cpu_count()}")
        result = subprocess.run(list(map(str, command)), cwd=self.dir, env=env, text=True,
                                capture_output=True, timeout=1800, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stdout

    def unpack(self, name, folder=BUILD):
        with tarfile.open(folder / f"{name}.tar.gz") as archive:
            archive.extractall(self.dir)
        return self.dir / name

    def check_recording(self, vivscope, client):
        """Records, reports and checks with a command, which may start with qemu."""
        self.run_here(*vivscope, "record", "-o", "run.vpdx", "--", *client)
        self.assertRegex(self.run_here(*vivscope, "report", "run.vpdx"),
                         rf": {CLIENT_FRAMES} frames")
        self.run_here(*vivscope, "check", "run.vpdx", "--min-fps", 0.01)
        self.run_here(*vivscope, "check", "run.vpdx", "--min-fps", 101, status=1)
        surface, = self.report("run.vpdx")["surfaces"]
        self.assertEqual(surface["frames"], CLIENT_FRAMES)
        self.assertGreaterEqual(surface["frame_ms"]["p50"], 10)

    def check_installed(self, prefix):
        """On Mesa, with the full report."""
        vivscope = prefix / "bin/vivscope"
        self.assertIn(str(prefix / "lib/vivscope"), self.run_here(vivscope, "doctor"))
        self.check_recording([vivscope], [BUILD / "tests/packaging/client"])
        report = json.loads(self.run_here(vivscope, "report", "run.vpdx", "--json", "-o", "out"))
        self.assertTrue(report["complete"])
        self.assertTrue((self.dir / "out/index.html").exists())
        self.assertTrue(list(self.dir.glob("out/*.png")))
        for page in ("vivscope", "vivscope-record", "vpdx"):
            self.assertIn("SEE ALSO", self.run_here("man", "-M", prefix / "share/man", page))

    def check_size(self, folder):
        for name in BOARD_FILES:
            self.run_here("arm-linux-gnueabihf-strip", folder / name, "-o", f"stripped-{name}")
        size_bytes = sum(path.stat().st_size for path in self.dir.glob("stripped-*"))
        print(f"      the board files take {size_bytes} bytes")
        self.assertLess(size_bytes, SIZE_LIMIT_BYTES)

    def check_libraries(self, path):
        needed = re.findall(r"NEEDED.*\[(.*)\]", self.run_here("readelf", "-d", path))
        others = {name for name in needed if not C_LIBRARY.match(name)}
        self.assertEqual(others, {"libz.so.1"} if path.name == "vivscope" else set())


class Bundles(PackageTest):
    def glibc_needed(self, folder):
        listing = self.run_here("readelf", "-V", *(folder / name for name in BOARD_FILES))
        return max(tuple(map(int, version.split(".")))
                   for version in re.findall(r"GLIBC_([\d.]+)", listing))

    def check_bundle(self, architecture, qemu):
        folder = self.unpack(f"{DIST}-{architecture}").rename(self.dir / "anywhere")
        for name in BOARD_FILES:
            self.check_libraries(folder / name)
        self.assertLessEqual(self.glibc_needed(folder), OLDEST_GLIBC)
        self.check_recording([*qemu, folder / "vivscope"], [*qemu, CROSS / architecture / "client"])
        self.assertIn("Sources that work here", self.run_here(*qemu, folder / "vivscope", "doctor"))

    def test_armhf(self):
        self.check_bundle("armhf", ARMHF)

    def test_aarch64(self):
        self.check_bundle("aarch64", AARCH64)

    def test_aarch64_on_a_real_glibc_2_17(self):
        if not (OLD_GLIBC / "lib/libc-2.17.so").exists():
            self.skipTest("there is no micromamba to fetch glibc 2.17 with")
        self.check_bundle("aarch64", (*AARCH64, "-L", OLD_GLIBC))

    def test_with_no_zig_it_is_made_by_gcc_and_says_which_glibc_it_needs(self):
        (self.dir / "bin").mkdir()
        for program in Path("/usr/bin").iterdir():
            if program.name not in ("zig", "micromamba"):
                (self.dir / "bin" / program.name).symlink_to(program)
        output = self.run_here("env", f"PATH={self.dir}/bin", f"XDG_CACHE_HOME={self.dir}",
                               "make", "-C", ROOT, f"BUILD={self.dir}/build", "bundle-armhf")
        folder = self.unpack(f"{DIST}-armhf", self.dir / "build")
        self.assertIn("glibc {}.{} or later".format(*self.glibc_needed(folder)), output)
        self.assertGreater(self.glibc_needed(folder), OLDEST_GLIBC)
        self.check_recording([*ARMHF, folder / "vivscope"], [*ARMHF, CROSS / "armhf/client"])
        self.check_size(folder)

    def test_the_armhf_files_are_small(self):
        self.check_size(self.unpack(f"{DIST}-armhf"))

    def test_no_system_call_is_newer_than_linux_3_10(self):
        source = "".join(file.read_text() for folder in ("vpd", "capture", "report", "cli")
                         for file in (ROOT / folder).rglob("*.[ch]"))
        calls = set(re.findall(r"\bsyscall\(\s*(?:SYS_|__NR_)?(\w+)", source))
        self.assertIn("perf_event_open", calls)
        self.assertEqual(calls - DIRECT_CALLS_IN_LINUX_3_10 - LAST_RESORTS - EXTRAS, set())
        self.assertEqual(NEWER_FLAGS.findall(source), [])

    def test_the_board_build_says_what_it_leaves_out(self):
        result = subprocess.run([*ARMHF, CROSS / "armhf/board/vivscope", "check", "run.vpdx",
                                 "--min-fps", "1", "--junit", "out.xml"],
                                cwd=self.dir, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn("board build cannot write JUnit", result.stderr)


class OtherCLibraries(PackageTest):
    def check_pair(self, recorder, client):
        self.check_recording([*ARMHF, CROSS / recorder / "board/vivscope"],
                             [*ARMHF, CROSS / client / "client"])

    def test_64_bit_time_on_32_bit_arm(self):
        self.assertIn("__clock_gettime64",
                      self.run_here("readelf", "-W", "--dyn-syms", CROSS / "time64/board/vivscope"))
        self.check_pair("time64", "time64")

    def test_the_bundle_records_an_application_with_64_bit_time(self):
        self.check_pair("armhf", "time64")

    def test_a_build_with_64_bit_time_records_an_application_without(self):
        self.check_pair("time64", "armhf")

    def test_musl_builds(self):
        for name in BOARD_FILES:
            self.check_libraries(CROSS / "musl/board" / name)
        self.assertIn("ld-musl-armhf", self.run_here("readelf", "-l", CROSS / "musl/board/vivscope"))


class Installs(PackageTest):
    def test_from_a_git_clone_and_out_again(self):
        self.run_here("git", "clone", "-q", ROOT.as_uri(), "clone")
        where = ("-C", "clone", f"DESTDIR={self.dir}/stage", "PREFIX=/opt/tools", "CFLAGS=-O0")
        shutil.copytree(CROSS / "armhf/board", self.dir / "clone/build/cross/armhf/board")
        (self.dir / "clone/build/cross/unfinished/board").mkdir(parents=True)
        self.run_here("make", "install", *where)
        boards = self.dir / "stage/opt/tools/lib/vivscope/boards"
        self.assertEqual({str(path.relative_to(boards)) for path in boards.rglob("*")},
                         {"armhf", *(f"armhf/{name}" for name in BOARD_FILES)})
        (self.dir / "clone").rename(self.dir / "moved")
        self.check_installed(self.dir / "stage/opt/tools")
        (self.dir / "moved").rename(self.dir / "clone")
        self.run_here("make", "uninstall", *where)
        self.assertEqual([path for path in (self.dir / "stage").rglob("*") if path.is_file()], [])

    def test_from_the_debian_package(self):
        package, = BUILD.glob(f"deb/vivscope_{VERSION}_*.deb")
        self.assertIn("libxml2", self.run_here("dpkg-deb", "--field", package, "Depends"))
        self.run_here("dpkg-deb", "--extract", package, "root")
        self.check_installed(self.dir / "root/usr")


class Recipes(PackageTest):
    """Runs each recipe's own commands on the tarball, without BitBake or Buildroot."""

    def check_target(self):
        vivscope = self.dir / "target/usr/bin/vivscope"
        self.check_recording([*ARMHF, vivscope], [*ARMHF, CROSS / "armhf/client"])
        return vivscope

    def test_yocto_with_the_environment_of_an_sdk(self):
        source = self.unpack(DIST)
        recipe = (ROOT / f"packaging/yocto/vivscope_{VERSION}.bb").read_text()
        self.assertIn(self.run_here("md5sum", source / "LICENSE").split()[0], recipe)
        sysroot = self.dir / "sysroot"
        (sysroot / "usr").mkdir(parents=True)
        for folder in ("include", "lib"):
            (sysroot / "usr" / folder).symlink_to(CROSS / "zlib-armhf")
        tasks = "\n".join(re.findall(r"^do_\w+\(\) \{$.*?^\}$", recipe, re.M | re.S))
        self.run_here(
            "env", f"CC=arm-linux-gnueabihf-gcc -mthumb -mcpu=cortex-a9 --sysroot={sysroot}",
            "CFLAGS=-O2 -pipe -g -fstack-protector-strong -D_FORTIFY_SOURCE=2 -Werror",
            "LDFLAGS=-Wl,-O1 -Wl,--as-needed -Wl,-z,relro,-z,now -Wl,--build-id=0x5eed5eed -L=/usr/lib",
            "PKG_CONFIG=false", f"D={self.dir}/target", "prefix=/usr", "libdir=/usr/lib64",
            "sh", "-ec", f'oe_runmake() {{ make -C {source} "$@"; }}\n{tasks}\n'
                         "do_compile; do_install")
        vivscope = self.check_target()
        # The libdir check of a multilib build wants every library under ${libdir}.
        self.assertEqual(list(self.dir.glob("target/**/*.so")),
                         [self.dir / "target/usr/lib64/vivscope/libvivscope-hook.so"])
        self.assertIn('FILES:${PN} += "${libdir}/vivscope"', recipe)
        self.assertIn("Build ID: 5eed5eed", self.run_here("readelf", "-n", vivscope))
        self.assertIn("__stack_chk_fail", self.run_here("readelf", "-W", "--dyn-syms", vivscope))
        self.check_size(source / "build/board")

    def test_buildroot(self):
        source = self.unpack(DIST)
        package = ROOT / "packaging/buildroot/vivscope.mk"
        self.assertIn(f"VIVSCOPE_VERSION = {VERSION}\n", package.read_text())
        (self.dir / "package").symlink_to(BUILD)
        # Buildroot names the package's folder from its own top, and downloads in another.
        (self.dir / "Makefile").write_text(
            f"VIVSCOPE_PKGDIR = package/\ninclude {package}\n{source}/.installed:\n"
            f"\tcd {source}/docs && test -f $(VIVSCOPE_SITE)/{DIST}.tar.gz\n"
            "\t+$(VIVSCOPE_BUILD_CMDS)\n\t+$(VIVSCOPE_INSTALL_TARGET_CMDS)\n")
        flags = " ".join(f"'{flag}'" for flag in SDK_FLAGS)
        self.run_here("make", f"TARGET_DIR={self.dir}/target",
                      f"TARGET_CONFIGURE_OPTS=env CC=arm-linux-gnueabihf-gcc CFLAGS=-O0 {flags}")
        self.check_target()
