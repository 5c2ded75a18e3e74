/* SPDX-License-Identifier: MIT */
/* The cause of a late frame in which nothing stands out. */
#include <math.h>

#include "report/analysis/inquiry.h"

#define STEADY_ROWS 8U
#define NEARLY_FULL 0.8

static enum cause
blame_compositor(const struct inquiry *inquiry, const struct excess *excess)
{
	const struct surface_analysis *surface = inquiry->surface;
	const size_t row = inquiry->stall->late_row;
	const struct split split = frame_split(surface, row);
	const int64_t shown_ns = vpd_column_get(&surface->shown, row);
	const double latency_ms =
		shown_ns == VPD_NONE
			? NAN
			: ms_from_ns(shown_ns -
				     frame_swap_call_ns(surface, row));
	const bool waited_in_swap =
		excess->sum.ms[SHARE_SWAP_SLEEP] > inquiry->needed_ms / 2;
	const bool shown_late =
		latency_ms > surface->latency.p50_ms + inquiry->needed_ms / 2;
	const bool called_late = row > 0 && excess->sum.ms[SHARE_DISPLAY] >
						    inquiry->needed_ms / 2;

	if (!surface->model->is_composited || !surface->model->has_split ||
	    !(waited_in_swap || shown_late || called_late))
		return CAUSE_NONE;
	words_add(inquiry->words, "the frame was ready after %.1f ms of work",
		  split_work_ms(&split));
	if (shown_late)
		words_add(
			inquiry->words,
			", and was shown %.1f ms after its swap (usually %.1f ms)",
			latency_ms, surface->latency.p50_ms);
	else
		words_add(inquiry->words,
			  ", and waited %.1f ms for the compositor",
			  split.ms[SHARE_SWAP_SLEEP] + split.ms[SHARE_DISPLAY]);
	if (gpu_is_cleared(surface, &inquiry->gpu,
			   inquiry->period_ms - split_work_ms(&split)))
		return CAUSE_COMPOSITOR;
	words_add(
		inquiry->words,
		"; --fences would tell its own GPU work from a late compositor");
	return CAUSE_UNKNOWN;
}

/* For another tool's log, which has the GPU's times and not the CPU's. */
static enum cause
blame_late_showing(const struct inquiry *inquiry)
{
	const struct surface_analysis *surface = inquiry->surface;
	const size_t row = inquiry->stall->late_row;
	const int64_t done_ns = vpd_column_get(&surface->model->gpu_done, row);
	const int64_t shown_ns = vpd_column_get(&surface->shown, row);
	double held_ms;

	if (surface->model->has_split || done_ns == VPD_NONE ||
	    shown_ns == VPD_NONE)
		return CAUSE_NONE;
	held_ms = ms_from_ns(shown_ns) -
		  ms_from_ns(MAX(done_ns, frame_end_ns(surface, row)));
	if (!(held_ms > fmax(surface->latency.p50_ms, inquiry->period_ms) +
				inquiry->needed_ms / 2))
		return CAUSE_NONE;
	words_add(inquiry->words,
		  "the frame was shown %.1f ms after the GPU had finished it",
		  held_ms);
	return CAUSE_COMPOSITOR;
}

static enum cause
blame_nothing(const struct inquiry *inquiry, const struct excess *excess)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct split split =
		frame_split(surface, inquiry->stall->late_row);

	if (!surface->model->has_split) {
		words_add(
			inquiry->words,
			"the frame took %.1f ms, and the file does not say where",
			split.elapsed_ms);
	} else if (excess->sum.ms[SHARE_OTHER_SWAPS] > inquiry->needed_ms / 2) {
		words_add(
			inquiry->words,
			"the thread spent %.1f ms in the swaps of other surfaces; see their stalls",
			split.ms[SHARE_OTHER_SWAPS]);
	} else {
		words_add(
			inquiry->words,
			"the frame worked %.1f ms, and waited %.1f ms for the display or the driver",
			split_work_ms(&split),
			split.elapsed_ms - split_work_ms(&split) -
				split.ms[SHARE_IDLE]);
		if (!gpu_is_cleared(surface, &inquiry->gpu,
				    inquiry->period_ms - split_work_ms(&split)))
			words_add(inquiry->words,
				  "; %s would show whether the GPU was late",
				  surface->model->system->is_galcore
					  ? "--interval 1"
					  : "--fences");
	}
	return CAUSE_UNKNOWN;
}

static enum cause
blame_usual_work(const struct inquiry *inquiry, double budget_ms)
{
	const size_t end = inquiry->stall->late_row + 1;
	const size_t first = end - MIN(end, STEADY_ROWS);
	const enum cause cause =
		diagnose_steady(inquiry->surface, first, end, budget_ms, NULL)
			.cause;

	if (cause == CAUSE_UNKNOWN || cause == CAUSE_PACED ||
	    cause == CAUSE_COMPOSITOR)
		return CAUSE_NONE;
	return diagnose_steady(inquiry->surface, first, end, budget_ms,
			       inquiry->words)
		.cause;
}

enum cause
diagnose_surroundings(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct surface_model *model = surface->model;
	const size_t late_row = inquiry->stall->late_row;
	const double budget_ms = surface_budget_ms(surface, late_row);
	const struct excess excess = inquiry_excess(inquiry, first_row);
	const struct suspect sleeper =
		inquiry_suspect(inquiry, excess.peak_rows[SHARE_ASLEEP]);
	const double usual_ms = fmax(split_work_ms(inquiry->usual),
				     inquiry->usual->main_cpu_ms) +
				inquiry->gpu.usual_own_ms +
				inquiry->gpu.usual_others_ms;
	enum cause cause;

	if (usual_ms > NEARLY_FULL * budget_ms &&
	    frame_elapsed_ms(surface, late_row) <
		    2 * fmax(usual_ms, budget_ms) + inquiry->period_ms) {
		cause = blame_usual_work(inquiry, budget_ms);
		if (cause == CAUSE_NONE)
			cause = blame_usual_work(inquiry,
						 NEARLY_FULL * budget_ms);
		if (cause != CAUSE_NONE)
			return cause;
	}
	if (model->own_hz < model->display_hz * 1.5 &&
	    inquiry->stall->missed == 1 &&
	    frame_elapsed_ms(surface, late_row) <
		    MS_PER_S / model->own_hz + inquiry->period_ms / 4) {
		words_add(
			inquiry->words,
			"the application's own %.2f Hz timer slipped past a vblank of the %.2f Hz display",
			model->own_hz, model->display_hz);
		return CAUSE_PACED;
	}
	cause = blame_compositor(inquiry, &excess);
	if (cause == CAUSE_NONE)
		cause = blame_late_showing(inquiry);
	if (cause != CAUSE_NONE)
		return cause;
	if (excess.sum.ms[SHARE_ASLEEP] > inquiry->needed_ms / 2)
		return diagnose_plain_sleep(&sleeper, inquiry->words);
	return blame_nothing(inquiry, &excess);
}
