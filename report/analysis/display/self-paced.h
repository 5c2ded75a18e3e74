/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/display.h"

/** Frames that follow a steady clock of the application's own. */
struct self_paced {
	size_t first_row;
	size_t end_row;
	double video_ms; /* between pictures, or 0 if it is no video's rate */
};

/** Finds the first such stretch from `first_row` on. */
bool self_paced_find(const struct display *display, size_t first_row,
		     struct self_paced *stretch);
