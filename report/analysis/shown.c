/* SPDX-License-Identifier: MIT */
/* Works out display times from a framebuffer's pans and vsync waits. */
#include <math.h>

#include "report/analysis/conditions.h"
#include "report/analysis/grid.h"

/* The grid is known to about this share of a period. */
#define PHASE_ERROR 0.05
#define LATE_PERIODS 1.5
#define NEVER_RESTED 0.8

/* The i.MX6 pan waits for the flip before it, and DRM's fbdev for its own. */
static bool
pan_waits_for_own_flip(const struct surface_analysis *surface)
{
	const struct vpd_column *pans = &surface->model->pans;
	ptrdiff_t votes = 0;

	/* Only a first or a late pan shows it, by still ending on the grid. */
	for (size_t row = 1; row < pans->count; row++) {
		const double periods =
			(length_ms(pans, row) - length_ms(pans, row - 1)) /
			surface_period_ms(surface);

		if (length_ns(pans, row) && length_ns(pans, row - 1) &&
		    (row == 1 || periods > LATE_PERIODS))
			votes += fabs(periods - fmax(round(periods), 1)) <
						 GRID_TOLERANCE
					 ? 1
					 : -1;
	}
	return votes > 0;
}

/*
 * A pan is shown at the next vblank, and the next pan cannot end before that.
 * This settles a pan that ended too close to a vblank to tell its side.
 */
static double
line_after_pan(const struct grid *grid, size_t row)
{
	const struct vpd_column *pans = &grid->surface->model->pans;
	const double periods = grid_periods_at(grid, vpd_column_get(pans, row));
	const int64_t next_ns = vpd_column_get(pans, row + 1);
	const double earliest = floor(periods - PHASE_ERROR) + 1;
	const double latest = floor(periods + PHASE_ERROR) + 1;

	if (next_ns != VPD_NONE &&
	    grid_periods_at(grid, next_ns) + PHASE_ERROR < latest)
		return earliest;
	return latest;
}

static bool
swap_waited_for_gpu(const struct surface_analysis *surface, size_t row)
{
	return length_ms(surface->model->columns.gpu_wait_in_swap, row) >
	       WAITED_MS / 2;
}

/* Whether the swap after this frame's found the GPU still on this frame. */
static bool
holds_up_next_swap(const struct surface_analysis *surface, size_t row)
{
	const struct system_model *system = surface->model->system;
	const int64_t start_ns = frame_end_ns(surface, row);
	int64_t end_ns;
	struct gpu_work work;

	if (row + 1 >= surface->frames->row_count ||
	    !swap_waited_for_gpu(surface, row + 1))
		return false;
	end_ns = frame_swap_call_ns(surface, row + 1);
	if (readings_at(&system->gpu_power, end_ns) == 0)
		return !(surface->flags[row + 1] & FRAME_IDLE) &&
		       readings_at(&system->gpu_power,
				   start_ns + (end_ns - start_ns) / 2) == 0;
	return gpu_work_between(system->gpu, start_ns, end_ns, surface->pid,
				&work) &&
	       (double)work.busy_ns >
		       NEVER_RESTED * (double)(end_ns - start_ns);
}

/* With no pan, a frame is whole on the screen once the GPU is done with it. */
static int64_t
drawn_ns(const struct surface_analysis *surface, size_t row)
{
	const struct surface_model *model = surface->model;

	if (holds_up_next_swap(surface, row))
		return frame_end_ns(surface, row + 1);
	if (!model->is_software &&
	    vpd_column_get(&model->gpu_done, row) != VPD_NONE)
		return vpd_column_get(&model->gpu_done, row);
	return swap_waited_for_gpu(surface, row)
		       ? frame_end_ns(surface, row)
		       : frame_swap_call_ns(surface, row);
}

void
surface_place_on_grid(struct surface_analysis *surface)
{
	const struct vpd_column *pans = &surface->model->pans;
	const bool own_flip = pan_waits_for_own_flip(surface) &&
			      surface->model->tick == TICK_PAN;
	struct grid grid = grid_locked(surface);

	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const int64_t pan_ns = vpd_column_get(pans, row);
		double line;

		grid_step(&grid, row);
		if (!pans->count)
			line = floor(grid_periods_at(&grid,
						     drawn_ns(surface, row)) +
				     PHASE_ERROR / 2) +
			       1;
		else if (pan_ns == VPD_NONE)
			continue;
		else if (own_flip)
			line = floor(grid_periods_at(&grid, pan_ns) +
				     GRID_TOLERANCE);
		else
			line = line_after_pan(&grid, row);
		vpd_column_set(&surface->shown, row, grid_line_ns(&grid, line));
	}
}
