/* SPDX-License-Identifier: MIT */
/* Works out display times from a framebuffer's pans and vsync waits. */
#include <math.h>

#include "report/analysis/display/gpu-time.h"
#include "report/analysis/display/grid.h"
#include "report/analysis/display/shown.h"

/* The flip that a pan waits for. */
enum pan_wait {
	PAN_OWN,      /* DRM's fbdev */
	PAN_PREVIOUS, /* the i.MX6 */
	PAN_EARLIER,  /* a driver that queues two */
};

static double
periods_between_pans(const struct display *display, size_t row,
		     size_t later_row)
{
	const struct vpd_column *pans = &display->frames.pans;

	if (!length_ns(pans, row) || !length_ns(pans, later_row))
		return NAN;
	return (length_ms(pans, later_row) - length_ms(pans, row)) /
	       display_period_ms(display);
}

/* After a wait for vsync, no earlier flip is left to wait for. */
static enum pan_wait
find_pan_wait_after_vsync(const struct display *display)
{
	const struct frames *frames = &display->frames;
	size_t on_later_vblank = 0;

	for (size_t row = 0; row < frames->pans.count; row++) {
		const double periods = (length_ms(&frames->pans, row) -
					length_ms(&frames->vsync_waits, row)) /
				       display_period_ms(display);

		on_later_vblank += fabs(periods - fmax(round(periods), 1)) <
				   GRID_TOLERANCE_PERIODS;
	}
	return 2 * on_later_vblank > frames->pans.count ? PAN_OWN
							: PAN_PREVIOUS;
}

/* Only the first pans and the late ones show it. */
static enum pan_wait
find_pan_wait(const struct display *display)
{
	size_t late = 0;
	size_t on_grid = 0;
	size_t overtaken = 0;

	if (display->refresh.tick == TICK_VSYNC_WAIT)
		return find_pan_wait_after_vsync(display);
	for (size_t row = 1; row < display->frames.pans.count; row++) {
		const double periods =
			periods_between_pans(display, row - 1, row);

		if (row > 1 ? !(periods > GAP_PERIODS + EARLY_PERIODS)
			    : isnan(periods))
			continue;
		late++;
		on_grid += fabs(periods - fmax(round(periods), 1)) <
			   GRID_TOLERANCE_PERIODS;
		overtaken += periods_between_pans(display, row > 1 ? row : 0,
						  row > 1 ? row + 2 : 2) < 1;
	}
	if (3 * overtaken > late)
		return PAN_EARLIER;
	return 2 * on_grid > late ? PAN_OWN : PAN_PREVIOUS;
}

/*
 * A pan is shown at the next vblank, and the next pan cannot end before that.
 * This settles a pan that ended too close to a vblank to tell its side.
 */
static double
line_after_pan(const struct grid *grid, size_t row, double last_line)
{
	const struct vpd_column *pans = &grid->display->frames.pans;
	const double periods = grid_periods_at(grid, vpd_column_get(pans, row));
	const int64_t next_ns = vpd_column_get(pans, row + 1);
	const double earliest = floor(periods - GRID_ERROR_PERIODS) + 1;
	const double latest = floor(periods + GRID_ERROR_PERIODS) + 1;

	if (fabs(periods - last_line) < 2 * GRID_TOLERANCE_PERIODS)
		return last_line + 1;
	if (next_ns != VPD_NONE &&
	    grid_periods_at(grid, next_ns) + GRID_TOLERANCE_PERIODS < latest)
		return earliest;
	return latest;
}

static double
line_in_queue(const struct grid *grid, int64_t pan_ns, double last_line)
{
	const double periods = grid_periods_at(grid, pan_ns);

	return fmax(floor(periods) + 1,
		    fmin(last_line + 1,
			 floor(periods + GRID_TOLERANCE_PERIODS) + 2));
}

static bool
swap_waited_for_gpu(const struct display *display, size_t row)
{
	return length_ms(display->frames.gpu_wait_in_swap, row) > WAITED_MS / 2;
}

