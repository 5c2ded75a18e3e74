/* SPDX-License-Identifier: MIT */
/* Finds the display's true rate, and which moment of a frame follows it. */
#include <math.h>
#include <string.h>

#include "report/analysis/grid.h"

#define MIN_FIT 0.6
#define MIN_COVERAGE 0.1
#define MIN_INTERVALS 5U
#define MAX_DIVISOR 16U
/* The rates that a panel's clock can be off to without being a standard. */
#define LOWEST_PANEL_HZ 47.0
#define HIGHEST_PANEL_HZ 76.0
#define FASTEST_PANEL_HZ 370.0
#define CLAIM_TOLERANCE 0.12
#define STANDARD_TOLERANCE 0.01
#define SAME_CLOCK 0.0004
#define NTSC_HZ 59.94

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
is_display_tick(const struct surface_model *model, enum tick tick)
{
	return tick == TICK_VSYNC_WAIT || tick == TICK_PAN ||
	       (tick == TICK_SHOWN && model->shown_on_vsync);
}

/* From 0, for a rate that is no display's, to 3. */
static double
plausibility(const struct surface_model *model, enum tick tick, double hz,
	     bool seen)
{
	static const double fast_rates[] = { 85, 90, 100, 120, 144, 165, 240 };

	/* A compositor with no display behind it keeps time of its own. */
	if (tick == TICK_SHOWN && !model->shown_on_vsync &&
	    model->is_composited && !isnan(model->claimed_hz))
		return near(hz, model->claimed_hz, STANDARD_TOLERANCE) ? 3 : 0;
	/* Frames that tear keep the application's time. */
	if (tick == TICK_SHOWN && !model->shown_on_vsync &&
	    !model->is_composited)
		return 0;
	if (near(hz, model->claimed_hz,
		 seen || is_display_tick(model, tick) ? CLAIM_TOLERANCE
						      : STANDARD_TOLERANCE))
		return 3;
	if (near(hz, NOMINAL_HZ, STANDARD_TOLERANCE))
		return 2.5;
	if (near(hz, 50, STANDARD_TOLERANCE))
		return 2;
	/* Half the mode's rate is the application's, on the mode's grid. */
	if (!seen || near(hz * round(model->claimed_hz / hz), model->claimed_hz,
			  STANDARD_TOLERANCE))
		return 0;
	for (size_t i = 0; i < ARRAY_LENGTH(fast_rates); i++) {
		if (near(hz, fast_rates[i], STANDARD_TOLERANCE / 2))
			return 1;
	}
	return (is_display_tick(model, tick) && hz <= FASTEST_PANEL_HZ) ||
	       (hz >= LOWEST_PANEL_HZ && hz <= HIGHEST_PANEL_HZ);
}

static bool
enough(const struct surface_model *model, enum tick tick,
       const struct intervals *intervals)
{
	return intervals->coverage >= MIN_COVERAGE &&
	       intervals->count >=
		       (is_display_tick(model, tick) ? 1 : MIN_INTERVALS);
}

/* Any two steady frame times lie on some fine grid. */
static bool
is_finer_than_claimed(const struct surface_model *model, double period_ms)
{
	return MS_PER_S / period_ms > (1 + CLAIM_TOLERANCE) * model->claimed_hz;
}

