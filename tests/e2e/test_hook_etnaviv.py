# SPDX-License-Identifier: MIT
"""The hook on a stand-in for an i.MX8M Plus's etnaviv, which has an NPU and an MMUv2."""

import hooked
from harness import BUILD
from sysroot import Sysroot


class HookOnEtnaviv(hooked.TestCase):
    def scene(self, name, *options):
        root = Sysroot(self.dir / "root")
        root.add_cores("gbn")
        return self.capture(BUILD / "tests/system/scene", name, options=options,
                            env={**hooked.FAKE_DRIVER, **root.env})

    def test_other_cores_jobs_and_waits_are_not_the_gpus(self):
        run = self.scene("npu")
        surface, = run.surfaces
        self.assertEqual(len(run.system.rows("gpu_jobs")), 6)
        self.assertEqual([wait > 0 for wait in surface.column("gpu_wait")[1:]],
                         [True, False, True, False, True])

    def test_each_call_reaches_the_kernel_once(self):
        log = self.scene("npu").stderr
        self.assertEqual((log.count("etnaviv: submit"), log.count("etnaviv: wait")), (15, 12))

    def test_a_submit_that_is_the_programs_own_fault_is_not_sent_again(self):
        self.assertEqual(self.scene("bad_submit").stderr.count("etnaviv: submit"), 1)

    def test_a_submit_does_not_fail_for_want_of_a_descriptor(self):
        self.assertEqual(self.scene("no_descriptors").stderr.count("etnaviv: submit"), 2)

    def test_each_thread_has_its_counters(self):
        run = self.scene("threads", "--counters")
        self.assertEqual([[row["vs_vertices"] for row in surface.rows("frame_counters")]
                          for surface in run.surfaces], [[7] * 6] * 2)
