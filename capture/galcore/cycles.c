/* SPDX-License-Identifier: MIT */
#include "capture/galcore/cycles.h"

#include <math.h>

/* In cycles a nanosecond: from 1/64 of a slow clock to twice the fastest. */
#define SLOWEST_RATE 0.001
#define FASTEST_RATE 2.0
#define RATE_TOLERANCE 0.01

static bool
fits(double cycles, double length_ns, double known_cycles, double known_ns)
{
	double skew_ns;

	if (known_ns <= 0)
		return false;
	skew_ns = CYCLE_READING_SKEW_NS * (1 + length_ns / known_ns);
	return fabs(cycles * known_ns / known_cycles - length_ns) <=
	       RATE_TOLERANCE * length_ns + skew_ns;
}

static bool
is_plausible(double cycles, double idle_cycles, double length_ns)
{
	const double rate = cycles / length_ns;

	return rate >= SLOWEST_RATE && rate <= FASTEST_RATE &&
	       idle_cycles <= cycles + rate * CYCLE_READING_SKEW_NS;
}

/* Two intervals in a row at a new rate mean that the clock was scaled. */
static bool
follows_rate(struct cycle_meter *meter, double cycles, double length_ns)
{
	if (!fits(cycles, length_ns, meter->run_cycles, meter->run_ns)) {
		if (!fits(cycles, length_ns, meter->stray_cycles,
			  meter->stray_ns)) {
			meter->stray_cycles = cycles;
			meter->stray_ns = length_ns;
			return false;
		}
		meter->run_cycles = meter->stray_cycles;
		meter->run_ns = meter->stray_ns;
	}
	meter->run_cycles += cycles;
	meter->run_ns += length_ns;
	meter->stray_ns = 0;
	return true;
}

enum cycle_result
cycle_meter_add(struct cycle_meter *meter, const struct cycle_reading *reading,
		int64_t *busy_ns)
{
	const struct cycle_reading last = meter->last;
	/* Unsigned differences are right across a wrap. */
	const double cycles = reading->total - last.total;
	const double idle_cycles = reading->idle - last.idle;
	const double length_ns = (double)(reading->time_ns - last.time_ns);
	const bool knows_a_rate = meter->run_ns > 0 || meter->stray_ns > 0;

	meter->last = *reading;
	if (last.time_ns == 0 || length_ns <= 0)
		return CYCLES_LEARNING;
	if (!is_plausible(cycles, idle_cycles, length_ns)) {
		meter->stray_ns = 0;
		return CYCLES_MISFIT;
	}
	if (!follows_rate(meter, cycles, length_ns))
		return knows_a_rate ? CYCLES_MISFIT : CYCLES_LEARNING;
	*busy_ns = llround(length_ns * (1 - idle_cycles / cycles));
	return CYCLES_MEASURED;
}
