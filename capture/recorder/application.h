/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"
#include "capture/recorder/journal.h"
#include "capture/recorder/processes.h"
#include "capture/recorder/thread-roles.h"

/** A process that draws, its relatives, and its compositor. */
struct application {
	pid_t drawer;
	struct threads *members; /* the first is the drawer */
	size_t member_count;
	bool has_socket; /* to its display */
	struct journal journal;
	int64_t round_ns;
	int64_t frame_ns;    /* the last round that found a new frame */
	int64_t examined_ns; /* the last that took no thread's state on trust */
	int64_t held_since_ns;
	bool others_held;
	int32_t starvation; /* above 0, the render thread mostly waits */
};

/** What a round is told. */
struct round {
	int64_t now_ns;
	struct ended_frames frames;
	bool is_overdue;
	bool is_sparse;
	bool is_slow;
};

/** What it saw. */
struct round_summary {
	enum vpd_thread_rest rest; /* of the frame threads together */
	/* Since when one of them, or the compositor, has been held. Or 0. */
	int64_t held_since_ns;
	int64_t compositor_held_since_ns;
	bool all_in_swap; /* of the render threads */
	/* The most of any thread but bystanders, since the round before. */
	int64_t busy_ns;
	int64_t runqueue_ns;
	int64_t others_cpu_ns; /* of those that do not render, together */
	bool calls_hidden;
	bool totals_missing;
};

void application_init(struct application *application, pid_t drawer,
		      int64_t now_ns);
void application_finish(struct application *application);

/** Brings the members up to date with the last scan of `processes`. */
void application_find_members(struct application *application,
			      const struct recorded_process *drawer,
			      const struct collector *collector,
			      struct processes *processes, int64_t now_ns);

/** Looks at the threads that have run, and adds a round to the journal. */
void application_look(struct application *application,
		      struct recorded_process *drawer, struct round *round,
		      struct round_summary *summary);

/** Adds VPD_TABLE_THREAD_ROLES rows, and forgets threads that have ended. */
void application_tell_roles(struct application *application,
			    struct vpd_recording *batch, int64_t now_ns);
