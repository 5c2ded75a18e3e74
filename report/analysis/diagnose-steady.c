/* SPDX-License-Identifier: MIT */
/* Why a stretch of frames is slow throughout: 30 fps instead of 60. */
#include <math.h>

#include "report/analysis/clients.h"
#include "report/analysis/diagnose.h"

/* Work this close to the budget misses it, given the time to wake and flip. */
#define FULL 0.95
#define SUBSTANTIAL 0.25
#define NEARLY_TWO 1.75
/* A compositor that keeps up shows a frame within this many periods. */
#define PROMPT_PERIODS 1.6

struct stretch {
	struct suspect suspect;
	struct gpu_cost gpu;
	double work_ms;
	double full_ms;
	struct words *words;
};

static struct finding
found(const struct stretch *stretch, enum cause cause, double total_ms)
{
	const double excess_ms = total_ms - stretch->suspect.budget_ms;

	return (struct finding){ cause, stretch->suspect.first_row,
				 excess_ms > 0 ? excess_ms : NAN };
}

/* With no overlap, every part of the work counts against the deadline. */
static double
in_series_ms(const struct stretch *stretch)
{
	const double sum_ms = stretch->work_ms -
			      stretch->suspect.split.ms[SHARE_SYNC] +
			      fmax(stretch->gpu.own_ms + stretch->gpu.others_ms,
				   stretch->suspect.split.ms[SHARE_SYNC]);

	return sum_ms <= stretch->suspect.split.elapsed_ms ? sum_ms : NAN;
}

static struct finding
check_work(const struct stretch *stretch)
{
	const struct suspect *suspect = &stretch->suspect;
	const struct gpu_cost *gpu = &stretch->gpu;
	const double *ms = suspect->split.ms;
	const double gpu_ms = gpu->own_ms + gpu->others_ms;
	const enum share largest = split_largest_work(&suspect->split);
	enum cause cause;

	if (gpu->known && gpu_ms - gpu->error_ms > stretch->full_ms &&
	    gpu_ms > stretch->work_ms - ms[SHARE_SYNC])
		return found(
			stretch,
			diagnose_gpu(suspect->surface, gpu, stretch->words),
			gpu_ms);
	if (stretch->work_ms > stretch->full_ms) {
		/* A finish that waits for work which would fit by itself. */
		const enum share share =
			ms[SHARE_SYNC] > SUBSTANTIAL * stretch->work_ms &&
					stretch->work_ms - ms[SHARE_SYNC] <
						stretch->full_ms
				? SHARE_SYNC
				: largest;

		cause = diagnose_work(suspect, share, stretch->words);
		if (stretch->work_ms > ms[share] + 1)
			words_add(stretch->words, ", of %.1f ms of work in all",
				  stretch->work_ms);
		return found(stretch, cause, stretch->work_ms);
	}
	if (ms[SHARE_ASLEEP] > SUBSTANTIAL * suspect->budget_ms &&
	    stretch->work_ms + ms[SHARE_ASLEEP] > stretch->full_ms) {
		cause = diagnose_sleep(suspect, stretch->words);
		if (cause == CAUSE_CPU &&
		    suspect->split.main_cpu_ms > ms[SHARE_ASLEEP] / 2)
			return found(stretch, cause,
				     suspect->split.main_cpu_ms +
					     (suspect->split.main_cpu_ms <
							      suspect->budget_ms
						      ? stretch->work_ms
						      : 0));
		if (cause != CAUSE_NONE)
			return found(stretch, cause,
				     suspect->surface->model->waits_outside_swap
					     ? NAN
					     : stretch->work_ms +
						       ms[SHARE_ASLEEP]);
	}
	return found(stretch, CAUSE_NONE, NAN);
}

static void
clear_the_work(const struct stretch *stretch)
{
	words_add(stretch->words, "; it works only %.1f ms a frame",
		  stretch->work_ms);
	if (stretch->gpu.known)
		words_add(stretch->words, " and the GPU %.1f ms",
			  stretch->gpu.own_ms);
}

