/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/grid.h"

#include <math.h>

#include "report/analysis/display/split.h"

#define RUN_ROWS 32U /* intervals are taken in runs, to see every pattern */
#define CLUSTER_STEPS 3
#define CLOCK_GRAIN_MS 0.001

int64_t
tick_ns(const struct display *display, enum tick tick, size_t row)
{
	switch (tick) {
	case TICK_SWAP_RETURN:
		return frame_end_ns(&display->frames, row);
	case TICK_SWAP_CALL:
		return frame_swap_call_ns(&display->frames, row);
	case TICK_FIRST_GL:
	case TICK_OWN_TIMER:
		return frame_first_gl_ns(&display->frames, row);
	case TICK_PAN:
		return vpd_column_get(&display->frames.pans, row);
	case TICK_VSYNC_WAIT:
		return vpd_column_get(&display->frames.vsync_waits, row);
	default:
		return vpd_column_get(&display->frames.presented, row);
	}
}

bool
tick_waited(const struct display *display, enum tick tick, size_t row)
{
	const struct frames *frames = &display->frames;
	struct split split;

	if (tick == TICK_SHOWN || tick == TICK_VSYNC_WAIT)
		return true;
	if (tick == TICK_PAN &&
	    vpd_column_get(&frames->pan_waits, row) != VPD_NONE)
		return length_ms(&frames->pan_waits, row) > WAITED_MS / 2;
	if (!frames->has_split)
		return tick == TICK_SWAP_RETURN || tick == TICK_PAN;

	split = frame_split(&display->frames, row);
	/* On galcore the same wait also serves for a free buffer. */
	if (tick == TICK_PAN || !frames->system->is_galcore)
		split.ms[SHARE_SWAP_SLEEP] -=
			length_ms(frames->gpu_wait_in_swap, row);
	if (tick == TICK_SWAP_RETURN || tick == TICK_PAN)
		return split.ms[SHARE_SWAP_SLEEP] > WAITED_MS / 2;
	if (tick == TICK_OWN_TIMER)
		return split.ms[SHARE_ASLEEP] + split.ms[SHARE_TIMER] >
		       WAITED_MS;
	if (display->gaps.flags[row] & FRAME_VIDEO)
		split.ms[SHARE_ASLEEP] = 0;
	return split.ms[SHARE_ASLEEP] + split.ms[SHARE_DISPLAY] +
		       split.ms[SHARE_OTHER_SWAPS] >
	       WAITED_MS;
}

static int64_t
waited_tick_ns(const struct display *display, enum tick tick, size_t row)
{
	const int64_t time_ns = tick_ns(display, tick, row);

	return time_ns != VPD_NONE && tick_waited(display, tick, row)
		       ? time_ns
		       : VPD_NONE;
}

/* A thread that waited for a CPU may have seen its tick that much later. */
static bool
may_be_late(const struct display *display, enum tick tick, size_t row)
{
	return tick != TICK_SHOWN &&
	       length_ms(display->frames.runqueue, row) >
		       GRID_TOLERANCE_PERIODS * MS_PER_S / NOMINAL_HZ;
}

static bool
is_clear(const struct display *display, enum tick tick, size_t row)
{
	const struct split split = frame_split(&display->frames, row);

	return !may_be_late(display, tick, row) &&
	       ((tick != TICK_SWAP_RETURN && tick != TICK_PAN) ||
		split.ms[SHARE_SWAP_SLEEP] >
			HIDDEN_PERIODS * MS_PER_S / NOMINAL_HZ);
}

void
intervals_collect(struct intervals *intervals, const struct display *display,
		  enum tick tick, bool only_clear)
{
	const size_t rows = display->frames.count;
	const size_t stride = RUN_ROWS * (rows / MAX_INTERVALS + 1);
	int64_t last_ns = VPD_NONE;
	size_t tried = 0;

	intervals->count = intervals->disturbed = 0;
	for (size_t row = 0; row < rows && intervals->count < MAX_INTERVALS;
	     row++) {
		int64_t time_ns;

		if (stride > RUN_ROWS && row % stride == RUN_ROWS) {
			row += stride - RUN_ROWS - 1;
			last_ns = VPD_NONE;
			continue;
		}
		if (tick == TICK_SHOWN &&
		    display->gaps.flags[row] & FRAME_DISCARDED)
			continue;
		time_ns = only_clear && !is_clear(display, tick, row)
				  ? VPD_NONE
				  : waited_tick_ns(display, tick, row);
		if (frame_is_active(display, row) &&
		    !(display->gaps.flags[row] & FRAME_AFTER_GAP)) {
			tried++;
			if (time_ns != VPD_NONE && last_ns != VPD_NONE &&
			    time_ns > last_ns) {
				intervals->ms[intervals->count++] =
					between_ms(last_ns, time_ns);
				intervals->disturbed +=
					may_be_late(display, tick, row) ||
					may_be_late(display, tick, row - 1);
			}
		}
		last_ns = time_ns;
	}
	intervals->coverage =
		tried ? (double)intervals->count / (double)tried : 0;
}

