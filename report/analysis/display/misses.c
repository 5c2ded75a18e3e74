/* SPDX-License-Identifier: MIT */
/* Which frames came later than they were due, and by how many vblanks. */
#include <math.h>

#include "report/analysis/display/display.h"

struct count {
	const struct display *display;
	double period_ms;
	double credit; /* the part of a vblank that earlier frames left */
	struct misses misses;
};

/*
 * A target between two divisors of the rate allows a longer frame now and
 * then: 45 fps on 60 Hz allows 1, 1, 2, 1, 1, 2.
 */
static uint32_t
allowed_vblanks(struct count *count, size_t row, uint32_t vblanks)
{
	const struct display *display = count->display;
	const size_t queued =
		MIN(row, (size_t)display->route.pipeline->deepest_queue);
	double periods = 1;
	double allowed;

	/* Frames that were queued with a longer interval hold the display. */
	for (size_t at = row - queued; at <= row; at++)
		periods = fmax(periods,
			       frame_budget_ms(display, at) / count->period_ms);
	allowed = floor(periods + count->credit + SAME_CLOCK_SHARE);
	count->credit = fmin(count->credit + periods - fmin(allowed, vblanks),
			     ceil(periods - SAME_CLOCK_SHARE) -
				     floor(periods + SAME_CLOCK_SHARE));
	return (uint32_t)fmin(allowed, UINT32_MAX);
}

/*
 * A picture is due at the first vblank that its player's clock lets it reach.
 * At 24 fps on 60 Hz that is 3 and 2 vblanks in turn, and no miss.
 */
static uint32_t
video_missed(const struct count *count, size_t row, uint32_t vblanks)
{
	const struct display *display = count->display;
	const double interval_ms = frame_budget_ms(display, row);
	const double most =
		ceil(interval_ms / count->period_ms - SAME_RATE_SHARE);
	const double behind_ms = between_ms(frame_handover_ns(display, row - 1),
					    frame_handover_ns(display, row)) -
				 interval_ms;
	const double tolerance_ms = GRID_TOLERANCE_PERIODS * count->period_ms;
	const double late_ms =
		between_ms(frame_handover_ns(display, row),
			   frame_shown_ns(display, row)) -
		display->schedule.least_latency_ms +
		(behind_ms > tolerance_ms ? behind_ms + tolerance_ms / 2 : 0);

	return (uint32_t)fmax(
		fmin(floor(late_ms / count->period_ms), vblanks - most), 0);
}

static void
set_count(struct vpd_column *column, size_t row, uint32_t missed)
{
	if (missed)
		vpd_column_set(column, row, missed);
}

static void
count_on_grid(struct count *count, const struct phase *phase)
{
	const struct display *display = count->display;
	const bool has_target = display->frames.system->options.target_fps > 0;

	for (size_t row = phase->first_row; row < phase->end_row; row++) {
		const uint32_t vblanks = display->schedule.vblanks[row];
		uint32_t allowed;
		uint32_t steady;

		if (vblanks <= 1 && !has_target)
			continue;
		if (display->gaps.flags[row] & FRAME_VIDEO && !has_target &&
		    row) {
			set_count(&count->misses.in_stall, row,
				  video_missed(count, row, vblanks));
			continue;
		}
		allowed = allowed_vblanks(count, row, vblanks);
		steady = MAX(allowed, phase->divisor);
		/* One vblank more in sixteen is no stall. */
		if (vblanks <= steady + (steady > allowed ? steady / 4 : 0))
			steady = MAX(vblanks, allowed);
		set_count(&count->misses.in_stall, row,
			  vblanks - MIN(vblanks, steady));
		set_count(&count->misses.in_phase, row, steady - allowed);
	}
}

static double
long_limit_ms(const struct count *count, const struct phase *phase)
{
	const double typical_ms =
		fmax(frames_typical_ms(count->display, phase->first_row,
				       phase->end_row, 0.5),
		     0);

	return typical_ms +
	       fmax(LONG_SHARE * typical_ms, LONG_PERIODS * count->period_ms);
}

static bool
is_long(const struct count *count, size_t row, double limit_ms)
{
	const struct display *display = count->display;
	/* Its wake-up may come at any point of a period. */
	const double waking_ms =
		frame_is_active(display, row) ? 0 : count->period_ms;

	return ms_from_ns(frame_awake_ns(display, row)) >
	       fmax(limit_ms, frame_budget_ms(display, row)) + waking_ms;
}

static void
find_long_frames(struct count *count, const struct phase *phase)
{
	const double limit_ms = long_limit_ms(count, phase);

	for (size_t row = phase->first_row; row < phase->end_row; row++) {
		if (is_long(count, row, limit_ms))
			vpd_column_set(&count->misses.in_stall, row, 0);
	}
}

/*
 * Frames on a timer meet the vblanks at any phase. Their count is still known:
 * whatever they take beyond their budgets adds up to whole vblanks.
 *
 *   vblanks  |     |     |     |     |     |     |
 *   frames      |        |        |        |          one in three has none
 */
static void
count_by_lengths(struct count *count, const struct phase *phase)
{
	const struct display *display = count->display;
	const double limit_ms = long_limit_ms(count, phase);
	int64_t last_ns = VPD_NONE;
	double owed = 0;

	for (size_t row = phase->first_row; row < phase->end_row; row++) {
		const int64_t shown_ns = frame_shown_ns(display, row);
		const bool is_stall = is_long(count, row, limit_ms);
		const bool is_active = frame_is_active(display, row);
		const double length_ms =
			is_active && shown_ns != VPD_NONE && last_ns != VPD_NONE
				? between_ms(last_ns, shown_ns)
				: ms_from_ns(frame_awake_ns(display, row));
		double missed;

		if (display->gaps.flags[row] & FRAME_DISCARDED)
			continue;
		last_ns = shown_ns;
		if (!is_stall && (!is_active || phase->pacing == PACING_VIDEO))
			continue;
		owed = fmax(owed + (length_ms - frame_budget_ms(display, row)) /
					    count->period_ms,
			    -1);
		missed = fmin(fmax(floor(owed), is_stall), UINT32_MAX);
		owed -= missed;
		set_count(is_stall ? &count->misses.in_stall
				   : &count->misses.in_phase,
			  row, (uint32_t)missed);
	}
}

struct misses
misses_find(const struct display *display)
{
	struct count count = { .display = display,
			       .period_ms = display_period_ms(display) };
	const bool is_by_lengths = display->refresh.weston_timer_ms > 0 &&
				   !isnan(display->refresh.display_hz);

	count.misses.are_counted =
		is_by_lengths || (display->refresh.on_grid &&
				  display->paces.pacing != PACING_UNLOCKED);
	for (size_t i = 0;
	     i < display->paces.count && !display->frames.system->is_sampled;
	     i++) {
		const struct phase *phase = &display->paces.phases[i];

		if (is_by_lengths)
			count_by_lengths(&count, phase);
		else if (phase->pacing == PACING_UNLOCKED ||
			 !count.misses.are_counted)
			find_long_frames(&count, phase);
		else
			count_on_grid(&count, phase);
	}
	return count.misses;
}