static struct finding
check_own_pace(const struct stretch *stretch)
{
	const struct suspect *suspect = &stretch->suspect;
	const struct surface_analysis *surface = suspect->surface;
	const double *ms = suspect->split.ms;
	const double half_ms = surface_period_ms(surface) / 2;
	const double outside_waits =
		frames_column_mean(surface, VPD_DISPLAY_WAITS,
				   suspect->first_row, suspect->end_row);
	const bool waits_twice =
		(ms[SHARE_SWAP_SLEEP] > half_ms &&
		 ms[SHARE_DISPLAY] + ms[SHARE_ASLEEP] > half_ms) ||
		(outside_waits > 1.5 && ms[SHARE_DISPLAY] > 3 * half_ms);

	if (ms[SHARE_TIMER] > SUBSTANTIAL * suspect->budget_ms &&
	    stretch->work_ms + ms[SHARE_TIMER] > stretch->full_ms)
		words_add(
			stretch->words,
			"the application sleeps %.1f ms a frame on a timer of its own",
			ms[SHARE_TIMER]);
	else if (waits_twice && !surface->model->is_composited &&
		 surface->model->on_grid)
		words_add(
			stretch->words,
			"the application waits twice in each frame: %.1f ms outside the swap and %.1f ms inside it",
			ms[SHARE_DISPLAY] + ms[SHARE_ASLEEP],
			ms[SHARE_SWAP_SLEEP]);
	else
		return found(stretch, CAUSE_NONE, NAN);
	clear_the_work(stretch);
	return found(stretch, CAUSE_PACED, NAN);
}

static struct finding
check_series(const struct stretch *stretch)
{
	const struct suspect *suspect = &stretch->suspect;
	const struct gpu_cost *gpu = &stretch->gpu;
	const double total_ms = in_series_ms(stretch);
	const double waited_ms = suspect->split.ms[SHARE_GPU_WAIT];

	if (!gpu->known && !suspect->surface->model->system->is_galcore &&
	    waited_ms > stretch->work_ms &&
	    stretch->work_ms + waited_ms > stretch->full_ms) {
		struct gpu_cost waited = *gpu;

		waited.own_ms = waited_ms;
		return found(
			stretch,
			diagnose_gpu(suspect->surface, &waited, stretch->words),
			stretch->work_ms + waited_ms);
	}
	if (!gpu->known || !(total_ms - gpu->error_ms > stretch->full_ms))
		return found(stretch, CAUSE_NONE, NAN);
	if (suspect->surface->model->is_composited ||
	    gpu->own_ms + gpu->error_ms > suspect->budget_ms ||
	    diagnose_gpu(suspect->surface, gpu, NULL) != CAUSE_GPU) {
		if (stretch->work_ms > gpu->own_ms + gpu->others_ms)
			return found(stretch,
				     diagnose_work(suspect,
						   split_largest_work(
							   &suspect->split),
						   stretch->words),
				     total_ms);
		return found(
			stretch,
			diagnose_gpu(suspect->surface, gpu, stretch->words),
			total_ms);
	}
	words_add(
		stretch->words,
		"%.1f ms of CPU work and %.1f ms of GPU work each fit the %.1f ms period, but run one after the other",
		stretch->work_ms, gpu->own_ms,
		surface_budget_ms(suspect->surface, suspect->first_row));
	return found(stretch, CAUSE_SERIALISED, total_ms);
}

/* From the end of the swap, when the frame has been committed. */
static double
mean_wait_to_show_ms(const struct suspect *suspect)
{
	double sum_ms = 0;
	double count = 0;

	for (size_t row = suspect->first_row; row < suspect->end_row; row++) {
		const int64_t shown_ns =
			vpd_column_get(&suspect->surface->shown, row);

		if (shown_ns == VPD_NONE)
			continue;
		sum_ms += ms_from_ns(shown_ns -
				     frame_end_ns(suspect->surface, row));
		count++;
	}
	return count > 0 ? sum_ms / count : NAN;
}

