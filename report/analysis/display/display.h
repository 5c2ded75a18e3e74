/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/frames.h"

/*
 * When each frame of a surface was due, and when it was shown. Each step takes
 * the members before its own, and returns that one.
 */

/** A row of pipelines.def. */
struct pipeline {
	const char *name;
	bool is_composited; /* another process shows it, some time ahead */
	bool is_offscreen;
	bool hands_over_on_return; /* the swap waits first, and then queues */
	bool is_gated;             /* each swap is called at a vsync */
	bool never_waits;
	int64_t deepest_queue; /* frames between a swap's and the screen's */
};

/** How this surface's usual frame gets to the display. */
struct route {
	const struct pipeline *pipeline;
	/* It sleeps longer outside the swap than in any known wait. */
	bool sleeps_elsewhere;
	bool may_wait_unseen;   /* for the display, in any call at all */
	bool waits_before_swap; /* if outside it; else before it draws */
	int64_t *commits_ns;    /* of a compositor's clients, in order */
	size_t commit_count;
};

/** A stretch in which a frame thread was held, and that led to no frame. */
struct freeze {
	size_t row; /* the frame before it */
	int64_t start_ns, end_ns;
	bool is_unfinished;
	bool in_swap;
};

struct gaps {
	uint8_t *flags;         /* the frames', and IDLE, PAUSE and VIDEO */
	struct vpd_column idle; /* the time in each row in which none was due */
	struct vpd_column video_intervals;
	struct spells idle_spells, pauses;
	struct freeze *freezes; /* in order */
	size_t freeze_count;
	double video_fps; /* or NAN */
};

/** The moment of a frame that keeps time with the display. */
enum tick {
	TICK_SWAP_RETURN,
	TICK_SWAP_CALL,
	TICK_FIRST_GL,
	TICK_PAN,
	TICK_VSYNC_WAIT,
	TICK_SHOWN,
	TICK_OWN_TIMER, /* the first GL call, after any kind of sleep */
};

/** Each rate is NAN where there is none. */
struct refresh {
	double hz;
	enum refresh_source source;
	bool on_grid; /* `tick` keeps time with `hz` */
	enum tick tick;
	double display_hz; /* as measured, even if the frames ignore it */
	double timer_hz;   /* a steady clock of the application's own */
	double wrong_mode_hz;
	double other_hz;        /* that fits as well */
	double weston_timer_ms; /* that stands in for vblanks, or 0 */
};

struct schedule {
	struct vpd_column placed; /* display times that were worked out */
	bool is_modelled;         /* from the swaps alone */
	/* For each row, the vblanks since the frame before, or 0. */
	uint32_t *vblanks;
	double least_latency_ms; /* from handing a frame over to showing it */
};

struct paces {
	struct phase *phases; /* with no causes or counts yet */
	size_t count;
	enum pacing pacing;
	bool are_too_many;
};

struct misses {
	/* VPD_NONE for a frame that was not late, and 0 if it has no count. */
	struct vpd_column in_stall;
	struct vpd_column in_phase;
	bool are_counted;
};

struct display {
	struct frames frames;
	struct route route;
	struct gaps gaps;
	struct refresh refresh;
	struct schedule schedule;
	struct paces paces;
	struct misses misses;
};

void display_init(struct display *display, const struct system *system,
		  const struct life *life);
void display_finish(struct display *display);

struct route route_find(const struct frames *frames);
struct gaps gaps_find(const struct display *display);
struct refresh refresh_find(const struct display *display);
struct schedule schedule_find(const struct display *display);
struct paces paces_find(const struct display *display);
struct misses misses_find(const struct display *display);

/* Nothing is counted from the frame before one of these. */
#define FRAME_BREAKS (FRAME_IDLE | FRAME_PAUSE | FRAME_AFTER_GAP)

/** Whether the frame has a frame time, and no idle time or pause in it. */
static inline bool
frame_is_active(const struct display *display, size_t row)
{
	return !(display->gaps.flags[row] & (FRAME_IDLE | FRAME_PAUSE)) &&
	       vpd_column_get(display->frames.elapsed, row) != VPD_NONE;
}

/** Whether a thread seen like this may have been waiting for the display. */
static inline bool
may_be_for_display(enum activity_kind kind)
{
	return kind == ACTIVITY_NOT_SEEN || kind == ACTIVITY_LOCK ||
	       kind == ACTIVITY_EVENT_LOOP || kind == ACTIVITY_DISPLAY;
}

/** Its frame time, less the time in which no frame was due. */
static inline int64_t
frame_awake_ns(const struct display *display, size_t row)
{
	return length_ns(display->frames.elapsed, row) -
	       length_ns(&display->gaps.idle, row);
}

/** Measured or worked out. VPD_NONE if neither, and for the row before 0. */
static inline int64_t
frame_shown_ns(const struct display *display, size_t row)
{
	return vpd_column_get(display->schedule.placed.count
				      ? &display->schedule.placed
				      : &display->frames.presented,
			      row);
}

/** When the longest sleep of its own had ended at the latest. */
int64_t frame_woke_ns(const struct display *display, size_t row);

/** When the render thread had done its part. */
int64_t frame_handover_ns(const struct display *display, size_t row);

/** For a watched frame: whether the GPU was at work for most of it. */
bool frame_waited_for_gpu(const struct display *display, size_t row);

/** The refresh period, or the best guess at it. */
double display_period_ms(const struct display *display);

/** The time that this frame may take, by its swap interval or the target. */
double frame_budget_ms(const struct display *display, size_t row);

/** A quantile of the active frames' times, or NAN. */
double frames_typical_ms(const struct display *display, size_t first_row,
			 size_t end_row, double quantile);
