/* SPDX-License-Identifier: MIT */
#include "report/analysis/inquiry.h"

#include <math.h>

#define LEAD_ROWS 16U

struct excess
inquiry_excess(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	struct excess excess = { 0 };
	double peaks_ms[SHARE_COUNT] = { 0 };

	for (size_t row = first_row; row <= inquiry->stall->late_row; row++) {
		const struct split split = frame_split(surface, row);

		for (size_t share = 0; share < SHARE_COUNT; share++) {
			const double more_ms = fmax(
				split.ms[share] - inquiry->usual->ms[share], 0);

			excess.sum.ms[share] += more_ms;
			if (more_ms >= peaks_ms[share]) {
				peaks_ms[share] = more_ms;
				excess.peak_rows[share] = row;
			}
		}
	}
	return excess;
}

struct suspect
inquiry_suspect(const struct inquiry *inquiry, size_t row)
{
	return (struct suspect){
		.surface = inquiry->surface,
		.first_row = row,
		.end_row = row + 1,
		.split = frame_split(inquiry->surface, row),
		.usual = inquiry->usual,
		.budget_ms = surface_budget_ms(inquiry->surface, row),
	};
}

size_t
inquiry_reach_back(const struct inquiry *inquiry, size_t rows)
{
	const size_t earliest =
		inquiry->stall->late_row - MIN(rows, inquiry->stall->reach);
	size_t row = inquiry->stall->late_row;

	while (row > earliest &&
	       !(inquiry->surface->flags[row] &
		 (FRAME_IDLE | FRAME_PAUSE | FRAME_AFTER_GAP)))
		row--;
	return row;
}

size_t
inquiry_since_last_wait(const struct inquiry *inquiry)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct surface_model *model = surface->model;
	const size_t earliest = inquiry_reach_back(inquiry, UINT8_MAX);
	size_t row = inquiry->stall->late_row;

	/* These ticks come before their frame's swap, so they tell of the last.
	 */
	if (row > earliest &&
	    (model->tick == TICK_FIRST_GL || model->tick == TICK_SWAP_CALL))
		row--;
	for (; row > earliest && model->has_split; row--) {
		const struct split split = frame_split(surface, row);
		const double outside_ms =
			split.ms[SHARE_DISPLAY] +
			(model->waits_outside_swap ? split.ms[SHARE_ASLEEP]
						   : 0);

		if (outside_ms > 2 * WAITED_MS ||
		    frame_split(surface, row - 1).ms[SHARE_SWAP_SLEEP] >
			    2 * WAITED_MS)
			break;
	}
	return row;
}

double
inquiry_gpu_excess_ms(const struct inquiry *inquiry,
		      const struct excess *excess)
{
	const struct gpu_cost *gpu = &inquiry->gpu;
	const double measured_ms = gpu->own_ms + gpu->others_ms -
				   gpu->usual_own_ms - gpu->usual_others_ms -
				   gpu->error_ms;

	if (inquiry->surface->model->system->is_galcore)
		return gpu->known ? fmax(measured_ms, 0) : 0;
	return fmax(gpu->known ? measured_ms : 0,
		    excess->sum.ms[SHARE_GPU_WAIT]);
}

/* How long before the frame ahead of it was shown this one's swap ended. */
static double
lead_ms(const struct surface_analysis *surface, size_t row)
{
	const int64_t ahead_ns =
		row ? vpd_column_get(&surface->shown, row - 1) : VPD_NONE;

	return ahead_ns == VPD_NONE
		       ? NAN
		       : ms_from_ns(ahead_ns - frame_end_ns(surface, row));
}

static double
usual_lead_ms(const struct surface_analysis *surface, size_t late_row)
{
	double leads_ms[LEAD_ROWS];
	size_t count = 0;

	for (size_t row = late_row - MIN(late_row, LEAD_ROWS); row < late_row;
	     row++) {
		leads_ms[count] = lead_ms(surface, row);
		count += !isnan(leads_ms[count]) &&
			 surface->model->vblanks[row] == 1;
	}
	return count > LEAD_ROWS / 2 ? stats_quantile(leads_ms, count, 0.5)
				     : NAN;
}

bool
inquiry_was_in_time(const struct inquiry *inquiry)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct frame_columns *columns = &surface->model->columns;
	const struct gpu_cost *gpu = &inquiry->gpu;
	const size_t row = inquiry->stall->late_row;
	const double gpu_ms = gpu->own_ms + gpu->others_ms;

	if (!inquiry->stall->missed || !surface->model->has_split ||
	    !frame_is_active(surface, row))
		return false;
	/* A compositor's deadline is not known, but the usual frame meets it.
	 */
	if (surface->model->is_composited)
		return lead_ms(surface, row) + LEAST_EXCESS_MS >
			       usual_lead_ms(surface, row) &&
		       gpu_ms < gpu->usual_own_ms + gpu->usual_others_ms +
					LEAST_EXCESS_MS;
	return lead_ms(surface, row) + length_ms(columns->in_swap, row) +
		       (1 - SPARE_PERIODS) * inquiry->period_ms >
	       length_ms(columns->cpu_in_swap, row) +
		       length_ms(columns->runqueue, row) +
		       fmax(gpu_ms,
			    frame_split(surface, row).ms[SHARE_GPU_WAIT]);
}
