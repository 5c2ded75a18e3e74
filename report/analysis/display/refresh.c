/* SPDX-License-Identifier: MIT */
/* Finds the display's true rate, and which moment of a frame follows it. */
#include <math.h>

#include "report/analysis/display/gpu-time.h"
#include "report/analysis/display/grid.h"
#include "report/analysis/display/timer.h"

#define MAX_DISPLAYS 16U
#define NTSC_HZ 59.94

/* What is known of the display before the frames are looked at. */
struct search {
	const struct display *display;
	double claimed_hz;
	bool on_vsync;
	bool is_composited;
	bool only_clear;
};

struct candidate {
	enum tick tick;
	double period_ms;
	double score; /* 0 if nothing fits */
	struct fit fit;
	double plain_ms; /* the commonest interval */
};

static bool
near(double value, double other, double tolerance)
{
	return fabs(value - other) <= tolerance * other;
}

/* Whether the tick is the display's own, and cannot come off its grid. */
static bool
is_display_tick(const struct search *search, enum tick tick)
{
	return tick == TICK_VSYNC_WAIT || tick == TICK_PAN ||
	       (tick == TICK_SHOWN && search->on_vsync);
}

/* From 0, for a rate that is no display's, to 3. */
static double
plausibility(const struct search *search, enum tick tick, double hz, bool seen)
{
	static const double fast_rates[] = { 85, 90, 100, 120, 144, 165, 240 };

	/* A compositor with no display behind it keeps time of its own. */
	if (tick == TICK_SHOWN && !search->on_vsync && search->is_composited &&
	    !isnan(search->claimed_hz))
		return near(hz, search->claimed_hz, STANDARD_TOLERANCE_SHARE)
			       ? 3
			       : 0;
	/* Frames that tear keep the application's time. */
	if (tick == TICK_SHOWN && !search->on_vsync && !search->is_composited)
		return 0;
	/* A sleep of its own may end at any rate that a timer can have. */
	if (!is_display_tick(search, tick) && tick != TICK_SHOWN &&
	    search->display->route.sleeps_elsewhere) {
		if (!isnan(search->claimed_hz))
			return near(hz, search->claimed_hz,
				    STANDARD_TOLERANCE_SHARE)
				       ? 3
				       : 0;
		seen = false;
	}
	if (near(hz, search->claimed_hz,
		 seen || is_display_tick(search, tick)
			 ? CLAIM_TOLERANCE_SHARE
			 : STANDARD_TOLERANCE_SHARE))
		return 3;
	if (near(hz, NOMINAL_HZ, STANDARD_TOLERANCE_SHARE))
		return 2.5;
	if (near(hz, 50, STANDARD_TOLERANCE_SHARE))
		return 2;
	/* Half the mode's rate is the application's, on the mode's grid. */
	if (!seen || near(hz * round(search->claimed_hz / hz),
			  search->claimed_hz, STANDARD_TOLERANCE_SHARE))
		return 0;
	for (size_t i = 0; i < ARRAY_LENGTH(fast_rates); i++) {
		if (near(hz, fast_rates[i], STANDARD_TOLERANCE_SHARE / 2))
			return 1;
	}
	return (is_display_tick(search, tick) && hz <= FASTEST_PANEL_HZ) ||
	       (hz >= LOWEST_PANEL_HZ && hz <= HIGHEST_PANEL_HZ);
}

static bool
enough(const struct search *search, enum tick tick,
       const struct intervals *intervals)
{
	return intervals->coverage >= GRID_COVERAGE_SHARE &&
	       intervals->count >=
		       (is_display_tick(search, tick) ? 1 : GRID_INTERVALS);
}

/* Any two steady frame times lie on some fine grid. */
static bool
is_finer_than_claimed(const struct search *search, double period_ms)
{
	return MS_PER_S / period_ms >
	       (1 + CLAIM_TOLERANCE_SHARE) * search->claimed_hz;
}

