/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/system/system.h"
#include "report/analysis/tuning.h"

/* What was measured of a surface's frames, with the other tables joined in. */

struct frames {
	const struct system *system;
	const struct life *life;
	const struct vpd_stream *stream;
	const struct vpd_table *table;
	size_t count;
	int64_t pid;

	const struct vpd_column *time, *number, *tid, *elapsed, *before_gl;
	const struct vpd_column *in_swap, *cpu, *cpu_before_gl, *cpu_in_swap;
	const struct vpd_column *runqueue, *voluntary_switches;
	const struct vpd_column *compile, *upload, *gpu_sync;
	const struct vpd_column *slowest_call, *slowest_call_time;
	const struct vpd_column *other_swaps, *display_wait, *display_waits;
	const struct vpd_column *timer_sleep, *gpu_wait, *gpu_wait_in_swap;
	const struct vpd_column *swap_interval, *spin, *display_spin;

	/* For each row, where it was observed. */
	struct vpd_column presented, pans, pan_waits, vsync_waits;
	struct vpd_column gpu_done, gpu_busy;
	uint8_t *flags; /* FRAME_DISCARDED and FRAME_AFTER_GAP */

	bool has_split;  /* CPU time and the swap's time were measured */
	bool is_watched; /* on the screen, with no hook: it ends when shown */
	/* Watched by its compositor: it ends at its commit, and is shown later.
	 */
	bool is_client;
	bool has_gl_calls; /* which the hook counted */
	bool is_software;
	bool has_feedback;
	bool has_flips;
	bool presented_on_vsync; /* by the word of whoever presented them */
	bool waits_on_out_fence; /* for the display, in eglClientWaitSync */
	double claimed_hz;       /* by the mode or the compositor, or NAN */
	int64_t discarded;       /* or VPD_NONE */
};

void frames_init(struct frames *frames, const struct system *system,
		 const struct life *life);
void frames_finish(struct frames *frames);

static inline int64_t
frame_number(const struct frames *frames, size_t row)
{
	return vpd_column_get_or(frames->number, row, (int64_t)row);
}

/* Times of a frame. With no measurement of its own, each is the next one. */

static inline int64_t
frame_end_ns(const struct frames *frames, size_t row)
{
	return vpd_column_get_or(frames->time, row, 0);
}

static inline int64_t
frame_swap_call_ns(const struct frames *frames, size_t row)
{
	return frame_end_ns(frames, row) - length_ns(frames->in_swap, row);
}

static inline int64_t
frame_start_ns(const struct frames *frames, size_t row)
{
	return frame_end_ns(frames, row) - length_ns(frames->elapsed, row);
}

static inline int64_t
frame_first_gl_ns(const struct frames *frames, size_t row)
{
	if (vpd_column_get(frames->before_gl, row) == VPD_NONE)
		return frame_swap_call_ns(frames, row);
	return frame_start_ns(frames, row) + length_ns(frames->before_gl, row);
}

/** 0 for a frame with no frame time. */
static inline double
frame_elapsed_ms(const struct frames *frames, size_t row)
{
	return length_ms(frames->elapsed, row);
}

/** Whether they were taken from the screen, and not from a compositor. */
static inline bool
frames_are_from_screen(const struct frames *frames)
{
	return frames->is_watched && !frames->is_client;
}

/** The step that takes at most `samples` of these rows. */
static inline size_t
rows_step(size_t first_row, size_t end_row, size_t samples)
{
	/* An odd one, so that frames that take turns are both seen. */
	return ((end_row - first_row) / samples + 1) | 1;
}

/** The time in eglClientWaitSync, if that was the frame's slowest call. */
double frame_egl_wait_ms(const struct frames *frames, size_t row);

/** The mean of a column over those rows that have a frame time, or NAN. */
double frames_column_mean(const struct frames *frames, uint32_t id,
			  size_t first_row, size_t end_row);
