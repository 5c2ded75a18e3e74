/* SPDX-License-Identifier: MIT */
#include "capture/courtesy.h"

#include <unistd.h>

#include "capture/clock.h"

#define PIECE_NS (500 * NS_PER_US)
#define PAUSE_NS (16 * NS_PER_MS)
/* Past this, the start of the recording matters more. */
#define LONGEST_NS (800 * NS_PER_MS)

static _Thread_local int64_t until_ns; /* 0 while it does not pause */
static _Thread_local int64_t piece_cpu_ns;

void
courtesy_begin(void)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) == 1)
		until_ns = clock_now_ns() + LONGEST_NS;
}

void
courtesy_end(void)
{
	until_ns = 0;
}

void
courtesy_pause(void)
{
	const struct timespec pause = timespec_from_ns(PAUSE_NS);

	if (until_ns == 0 ||
	    clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - piece_cpu_ns < PIECE_NS)
		return;
	clock_nanosleep(CLOCK_MONOTONIC, 0, &pause, NULL);
	piece_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	if (clock_now_ns() > until_ns)
		courtesy_end();
}
