/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/clock.h"

/*
 * The guest runs an instruction a nanosecond. A system call is slow for qemu
 * and a NOP is free, so the clock is read only as the time left halves.
 */
#define BURN_SPIN_NS 250

static inline void
burn_cpu(int64_t length_ns)
{
	const int64_t end_ns =
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + length_ns;

	for (int64_t left_ns = length_ns; left_ns > 0;
	     left_ns = end_ns - clock_read_ns(CLOCK_THREAD_CPUTIME_ID)) {
		for (int64_t spent_ns = 0; spent_ns < left_ns / 2;
		     spent_ns += BURN_SPIN_NS)
			__asm__ volatile(".rept 250; nop; .endr");
	}
}
