/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/frames.h"

/* The render thread's time in one frame, divided so that nothing overlaps. */

enum share {
	SHARE_CPU,
	SHARE_COMPILE,
	SHARE_UPLOAD,
	SHARE_SYNC,
	SHARE_PREEMPTED,
	SHARE_SPIN,
	/* Sleep outside the swap. */
	SHARE_TIMER,
	SHARE_ASLEEP, /* which may or may not be for the display */
	SHARE_GPU_WAIT,
	SHARE_OTHER_SWAPS,
	SHARE_DISPLAY,
	/* The swap. */
	SHARE_SWAP_CPU,
	SHARE_SWAP_SLEEP,
	SHARE_SWAP_PREEMPTED,
	SHARE_UNMEASURED,
	SHARE_COUNT,
};

struct split {
	double ms[SHARE_COUNT];
};

struct split frame_split(const struct frames *frames, size_t row);

/** Outside the swap, and in no wait that is known to be for the display. */
double frame_own_sleep_ms(const struct frames *frames, size_t row);

/** Moves up to `wanted_ms` out of `*pool_ms`, and returns how much. */
static inline double
take(double *pool_ms, double wanted_ms)
{
	const double taken_ms = MAX(0, MIN(*pool_ms, wanted_ms));

	*pool_ms -= taken_ms;
	return taken_ms;
}
