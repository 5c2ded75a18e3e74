/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/galcore/device.h"
#include "capture/hook/module.h"

/* galcore-jobs.c: when this process's commits were on the GPU, as estimated. */

void galcore_jobs_commit(const struct galcore_device *device);
void galcore_jobs_end_frame(void);

enum galcore_wait_end {
	GALCORE_ALREADY_DONE, /* the wait did not sleep */
	GALCORE_OLDEST_DONE,
	GALCORE_ALL_DONE,
};

void galcore_jobs_waited(const struct galcore_device *device,
			 enum galcore_wait_end end, int64_t now_ns);
void galcore_jobs_after_fork(void);

/* galcore-counters.c: what this thread's commits counted. */

/** Comes before a context is freed. */
void galcore_counters_detach(void);
/** How often that has happened. */
uint32_t galcore_counters_detaches(void);

/**
 * `context` is that of a commit that has only just returned, and `detaches` is
 * from before it. Returns whether profiling is on.
 */
bool galcore_counters_collect(struct galcore_device *device, uint32_t context,
			      uint32_t detaches);
void galcore_counters_end_frame(const struct hook_surface *surface,
				int64_t now_ns);
