/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"

#define MAX_SAMPLED_THREADS 128U

struct sampled_thread;

/** The threads of one process, with their /proc files held open. */
struct threads {
	struct sampled_thread *threads;
	size_t count;
};

/** What a round saw of the main thread and those that render. */
struct round_summary {
	bool any_running;
	bool idle; /* each waited for something to draw */
	int64_t runqueue_total_ns;
	bool calls_hidden;
	bool totals_missing;
};

/** Looks for threads that are new. */
void threads_list(struct threads *threads,
		  const struct recorded_process *process);

/** Adds one round to VPD_TABLE_THREADS. */
void threads_sample(struct threads *threads, struct recorded_process *process,
		    struct vpd_recording *batch, int64_t now_ns,
		    struct round_summary *summary);

void threads_finish(struct threads *threads);
