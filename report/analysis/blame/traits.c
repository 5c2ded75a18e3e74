/* SPDX-License-Identifier: MIT */
/* What the frames show as a whole: rhythms, beats and settings not honoured. */
#include <math.h>
#include <string.h>

#include "report/analysis/blame/blame.h"
#include "report/analysis/display/timer.h"

/* The period at which stalls of this cause recur, or NAN. */
static double
recurrence_s(const struct surface_analysis *surface, enum cause cause)
{
	const struct display *display = &surface->blame->display;
	const double slack_s =
		LATE_COMMIT_PERIODS * display_period_ms(display) / MS_PER_S;
	double steps_s[HABIT_FRAMES];
	int64_t last_ns = VPD_NONE;
	double median_s;
	double sum_s = 0;
	size_t count = 0;
	size_t regular = 0;

	for (size_t i = 0; i < surface->stall_count && count < HABIT_FRAMES;
	     i++) {
		const struct stall *stall = &surface->stalls[i];
		const int64_t time_ns = stall->time_ns - stall->length_ns;

		if (stall->cause != cause)
			continue;
		if (last_ns != VPD_NONE)
			steps_s[count++] =
				between_ms(last_ns, time_ns) / MS_PER_S;
		last_ns = time_ns;
	}
	if (count + 1 < RECURRENCES)
		return NAN;
	median_s = stats_quantile(steps_s, count, 0.5);
	for (size_t i = 0; i < count; i++) {
		if (fabs(steps_s[i] - median_s) <=
		    fmax(slack_s, RECURRENCE_TOLERANCE_SHARE * median_s)) {
			sum_s += steps_s[i];
			regular++;
		}
	}
	/* Stalls a few frames apart are a steady overload, not a timer. */
	if ((double)regular < RECURRING_SHARE * (double)count ||
	    median_s < BREAK_FRAMES * slack_s)
		return NAN;
	return sum_s / (double)regular;
}

static enum cause
commonest_cause(const struct surface_analysis *surface)
{
	size_t counts[CAUSE_COUNT] = { 0 };
	enum cause commonest = CAUSE_NONE;

	for (size_t i = 0; i < surface->stall_count; i++) {
		const enum cause cause = surface->stalls[i].cause;

		if (++counts[cause] > counts[commonest])
			commonest = cause;
	}
	return commonest;
}

static int64_t
ignored_interval(const struct display *display)
{
	const struct vpd_column *intervals = display->frames.swap_interval;
	const uint32_t *vblanks = display->schedule.vblanks;
	size_t asked = 0;
	size_t faster = 0;
	int64_t interval = 0;

	for (size_t row = 0; intervals && row < display->frames.count; row++) {
		if (vpd_column_get(intervals, row) < 2 || !vblanks[row])
			continue;
		asked++;
		if (vblanks[row] < vpd_column_get(intervals, row)) {
			faster++;
			interval = vpd_column_get(intervals, row);
		}
	}
	return faster >= STEADY_FRAMES && 2 * faster > asked ? interval : 0;
}

static enum vsync
find_vsync(const struct surface_analysis *surface)
{
	const struct display *display = &surface->blame->display;
	const struct frames *frames = &display->frames;
	const struct pipeline *pipeline = display->route.pipeline;

	if (pipeline->is_composited || pipeline->is_offscreen ||
	    display->refresh.on_grid || display->refresh.weston_timer_ms > 0)
		return VSYNC_NOT_KNOWN_OFF;
	if (pipeline->never_waits)
		return VSYNC_OFF_ONE_BUFFER;
	if (!(FAST_PERIODS * surface->active.fps * display_period_ms(display) >
	      (1 - GRID_TOLERANCE_PERIODS) * MS_PER_S))
		return VSYNC_NOT_KNOWN_OFF;
	if (strstr(vpd_stream_get(frames->stream, VPD_KEY_PLATFORM, ""),
		   "fbdev") &&
	    !frames->pans.count &&
	    !vpd_stream_get(frames->stream,
			    VPD_KEY_ENV_PREFIX "FB_MULTI_BUFFER", NULL))
		return VSYNC_OFF_NO_FLIPS;
	return vpd_column_get(frames->swap_interval, frames->count - 1) == 0
		       ? VSYNC_OFF_INTERVAL_0
		       : VSYNC_NOT_KNOWN_OFF;
}

/* Of the longest phase that it limits, or NAN. */
static double
weston_cycle_ms(const struct surface_analysis *surface)
{
	double longest_ms = NAN;
	size_t most_rows = 0;

	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		const double cycle_ms =
			timer_cycle_ms(&surface->blame->display,
				       phase->first_row, phase->end_row);

		if (phase->cause != CAUSE_COMPOSITOR || isnan(cycle_ms) ||
		    phase->end_row - phase->first_row <= most_rows)
			continue;
		most_rows = phase->end_row - phase->first_row;
		longest_ms = cycle_ms;
	}
	return longest_ms;
}

struct traits
surface_find_traits(const struct surface_analysis *surface)
{
	const struct display *display = &surface->blame->display;
	const struct frames *frames = &display->frames;
	const struct refresh *refresh = &display->refresh;
	const bool beats = fabs(refresh->timer_hz - refresh->display_hz) <
			   BEAT_SHARE * refresh->display_hz;
	const double spin_ms =
		frames_column_mean(frames, VPD_DISPLAY_SPIN, 0, frames->count) /
		NS_PER_MS;
	struct traits traits = {
		.pipeline = display->route.pipeline->name,
		.has_split = frames->has_split,
		.is_watched = frames->is_watched,
		.on_grid = refresh->on_grid,
		.is_composited = display->route.pipeline->is_composited,
		.is_compositor = display->route.commit_count > 0,
		.is_software = frames->is_software,
		.is_sampled = frames->system->is_sampled,
		.has_gui_thread =
			vpd_table_column(frames->table, VPD_MAIN_THREAD_CPU),
		.too_many_phases = display->paces.are_too_many,
		.ended_in_swap = frames->life->hung_ns != VPD_NONE,
		.vsync = find_vsync(surface),
		.ignored_interval = ignored_interval(display),
		.wrong_mode_hz = refresh->wrong_mode_hz,
		.other_refresh_hz = refresh->other_hz,
		.video_fps = display->gaps.video_fps,
		.timer_hz = beats ? refresh->timer_hz : NAN,
		.display_hz = refresh->display_hz,
		.weston_timer_ms = refresh->weston_timer_ms,
		.weston_cycle_ms = weston_cycle_ms(surface),
		.recurring_cause = commonest_cause(surface),
	};

	if (spin_ms > EARLY_PERIODS * display_period_ms(display))
		traits.display_spin_ms = spin_ms;
	traits.recurrence_s =
		beats ? NAN : recurrence_s(surface, traits.recurring_cause);
	for (size_t row = 0; row < frames->count; row++)
		traits.lost_stretches +=
			(frames->flags[row] & FRAME_AFTER_GAP) != 0;
	return traits;
}
