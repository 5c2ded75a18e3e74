/* SPDX-License-Identifier: MIT */
/* The baseline against which a stall is seen. */
#include <string.h>

#include "report/analysis/blame/blame.h"

const struct phase *
blame_phase_of(const struct blame *blame, size_t row)
{
	const struct paces *paces = &blame->display.paces;
	size_t low = 0;
	size_t high = paces->count - 1;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (paces->phases[middle].end_row <= row)
			low = middle + 1;
		else
			high = middle;
	}
	return &paces->phases[low];
}

static bool
is_ordinary(const struct display *display, size_t row)
{
	return frame_awake_ns(display, row) > 0 &&
	       vpd_column_get(&display->misses.in_stall, row) == VPD_NONE;
}

static void
find_medians(const struct display *display, struct usual *usual)
{
	const size_t step =
		rows_step(usual->first_row, usual->end_row, USUAL_SAMPLES);
	double samples_ms[LEG_COUNT][STEP_COUNT][USUAL_SAMPLES];
	size_t uses[LEG_COUNT][STEP_COUNT] = { { 0 } };
	size_t count = 0;
	struct legs legs;

	for (size_t row = usual->first_row; row < usual->end_row; row += step) {
		if (!is_ordinary(display, row))
			continue;
		frame_legs(display, row, &legs);
		for (enum leg leg = 0; leg < LEG_COUNT; leg++) {
			for (enum step kind = 0; kind < STEP_COUNT; kind++) {
				samples_ms[leg][kind][count] =
					legs.ms[leg][kind];
				uses[leg][kind] += legs.ms[leg][kind] > 0;
			}
		}
		count++;
	}
	for (enum leg leg = 0; leg < LEG_COUNT; leg++) {
		for (enum step kind = 0; kind < STEP_COUNT; kind++)
			usual->ms[leg][kind] =
				2 * uses[leg][kind] > count
					? stats_quantile(samples_ms[leg][kind],
							 count, 0.5)
					: 0;
	}
}

const struct usual *
blame_usual(const struct blame *blame, size_t row)
{
	const struct phase *phase = blame_phase_of(blame, row);
	const size_t end = MIN(phase->end_row,
			       row + USUAL_FRAMES -
				       (row - phase->first_row) % USUAL_FRAMES);
	const size_t first = end - MIN(end - phase->first_row, USUAL_FRAMES);
	struct usual *usual = blame->last_usual;

	if (usual->first_row != first || usual->end_row != end) {
		usual->first_row = first;
		usual->end_row = end;
		find_medians(&blame->display, usual);
		usual->elapsed_ms =
			frames_typical_ms(&blame->display, first, end, 0.25);
		usual->gpu = gpu_time_usual(&blame->display.frames, first, end);
	}
	return usual;
}
