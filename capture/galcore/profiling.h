/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/galcore/device.h"
#include "capture/janitor.h"
#include "capture/source.h"

/*
 * The driver's profiling, which `--counters` needs. The hook reads the
 * counters, since that takes the application's context. The recorder holds the
 * setting, since it outlives a crash.
 */

struct galcore_profiler {
	struct galcore_device *device;
	bool changed;
	struct galcore_profiling found;
	struct janitor janitor;
};

/** Turns profiling on where that is safe. After false, the batch says why. */
bool galcore_profiler_start(struct galcore_profiler *profiler,
			    struct galcore_device *device,
			    struct source_context *context);

/** Leaves the setting as it was found. Accepts a zeroed or stopped one. */
void galcore_profiler_stop(struct galcore_profiler *profiler,
			   struct vpd_recording *batch);

/** For `doctor`: says which module parameters `--counters` would lack. */
void galcore_examine_parameters(struct vpd_recording *batch,
				const char *sysroot);
