/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Values over time, each of which holds until the next. */

struct readings {
	struct reading {
		int64_t time_ns;
		int64_t length_ns; /* up to `time_ns`, for one that lasted */
		double value;
	} * items; /* in order of time */
	size_t count;
};

/** Leaves out a reading whose time is VPD_NONE. */
void readings_add(struct readings *readings, int64_t time_ns, int64_t length_ns,
		  double value);

/** The reading in force at this time, or NAN. */
double readings_at(const struct readings *readings, int64_t time_ns);

/** The mean over time, or NAN. */
double readings_mean(const struct readings *readings, int64_t start_ns,
		     int64_t end_ns);

/** The highest or lowest reading in force in this stretch, or NAN. */
double readings_highest(const struct readings *readings, int64_t start_ns,
			int64_t end_ns);
double readings_lowest(const struct readings *readings, int64_t start_ns,
		       int64_t end_ns);

/** Whether a reading with a length overlaps this stretch. */
bool readings_overlap(const struct readings *readings, int64_t start_ns,
		      int64_t end_ns);

/** When the first reading after this time was taken, or VPD_MAX_TIME_NS. */
int64_t readings_next_ns(const struct readings *readings, int64_t time_ns);