static struct candidate
infer_period(const struct search *search, enum tick tick,
	     struct intervals *intervals)
{
	static const double quantiles[] = { 0.5, 0.15 };
	const double plausibility_weight = 0.03;
	struct candidate best = { .tick = tick };
	double best_rank = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(quantiles); i++) {
		const double cluster_ms =
			intervals_cluster_ms(intervals, quantiles[i]);
		const double plain_share =
			intervals_fit(intervals, cluster_ms).share;

		for (unsigned int divisor = 1; divisor <= GRID_DIVISORS;
		     divisor++) {
			const double period_ms = cluster_ms / divisor;
			const struct fit fit =
				intervals_fit(intervals, period_ms);
			/* Frames on its other lines show a finer grid. */
			const bool seen =
				divisor == 1 ||
				(fit.share > plain_share + 0.1 &&
				 !is_finer_than_claimed(search, period_ms) &&
				 fit.share > 0.9);
			const double likely = plausibility(
				search, tick, MS_PER_S / period_ms, seen);
			/* Late wake-ups fit a coarser grid better. */
			const double share =
				likely > 2 && MS_PER_S / cluster_ms <
							LOWEST_PANEL_HZ
					? fmax(fit.share, plain_share)
					: fit.share;
			const double rank =
				share +
				plausibility_weight * (likely - divisor / 10.0 -
						       (double)i / 10);

			if (period_ms < 1 || likely <= 0 ||
			    fit.share < GRID_FIT_SHARE || rank <= best_rank)
				continue;
			best_rank = rank;
			best = (struct candidate){ tick, period_ms,
						   fit.closeness *
							   intervals->coverage,
						   fit, cluster_ms };
		}
	}
	return best;
}

/* With a `period_ms` of 0, any plausible one. */
static struct candidate
try_tick(const struct search *search, enum tick tick, double period_ms)
{
	struct candidate candidate = { .tick = tick, .period_ms = period_ms };
	struct intervals intervals;

	intervals_collect(&intervals, search->display, tick,
			  search->only_clear);
	if (!enough(search, tick, &intervals))
		return candidate;
	if (period_ms <= 0)
		return infer_period(search, tick, &intervals);

	candidate.fit = intervals_fit(&intervals, period_ms);
	if (candidate.fit.share >= GRID_FIT_SHARE)
		candidate.score = candidate.fit.closeness * intervals.coverage;
	return candidate;
}

static bool
most_rows_have(const struct display *display, enum tick tick)
{
	const size_t rows = display->frames.count;
	size_t count = 0;

	for (size_t row = 0; row < rows; row++)
		count += tick_ns(display, tick, row) != VPD_NONE ||
			 (tick == TICK_SHOWN &&
			  display->gaps.flags[row] & FRAME_DISCARDED);
	return 3 * count >= 2 * rows;
}

static struct candidate
best_tick(const struct search *search, double period_ms)
{
	static const enum tick display_ticks[] = { TICK_SHOWN, TICK_VSYNC_WAIT,
						   TICK_PAN };
	struct candidate best = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(display_ticks); i++) {
		if (!most_rows_have(search->display, display_ticks[i]))
			continue;
		best = try_tick(search, display_ticks[i], period_ms);
		/* Swaps follow no grid that display times do not. */
		if (best.score > 0 || display_ticks[i] == TICK_SHOWN)
			return best;
	}
	if (search->display->route.pipeline->never_waits)
		return best;
	for (enum tick tick = TICK_SWAP_RETURN; tick <= TICK_FIRST_GL; tick++) {
		const struct candidate candidate =
			try_tick(search, tick, period_ms);

		/* Another surface's swap may well wait for another display. */
		if (candidate.score > best.score * 1.02 &&
		    (best.score < GRID_FIT_SHARE / 2 ||
		     !search->display->frames.other_swaps))
			best = candidate;
	}
	return best;
}