/* Whether the swap after this frame's found the GPU still on this frame. */
static bool
holds_up_next_swap(const struct display *display, size_t row)
{
	const struct system *system = display->frames.system;
	const int64_t start_ns = frame_end_ns(&display->frames, row);
	int64_t end_ns;
	struct gpu_work work;

	if (row + 1 >= display->frames.count ||
	    !swap_waited_for_gpu(display, row + 1))
		return false;
	end_ns = frame_swap_call_ns(&display->frames, row + 1);
	if (readings_at(&system->gpu_power, end_ns) == 0)
		return !(display->gaps.flags[row + 1] & FRAME_IDLE) &&
		       readings_at(&system->gpu_power,
				   start_ns + (end_ns - start_ns) / 2) == 0;
	return gpu_work_between(system->gpu, start_ns, end_ns,
				display->frames.pid, &work) &&
	       (double)work.busy_ns >
		       NEVER_RESTED_SHARE * (double)(end_ns - start_ns);
}

/* A usual frame's, as far as the readings allow that. */
static int64_t
work_after_swap_ns(const struct display *display, size_t row)
{
	const int64_t usual_ns = ns_from_ms(
		gpu_time_usual(&display->frames, row - MIN(row, USUAL_SAMPLES),
			       row + 1)
			.own_ms);
	struct gpu_work work;

	if (row + 1 >= display->frames.count ||
	    !gpu_work_between(display->frames.system->gpu,
			      frame_end_ns(&display->frames, row),
			      frame_swap_call_ns(&display->frames, row + 1),
			      display->frames.pid, &work))
		return usual_ns;
	return MAX(MIN(usual_ns, work.busy_ns + work.error_ns / 2),
		   work.busy_ns - work.error_ns / 2);
}

static int64_t
drawn_ns(const struct display *display, size_t row)
{
	const struct frames *frames = &display->frames;

	if (holds_up_next_swap(display, row))
		return frame_end_ns(&display->frames, row + 1);
	if (!frames->is_software &&
	    vpd_column_get(&frames->gpu_done, row) >
		    frame_swap_call_ns(&display->frames, row))
		return vpd_column_get(&frames->gpu_done, row);
	if (row > 0 && holds_up_next_swap(display, row - 1))
		return frame_end_ns(&display->frames, row) +
		       work_after_swap_ns(display, row);
	return swap_waited_for_gpu(display, row)
		       ? frame_end_ns(&display->frames, row)
		       : frame_swap_call_ns(&display->frames, row);
}

/* With no pan, a frame is whole on the screen once the GPU is done with it. */
static double
line_after_drawing(const struct grid *grid, size_t row)
{
	const double call_periods = grid_periods_at(
		grid, frame_swap_call_ns(&grid->display->frames, row));
	const double drawn_periods =
		grid_periods_at(grid, drawn_ns(grid->display, row));

	return floor(fmax(call_periods + GRID_ERROR_PERIODS,
			  drawn_periods - PROMPT_PERIODS)) +
	       1;
}

struct vpd_column
shown_by_calls(const struct display *display)
{
	struct vpd_column shown = { 0 };
	const struct vpd_column *pans = &display->frames.pans;
	const enum pan_wait wait = find_pan_wait(display);
	struct grid grid = grid_locked(display);
	double last_line = -INFINITY;

	for (size_t row = 0; row < display->frames.count; row++) {
		const int64_t pan_ns = vpd_column_get(pans, row);
		double line;

		grid_step(&grid, row);
		/* Nothing says when the very first frame's swap began. */
		if (!pans->count &&
		    vpd_column_get(display->frames.in_swap, row) == VPD_NONE &&
		    display->frames.has_split)
			continue;
		if (!pans->count)
			line = line_after_drawing(&grid, row);
		else if (pan_ns == VPD_NONE)
			continue;
		else if (wait == PAN_OWN)
			line = floor(grid_periods_at(&grid, pan_ns) +
				     GRID_TOLERANCE_PERIODS);
		else if (wait == PAN_PREVIOUS)
			line = line_after_pan(&grid, row, last_line);
		else
			line = line_in_queue(&grid, pan_ns, last_line);
		last_line = line;
		vpd_column_set(&shown, row, grid_line_ns(&grid, line));
	}
	return shown;
}
