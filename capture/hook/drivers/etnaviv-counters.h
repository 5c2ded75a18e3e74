/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/etnaviv/perfmon.h"
#include "capture/hook/core/emit.h"

/*
 * --counters: every signal, read before and after each of a thread's own
 * submits. Most signals count only while such requests surround a job.
 */

/** This many submits may wait for their results. */
#define COUNTERS_SLOTS 32U

struct etnaviv_counters;

/** NULL, with the reason recorded, if this device has none. */
struct etnaviv_counters *etnaviv_counters_create(int fd, uint32_t core);
void etnaviv_counters_destroy(struct etnaviv_counters *counters);

/** In a child process, which must leave the parent's GPU memory alone. */
void etnaviv_counters_abandon(struct etnaviv_counters *counters);

/** Whether they were made for this open file and core. */
bool etnaviv_counters_suit(const struct etnaviv_counters *counters, int fd,
			   uint32_t core);

/** Adds the requests to `submit`, and returns their sequence, or 0. */
uint32_t etnaviv_counters_attach(struct etnaviv_counters *counters,
				 struct etnaviv_submit *submit);

/** Adds a submit's counts to the frame's. False if they are not in yet. */
bool etnaviv_counters_collect(struct etnaviv_counters *counters,
			      uint32_t sequence);

/** Moves the frame's counts into `row`. */
void etnaviv_counters_take(struct etnaviv_counters *counters,
			   struct hook_row *row);
