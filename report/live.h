/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "report/analysis/result.h"

/* What `vivscope top` shows. NAN means not measured. */

enum live_gauge {
	LIVE_GPU_KHZ,
	LIVE_GPU_64THS,
	LIVE_CPU_KHZ,
	LIVE_MILLICELSIUS,
	LIVE_GAUGE_COUNT,
};

struct live_view {
	const struct vpd_stream *system;
	struct gpu_analysis gpu;
	double gauges[LIVE_GAUGE_COUNT]; /* each holds until its next reading */
	double ddr_read_bytes_per_s;
	double ddr_write_bytes_per_s;
	char **missing; /* the names of what is not measured */
	size_t missing_count;
};

void live_view_init(struct live_view *view);
void live_view_finish(struct live_view *view);

/** Takes one interval's sorted rows, which must last while it is printed. */
void live_view_update(struct live_view *view,
		      const struct vpd_recording *interval, int64_t length_ns);

void live_print_heading(FILE *out);
void live_print_line(FILE *out, const struct live_view *view, double time_s);

/** Redraws a VT100 screen in plain ASCII, as a serial console needs. */
void live_print_screen(FILE *out, const struct live_view *view, int rows,
		       int columns);

/** Says what the sources could not measure, why, and the fix. */
void live_print_missing(FILE *out, const struct vpd_recording *recording);
