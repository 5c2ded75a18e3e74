# SPDX-License-Identifier: MIT
"""The code behind late frames, for stripped programs on this machine's own kernel."""

import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import harness
import pages
from recording import NOBODY, Rows

sys.path += [str(harness.ROOT / "tests/stacks"), str(harness.ROOT / "tests/display")]
import culprits
import planted
import programs
from setups import opaque

PROGRAMS = harness.BUILD / "tests/stacks"
PLANTED = PROGRAMS / "planted"
SYSROOT = ("--sysroot", PROGRAMS / "debug")
DISPLAY = {**planted.MESA_ENV, **opaque("own", 2)}
SCRATCH = tempfile.TemporaryDirectory(prefix="vivscope-test-")
OWN_CAUSES = ("cpu", "blocked")
HALF_FRAMES = 480


@functools.cache
def shared_run():
    """80 stalls, enough to hold a sampler to 95%, with a copy of the program to spoil."""
    folder = Path(SCRATCH.name)
    shutil.copytree(PROGRAMS / "../display", folder / "display",
                    ignore=lambda _, names: set(names) - {"libstandin-egl.so"})
    (folder / "app").mkdir()
    shutil.copy(PLANTED, folder / "app")
    output = planted.vivscope("record", "-o", folder / "run.vpdx", "--", folder / "app/planted",
                              2 * HALF_FRAMES, 12, env=DISPLAY)
    (folder / "app/planted").rename(folder / "planted")
    return folder / "run.vpdx", culprits.planted_in(output)


class StacksTest(harness.TestCase):
    def setUp(self):
        super().setUp()
        if not re.search(r"stacks: while computing and asleep", self.doctor()):
            self.skipTest("this user gets no whole stacks from this kernel")

    @classmethod
    @functools.cache
    def doctor(cls):
        return planted.vivscope("doctor")

    def run_planted(self, *arguments, options=(), env=None, **keywords):
        result = self.vivscope("record", "-o", "run.vpdx", *options, "--", PLANTED, *arguments,
                               env={**DISPLAY, **(env or {})}, **keywords)
        return culprits.planted_in(result.stdout)

    def surface(self, *options):
        return self.report("run.vpdx", *SYSROOT, *options)["surfaces"][0]

    def own_stalls(self, surface, truth):
        """Those of planted frames, but for any that this machine's load took over."""
        stalls = [stall for stall in surface["stalls"]
                  if stall["frame"] in truth and stall["cause"] in OWN_CAUSES]
        self.assertGreaterEqual(len(stalls), len(truth) / 2)
        return stalls


