/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/clock.h"

/** Sleeps as a driver does: in the kernel, by no call that a hook can see. */
static inline void
sleep_until(int64_t end_ns)
{
	const struct timespec end = timespec_from_ns(end_ns);
	int never_woken = 0;

	while (clock_now_ns() < end_ns)
		syscall(SYS_futex, &never_woken, FUTEX_WAIT_BITSET_PRIVATE, 0,
			&end, NULL, FUTEX_BITSET_MATCH_ANY);
}

static inline int64_t
thread_cpu_ns(void)
{
	return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static inline void
burn_cpu(int64_t length_ns)
{
	const int64_t end_ns = thread_cpu_ns() + length_ns;

	while (thread_cpu_ns() < end_ns)
		for (volatile int turn = 0; turn < 2000; turn++)
			continue;
}
