/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/diagnose.h"

/* What is known about one late frame, for those that look for its cause. */

#define SPARE_PERIODS 0.25
#define LEAST_EXCESS_MS 1.0

struct inquiry {
	const struct surface_analysis *surface;
	const struct stall *stall;
	const struct split *usual;
	double period_ms;
	double needed_ms; /* the least that a frame this late must have taken */
	struct gpu_cost gpu;
	bool in_time; /* it seems so, and only a large delay says otherwise */
	struct words *words;
};

struct excess {
	struct split sum;
	size_t peak_rows[SHARE_COUNT];
};

struct excess inquiry_excess(const struct inquiry *inquiry, size_t first_row);

struct suspect inquiry_suspect(const struct inquiry *inquiry, size_t row);

/** At most `rows` back, and never past an earlier stall or a break. */
size_t inquiry_reach_back(const struct inquiry *inquiry, size_t rows);

/** A wait for the display means a full queue, and clears earlier frames. */
size_t inquiry_since_last_wait(const struct inquiry *inquiry);

/** What the GPU surely took on top of the usual. */
double inquiry_gpu_excess_ms(const struct inquiry *inquiry,
			     const struct excess *excess);

/** Whether display times show that the frame was handed over in good time. */
bool inquiry_was_in_time(const struct inquiry *inquiry);

/** Nothing stands out in the frames themselves. */
enum cause diagnose_surroundings(const struct inquiry *inquiry,
				 size_t first_row);
