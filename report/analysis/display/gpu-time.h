/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/frames.h"

/* What the GPU did for a surface's frames. All 0 unless `is_known`. */

struct gpu_time {
	bool is_known;
	bool is_shared; /* own_ms may hold other processes' work */
	bool is_estimate;
	double own_ms;
	double others_ms;
	double error_ms;
	const struct gpu_process *other; /* the heaviest, or NULL */
};

/** By the driver's readings. */
struct gpu_time gpu_time_between(const struct frames *frames, int64_t start_ns,
				 int64_t end_ns);

/** When the GPU could begin this frame, if its end is known; else VPD_NONE. */
int64_t gpu_job_start_ns(const struct frames *frames, size_t row);

/** One frame's, where its end or its length was measured. */
struct gpu_time gpu_time_of_job(const struct frames *frames, size_t row);

/** The mean for a frame. */
struct gpu_time gpu_time_mean(const struct frames *frames, size_t first_row,
			      size_t end_row);

/** The same with the spikes left out. */
struct gpu_time gpu_time_usual(const struct frames *frames, size_t first_row,
			       size_t end_row);

/** Whether the GPU was at work for most of this stretch. */
bool gpu_was_working(const struct frames *frames, int64_t start_ns,
		     int64_t end_ns);

/** How much of this stretch work waited for the GPU to be powered up. */
double gpu_waking_ms(const struct frames *frames, int64_t start_ns,
		     int64_t end_ns);
