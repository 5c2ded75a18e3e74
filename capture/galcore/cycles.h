/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Busy time from readings of a core's total and idle cycles. Nobody tells the
 * rate of the clock, so the meter learns it, and refuses a pair of readings
 * that does not fit it: the clock stopped, or something zeroed a register.
 */

/** How far apart the two registers and the time may have been read. */
#define CYCLE_READING_SKEW_NS 100000

struct cycle_reading {
	int64_t time_ns;
	uint32_t total;
	uint32_t idle;
};

struct cycle_meter {
	struct cycle_reading last; /* its time is 0 before the first */
	/* The run of intervals at one rate that the latest belongs to. */
	double run_cycles;
	double run_ns;
	/* The latest interval, if it did not belong. */
	double stray_cycles;
	double stray_ns;
};

enum cycle_result {
	CYCLES_LEARNING,
	CYCLES_MEASURED,
	CYCLES_MISFIT,
};

/** When measured, `busy_ns` is of the time since the reading before. */
enum cycle_result cycle_meter_add(struct cycle_meter *meter,
				  const struct cycle_reading *reading,
				  int64_t *busy_ns);
