/* SPDX-License-Identifier: MIT */
#pragma once

#include <time.h>

#include "vpd/util.h"

static inline int64_t
ns_from_timespec(const struct timespec *time)
{
	return (int64_t)time->tv_sec * NS_PER_S + time->tv_nsec;
}

static inline struct timespec
timespec_from_ns(int64_t time_ns)
{
	return (struct timespec){ .tv_sec = (time_t)(time_ns / NS_PER_S),
				  .tv_nsec = (long)(time_ns % NS_PER_S) };
}

/** A system call on an i.MX6, so count them. 0 if the clock is gone. */
static inline int64_t
clock_read_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return ns_from_timespec(&now);
}

static inline int64_t
clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}
