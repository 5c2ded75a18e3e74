/* SPDX-License-Identifier: MIT */
#include "report/analysis/system/readings.h"

#include <math.h>

#include "vpd/alloc.h"
#include "vpd/recording.h"

void
readings_add(struct readings *readings, int64_t time_ns, int64_t length_ns,
	     double value)
{
	if (time_ns != VPD_NONE)
		ARRAY_APPEND(readings->items, readings->count) =
			(struct reading){ time_ns, length_ns, value };
}

/* How many readings were taken up to this time. */
static size_t
count_until(const struct readings *readings, int64_t time_ns)
{
	size_t low = 0;
	size_t high = readings->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (readings->items[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double
readings_at(const struct readings *readings, int64_t time_ns)
{
	const size_t count = count_until(readings, time_ns);

	return count ? readings->items[count - 1].value : NAN;
}

double
readings_mean(const struct readings *readings, int64_t start_ns, int64_t end_ns)
{
	const size_t before = count_until(readings, start_ns);
	double sum = 0;
	double covered_s = 0;

	for (size_t i = before ? before - 1 : 0;
	     i < readings->count && readings->items[i].time_ns < end_ns; i++) {
		const int64_t until_ns =
			i + 1 < readings->count
				? MIN(readings->items[i + 1].time_ns, end_ns)
				: end_ns;
		const double held_s = s_from_ns(
			until_ns - MAX(readings->items[i].time_ns, start_ns));

		sum += readings->items[i].value * held_s;
		covered_s += held_s;
	}
	return covered_s > 0 ? sum / covered_s : NAN;
}

static double
extreme(const struct readings *readings, int64_t start_ns, int64_t end_ns,
	double (*choose)(double, double))
{
	double chosen = readings_at(readings, start_ns);

	for (size_t i = count_until(readings, start_ns);
	     i < readings->count && readings->items[i].time_ns <= end_ns; i++)
		chosen = choose(chosen, readings->items[i].value);
	return chosen;
}

double
readings_lowest(const struct readings *readings, int64_t start_ns,
		int64_t end_ns)
{
	return extreme(readings, start_ns, end_ns, fmin);
}

double
readings_highest(const struct readings *readings, int64_t start_ns,
		 int64_t end_ns)
{
	return extreme(readings, start_ns, end_ns, fmax);
}

int64_t
readings_next_ns(const struct readings *readings, int64_t time_ns)
{
	const size_t next = count_until(readings, time_ns);

	return next < readings->count ? readings->items[next].time_ns
				      : VPD_MAX_TIME_NS;
}

bool
readings_overlap(const struct readings *readings, int64_t start_ns,
		 int64_t end_ns)
{
	const size_t next = count_until(readings, start_ns);

	return next < readings->count &&
	       readings->items[next].time_ns - readings->items[next].length_ns <
		       end_ns;
}
