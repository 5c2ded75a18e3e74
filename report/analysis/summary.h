/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/analysis.h"

/* Figures for the whole run, where the page has a chart or a long table. */

/** Both NAN if not measured. */
struct range {
	double lowest, highest;
};

struct system_summary {
	struct range celsius, cpu_mhz, gpu_mhz;
	/* Reads and writes together; the peak is what the memory can carry. */
	double mean_mb_per_s, highest_mb_per_s, peak_mb_per_s;
};

struct system_summary summarise_system(const struct vpd_recording *recording);

#define COSTLIEST_PROGRAMS 5U

struct program_cost {
	int64_t program;
	double gpu_ms;
	double percent; /* of the surface's measured draws */
};

/** By `record --per-draw`, costliest first. Returns how many there are. */
size_t costliest_programs(const struct surface_analysis *surface,
			  struct program_cost costs[COSTLIEST_PROGRAMS]);
