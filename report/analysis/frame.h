/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/analysis.h"

/* One frame's measurements, and its time divided so that nothing overlaps. */

enum share {
	/* Work: the thread was busy, and not waiting for the display. */
	SHARE_CPU,
	SHARE_COMPILE,
	SHARE_UPLOAD,
	SHARE_SYNC,
	SHARE_PREEMPTED,
	/* Sleep outside the swap, which may or may not be for the display. */
	SHARE_TIMER,
	SHARE_ASLEEP,
	/* Waits whose reason is known. */
	SHARE_GPU_WAIT,
	SHARE_OTHER_SWAPS,
	SHARE_DISPLAY,
	SHARE_SWAP_SLEEP,
	SHARE_IDLE,
	SHARE_UNMEASURED,
	SHARE_COUNT,
};

#define WORK_SHARES SHARE_TIMER

/** Of one frame, or the mean or median of several. */
struct split {
	double ms[SHARE_COUNT];
	double elapsed_ms;
	double main_cpu_ms; /* of the main thread, where another one renders */
	double sleeps;      /* outside the swap; NAN if not counted */
};

struct frame_columns {
	const struct vpd_column *time, *number, *elapsed, *before_gl, *in_swap;
	const struct vpd_column *cpu, *cpu_before_gl, *cpu_in_swap, *main_cpu;
	const struct vpd_column *runqueue, *voluntary_switches;
	const struct vpd_column *compile, *upload, *gpu_sync;
	const struct vpd_column *slowest_call, *slowest_call_time;
	const struct vpd_column *other_swaps, *display_wait, *timer_sleep;
	const struct vpd_column *gpu_wait, *gpu_wait_in_swap, *swap_interval;
};

/** Shorter sleeps are no sign that a frame waited for anything. */
#define WAITED_MS 0.5

void frame_columns_init(struct frame_columns *columns,
			const struct vpd_table *frames);

/** Times of a frame. With no measurement of its own, each is the next one. */
int64_t frame_start_ns(const struct surface_analysis *surface, size_t row);
int64_t frame_first_gl_ns(const struct surface_analysis *surface, size_t row);
int64_t frame_swap_call_ns(const struct surface_analysis *surface, size_t row);
int64_t frame_end_ns(const struct surface_analysis *surface, size_t row);

/** 0 for a frame with no frame time. */
double frame_elapsed_ms(const struct surface_analysis *surface, size_t row);

/** Whether the frame has a frame time, and no idle time or pause in it. */
bool frame_is_active(const struct surface_analysis *surface, size_t row);

/** The time in eglClientWaitSync, if that was the frame's slowest call. */
double frame_egl_wait_ms(const struct surface_model *model, size_t row);

struct split frame_split(const struct surface_analysis *surface, size_t row);

/** The mean of the active frames from `first_row` up to `end_row`. */
struct split frames_mean(const struct surface_analysis *surface,
			 size_t first_row, size_t end_row);

/** A typical active frame near this one. Each share is a median. */
const struct split *frame_usual(const struct surface_analysis *surface,
				size_t row);

/** The mean of a column over those rows that have a frame time, or NAN. */
double frames_column_mean(const struct surface_analysis *surface, uint32_t id,
			  size_t first_row, size_t end_row);

double split_work_ms(const struct split *split);
enum share split_largest_work(const struct split *split);
