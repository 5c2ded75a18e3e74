/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/etnaviv/perfmon.h"
#include "vpd/error.h"

/*
 * Reads the 3D core's counters from outside the application, with a job that
 * does nothing. Only these four count while other processes' jobs run; the
 * rest need debug registers that the kernel then turns off.
 */

enum sampled_signal {
	SAMPLED_TOTAL,
	SAMPLED_IDLE,
	SAMPLED_READ, /* from Linux 5.11, as is the next */
	SAMPLED_WRITE,
	SAMPLED_COUNT,
};

struct etnaviv_sample {
	int64_t submitted_ns;
	int64_t time_ns;
	uint32_t values[SAMPLED_COUNT];
	uint32_t held_cycles; /* from the first reading to the last */
};

struct etnaviv_sampler {
	int fd;
	uint32_t core;
	struct perfmon_signal signals[SAMPLED_COUNT];
	struct perfmon_buffer buffer;
	uint32_t sequence;
	int fence_fd; /* of the sample under way, or -1 */
	int64_t submitted_ns;
};

/** Borrows `fd`. */
bool etnaviv_sampler_init(struct etnaviv_sampler *sampler, int fd,
			  uint32_t core, struct vpd_error *error);
void etnaviv_sampler_finish(struct etnaviv_sampler *sampler);

/** Queues a sample behind the GPU's work. On failure errno says why. */
bool etnaviv_sampler_submit(struct etnaviv_sampler *sampler);

/** Takes the sample under way, if the answer is FENCE_DONE. Never waits. */
enum fence_state etnaviv_sampler_collect(struct etnaviv_sampler *sampler,
					 int64_t now_ns,
					 struct etnaviv_sample *sample);
