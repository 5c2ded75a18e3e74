/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/*
 * What keeps the hook's work from harming the thread that it runs on.
 *
 * All of that work is done in visits. A visit leaves errno alone and is no
 * cancellation point. Signal handlers still run during one, and may fork, jump
 * away or call the hook again. So none runs while the lock is held.
 */

struct hook_visit {
	int saved_errno;
	bool is_outermost;
};

/** False if no recorder listens or may come; there is then no visit to leave.
 */
bool hook_enter(struct hook_visit *visit);
void hook_leave(const struct hook_visit *visit);

/** Runs a statement as a visit, if a recorder listens or may come. */
#define HOOK_VISIT(statement)                                                  \
	do {                                                                   \
		struct hook_visit own_visit;                                   \
                                                                               \
		if (hook_enter(&own_visit)) {                                  \
			statement;                                             \
			hook_leave(&own_visit);                                \
		}                                                              \
	} while (0)

/** The one lock for all that threads share. It nests. Only in a visit. */
void hook_lock(void);
void hook_unlock(void);

/** Signals wait between these two, which nest. */
void guard_defer_signals(void);
void guard_allow_signals(void);

/** Returns once no other thread is in a visit, or after a second. */
void guard_wait_for_visitors(void);

/** This thread jumps away, and will not leave its visit. */
void guard_after_jump(void);

/** In the child. False if the fork cut into the hook's work. */
bool guard_after_fork(void);
