/* SPDX-License-Identifier: MIT */
/* Preloaded, it makes a day pass in a few minutes for the recorder and its
 * client. */
#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>

#include "capture/clock.h"

#define SPEED 1000

static int64_t origin_ns;
static int (*next_clock_gettime)(clockid_t, struct timespec *);
static int (*next_ppoll)(struct pollfd *, nfds_t, const struct timespec *,
			 const sigset_t *);

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	int result;

	if (!next_clock_gettime) {
		const char *origin = getenv("FAST_CLOCK_ORIGIN_NS");

		origin_ns = origin ? strtoll(origin, NULL, 10) : 0;
		next_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	}
	result = next_clock_gettime(clock, now);
	if (clock == CLOCK_MONOTONIC)
		*now = timespec_from_ns((ns_from_timespec(now) - origin_ns) *
					SPEED);
	return result;
}

int
ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
      const sigset_t *mask)
{
	const struct timespec shorter = timespec_from_ns(
		timeout ? ns_from_timespec(timeout) / SPEED : 0);

	if (!next_ppoll)
		next_ppoll = dlsym(RTLD_NEXT, "ppoll");
	return next_ppoll(fds, count, timeout ? &shorter : NULL, mask);
}
