/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/system/history.h"

/** A row of VPD_TABLE_THREADS. */
struct look {
	int64_t drawer_pid;
	int64_t tid;
	size_t row;
	int64_t since_ns; /* the round before */
	int64_t time_ns;
	int64_t run_ns;   /* when this unbroken run of rounds began */
	int64_t until_ns; /* and when it ended */
};

/** Fills in a thread's name and spans from its looks, which are in order. */
void history_add_looks(struct history *thread, const struct activity *activity,
		       const struct look *looks, size_t count);
