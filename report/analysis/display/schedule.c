/* SPDX-License-Identifier: MIT */
/* Counts the vblanks from each frame to the next on the display. */
#include <math.h>

#include "report/analysis/display/shown.h"
#include "report/analysis/display/split.h"
#include "vpd/alloc.h"

#define MAX_VBLANKS 1e9
#define LATENCY_SAMPLES 4095U

static uint32_t
whole_vblanks(double periods)
{
	return (uint32_t)fmax(1, fmin(periods, MAX_VBLANKS));
}

static void
count_between_frames(const struct display *display,
		     const struct vpd_column *shown, uint32_t *vblanks)
{
	const double period_ms = display_period_ms(display);
	int64_t last_ns = VPD_NONE;
	double unseen = 0; /* frames that may each have had their vblanks */

	for (size_t row = 0; row < display->frames.count; row++) {
		const int64_t shown_ns = vpd_column_get(shown, row);

		if (display->gaps.flags[row] & FRAME_BREAKS)
			last_ns = VPD_NONE;
		if (shown_ns == VPD_NONE) {
			if (!(display->gaps.flags[row] & FRAME_DISCARDED))
				unseen += ceil(frame_budget_ms(display, row) /
						       period_ms -
					       SAME_RATE_SHARE);
			continue;
		}
		if (last_ns != VPD_NONE)
			vblanks[row] = whole_vblanks(
				round(between_ms(last_ns, shown_ns) /
				      period_ms) -
				unseen);
		last_ns = shown_ns;
		unseen = 0;
	}
}

/* A frame sooner than its swap interval shows that the last tick was late. */
static void
even_out_late_ticks(const struct frames *frames, uint32_t *vblanks)
{
	for (size_t row = 1; row + 1 < frames->count; row++) {
		const uint32_t interval = vblanks[row - 1];
		uint32_t late;

		if (vblanks[row] <= interval || !vblanks[row + 1] ||
		    vblanks[row + 1] >= interval ||
		    interval != vpd_column_get(frames->swap_interval, row + 1))
			continue;
		late = MIN(vblanks[row] - interval,
			   interval - vblanks[row + 1]);
		vblanks[row] -= late;
		vblanks[row + 1] += late;
	}
}

/* A compositor that a commit wakes sleeps on until its time to repaint. */
static double
sleep_for_slot_ms(const struct display *display, size_t row)
{
	if (display->route.commit_count == 0)
		return 0;
	return fmax(frame_own_sleep_ms(&display->frames, row) +
			    length_ms(display->frames.display_wait, row) -
			    length_ms(&display->gaps.idle, row),
		    0);
}

/* After idle time a frame is due from the moment that the application wakes. */
static uint32_t
count_after_idle(const struct display *display, size_t row, int64_t shown_ns)
{
	const struct frames *frames = &display->frames;
	const double period_ms = display_period_ms(display);
	const double awake_ms = ms_from_ns(frame_awake_ns(display, row));
	const struct split split = frame_split(frames, row);
	const double gate_ms = fmin(display->route.waits_before_swap
					    ? split.ms[SHARE_DISPLAY]
					    : sleep_for_slot_ms(display, row),
				    period_ms);
	double shown_ms = awake_ms - gate_ms;

	if (shown_ns != VPD_NONE && !display->route.pipeline->is_composited)
		shown_ms += fmax(
			between_ms(frame_end_ns(frames, row), shown_ns), 0);
	return whole_vblanks(
		fmax(ceil((awake_ms - gate_ms - split.ms[SHARE_SWAP_SLEEP]) /
				  period_ms -
			  EARLY_PERIODS),
		     floor(shown_ms / period_ms - EARLY_PERIODS)));
}

/* A swap's return can be seen late, so the very least are passed over. */
static double
least_latency_ms(const struct display *display, const struct vpd_column *shown)
{
	const size_t step = rows_step(0, shown->count, LATENCY_SAMPLES);
	double latencies_ms[LATENCY_SAMPLES];
	size_t count = 0;

	for (size_t row = 0; row < shown->count; row += step) {
		if (vpd_column_get(shown, row) != VPD_NONE)
			latencies_ms[count++] =
				between_ms(frame_handover_ns(display, row),
					   vpd_column_get(shown, row));
	}
	return fmax(stats_quantile(latencies_ms, count, LEAST_LATENCY_QUANTILE),
		    0);
}

struct schedule
schedule_find(const struct display *display)
{
	const struct frames *frames = &display->frames;
	const enum tick tick = display->refresh.tick;
	struct schedule schedule = {
		.vblanks = xcalloc(frames->count, sizeof(*schedule.vblanks)),
	};
	const struct vpd_column *shown = &schedule.placed;

	if (!display->refresh.on_grid)
		return schedule;
	schedule.is_modelled = tick <= TICK_FIRST_GL;
	if (schedule.is_modelled)
		schedule.placed = shown_by_queue(display);
	else if (tick != TICK_SHOWN)
		schedule.placed = shown_by_calls(display);
	else
		shown = &frames->presented;

	count_between_frames(display, shown, schedule.vblanks);
	if (schedule.is_modelled)
		even_out_late_ticks(frames, schedule.vblanks);
	for (size_t row = 0; row < frames->count; row++) {
		if ((display->gaps.flags[row] & FRAME_BREAKS) == FRAME_IDLE)
			schedule.vblanks[row] = count_after_idle(
				display, row, vpd_column_get(shown, row));
	}
	schedule.least_latency_ms = least_latency_ms(display, shown);
	return schedule;
}
