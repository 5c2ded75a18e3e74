/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/system/history.h"

/** What one thread did in a stretch. */
struct tally {
	struct history thread;
	struct habit habit;
	int64_t ns[ACTIVITY_KINDS];
	const char *calls[ACTIVITY_KINDS];
	int64_t call_ns[ACTIVITY_KINDS]; /* the longest span, which names it */
	int64_t seen_ns;
	int64_t swap_lock_ns; /* the part of ACTIVITY_LOCK inside a swap */
	int64_t error_ns;
	int64_t excess_ns; /* beyond its usual, at things that hold a frame */
};

/** Without `loop_too`, its rests and its swaps are left out. */
struct tally tally_of(const struct history *thread, int64_t start_ns,
		      int64_t end_ns, bool loop_too);

/** Whether it ends by itself, or by something outside the application. */
bool kind_is_own_doing(enum activity_kind kind);

/** The sum of those kinds. */
int64_t tally_doing_ns(const struct tally *tally);

enum activity_kind tally_longest(const struct tally *tally);
