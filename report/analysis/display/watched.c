/* SPDX-License-Identifier: MIT */
/*
 * Which rest of a program with no hook is idle time.
 *
 *   frames  |   |   |               |       idle after the usual period
 *   frames  |       |       |       |       a pace of its own
 *   frames  |   |   |               |       a wait for the compositor,
 *   weston           ====== held ===        which had no time for it
 */
#include "report/analysis/display/watched.h"

#include <math.h>
#include <string.h>

#include "report/analysis/display/gpu-time.h"

/* Of the frames around it: the longer of a video's two lengths. */
static double
pace_ms(const struct display *display, size_t row)
{
	double lengths_ms[2 * SPARSE_FRAMES];
	size_t count = 0;

	for (size_t at = row - MIN(row, SPARSE_FRAMES);
	     at <= row + SPARSE_FRAMES; at++) {
		const double length_ms = frame_elapsed_ms(&display->frames, at);

		if (at != row && length_ms > 0 && length_ms < SPARSE_MS)
			lengths_ms[count++] = length_ms;
	}
	return count >= SPARSE_FRAMES ? stats_quantile(lengths_ms, count, 0.75)
				      : 0;
}

/* A flip's event comes only once the GPU is done. A pan has no event. */
static bool
may_await_unmeasured_gpu(const struct frames *frames, size_t row)
{
	return strcmp(vpd_stream_get(frames->stream, VPD_KEY_PLATFORM, ""),
		      "fbdev") != 0 &&
	       length_ns(frames->elapsed, row) < LEAST_PAUSE_NS &&
	       !gpu_time_between(frames, frame_start_ns(frames, row),
				 frame_end_ns(frames, row))
			.is_known;
}

int64_t
watched_rest_from_ns(const struct display *display, size_t row)
{
	const struct frames *frames = &display->frames;
	const int64_t start_ns = frame_start_ns(frames, row);

	if (may_await_unmeasured_gpu(frames, row) ||
	    activity_compositor_alive(frames->system->activity, frames->stream,
				      start_ns,
				      frame_end_ns(frames, row)) == ACTIVITY_NO)
		return VPD_NONE;
	return start_ns + ns_from_ms(fmax(pace_ms(display, row),
					  frame_budget_ms(display, row)));
}