/* How far from a whole number of periods, of at least one, in tolerances. */
static double
misfit(double interval_ms, double period_ms)
{
	const double periods = interval_ms / period_ms;

	return fabs(periods - fmax(round(periods), 1)) / GRID_TOLERANCE_PERIODS;
}

struct fit
intervals_fit(const struct intervals *intervals, double period_ms)
{
	const double weight = 1.0 / (double)MAX(intervals->count, 1);
	struct fit fit = { 0 };

	for (size_t i = 0; i < intervals->count; i++) {
		const double off = misfit(intervals->ms[i], period_ms);

		if (off >= 1)
			continue;
		fit.share += weight;
		fit.closeness += weight * (1 - off);
		fit.singles +=
			intervals->ms[i] <
					period_ms * (1 + GRID_TOLERANCE_PERIODS)
				? weight
				: 0;
	}
	/* A misfit that a busy CPU explains counts half against the grid. */
	fit.share /=
		1 -
		fmin((double)intervals->disturbed * weight, 1 - fit.share) / 2;
	return fit;
}

static double
mean_near_ms(const struct intervals *intervals, double centre_ms)
{
	const double width_ms =
		CLUSTER_PERIODS * MIN(centre_ms, MS_PER_S / NOMINAL_HZ);
	double sum_ms = 0;
	size_t count = 0;

	for (size_t i = 0; i < intervals->count; i++) {
		if (fabs(intervals->ms[i] - centre_ms) <= width_ms) {
			sum_ms += intervals->ms[i];
			count++;
		}
	}
	return count ? sum_ms / (double)count : centre_ms;
}

double
intervals_cluster_ms(struct intervals *intervals, double quantile)
{
	const double last = (double)intervals->count - 1;
	double centre_ms;

	if (intervals->count < 2)
		return intervals->count ? intervals->ms[0] : NAN;
	/* A value that occurs, never one half way between two clusters. */
	centre_ms = stats_quantile(intervals->ms, intervals->count,
				   floor(quantile * last) / last);
	for (int step = 0; step < CLUSTER_STEPS; step++)
		centre_ms = mean_near_ms(intervals, centre_ms);
	return centre_ms;
}

/* Whether the ticks after this one are whole periods away from it. */
static bool
starts_a_grid(const struct grid *grid, size_t row, int64_t time_ns)
{
	const size_t end = MIN(row + LOCK_TICKS, grid->display->frames.count);

	for (size_t next = row + 1; next < end; next++) {
		const int64_t next_ns =
			waited_tick_ns(grid->display, grid->tick, next);

		if (grid->tick == TICK_SHOWN && next_ns == VPD_NONE)
			continue;
		if (next_ns == VPD_NONE || misfit(between_ms(time_ns, next_ns),
						  grid->period_ms) >= 0.5)
			return false;
	}
	return end == row + LOCK_TICKS;
}

double
grid_periods_at(const struct grid *grid, int64_t time_ns)
{
	return grid->line +
	       (between_ms(grid->origin_ns, time_ns) - grid->line_ms) /
		       grid->period_ms;
}

int64_t
grid_line_ns(const struct grid *grid, double line)
{
	const double time_ms = ms_from_ns(grid->origin_ns) + grid->line_ms +
			       (line - grid->line) * grid->period_ms;

	return llround(fmax(fmin(time_ms * NS_PER_MS, (double)VPD_MAX_TIME_NS),
			    (double)-VPD_MAX_TIME_NS));
}

static double
follow_gain(const struct grid *grid, double off_periods)
{
	if (!grid->period_is_exact)
		return GRID_FOLLOW_GAIN;
	return off_periods < 0 ? GRID_EARLY_GAIN : GRID_LATE_GAIN;
}

/* A busy CPU can delay several ticks in a row by the same time slice. */
static bool
returns_to_grid(const struct grid *grid, size_t row)
{
	const size_t end = MIN(row + RETURN_TICKS, grid->display->frames.count);
	size_t on_line = 0;

	if (!grid->locked || !grid->period_is_exact)
		return false;
	for (size_t next = row + 1; next < end; next++) {
		const int64_t next_ns =
			waited_tick_ns(grid->display, grid->tick, next);
		const double periods = next_ns == VPD_NONE
					       ? NAN
					       : grid_periods_at(grid, next_ns);

		on_line += fabs(periods - round(periods)) <
			   GRID_TOLERANCE_PERIODS / 2;
	}
	return on_line >= 2;
}

struct grid_position
grid_step(struct grid *grid, size_t row)
{
	const int64_t time_ns = tick_ns(grid->display, grid->tick, row);
	struct grid_position position = { .periods = NAN };
	double time_ms;
	double nearest;

	grid->relocked = false;
	if (time_ns == VPD_NONE)
		return position;
	if (!grid->origin_ns)
		grid->origin_ns = time_ns;
	time_ms = between_ms(grid->origin_ns, time_ns);
	position.periods = grid_periods_at(grid, time_ns);
	position.waited = tick_waited(grid->display, grid->tick, row);
	nearest = round(position.periods);
	if (!position.waited)
		return position;

	if (grid->locked &&
	    fabs(position.periods - nearest) < GRID_TOLERANCE_PERIODS) {
		const double off = position.periods - nearest;

		grid->line_ms = time_ms - (1 - follow_gain(grid, off)) * off *
						  grid->period_ms;
	} else if (starts_a_grid(grid, row, time_ns) &&
		   !returns_to_grid(grid, row)) {
		grid->line_ms = time_ms;
		grid->locked = grid->relocked = true;
		position.periods = nearest;
	} else {
		return position;
	}
	grid->line = nearest;
	position.on_line = true;
	return position;
}

