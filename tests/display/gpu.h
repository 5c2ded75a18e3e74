/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * The GPU under the stand-in EGL. Mesa draws the pixels on the CPU; this
 * decides when a frame counts as rendered, and how the driver sleeps for it.
 *
 * The built-in one is a plain queue. STANDIN_GPU names a shared library that
 * exports another as `standin_gpu`. Times are CLOCK_MONOTONIC.
 */

struct gpu_job {
	int64_t done_ns;
	/* What made it later than its own work would, for the truth log. */
	int64_t behind_others_ns;
	int64_t wakeup_ns;
	int64_t throttled_ns;
};

struct standin_gpu {
	/** Queues a frame's work and returns at once. Render thread only. */
	struct gpu_job (*submit)(int64_t busy_ns);
	/** Sleeps as the driver does until `done_ns`. Any thread. */
	void (*wait)(int64_t done_ns);
	/**
	 * Optional. Makes the next job `delay_ns` late for `cause`, such as
	 * "gpu-contention", "thermal" or "gpu-wakeup". False if it cannot.
	 */
	bool (*plant)(const char *cause, int64_t delay_ns);
};
