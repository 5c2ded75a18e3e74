/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/drivers/etnaviv-counters.h"

/*
 * A thread's submits and swaps, kept in order until the GPU has done them.
 * The submits since a thread's last swap belong to its next.
 */

/* Each holds a descriptor of the application's. */
#define JOBS_CAPACITY 24U

struct etnaviv_job {
	int64_t time_ns; /* of the submit or the swap */
	/* A submit */
	int fence_fd;
	uint32_t sequence; /* of its counters, or 0 */
	/* A swap */
	uint32_t key;
	int64_t frame;
	bool follows_loss; /* something before it had no room */
};

struct etnaviv_jobs {
	struct etnaviv_job queue[JOBS_CAPACITY];
	uint32_t first;
	uint32_t count;
	bool lost;
	struct etnaviv_counters *counters;
	char process[16];

	int64_t last_done_ns;
	bool last_failed;
	/* The frame whose submits are being collected. */
	uint32_t frame_submits;
	bool frame_broken;
	bool frame_uncounted;
};

static inline bool
etnaviv_jobs_have_room(const struct etnaviv_jobs *jobs)
{
	return jobs->count < JOBS_CAPACITY;
}

/** Takes over `fence_fd`. Without a fence or without room it is a loss. */
void etnaviv_jobs_add_submit(struct etnaviv_jobs *jobs, int64_t time_ns,
			     int fence_fd, uint32_t sequence);
void etnaviv_jobs_add_swap(struct etnaviv_jobs *jobs, int64_t time_ns,
			   uint32_t key, int64_t frame);

/** Writes the rows of whatever has finished. Never waits. */
void etnaviv_jobs_collect(struct etnaviv_jobs *jobs);

/** Drops whatever has not. */
void etnaviv_jobs_clear(struct etnaviv_jobs *jobs);
