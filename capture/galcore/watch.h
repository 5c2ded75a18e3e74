/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/galcore/cycles.h"
#include "capture/galcore/device.h"
#include "vpd/recording.h"

/** Follows one core by reading its registers, which does not wake it. */
struct galcore_watch {
	const struct galcore_device *device;
	const struct galcore_core *core;
	struct vpd_recording *batch;
	struct vpd_stream *stream;
	bool is_3d;
	bool counts_cycles;    /* not while profiling zeroes them */
	bool counts_each_poll; /* or, for a small file, at changes of state */
	bool clocked;

	/* Of a run of equal polls, only the ends are written. */
	int64_t units;
	int64_t polled_ns;
	int64_t written_ns;

	struct cycle_meter meter;
	bool has_counted;
	int64_t unrounded_busy_ns;
	int64_t cycles_resume_ns;
	int64_t first_misfit_ns;
	unsigned int recent_misfits;
	unsigned int misfits;
};

void galcore_watch_init(struct galcore_watch *watch,
			const struct galcore_device *device,
			const struct galcore_core *core,
			struct vpd_recording *batch);

/** Returns the driver's status. */
int32_t galcore_watch_poll(struct galcore_watch *watch);

/** Writes the poll that it holds back. */
void galcore_watch_flush(struct galcore_watch *watch);
