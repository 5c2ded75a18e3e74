// SPDX-License-Identifier: MIT
/*
 * Preloaded into a KMS program, it writes "shown NS" to $FLIP_LOG for each flip
 * that the kernel completes. Every $SPIKE_EVERY flips, one is 20 to 60 ms late.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xf86drm.h>

#include "capture/clock.h"

static drmEventContext own;
static volatile unsigned int sink;

static __attribute__((noinline)) void
planted_spike(int64_t length_ns)
{
	const int64_t end_ns = clock_now_ns() + length_ns;

	while (clock_now_ns() < end_ns) {
		for (unsigned int i = 0; i < 20000; i++)
			sink += i;
	}
}

static void
log_flip(int fd, unsigned int sequence, unsigned int time_s,
	 unsigned int time_us, void *data)
{
	static FILE *log;
	static long flips;
	const char *every = getenv("SPIKE_EVERY");

	if (!log) {
		const char *path = getenv("FLIP_LOG");

		log = path ? fopen(path, "w") : NULL;
		if (!log)
			abort();
		setlinebuf(log);
	}
	fprintf(log, "shown %" PRId64 "\n",
		(int64_t)(time_s * NS_PER_S + time_us * NS_PER_US));
	if (every && ++flips % strtol(every, NULL, 10) == 0)
		planted_spike((20 + flips * 7 % 41) * NS_PER_MS);
	own.page_flip_handler(fd, sequence, time_s, time_us, data);
}

int
drmHandleEvent(int fd, drmEventContextPtr context)
{
	int (*next)(int, drmEventContextPtr) =
		dlsym(RTLD_NEXT, "drmHandleEvent");

	own.page_flip_handler = context->page_flip_handler;
	return next(fd, &(drmEventContext){ .version = 2,
					    .page_flip_handler = log_flip });
}