static struct candidate
infer_period(const struct surface_model *model, enum tick tick,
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

		for (unsigned int divisor = 1; divisor <= MAX_DIVISOR;
		     divisor++) {
			const double period_ms = cluster_ms / divisor;
			const struct fit fit =
				intervals_fit(intervals, period_ms);
			/* A finer grid is seen if frames use its other lines.
			 */
			const bool seen =
				divisor == 1 ||
				(fit.share > plain_share + 0.1 &&
				 !is_finer_than_claimed(model, period_ms) &&
				 fit.share > 0.9);
			const double likely = plausibility(
				model, tick, MS_PER_S / period_ms, seen);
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
			    fit.share < MIN_FIT || rank <= best_rank)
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
try_tick(const struct surface_analysis *surface, enum tick tick,
	 double period_ms)
{
	struct candidate candidate = { .tick = tick, .period_ms = period_ms };
	struct intervals intervals;

	intervals_collect(&intervals, surface, tick);
	if (!enough(surface->model, tick, &intervals))
		return candidate;
	if (period_ms <= 0)
		return infer_period(surface->model, tick, &intervals);

	candidate.fit = intervals_fit(&intervals, period_ms);
	if (candidate.fit.share >= MIN_FIT)
		candidate.score = candidate.fit.closeness * intervals.coverage;
	return candidate;
}

static bool
most_rows_have(const struct surface_analysis *surface, enum tick tick)
{
	const size_t rows = surface->frames->row_count;
	size_t count = 0;

	for (size_t row = 0; row < rows; row++)
		count += tick_ns(surface, tick, row) != VPD_NONE ||
			 (tick == TICK_SHOWN &&
			  surface->flags[row] & FRAME_DISCARDED);
	return 3 * count >= 2 * rows;
}

static struct candidate
best_tick(const struct surface_analysis *surface, double period_ms)
{
	static const enum tick display_ticks[] = { TICK_SHOWN, TICK_VSYNC_WAIT,
						   TICK_PAN };
	struct candidate best = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(display_ticks); i++) {
		if (!most_rows_have(surface, display_ticks[i]))
			continue;
		best = try_tick(surface, display_ticks[i], period_ms);
		/* Swaps cannot follow a grid that the display's times do not.
		 */
		if (best.score > 0 || display_ticks[i] == TICK_SHOWN)
			return best;
	}
	for (enum tick tick = TICK_SWAP_RETURN; tick <= TICK_FIRST_GL; tick++) {
		const struct candidate candidate =
			try_tick(surface, tick, period_ms);

		if (candidate.score > best.score * 1.02)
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
	return sum_periods >= MIN_INTERVALS ? sum_ms / sum_periods : NAN;
}

static void
adopt(struct surface_analysis *surface, const struct candidate *candidate,
      double period_ms, enum refresh_source source)
{
	surface->refresh_hz = MS_PER_S / period_ms;
	surface->refresh_source = source;
	surface->model->display_hz = surface->refresh_hz;
	surface->model->on_grid = candidate->score > 0;
	surface->model->tick = candidate->tick;
}

/* Also learns what a lone display claims and does, whether or not it fits. */
static double
refresh_from_vblanks(struct surface_analysis *surface)
{
	const struct vpd_recording *recording =
		surface->model->system->recording;
	struct surface_model *model = surface->model;
	const struct vpd_stream *chosen = NULL;
	double least_off_ms = INFINITY;
	double lone_hz = NAN;
	size_t displays = 0;

	for (size_t i = 0;
	     i < recording->stream_count && displays < MAX_DIVISOR; i++) {
		const struct vpd_stream *display = recording->streams[i];
		struct candidate candidate;
		struct period measured;
		double period_ms;

		if (display->kind != VPD_STREAM_DISPLAY)
			continue;
		period_ms = vblank_period_ms(
			vpd_stream_table(display, VPD_TABLE_VBLANKS));
		lone_hz = displays++ ? NAN : MS_PER_S / period_ms;
		if (surface->refresh_source == REFRESH_NONE)
			chosen = displays == 1 ? display : NULL;
		if (isnan(period_ms))
			continue;
		candidate = best_tick(surface, period_ms);
		if (candidate.score <= 0)
			continue;
		measured = grid_measure(surface, candidate.tick, period_ms);
		if (fabs(measured.ms - period_ms) <
		    MIN(least_off_ms,
			measured.error_ms + SAME_CLOCK * period_ms)) {
			least_off_ms = fabs(measured.ms - period_ms);
			adopt(surface, &candidate, period_ms, REFRESH_VBLANK);
			chosen = display;
		}
	}
	if (chosen &&
	    (surface->refresh_source == REFRESH_VBLANK || !model->is_offscreen))
		model->claimed_hz = vpd_stream_number(chosen, VPD_KEY_MODE_HZ,
						      model->claimed_hz);
	return model->is_offscreen ? NAN : lone_hz;
}

/* A GPU that never rests sets a steady pace too. */
static bool
gpu_sets_the_pace(const struct surface_analysis *surface)
{
	const double saturated = 0.93;
	const int64_t start_ns = frame_end_ns(surface, 0);
	const int64_t end_ns =
		frame_end_ns(surface, surface->frames->row_count - 1);
	struct gpu_work work;

	return gpu_work_between(surface->model->system->gpu, start_ns, end_ns,
				surface->pid, &work) &&
	       (double)work.busy_ns > saturated * (double)(end_ns - start_ns);
}

static void
note_doubts(struct surface_analysis *surface, const struct candidate *candidate,
	    const struct period *period)
{
	const double hz = surface->refresh_hz;
	const double error_hz = hz * period->error_ms / period->ms;
	const double claimed_hz = surface->model->claimed_hz;

	if (candidate->fit.singles <= 0 &&
	    !near(hz, claimed_hz, CLAIM_TOLERANCE))
		surface_note(
			surface,
			"No two frames came one period apart, so the data cannot tell a %.2f Hz display from one of %.2f Hz. If you know the rate, give it with --refresh.",
			hz, MS_PER_S / candidate->plain_ms);
	else if (fabs(hz - NOMINAL_HZ) < error_hz &&
		 fabs(hz - NTSC_HZ) < error_hz)
		surface_note(
			surface,
			"The run is too short to tell 59.94 Hz from 60 Hz.");
}

/* Returns the error of the rate. */
static double
refresh_from_frames(struct surface_analysis *surface)
{
	const struct candidate candidate = best_tick(surface, 0);
	struct period period;
	enum refresh_source source = REFRESH_SWAPS;

	if (candidate.score <= 0)
		return 0;
	period = grid_measure(surface, candidate.tick, candidate.period_ms);
	if (candidate.tick == TICK_SHOWN)
		source = REFRESH_PRESENTATION;
	else if (is_display_tick(surface->model, candidate.tick))
		source = REFRESH_VBLANK;
	if (!is_display_tick(surface->model, candidate.tick) &&
	    (period.wanders ||
	     (source == REFRESH_SWAPS && gpu_sets_the_pace(surface))))
		return 0;

	adopt(surface, &candidate, period.ms, source);
	note_doubts(surface, &candidate, &period);
	return surface->refresh_hz * period.error_ms / period.ms;
}

/* A timer in the application that is close to the display's rate, or not. */
static void
find_own_clock(struct surface_analysis *surface)
{
	const double steady = 0.8;
	struct surface_model *model = surface->model;
	const double display_ms = MS_PER_S / model->display_hz;
	struct intervals intervals;
	struct period period;

	if (isnan(display_ms) || (model->on_grid && model->tick != TICK_SHOWN))
		return;
	intervals_collect(&intervals, surface, TICK_OWN_TIMER);
	if (intervals.count < MIN_INTERVALS || intervals.coverage < steady)
		return;
	period.ms = intervals_cluster_ms(&intervals, 0.5);
	if (period.ms < 1 ||
	    intervals_fit(&intervals, period.ms).singles < steady)
		return;
	period = grid_measure(surface, TICK_OWN_TIMER, period.ms);
	if (fabs(period.ms -
		 fmax(round(period.ms / display_ms), 1) * display_ms) >
	    period.error_ms + SAME_CLOCK * period.ms)
		model->own_hz = MS_PER_S / period.ms;
}

void
surface_find_refresh(struct surface_analysis *surface)
{
	struct surface_model *model = surface->model;
	const double given_hz = model->system->analysis->options.refresh_hz;
	double error_hz = 0;

	if (given_hz > 0) {
		struct candidate candidate =
			best_tick(surface, MS_PER_S / given_hz);

		candidate.score = model->system->sampled ? 0 : candidate.score;
		adopt(surface, &candidate, MS_PER_S / given_hz, REFRESH_OPTION);
	} else if (!model->system->sampled) {
		const double lone_hz = refresh_from_vblanks(surface);

		/* Swaps that keep another time than the only display follow a
		 * timer. */
		if (!model->on_grid &&
		    (isnan(lone_hz) || most_rows_have(surface, TICK_SHOWN)))
			error_hz = refresh_from_frames(surface);
		if (!model->on_grid)
			model->display_hz = lone_hz;
	}

	if (!(model->claimed_hz >= 1 && model->claimed_hz <= MS_PER_S))
		model->claimed_hz = NAN;
	if (surface->refresh_source == REFRESH_NONE &&
	    !isnan(model->claimed_hz)) {
		const struct candidate candidate = {
			.tick = TICK_SHOWN, .score = model->shown_on_vsync
		};
		const double measured_hz = model->display_hz;

		adopt(surface, &candidate, MS_PER_S / model->claimed_hz,
		      REFRESH_MODE);
		model->display_hz = measured_hz;
	} else if (surface->refresh_source != REFRESH_OPTION &&
		   fabs(surface->refresh_hz - model->claimed_hz) >
			   error_hz + 2 * SAME_CLOCK * model->claimed_hz) {
		surface_note(
			surface,
			"The display's mode says %.2f Hz, but it really runs at %.2f Hz. Frames are judged against the real rate; to change it, look at the pixel clock.",
			model->claimed_hz, surface->refresh_hz);
	}
	find_own_clock(surface);
}
