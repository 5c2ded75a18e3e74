/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/system/activity.h"

/* The index behind activity.h: each thread's samples, as spans of time. */

/*
 * Between two looks a thread's totals tell how long it was busy. The states at
 * either end tell when, to within `slack_ns`:
 *
 *   running            asleep     asleep                asleep
 *      |=== busy ===-----|           |-----=== busy ===-----|
 *                                     slack
 */
struct span {
	int64_t start_ns;
	int64_t end_ns;
	int64_t slack_ns;
	int64_t cpu_ns;
	int64_t runqueue_ns;
	const char *call;
	enum activity_kind kind; /* computing stands for runnable too */
	enum vpd_thread_rest rest;
};

/** A row of VPD_TABLE_THREAD_ROLES. */
struct habit {
	int64_t since_ns; /* when roles were told before */
	int64_t time_ns;
	int64_t frame_ns; /* these three are for one ordinary frame */
	int64_t cpu_ns;
	int64_t runqueue_ns;
	enum vpd_thread_role role;
	int32_t nice;
};

struct history {
	int64_t drawer_pid;
	int64_t pid;
	int64_t tid;
	const char *name;
	const char *process;
	bool renders;
	bool is_software_renderer;
	bool has_runqueue;
	struct span *spans;
	size_t span_count;
	struct habit *habits;
	size_t habit_count;
};

struct activity {
	const struct vpd_recording *recording;
	bool learned;            /* the recorder told roles and event loops */
	struct history *threads; /* by `drawer_pid`, then `tid` */
	size_t thread_count;
	struct screen_change {
		int64_t time_ns;
		bool blank;
	} * screen_changes;
	size_t screen_change_count;
};

/** A surface, at the frame that ends a stretch, and its application. */
struct scene {
	const struct activity *activity;
	const struct vpd_stream *surface;
	const struct vpd_table *frames;
	size_t row;            /* may be one past the last */
	struct history render; /* with no spans if it was never seen */
	const struct history *threads;
	size_t thread_count;
};

struct scene scene_at(const struct activity *activity,
		      const struct vpd_stream *surface, int64_t end_ns);

/**
 * The recorder keeps rounds for only one frame in a while of those that are
 * steadily slow. This gives the distance from the scene's frame to such a one,
 * or 0 if it was seen itself or is like no other.
 */
int64_t scene_shift_to_twin_ns(const struct scene *scene);

/** Whether one of the few frames before it was about as long. */
bool frame_is_steady(const struct vpd_table *frames, size_t row);

/** Whether its spans cover most of the stretch. */
bool history_was_seen(const struct history *thread, int64_t start_ns,
		      int64_t end_ns);

/** The compositor's main thread, or NULL. */
const struct history *scene_compositor(const struct scene *scene,
				       int64_t time_ns);

/** The first span that may reach past `time_ns`, or `span_count`. */
size_t history_span_from(const struct history *thread, int64_t time_ns);

/** What was known of the thread about then. */
struct habit history_habit(const struct history *thread, int64_t time_ns);

/** How long it was out of its event loop. */
int64_t history_held_ns(const struct history *thread, int64_t start_ns,
			int64_t end_ns);

/** Whether it stayed out of its event loop for a while from `time_ns` on. */
bool history_runs_on(const struct history *thread, int64_t time_ns);

struct activity_rival scene_rival(const struct scene *scene,
				  const struct history *waiter,
				  int64_t start_ns, int64_t end_ns,
				  int64_t waited_ns);

static inline int64_t
overlap_ns(int64_t start_ns, int64_t end_ns, int64_t from_ns, int64_t to_ns)
{
	return MAX(MIN(end_ns, to_ns) - MAX(start_ns, from_ns), 0);
}

/** `ns` times `part` over `whole`, for a part no greater than the whole. */
static inline int64_t
share_ns(int64_t ns, int64_t part, int64_t whole)
{
	return part >= whole
		       ? ns
		       : (int64_t)((double)ns * (double)part / (double)whole);
}

static inline bool
kind_is_busy(enum activity_kind kind)
{
	return kind == ACTIVITY_COMPUTING || kind == ACTIVITY_RUNNABLE;
}

/** A length from a cell: 0 if it is absent or below 0. */
static inline int64_t
cell_ns(const struct vpd_table *table, uint32_t id, size_t row)
{
	const int64_t ns = vpd_table_get(table, id, row);

	return MAX(ns, 0);
}
