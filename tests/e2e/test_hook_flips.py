# SPDX-License-Identifier: MIT
"""Which pans and page flips are frames, in a program that drives a made-up card."""

import sys

import harness
import hooked
import recording

FLIPPER = [sys.executable, harness.ROOT / "tests/recorder/flipper.py"]
CARD = recording.PROGRAMS / "libfake-card.so"


class Flips(hooked.TestCase):
    def run_code(self, code):
        """The surfaces by their names."""
        self.recorded = self.capture(*FLIPPER, code, env={**hooked.MESA, "LD_PRELOAD": CARD})
        return {each.properties["surface"]: each for each in self.recorded.surfaces if each.frames}

    def counts(self, code):
        return {name: len(each.frames) for name, each in self.run_code(code).items()}

    def test_a_pan_to_another_buffer(self):
        surface = self.run_code("for line in (0, 480, 0, 0, 480): pan(line)")["framebuffer"]
        self.assertEqual(surface.column("frame"), [0, 1, 2])
        self.assertEqual([row["frame"] for row in surface.rows("display_calls") if "frame" in row],
                         [0, 1, 2])
        self.assertEqual([surface.properties[key] for key in ("platform", "width", "height")],
                         ["fbdev", "800", "480"])
        self.assertEqual(set(surface.column("draw_calls")), {None})

    def test_a_failed_flip_is_no_frame(self):
        surface = self.run_code("for buffer in (1, 2, 13, 1): flip(buffer)")["CRTC 10"]
        self.assertEqual(surface.column("frame"), [0, 1, 2])
        self.assertEqual([row["frame"] for row in surface.rows("presents")], [0, 1, 2])

    def test_a_cursor_is_no_frame(self):
        self.assertEqual(self.counts("""
commit({11: dict(fb=1, crtc=10)})
commit({11: dict(fb=2), 13: dict(fb=7, crtc=10)})
for x in range(3):
    commit({11: dict(fb=2), 13: dict(fb=8 + x, x=x)})
    commit({13: dict(x=x)})
    set_plane(13, 20 + x)
    drm.drmModeMoveCursor(card, 10, x, x)
commit({11: dict(fb=1)}, TEST_ONLY)
commit({11: dict(fb=2), 12: dict(fb=5, crtc=10)})
"""), {"CRTC 10": 3})

    def test_a_program_with_one_buffer_commits_each_picture(self):
        self.assertEqual(self.counts("for _ in range(4): commit({11: dict(fb=1)})"), {"CRTC 10": 4})

    def test_each_output_of_a_commit_has_its_frame_and_its_event(self):
        surfaces = self.run_code("""
for buffer in (1, 2, 1):
    commit({11: dict(fb=buffer), 12: dict(fb=buffer + 2), 21: dict(fb=buffer + 4)})
commit({11: dict(fb=1), 21: dict(fb=6)})
""")
        for crtc, count in ((10, 3), (20, 4)):
            self.assertEqual([(row["frame"], row["sequence"])
                              for row in surfaces[f"CRTC {crtc}"].rows("presents")],
                             [(frame, crtc) for frame in range(count)])

    def test_what_egl_swaps_counts_once_on_any_thread(self):
        self.assertEqual(list(self.counts("""
swap = egl_swapper()
for turn in range(1, 3):
    for show, argument in ((pan, 480 * turn), (flip, turn), (commit, {11: dict(fb=turn)})):
        swap()
        show(argument)
        swap()
        on_a_thread(show, argument)
    set_plane(11, turn)
""").values()), [12])

    def test_a_video_beside_egl(self):
        counts = self.counts("""
egl_swapper()()
on_a_thread(lambda: [set_plane(12, buffer) for buffer in (1, 2, 3)])
""")
        self.assertEqual((counts.pop("plane 12"), list(counts.values())), (3, [1]))

    def test_a_video_that_is_taken_off_has_ended(self):
        for end in ("set_plane(12, 0)", "drm.drmModeRmFB(card, 2)"):
            self.run_code(f"""
for _ in range(2):
    set_plane(12, 1)
    set_plane(12, 2)
    drm.drmModeRmFB(card, 1)
    {end}
""")
            self.assertEqual(self.recorded.frame_counts, [2, 2])


class LaterRecorder(recording.TestCase):
    def test_a_panning_program_joins(self):
        code = ("import time\nprint('pan 0 0 0 0', flush=True)\n"
                "while True: pan(480); time.sleep(0.01); pan(0)")
        program = recording.Live(self, [*FLIPPER, code], {
            "LD_PRELOAD": f"{harness.HOOK} {CARD}", "VIVSCOPE_RECORDER": self.dir / "socket"})
        program.step("pan")
        recorder = self.start(None, "--pid", program.process.pid)
        self.until_rows(lambda rows: len(rows.frames()) > 10)
        recorder.process.terminate()
        recorder.wait()
        self.assert_every_frame(len(self.rows().frames()))
