/* SPDX-License-Identifier: MIT */
/* What the frames show as a whole: rhythms, beats and settings not honoured. */
#include <math.h>

#include "report/analysis/model.h"

#define MIN_RECURRENCES 4U
#define MAX_RECURRENCES 1024U
#define REGULAR_SHARE 0.75
#define REGULAR_TOLERANCE 0.03
#define CLAMPED_FRAMES 15U

/* The period at which stalls of this cause recur, or NAN. */
static double
recurrence_s(const struct surface_analysis *surface, enum cause cause)
{
	const double slack_s = 1.5 * surface_period_ms(surface) / MS_PER_S;
	double steps_s[MAX_RECURRENCES];
	int64_t last_ns = VPD_NONE;
	double median_s;
	double sum_s = 0;
	size_t count = 0;
	size_t regular = 0;

	for (size_t i = 0; i < surface->stall_count && count < MAX_RECURRENCES;
	     i++) {
		const int64_t time_ns =
			frame_start_ns(surface, surface->stalls[i].row);

		if (surface->stalls[i].cause != cause)
			continue;
		if (last_ns != VPD_NONE)
			steps_s[count++] =
				s_from_ns(time_ns) - s_from_ns(last_ns);
		last_ns = time_ns;
	}
	if (count + 1 < MIN_RECURRENCES)
		return NAN;
	median_s = stats_quantile(steps_s, count, 0.5);
	for (size_t i = 0; i < count; i++) {
		if (fabs(steps_s[i] - median_s) <=
		    fmax(slack_s, REGULAR_TOLERANCE * median_s)) {
			sum_s += steps_s[i];
			regular++;
		}
	}
	/* Stalls a few frames apart are a steady overload, not a timer. */
	if ((double)regular < REGULAR_SHARE * (double)count ||
	    median_s < 8 * slack_s)
		return NAN;
	return sum_s / (double)regular;
}

static void
find_recurrence(struct surface_analysis *surface, struct words *words)
{
	size_t counts[CAUSE_COUNT] = { 0 };
	enum cause commonest = CAUSE_NONE;
	double period_s;

	for (size_t i = 0; i < surface->stall_count; i++) {
		const enum cause cause = surface->stalls[i].cause;

		if (++counts[cause] > counts[commonest])
			commonest = cause;
	}
	period_s = recurrence_s(surface, commonest);
	if (!isnan(period_s))
		words_add(
			words,
			"The '%s' stalls recur every %.2f s: look for a timer with that period.",
			causes[commonest].name, period_s);
}

static bool
find_beat(struct surface_analysis *surface, struct words *words)
{
	const struct surface_model *model = surface->model;
	const double apart_hz = fabs(model->own_hz - model->display_hz);
	const double close = 0.35;

	if (!(apart_hz < close * model->display_hz))
		return false;
	words_add(
		words,
		"The application's own %.2f Hz timer beats against the %.2f Hz display: ",
		model->own_hz, model->display_hz);
	if (model->own_hz > model->display_hz)
		words_add(words, "one frame in %.0f is never shown",
			  model->own_hz / apart_hz);
	else
		words_add(words, "one vblank in %.0f has no new frame",
			  model->display_hz / apart_hz);
	words_add(words, ", once every %.3g s.", 1 / apart_hz);
	surface->model->beats = model->own_hz > model->display_hz &&
				surface->discarded_frames != 0;
	return true;
}

static void
find_clamped_interval(struct surface_analysis *surface)
{
	const struct vpd_column *intervals =
		surface->model->columns.swap_interval;
	size_t asked = 0;
	size_t faster = 0;
	int64_t interval = 0;

	for (size_t row = 0; intervals && row < surface->frames->row_count;
	     row++) {
		if (vpd_column_get(intervals, row) < 2 ||
		    !surface->model->vblanks[row])
			continue;
		asked++;
		if (surface->model->vblanks[row] <
		    vpd_column_get(intervals, row)) {
			faster++;
			interval = vpd_column_get(intervals, row);
		}
	}
	if (faster >= CLAMPED_FRAMES && 2 * faster > asked)
		surface_note(
			surface,
			"The application asked for swap interval %" PRId64
			", but its frames came faster: this EGL clamps the interval or ignores it.",
			interval);
}

void
surface_find_patterns(struct surface_analysis *surface)
{
	struct words words = { .length = 0 };
	size_t gaps = 0;

	if (!find_beat(surface, &words))
		find_recurrence(surface, &words);
	surface->model->recurrence = words_copy(&words);
	if (words.length)
		surface_note(surface, "%s", words.text);
	find_clamped_interval(surface);

	for (size_t row = 0; row < surface->frames->row_count; row++)
		gaps += (surface->flags[row] & FRAME_AFTER_GAP) != 0;
	if (gaps)
		surface_note(
			surface,
			"Frames are missing from the recording in %zu place%s. Nothing is counted across a gap.",
			gaps, plural((int64_t)gaps));
	if (surface->discarded_frames > 0)
		surface_note(
			surface, "%" PRId64 " frame%s drawn and never shown.",
			surface->discarded_frames,
			surface->discarded_frames == 1 ? " was" : "s were");
	if (surface->model->system->sampled)
		surface_note(
			surface,
			"The file holds samples, not every frame, so missed vblanks cannot be counted.");
	else if (surface->shown.count && surface->model->is_composited &&
		 !surface->model->on_grid && surface->pacing == PACING_UNLOCKED)
		surface_note(
			surface,
			"The compositor's display times keep to no vblank grid, as with a headless or nested one, so missed vblanks cannot be counted.");
}