struct grid
grid_locked(const struct display *display)
{
	struct grid grid = { .display = display,
			     .tick = display->refresh.tick,
			     .period_ms = display_period_ms(display),
			     .period_is_exact = true };

	for (size_t row = 0; row < display->frames.count && !grid.locked; row++)
		grid_step(&grid, row);
	return grid;
}

/* Least squares with one slope, and an offset for each stretch in lock. */
struct regression {
	double count, mean_x, mean_y; /* of this stretch */
	double xx, xy, yy, points;
};

static void
regression_add(struct regression *sums, double x, double y)
{
	const double dx = x - sums->mean_x;
	const double dy = y - sums->mean_y;

	sums->count++;
	sums->points++;
	sums->mean_x += dx / sums->count;
	sums->mean_y += dy / sums->count;
	sums->xx += dx * (x - sums->mean_x);
	sums->xy += dx * (y - sums->mean_y);
	sums->yy += dy * (y - sums->mean_y);
}

static double
median_deviation(double *values, size_t count)
{
	const double median = stats_quantile(values, count, 0.5);

	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - median);
	return stats_quantile(values, count, 0.5);
}

static bool
wanders(const double *offsets_ms, size_t count)
{
	double near[MAX_INTERVALS];
	double far[MAX_INTERVALS];
	size_t pairs = 0;
	double far_ms;

	if (count < 3 * (size_t)WANDER_TICKS)
		return false;
	for (; pairs + WANDER_TICKS < count; pairs++) {
		near[pairs] = offsets_ms[pairs + 1] - offsets_ms[pairs];
		far[pairs] =
			offsets_ms[pairs + WANDER_TICKS] - offsets_ms[pairs];
	}
	far_ms = median_deviation(far, pairs);
	return far_ms > WANDER_FLOOR_MS &&
	       far_ms > WANDER_RATIO * median_deviation(near, pairs);
}

static struct period
follow_through_run(struct grid grid)
{
	const struct display *display = grid.display;
	const enum tick tick = grid.tick;
	const double period_ms = grid.period_ms;
	struct regression sums = { 0 };
	double offsets_ms[MAX_INTERVALS];
	size_t offset_count = 0;
	double last_line = 0;
	double last_offset_ms = 0;
	double skipped_ms = 0;
	double slope_ms;
	double scatter_ms;

	for (size_t row = 0; row < display->frames.count; row++) {
		const struct grid_position position = grid_step(&grid, row);
		double offset_ms;

		if (grid.relocked ||
		    display->gaps.flags[row] & (FRAME_PAUSE | FRAME_AFTER_GAP))
			sums.count = sums.mean_x = sums.mean_y = 0;
		if (!position.on_line)
			continue;
		offset_ms = between_ms(grid.origin_ns,
				       tick_ns(display, tick, row)) -
			    grid.line * period_ms;
		regression_add(&sums, grid.line, offset_ms);
		/* Over a long gap, a small error of the period looks like
		 * drift. */
		if (grid.relocked ||
		    grid.line - last_line > GRID_DIVISORS / 4.0)
			skipped_ms += offset_ms - last_offset_ms;
		last_line = grid.line;
		last_offset_ms = offset_ms;
		if (offset_count < MAX_INTERVALS)
			offsets_ms[offset_count++] = offset_ms - skipped_ms;
	}
	if (sums.xx <= 0)
		return (struct period){ period_ms,
					period_ms * GRID_TOLERANCE_PERIODS,
					false };

	slope_ms = sums.xy / sums.xx;
	slope_ms = fmax(-period_ms * GRID_TOLERANCE_PERIODS,
			fmin(slope_ms, period_ms * GRID_TOLERANCE_PERIODS));
	scatter_ms = sqrt(fmax(sums.yy - slope_ms * sums.xy, 0) / sums.points) +
		     CLOCK_GRAIN_MS;
	/* Late wake-ups come in spells, so allow three times the usual 95%. */
	return (struct period){ period_ms + slope_ms,
				6 * scatter_ms / sqrt(sums.xx),
				wanders(offsets_ms, offset_count) };
}

/* With the period nearly known, late wake-ups no longer break the lock. */
struct period
grid_measure(const struct display *display, enum tick tick, double period_ms)
{
	struct grid grid = { .display = display,
			     .tick = tick,
			     .period_ms = period_ms };
	const struct period rough = follow_through_run(grid);
	struct period fine;

	grid.period_ms = rough.ms;
	grid.period_is_exact = true;
	fine = follow_through_run(grid);
	fine.wanders = rough.wanders;
	return fine.error_ms < rough.error_ms ? fine : rough;
}
