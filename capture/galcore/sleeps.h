/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/resource.h>

/**
 * How often this thread has gone to sleep. It tells a call that waited in the
 * driver from one that was preempted.
 */
static inline long
thread_sleeps(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}