static double
vblank_period_ms(const struct vpd_table *vblanks)
{
	const struct vpd_column *times = vpd_table_column(vblanks, VPD_TIME);
	const struct vpd_column *counts =
		vpd_table_column(vblanks, VPD_SEQUENCE);
	const size_t rows = vpd_table_rows(vblanks);
	struct intervals first = { .count = 0 };
	double median_ms = NAN;
	double sum_ms = 0;
	double sum_periods = 0;

	/* The first pass finds the median, and the second sums what fits it. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t row = 1;
		     row < rows && (pass || first.count < MAX_INTERVALS);
		     row++) {
			const double step_ms = length_ms(times, row) -
					       length_ms(times, row - 1);
			const double periods =
				counts ? (double)length_ns(counts, row) -
						 (double)length_ns(counts,
								   row - 1)
				       : 1;

			if (periods <= 0 || step_ms < periods)
				continue;
			if (!pass) {
				first.ms[first.count++] = step_ms / periods;
			} else if (fabs(step_ms - periods * median_ms) <
				   median_ms / 2) {
				sum_ms += step_ms;
				sum_periods += periods;
			}
		}
		median_ms = stats_quantile(first.ms, first.count, 0.5);
	}
	return sum_periods >= GRID_INTERVALS ? sum_ms / sum_periods : NAN;
}

static void
adopt(struct refresh *refresh, const struct candidate *candidate,
      double period_ms, enum refresh_source source)
{
	refresh->hz = refresh->display_hz = MS_PER_S / period_ms;
	refresh->source = source;
	refresh->on_grid = candidate->score > 0;
	refresh->tick = candidate->tick;
}

/* Also learns what a lone display claims and does, whether or not it fits. */
static void
refresh_from_vblanks(struct search *search, struct refresh *refresh)
{
	const struct system *system = search->display->frames.system;
	const size_t count = MIN(system->display_count, MAX_DISPLAYS);
	const struct vpd_stream *chosen = NULL;
	double least_off_ms = INFINITY;

	for (size_t i = 0; i < count; i++) {
		const double period_ms = vblank_period_ms(vpd_stream_table(
			system->displays[i], VPD_TABLE_VBLANKS));
		struct candidate candidate;
		struct period measured;

		if (count == 1 &&
		    !search->display->route.pipeline->is_offscreen) {
			chosen = system->displays[i];
			refresh->display_hz = MS_PER_S / period_ms;
		}
		if (isnan(period_ms))
			continue;
		candidate = best_tick(search, period_ms);
		if (candidate.score <= 0)
			continue;
		measured = grid_measure(search->display, candidate.tick,
					period_ms);
		if (fabs(measured.ms - period_ms) <
		    MIN(least_off_ms,
			measured.error_ms + SAME_CLOCK_SHARE * period_ms)) {
			least_off_ms = fabs(measured.ms - period_ms);
			adopt(refresh, &candidate, period_ms, REFRESH_VBLANK);
			chosen = system->displays[i];
		}
	}
	if (chosen) {
		const double mode_hz =
			vpd_stream_number(chosen, VPD_KEY_MODE_HZ, NAN);

		if (mode_hz >= 1 && mode_hz <= MS_PER_S)
			search->claimed_hz = mode_hz;
	}
}

static bool
gpu_sets_the_pace(const struct frames *frames)
{
	const struct life *life = frames->life;
	const struct gpu_time time =
		gpu_time_between(frames, life->first_ns, life->last_ns);

	return time.own_ms + time.others_ms - time.error_ms / 2 >
	       GPU_SATURATED_SHARE * between_ms(life->first_ns, life->last_ns);
}

/* Steady work keeps to no rate this well. */
static bool
is_exactly_standard(double hz)
{
	return near(hz, NOMINAL_HZ, SAME_CLOCK_SHARE) ||
	       near(hz, NTSC_HZ, SAME_CLOCK_SHARE) ||
	       near(hz, 50, SAME_CLOCK_SHARE);
}

/* Returns the error of the rate. */
static double
refresh_from_frames(const struct search *search, struct refresh *refresh)
{
	const struct candidate candidate = best_tick(search, 0);
	enum refresh_source source = REFRESH_SWAPS;
	struct period period;
	double error_hz;

	if (candidate.score <= 0)
		return 0;
	period = grid_measure(search->display, candidate.tick,
			      candidate.period_ms);
	if (candidate.tick == TICK_SHOWN)
		source = REFRESH_PRESENTATION;
	else if (is_display_tick(search, candidate.tick))
		source = REFRESH_VBLANK;
	if (!is_display_tick(search, candidate.tick) &&
	    ((period.wanders && !is_exactly_standard(MS_PER_S / period.ms)) ||
	     (source == REFRESH_SWAPS &&
	      gpu_sets_the_pace(&search->display->frames))))
		return 0;

	adopt(refresh, &candidate, period.ms, source);
	error_hz = refresh->hz * period.error_ms / period.ms;
	if (candidate.fit.singles <= 0 &&
	    isnan(search->display->gaps.video_fps) &&
	    !near(refresh->hz, search->claimed_hz, CLAIM_TOLERANCE_SHARE))
		refresh->other_hz = MS_PER_S / candidate.plain_ms;
	else if (fabs(refresh->hz - NOMINAL_HZ) < error_hz &&
		 fabs(refresh->hz - NTSC_HZ) < error_hz)
		refresh->other_hz = NTSC_HZ;
	return error_hz;
}

/* A timer in the application whose period is no whole number of vblanks. */
static double
find_timer_hz(const struct display *display, const struct refresh *refresh)
{
	const double display_ms = MS_PER_S / refresh->display_hz;
	struct intervals intervals;
	struct period period;

	if (isnan(display_ms) || !isnan(display->gaps.video_fps) ||
	    (refresh->on_grid && refresh->tick != TICK_SHOWN))
		return NAN;
	intervals_collect(&intervals, display, TICK_OWN_TIMER, false);
	if (intervals.count < GRID_INTERVALS ||
	    intervals.coverage < TIMER_FIT_SHARE)
		return NAN;
	period.ms = intervals_cluster_ms(&intervals, 0.5);
	if (period.ms < 1 ||
	    intervals_fit(&intervals, period.ms).singles < TIMER_FIT_SHARE)
		return NAN;
	period = grid_measure(display, TICK_OWN_TIMER, period.ms);
	return fabs(period.ms -
		    fmax(round(period.ms / display_ms), 1) * display_ms) >
			       period.error_ms + SAME_CLOCK_SHARE * period.ms
		       ? MS_PER_S / period.ms
		       : NAN;
}

/* A nested Weston does not promise vblanks either, but keeps to them. */
static double
weston_timer_ms(const struct search *search)
{
	const struct frames *frames = &search->display->frames;
	struct refresh own = { .on_grid = false };

	if (timer_known_ms(frames) > 0 || !timer_is_suspected(frames))
		return timer_known_ms(frames);
	refresh_from_frames(search, &own);
	return own.on_grid ? 0 : timer_usual_ms(frames);
}

/* Nothing that follows a timer says anything of the display's rate. */
static void
refresh_beside_timer(const struct frames *frames, struct refresh *refresh)
{
	const struct system *system = frames->system;
	const double vblank_ms =
		system->display_count == 1
			? vblank_period_ms(vpd_stream_table(system->displays[0],
							    VPD_TABLE_VBLANKS))
			: NAN;

	if (system->options.refresh_hz > 0) {
		refresh->hz = refresh->display_hz = system->options.refresh_hz;
		refresh->source = REFRESH_OPTION;
	} else if (timer_has_display(frames) && !isnan(vblank_ms)) {
		refresh->hz = refresh->display_hz = MS_PER_S / vblank_ms;
		refresh->source = REFRESH_VBLANK;
	} else if (!isnan(frames->claimed_hz)) {
		refresh->hz = frames->claimed_hz;
		refresh->source = REFRESH_MODE;
		if (timer_has_display(frames))
			refresh->display_hz = refresh->hz;
	}
}

struct refresh
refresh_find(const struct display *display)
{
	const struct frames *frames = &display->frames;
	const double given_hz = frames->system->options.refresh_hz;
	struct search search = { display, frames->claimed_hz,
				 frames->presented_on_vsync,
				 display->route.pipeline->is_composited,
				 false };
	struct refresh refresh = { .hz = NAN,
				   .display_hz = NAN,
				   .wrong_mode_hz = NAN,
				   .other_hz = NAN,
				   .timer_hz = NAN,
				   .weston_timer_ms =
					   weston_timer_ms(&search) };
	double error_hz = 0;

	if (refresh.weston_timer_ms > 0) {
		refresh_beside_timer(frames, &refresh);
		return refresh;
	}
	if (given_hz > 0) {
		struct candidate candidate = { 0 };

		if (!frames->system->is_sampled)
			candidate = best_tick(&search, MS_PER_S / given_hz);

		adopt(&refresh, &candidate, MS_PER_S / given_hz,
		      REFRESH_OPTION);
	} else if (!frames->system->is_sampled) {
		refresh_from_vblanks(&search, &refresh);
		/* Swaps that ignore the only display follow a timer. */
		if (!refresh.on_grid && (isnan(refresh.display_hz) ||
					 most_rows_have(display, TICK_SHOWN)))
			error_hz = refresh_from_frames(&search, &refresh);
		if (!refresh.on_grid && frames->has_split) {
			search.only_clear = true;
			refresh_from_vblanks(&search, &refresh);
			if (!refresh.on_grid && isnan(refresh.display_hz))
				error_hz =
					refresh_from_frames(&search, &refresh);
		}
	}

	if (refresh.source == REFRESH_NONE && !isnan(search.claimed_hz)) {
		refresh.hz = search.claimed_hz;
		refresh.source = REFRESH_MODE;
		refresh.on_grid = search.on_vsync;
		refresh.tick = TICK_SHOWN;
	} else if (refresh.source != REFRESH_OPTION &&
		   fabs(refresh.hz - search.claimed_hz) >
			   error_hz +
				   2 * SAME_CLOCK_SHARE * search.claimed_hz) {
		refresh.wrong_mode_hz = search.claimed_hz;
	}
	refresh.timer_hz = find_timer_hz(display, &refresh);
	return refresh;
}