class Planted(StacksTest):
    def setUp(self):
        super().setUp()
        self.path, self.truth = shared_run()
        self.root = self.dir / "sysroot"
        self.binary = self.root / self.path.parent.relative_to("/") / "app/planted"
        self.binary.parent.mkdir(parents=True)

    def whole(self):
        return self.report(self.path, "--sysroot", PROGRAMS)

    def check_right(self, report):
        stalls = self.own_stalls(report["surfaces"][0], self.truth)
        wrong = [stall for stall in stalls if culprits.named(stall) != self.truth[stall["frame"]]]
        self.assertLessEqual(len(wrong), 0.05 * len(self.truth), wrong)

    def check_unnamed(self, note):
        report = self.report(self.path, "--sysroot", self.root)
        self.assertRegex(" ".join(report["notes"]), note)
        frames = [frame for stall in report["surfaces"][0]["stalls"] for frame in stall["stack"] or ()
                  if frame["module"] == "planted"]
        self.assertEqual({(frame["function"], frame["line"]) for frame in frames}, {(None, None)})

    def test_each_is_named_with_its_line(self):
        self.check_right(self.whole())

    def test_culprits_are_ranked_and_the_usual_work_is_none(self):
        surface = self.whole()["surfaces"][0]
        missed = [culprit["missed"] for culprit in surface["culprits"]]
        self.assertEqual(missed, sorted(missed, reverse=True))
        self.assertEqual(sum(culprit["stalls"] for culprit in surface["culprits"]),
                         sum(stall["culprit"] is not None for stall in surface["stalls"]))
        for stall in self.own_stalls(surface, self.truth):
            self.assertNotIn("usual_work", [frame["function"] for frame in stall["stack"] or ()])

    def test_an_inlined_function_has_its_caller_and_the_line_of_the_call(self):
        source = (harness.ROOT / "tests/stacks/planted.c").read_text().splitlines()
        stack = next(stall["stack"] for stall in self.whole()["surfaces"][0]["stalls"]
                     if stall["culprit"] and stall["culprit"]["function"] == "inlined")
        self.assertEqual([frame["function"] for frame in stack[-4:]],
                         ["inlined", "around_inlined", "run_frame", "main"])
        self.assertEqual(source[stack[-3]["line"] - 1].strip(), "inlined(ns);")

    def test_no_data_of_the_stack_is_in_the_file(self):
        self.assertGreater(len(Rows(self.path).tables["stacks"]), len(self.truth))
        self.assertEqual(culprits.leaked_pieces(self.path, 8), [])

    def test_text_page_and_trace_show_them(self):
        first = self.whole()["surfaces"][0]["culprits"][0]
        place = f"{first['function']} (planted.c:{first['line']}"
        text = self.vivscope("report", self.path, "--verbose", "--sysroot", PROGRAMS, "-o", "out").stdout
        self.assertIn(place, " ".join(text.split()))
        page = (self.dir / "out/index.html").read_text()
        self.assertIn(place, page)
        self.assertRegex(page, rf'<span class="grew own"[^>]*>{first["function"]}<')
        self.vivscope("export", self.path, "--format", "perfetto", "--sysroot", PROGRAMS, "-o", "t.json")
        names = {event["name"] for event in json.loads((self.dir / "t.json").read_text())["traceEvents"]}
        self.assertLessEqual({first["function"], "usual_work", "asleep", "second half"}, names)

    def test_the_page_advises_on_all_code_and_shows_a_stalls_own_line(self):
        self.vivscope("report", self.path, "--sysroot", PROGRAMS, "-o", "out")
        stall = next(stall for stall in self.whole()["surfaces"][0]["stalls"] if stall["culprit"])
        page = pages.shared_browser()
        page.open(self.dir / "out/index.html", width=380, fragment=f"#frame-0-{stall['frame']}")
        self.assertEqual(page.text(".frame-stack .stands-out td"), stall["culprit"]["function"])
        self.assertEqual([row for row in page.rows(".culprits") if not row[-1]], [])
        self.assertEqual(pages.cut_or_squeezed(page, ".culprits", ".frame-path", ".frame-stack"), [])

    def test_a_shared_page_names_no_code(self):
        text = self.vivscope("report", self.path, "--sysroot", PROGRAMS, "--share", "--json").stdout
        self.assertNotRegex(text, "planted\\.c|run_frame|second half|--sysroot")

    def test_yoctos_layout_is_found(self):
        shutil.copy(PLANTED, self.binary)
        (self.binary.parent / ".debug").mkdir()
        shutil.copy(PROGRAMS / "debug/planted.debug", self.binary.parent / ".debug/planted")
        self.check_right(self.report(self.path, "--sysroot", self.root))

    def test_a_debuginfod_server_is_asked_only_when_it_is_named(self):
        asked = []

        class Server(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                known = self.path == f"/buildid/{build_id}/debuginfo"
                self.send_response(200 if known else 404)
                self.end_headers()
                self.wfile.write((PROGRAMS / "debug/planted.debug").read_bytes() if known else b"")

            def log_message(self, *_):
                pass

        build_id = re.search(r"Build ID: (\w+)", subprocess.check_output(
            ["readelf", "-n", PLANTED], text=True))[1]
        shutil.copy(PLANTED, self.binary)
        with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.addCleanup(server.shutdown)
            self.check_unnamed("no debug file for planted")
            self.assertEqual(asked, [])
            self.check_right(json.loads(self.vivscope(
                "report", self.path, "--json", "--sysroot", self.root,
                env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                     "DEBUGINFOD_CACHE_PATH": self.dir / "cache"}).stdout))

    def test_a_missing_program_is_named(self):
        self.check_unnamed("no copy of planted")

    def test_another_build_is_never_used(self):
        unstripped = harness.BUILD / "tests/display/planter"
        shutil.copy(unstripped, self.binary)
        self.check_unnamed("another build was found of planted")

    def test_a_cut_or_garbled_file_gets_a_note(self):
        whole = PLANTED.read_bytes()
        for content in (whole[:len(whole) // 2], whole[:40], b"", whole[:40] + b"\xff" * 30 + whole[70:]):
            self.binary.write_bytes(content)
            self.check_unnamed("cut short or garbled for planted")

    def test_a_garbled_stack_copy_gets_a_note(self):
        self.vivscope("export", self.path, "--format", "xml", "-o", "run.xml")
        text, count = re.subn(r"(=[0-9a-f]{12}),", r"\1;", (self.dir / "run.xml").read_text())
        self.assertGreater(count, 0)
        (self.dir / "run.xml").write_text(text)
        report = self.report("run.xml", "--sysroot", PROGRAMS)
        self.assertRegex(" ".join(report["notes"]), r"\d+ of the recording's stack copies cannot be read")

    def test_a_sysroot_that_is_no_folder_is_an_error(self):
        self.assertIn("nowhere", self.vivscope("report", self.path, "--sysroot", "nowhere", status=2).stderr)

    def test_stalls_carry_the_programs_mark_and_the_totals_add_up(self):
        surface = self.whole()["surfaces"][0]
        self.assertEqual({(stall["frame"] >= HALF_FRAMES, stall["mark"]) for stall in surface["stalls"]
                          if abs(stall["frame"] - HALF_FRAMES) > 1}, {(False, None), (True, "second half")})
        self.assertEqual([each["mark"] for each in surface["marks"]], [None, "second half"])
        self.assertEqual([sum(each[key] for each in surface["marks"]) for key in ("frames", "stalls", "missed")],
                         [surface["frames"], len(surface["stalls"]), surface["missed_vblanks"]])


class Recording(StacksTest):
    def test_a_slow_phase_is_blamed_on_what_it_added(self):
        truth = self.run_planted(240, "slow")
        phase = self.surface()["phases"][-1]
        self.assertEqual(culprits.named(phase), truth[239])

    def test_the_flight_recorder_has_the_stack_and_the_mark_of_a_deadlock(self):
        truth = self.run_planted(60, "deadlock", options=("--last", 1, "--duration", 4), status=None)
        stall = self.surface()["stalls"][-1]
        self.assertEqual((culprits.named(stall), stall["mark"]), (truth[59], "second half"))

    def test_no_stacks_records_none(self):
        self.run_planted(30, 10, options=("--no-stacks",))
        self.assertEqual({"stack_samples", "stacks", "modules"} & set(Rows(self.dir / "run.vpdx").tables), set())
        self.assertIsNone(self.surface()["culprits"])

    def on_kernel(self, kernel, frames=90):
        env = {"OLD_KERNEL": kernel, "LD_PRELOAD": PROGRAMS / "old-kernel.so"}
        truth = self.run_planted(frames, 10, env=env)
        return truth, self.report("run.vpdx", "--sysroot", PROGRAMS), self.vivscope("doctor", env=env).stdout

    def test_linux_4_1_gives_whole_stacks(self):
        truth, report, _ = self.on_kernel("4.1")
        stalls = self.own_stalls(report["surfaces"][0], truth)
        self.assertLessEqual(sum(culprits.named(stall) != truth[stall["frame"]] for stall in stalls), 1)

    def test_the_program_counter_alone_names_a_function(self):
        truth, report, doctor = self.on_kernel("3.10")
        self.assertIn("only the program counter", " ".join(doctor.split()))
        self.assertIn("The callers of a slow function", [each["what"] for each in report["not_measured"]])
        found = [culprits.named(stall) for stall in report["surfaces"][0]["stalls"]]
        self.assertTrue({truth[9], truth[19], truth[59], truth[89]} & set(found), found)

    def test_a_kernel_without_perf_events_still_records(self):
        _, report, doctor = self.on_kernel("none", 20)
        self.assertEqual(report["surfaces"][0]["frames"], 20)
        self.assertIn("CONFIG_PERF_EVENTS", doctor)
        self.assertIn("CONFIG_PERF_EVENTS", json.dumps(report["not_measured"]))

    def test_doctor_tells_a_user_how_to_get_the_rest(self):
        if os.geteuid() != 0 or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
            self.skipTest("it takes root, on a kernel that gives other users less")
        self.dir.chmod(0o755)
        doctor = subprocess.run([shutil.copy(harness.VIVSCOPE, self.dir), "doctor"], user=NOBODY,
                                capture_output=True, text=True, check=True)
        self.assertIn("kernel.perf_event_paranoid=1", doctor.stdout)


class Dashboard(StacksTest):
    def test_five_faults_give_five_culprits(self):
        run = planted.record_command(
            programs.QT_ON_EGLFS, [PROGRAMS / "dashboard", 2, harness.ROOT / "tests/stacks/dashboard.qml"],
            self.dir)
        surface = run.report(*SYSROOT)["surfaces"][0]
        self.assertEqual(culprits.dashboard_findings(surface), culprits.DASHBOARD)
        self.assertIn(("Cover::load", "dashboard.cpp", culprits.line_with("the image's line")),
                      [(each["function"], each["file"], each["line"]) for each in surface["culprits"]])
        text = " ".join(planted.vivscope("report", run.recording, "--verbose", *SYSROOT).split())
        self.assertRegex(text, r"decoded an image: .*QImage::load < Cover::load \(dashboard.cpp:\d+\)")
        self.assertIn("set asynchronous: true", text)
