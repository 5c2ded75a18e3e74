/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/model.h"

/* The state of the system around a frame: clocks, heat, traffic and power. */

void system_model_init(struct system_model *system,
		       const struct analysis *analysis);
void system_model_finish(struct system_model *system);

/** The reading in force at this time, or NAN. */
double readings_at(const struct readings *readings, int64_t time_ns);

/** The mean over time of readings that each hold until the next, or NAN. */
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

/** The other process that used most CPU in this stretch, or NULL. */
const char *system_cpu_rival(const struct system_model *system, int64_t own_pid,
			     int64_t start_ns, int64_t end_ns, int64_t *pid);

/** When the first reading after this time was taken, or VPD_MAX_TIME_NS. */
int64_t readings_next_ns(const struct readings *readings, int64_t time_ns);
