/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/self-paced.h"

#include <math.h>

#include "report/analysis/display/gpu-time.h"
#include "report/analysis/display/split.h"
#include "report/analysis/display/stretch.h"

/* Two frames together, since a swap may wait for 1 vblank and then for 2. */
static enum vote
sleeps_between_frames(const void *voter, size_t row)
{
	const struct display *display = voter;
	const struct frames *frames = &display->frames;
	const double frame_ms = frame_elapsed_ms(frames, row);
	const double pair_ms = frame_ms + frame_elapsed_ms(frames, row - 1);

	if (frame_ms <= 0)
		return VOTE_NEITHER;
	return pair_ms > 2 * GAP_PERIODS * display_period_ms(display) &&
			       frame_ms < SPARSE_MS &&
			       frame_own_sleep_ms(frames, row) > LEAST_MS
		       ? VOTE_FOR
		       : VOTE_AGAINST;
}

/* Of those that lie within this share of the median, if most do; or else 0. */
static double
mean_of_agreeing(double *values, size_t count, double share)
{
	const double median = stats_quantile(values, count, 0.5);
	double sum = 0;
	size_t agreeing = 0;

	for (size_t i = 0; i < count; i++) {
		if (fabs(values[i] - median) > share * median)
			continue;
		sum += values[i];
		agreeing++;
	}
	return 4 * agreeing > 3 * count ? sum / (double)agreeing : 0;
}

/* The mean of the intervals between such moments if they agree, or else 0. */
static double
steady_interval_ms(const struct frames *frames, const struct stretch *stretch,
		   int64_t (*moment_ns)(const struct frames *frames,
					size_t row))
{
	const size_t step =
		rows_step(stretch->first_row, stretch->end_row, HABIT_FRAMES);
	double intervals_ms[HABIT_FRAMES];
	double exact_ms;
	size_t count = 0;

	for (size_t row = stretch->first_row + 1; row < stretch->end_row;
	     row += step)
		intervals_ms[count++] = between_ms(moment_ns(frames, row - 1),
						   moment_ns(frames, row));
	/* Frames that catch up after a stall would shift an exact clock's. */
	exact_ms = mean_of_agreeing(intervals_ms, count, VIDEO_TOLERANCE_SHARE);
	return exact_ms > 0 ? exact_ms
			    : mean_of_agreeing(intervals_ms, count,
					       SELF_PACED_SHARE);
}

/* kmssink waits until a picture is shown, and then for the next one's time. */
static double
own_flip_wait_ms(const struct frames *frames, const struct split *split)
{
	return frames->has_flips || frames->pans.count
		       ? split->ms[SHARE_DISPLAY] + split->ms[SHARE_SWAP_SLEEP]
		       : 0;
}

/* A player sleeps through a vblank, and waits for no thread, GPU or flip. */
static bool
waits_for_its_time(const struct display *display, size_t row)
{
	const struct frames *frames = &display->frames;
	const int64_t start_ns = frame_start_ns(frames, row);
	const int64_t call_ns = frame_swap_call_ns(frames, row);
	const int64_t flip_ns = vpd_column_get(&frames->presented, row - 1);
	const struct split split = frame_split(frames, row);
	const struct gpu_time gpu = gpu_time_between(frames, start_ns, call_ns);
	double free_ms = split.ms[SHARE_TIMER];
	struct activity_holders holders;

	activity_follow(frames->system->activity, frames->stream, start_ns,
			call_ns,
			frames->is_client ? VPD_NONE
					  : ns_from_ms(split.ms[SHARE_ASLEEP]),
			&holders);
	for (size_t i = 0; i < holders.count; i++) {
		const enum activity_kind kind = holders.segments[i].kind;

		if (kind == ACTIVITY_EVENT_LOOP || kind == ACTIVITY_SLEEP ||
		    kind == ACTIVITY_LOCK || kind == ACTIVITY_NOT_SEEN)
			free_ms += ms_from_ns(holders.segments[i].ns);
	}
	if (free_ms > 2 * LEAST_MS && !frames->has_gl_calls)
		free_ms += own_flip_wait_ms(frames, &split);
	if (free_ms < (1 + GRID_TOLERANCE_PERIODS) * display_period_ms(display))
		return false;
	if (2 * split.ms[SHARE_TIMER] > free_ms)
		return true;
	if (flip_ns != VPD_NONE)
		return between_ms(flip_ns, start_ns) + free_ms > 2 * LEAST_MS;
	return frames->is_software ||
	       (frames->pans.count && !frames->has_gl_calls) ||
	       (gpu.is_known && !gpu_was_working(frames, start_ns, call_ns));
}

