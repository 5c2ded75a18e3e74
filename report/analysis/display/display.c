/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/display.h"

#include <math.h>
#include <stdlib.h>

#include "report/analysis/display/gpu-time.h"
#include "report/analysis/display/split.h"

#define MAX_SWAP_INTERVAL 1000

void
display_init(struct display *display, const struct system *system,
	     const struct life *life)
{
	*display = (struct display){ .refresh.hz = NAN };
	frames_init(&display->frames, system, life);
	display->route = route_find(&display->frames);
	display->gaps = gaps_find(display);
	display->refresh = refresh_find(display);
	display->schedule = schedule_find(display);
	display->paces = paces_find(display);
	display->misses = misses_find(display);
}

void
display_finish(struct display *display)
{
	vpd_column_finish(&display->misses.in_stall);
	vpd_column_finish(&display->misses.in_phase);
	free(display->paces.phases);
	vpd_column_finish(&display->schedule.placed);
	free(display->schedule.vblanks);
	vpd_column_finish(&display->gaps.idle);
	vpd_column_finish(&display->gaps.video_intervals);
	free(display->gaps.freezes);
	free(display->gaps.flags);
	free(display->route.commits_ns);
	frames_finish(&display->frames);
}

int64_t
frame_handover_ns(const struct display *display, size_t row)
{
	const struct frames *frames = &display->frames;

	if (display->route.pipeline->hands_over_on_return)
		return frame_end_ns(frames, row);
	return frame_swap_call_ns(frames, row) +
	       MIN(length_ns(frames->cpu_in_swap, row),
		   length_ns(frames->in_swap, row));
}

/* Most programs sleep before they draw, and a few between drawing and swap. */
/* A plane has its new buffer from the commit on, before the GPU has filled it.
 */
bool
frame_waited_for_gpu(const struct display *display, size_t row)
{
	const struct frames *frames = &display->frames;
	const int64_t period_ns = ns_from_ms(display_period_ms(display));

	return gpu_was_working(frames, frame_start_ns(frames, row) - period_ns,
			       frame_end_ns(frames, row) - period_ns);
}

int64_t
frame_woke_ns(const struct display *display, size_t row)
{
	const struct frames *frames = &display->frames;
	const struct split split = frame_split(frames, row);

	if (frames->is_client)
		return frame_end_ns(frames, row);
	/* It may have lain ready for a period, or waited for the GPU unseen. */
	if (frames->is_watched)
		return frame_waited_for_gpu(display, row)
			       ? frame_start_ns(frames, row)
			       : frame_end_ns(frames, row) -
					 ns_from_ms(display_period_ms(display));
	if (2 * (length_ms(frames->before_gl, row) -
		 length_ms(frames->cpu_before_gl, row)) >=
	    split.ms[SHARE_ASLEEP] + split.ms[SHARE_TIMER] +
		    (display->route.waits_before_swap
			     ? 0
			     : 2 * split.ms[SHARE_DISPLAY]))
		return frame_first_gl_ns(frames, row);
	return frame_swap_call_ns(frames, row) -
	       (display->route.waits_before_swap
			? length_ns(frames->display_wait, row)
			: 0);
}

double
display_period_ms(const struct display *display)
{
	const double given_hz = display->frames.system->options.refresh_hz;
	const double claimed_hz = display->frames.claimed_hz;

	if (!isnan(display->refresh.hz))
		return MS_PER_S / display->refresh.hz;
	if (given_hz > 0)
		return MS_PER_S / given_hz;
	return MS_PER_S / (isnan(claimed_hz) ? NOMINAL_HZ : claimed_hz);
}

double
frame_budget_ms(const struct display *display, size_t row)
{
	const double target_fps = display->frames.system->options.target_fps;
	const double period_ms = display_period_ms(display);
	const int64_t interval = length_ns(display->frames.swap_interval, row);
	double periods;

	if (target_fps <= 0 && length_ns(&display->gaps.video_intervals, row))
		return length_ms(&display->gaps.video_intervals, row);
	if (target_fps <= 0)
		return period_ms *
		       (double)MAX(MIN(interval, MAX_SWAP_INTERVAL), 1);
	periods = MS_PER_S / target_fps / period_ms;
	if (!display->refresh.on_grid)
		return periods * period_ms;
	if (fabs(periods / round(periods) - 1) < STANDARD_TOLERANCE_SHARE)
		periods = round(periods);
	return fmax(periods, 1) * period_ms;
}

double
frames_typical_ms(const struct display *display, size_t first_row,
		  size_t end_row, double quantile)
{
	const size_t step = rows_step(first_row, end_row, HABIT_FRAMES);
	double values_ms[HABIT_FRAMES];
	size_t count = 0;

	for (size_t row = first_row; row < end_row; row += step) {
		if (frame_is_active(display, row))
			values_ms[count++] =
				frame_elapsed_ms(&display->frames, row);
	}
	return stats_quantile(values_ms, count, quantile);
}