static struct finding
check_compositor(const struct stretch *stretch)
{
	const struct suspect *suspect = &stretch->suspect;
	const struct surface_analysis *surface = suspect->surface;
	const double *ms = suspect->split.ms;
	const double period_ms = surface_period_ms(surface);
	const double to_show_ms = mean_wait_to_show_ms(suspect);
	const double outside_ms = ms[SHARE_ASLEEP] + ms[SHARE_DISPLAY];
	const bool held = to_show_ms > PROMPT_PERIODS * period_ms ||
			  to_show_ms > FULL * suspect->split.elapsed_ms -
					       stretch->work_ms;

	if (!surface->model->is_composited)
		return found(stretch, CAUSE_NONE, NAN);
	if (!held && outside_ms > period_ms / 2 &&
	    !(client_callback_wait_ms(surface, suspect->first_row,
				      suspect->end_row) >
	      PROMPT_PERIODS * period_ms)) {
		if (isnan(to_show_ms))
			return found(stretch, CAUSE_NONE, NAN);
		words_add(
			stretch->words,
			"the compositor shows each frame within %.1f ms, but the application waits %.1f ms outside the swap and %.1f ms inside it",
			to_show_ms, outside_ms, ms[SHARE_SWAP_SLEEP]);
		clear_the_work(stretch);
		return found(stretch, CAUSE_PACED, NAN);
	}

	words_add(stretch->words, "each frame is ready after %.1f ms of work",
		  stretch->work_ms);
	if (!isnan(to_show_ms))
		words_add(stretch->words,
			  ", and the compositor shows it %.1f ms later",
			  to_show_ms);
	else
		words_add(stretch->words,
			  ", and waits %.1f ms for the compositor",
			  ms[SHARE_SWAP_SLEEP] + outside_ms);
	if (gpu_is_cleared(surface, &stretch->gpu,
			   suspect->budget_ms - stretch->work_ms))
		return found(stretch, CAUSE_COMPOSITOR, NAN);
	words_add(
		stretch->words,
		"; --fences would tell its own GPU work from a late compositor");
	return found(stretch, CAUSE_UNKNOWN, NAN);
}

static struct finding
check_the_rest(const struct stretch *stretch)
{
	const struct suspect *suspect = &stretch->suspect;
	const struct surface_analysis *surface = suspect->surface;
	const double *ms = suspect->split.ms;
	const bool cleared = gpu_is_cleared(
		surface, &stretch->gpu, suspect->budget_ms - stretch->work_ms);

	/* Nothing but the application's own choice is left. */
	if (cleared && !surface->model->is_composited &&
	    suspect->split.sleeps >= 1 &&
	    ms[SHARE_ASLEEP] + ms[SHARE_DISPLAY] + stretch->work_ms >
		    suspect->budget_ms) {
		words_add(
			stretch->words,
			"the application waits %.1f ms a frame outside the swap, for its own timer or for more than one vblank",
			ms[SHARE_ASLEEP] + ms[SHARE_DISPLAY]);
		clear_the_work(stretch);
		return found(stretch, CAUSE_PACED, NAN);
	}
	if (ms[SHARE_OTHER_SWAPS] > suspect->budget_ms / 2)
		words_add(
			stretch->words,
			"the thread spends %.1f ms a frame in the swaps of other surfaces, each of which waits for the display",
			ms[SHARE_OTHER_SWAPS]);
	else
		words_add(
			stretch->words,
			"each frame works %.1f ms, and waits %.1f ms for the display or the driver",
			stretch->work_ms,
			suspect->split.elapsed_ms - stretch->work_ms);
	if (ms[SHARE_OTHER_SWAPS] > suspect->budget_ms / 2 && cleared)
		return found(stretch, CAUSE_PACED, NAN);
	if (!cleared)
		words_add(
			stretch->words,
			"; GPU time, from the driver or from --fences, would show whether the GPU is late");
	return found(stretch, CAUSE_UNKNOWN, NAN);
}

struct finding
diagnose_steady(const struct surface_analysis *surface, size_t first_row,
		size_t end_row, double budget_ms, struct words *words)
{
	static struct finding (*const checks[])(const struct stretch *) = {
		check_series,
		check_own_pace,
		check_compositor,
		check_the_rest,
	};
	struct stretch stretch = {
		.suspect = { surface, first_row, end_row,
			     frames_mean(surface, first_row, end_row), NULL,
			     budget_ms },
		.gpu = gpu_cost_steady(surface, first_row, end_row),
		.full_ms = FULL * budget_ms,
		.words = words,
	};
	struct finding finding;

	stretch.work_ms = split_work_ms(&stretch.suspect.split);
	finding = check_work(&stretch);
	if (finding.cause == CAUSE_NONE && !surface->model->has_split) {
		words_add(
			words,
			"frames take %.1f ms, and the file does not say where",
			stretch.suspect.split.elapsed_ms);
		/* A frame of whole periods hides how much of them it needs. */
		return found(&stretch, CAUSE_UNKNOWN,
			     stretch.suspect.split.elapsed_ms <
					     NEARLY_TWO * budget_ms
				     ? stretch.suspect.split.elapsed_ms
				     : NAN);
	}
	for (size_t i = 0;
	     i < ARRAY_LENGTH(checks) && finding.cause == CAUSE_NONE; i++)
		finding = checks[i](&stretch);
	return finding;
}
