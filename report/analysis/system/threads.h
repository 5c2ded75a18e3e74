/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/model.h"

/* What a process's threads did while its render thread was not running. */

#define THREAD_STATES (VPD_THREAD_STOPPED + 1)

struct thread_view {
	int64_t tid;
	const char *name;
	size_t samples;
	size_t state_samples[THREAD_STATES];
	const char *details[THREAD_STATES]; /* the last one of each state */
	enum vpd_thread_state state;        /* the commonest */
	/* Between its first and last sample. */
	double cpu_ms;
	double runqueue_ms;
	/* Running or runnable since its last sample before these, or NAN. */
	double most_busy_ms;
	/* Its longest stretch out of its event loop, and the state there. */
	double held_ms;
	enum vpd_thread_state held_state;
	double blocked_ms; /* in all, however the samples are spaced */
	bool runs_on;      /* still running when the frame was over */
};

struct threads_view {
	size_t rounds;
	double sampled_ms; /* from the first round to the last */
	/* Each has no samples if it was not seen. */
	struct thread_view render;
	struct thread_view main; /* where it is not the render thread */
	struct thread_view
		worker; /* the other one most often running or in I/O */
};

/** Takes time in proportion to the samples in this stretch, up to a limit. */
void threads_between(const struct surface_analysis *surface, size_t row,
		     int64_t start_ns, int64_t end_ns,
		     struct threads_view *view);

/** Whether the thread waited for something other than events or a frame. */
bool thread_state_is_blocked(enum vpd_thread_state state);

/** Adds, for example, "was in I/O (read /etc/fonts)". */
void thread_describe(const struct thread_view *thread,
		     enum vpd_thread_state state, struct words *words);