/*
 * A fixed sleep that the display rounds up to two vblanks gives 30 fps too. But
 * a player's sleep takes up all jitter, and a fixed one passes it on.
 */
static bool
follows_a_clock(const struct display *display, const struct stretch *stretch,
		double interval_ms)
{
	const struct frames *frames = &display->frames;
	const size_t step =
		rows_step(stretch->first_row, stretch->end_row, HABIT_FRAMES);
	const double periods = interval_ms / display_period_ms(display);
	size_t waits = 0;
	size_t steadier = 0;
	size_t count = 0;

	for (size_t row = stretch->first_row + 1; row < stretch->end_row;
	     row += step, count++) {
		const struct split split = frame_split(frames, row);
		const double sleep_change_ms =
			frame_own_sleep_ms(frames, row) -
			frame_own_sleep_ms(frames, row - 1);

		waits += split.ms[SHARE_SWAP_SLEEP] + split.ms[SHARE_DISPLAY] >
			 LEAST_MS;
		steadier += fabs(between_ms(frame_woke_ns(display, row - 1),
					    frame_woke_ns(display, row)) -
				 interval_ms) < fabs(sleep_change_ms);
	}
	return fabs(periods - round(periods)) > GRID_TOLERANCE_PERIODS ||
	       2 * waits < count || 3 * steadier > 2 * count;
}

static bool
is_video(const struct display *display, const struct stretch *stretch,
	 double interval_ms)
{
	static const double rates_fps[] = { 24, 25, 30 };
	const size_t step =
		rows_step(stretch->first_row, stretch->end_row, USUAL_SAMPLES);
	bool has_rate = false;
	size_t tried = 0;
	size_t waited = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(rates_fps); i++)
		has_rate |= fabs(interval_ms * rates_fps[i] / MS_PER_S - 1) <
			    VIDEO_TOLERANCE_SHARE;
	for (size_t row = stretch->first_row;
	     has_rate && row < stretch->end_row; row += step, tried++)
		waited += waits_for_its_time(display, row);
	return 2 * waited > tried &&
	       follows_a_clock(display, stretch, interval_ms);
}

/*
 * A sleep that ends before the last frame is shown may be a wait for a slow
 * compositor. Seen from there, even work looks like a sleep.
 */
static bool
may_follow_compositor(const struct display *display,
		      const struct stretch *stretch)
{
	const struct frames *frames = &display->frames;
	const size_t step =
		rows_step(stretch->first_row, stretch->end_row, HABIT_FRAMES);
	size_t early = 0;
	size_t count = 0;

	for (size_t row = stretch->first_row + 1; row < stretch->end_row;
	     row += step, count++)
		early += frame_swap_call_ns(frames, row) <
			 vpd_column_get(&frames->presented, row - 1);
	return frames->is_client ||
	       (display->route.pipeline->is_composited && 2 * early > count);
}

bool
self_paced_find(const struct display *display, size_t first_row,
		struct self_paced *found)
{
	const struct frames *frames = &display->frames;
	struct stretch stretch = { .end_row = first_row };

	/* A compositor's pace is its clients'. */
	while ((frames->has_split || frames->is_client) &&
	       !display->route.commit_count &&
	       stretch.end_row < frames->count) {
		double interval_ms;

		stretch = stretch_next(sleeps_between_frames, display,
				       stretch.end_row, frames->count);
		if (stretch.frames < STEADY_FRAMES)
			continue;
		interval_ms = steady_interval_ms(frames, &stretch,
						 frame_swap_call_ns);
		if (interval_ms <= 0)
			interval_ms = steady_interval_ms(frames, &stretch,
							 frame_first_gl_ns);
		if (interval_ms <= 0)
			continue;
		*found = (struct self_paced){
			stretch.first_row, stretch.end_row,
			is_video(display, &stretch, interval_ms) ? interval_ms
								 : 0
		};
		if (found->video_ms > 0 ||
		    !may_follow_compositor(display, &stretch))
			return true;
	}
	return false;
}
