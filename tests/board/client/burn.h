/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/clock.h"

/* Reading a clock is slow for qemu, so most of the time goes into this. */
#define BURN_SPINS 10000

static inline void
burn_cpu(int64_t length_ns)
{
	int64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + length_ns;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (int i = 0; i < BURN_SPINS; i++)
			__asm__ volatile(".rept 8; nop; .endr");
}
