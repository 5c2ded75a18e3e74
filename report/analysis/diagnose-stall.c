/* SPDX-License-Identifier: MIT */
/*
 * The cause of one late frame: what it, and the frames before it that had
 * used up the queue, took on top of a usual frame.
 */
#include <math.h>

#include "report/analysis/inquiry.h"

#define QUEUE_ROWS 3U
#define GPU_ROWS 2U
#define OVERLONG_PERIODS 1.1
/* A cause must account for this much of the time that the miss implies. */
#define ACCOUNTED 0.7
/* Where two kinds of time grew, the lesser matters from this share on. */
#define COMPARABLE 0.6

static struct finding
blame_gpu(const struct inquiry *inquiry, const struct excess *excess,
	  double work_ms, double gpu_ms)
{
	const struct split late =
		frame_split(inquiry->surface, inquiry->gpu.row);
	const double budget_ms =
		surface_budget_ms(inquiry->surface, inquiry->gpu.row);
	struct gpu_cost cost = inquiry->gpu;

	if (!cost.known || cost.error_ms > excess->sum.ms[SHARE_GPU_WAIT] / 2) {
		if (excess->sum.ms[SHARE_GPU_WAIT] >= gpu_ms) {
			cost.known = false;
			cost.others_ms = cost.usual_others_ms = 0;
			cost.own_ms =
				gpu_ms + inquiry->usual->ms[SHARE_GPU_WAIT];
		}
	}
	if (cost.known && work_ms > COMPARABLE * gpu_ms &&
	    split_work_ms(&late) < budget_ms &&
	    cost.own_ms + cost.error_ms < budget_ms &&
	    diagnose_gpu(inquiry->surface, &cost, NULL) == CAUSE_GPU) {
		words_add(
			inquiry->words,
			"%.1f ms of CPU work and then %.1f ms of GPU work did not fit the %.1f ms period",
			split_work_ms(&late), cost.own_ms, budget_ms);
		return (struct finding){ CAUSE_SERIALISED, cost.row, NAN };
	}
	return (struct finding){ diagnose_gpu(inquiry->surface, &cost,
					      inquiry->words),
				 cost.row, NAN };
}

/* Where every frame waits for a CPU, a little more work is not the cause. */
static enum share
telling_work(const struct inquiry *inquiry, const struct excess *excess)
{
	const enum share share = split_largest_work(&excess->sum);

	return excess->sum.ms[share] <
			       fmin(inquiry->period_ms / 2,
				    excess->sum.ms[SHARE_PREEMPTED] +
					    inquiry->usual->ms[SHARE_PREEMPTED])
		       ? SHARE_PREEMPTED
		       : share;
}

static struct finding
blame_work(const struct inquiry *inquiry, const struct excess *excess,
	   double gpu_ms)
{
	const enum share share = telling_work(inquiry, excess);
	const struct suspect suspect =
		inquiry_suspect(inquiry, excess->peak_rows[share]);

	/* A finish in every frame only shows how long the GPU took. */
	if (share == SHARE_SYNC &&
	    gpu_ms > COMPARABLE * excess->sum.ms[share] &&
	    (inquiry->usual->ms[SHARE_SYNC] > WAITED_MS ||
	     diagnose_gpu(inquiry->surface, &inquiry->gpu, NULL) != CAUSE_GPU))
		return (struct finding){ diagnose_gpu(inquiry->surface,
						      &inquiry->gpu,
						      inquiry->words),
					 suspect.first_row, NAN };
	return (struct finding){ diagnose_work(&suspect, share, inquiry->words),
				 suspect.first_row, NAN };
}

/* A wait for the display ends within a period. What held up a longer one? */
static double
overlong_wait_ms(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	const double usual_ms = inquiry->usual->ms[SHARE_SWAP_SLEEP];
	double longest_ms = 0;

	for (size_t row = first_row; row <= inquiry->stall->late_row; row++) {
		const double waited_ms =
			frame_split(surface, row).ms[SHARE_SWAP_SLEEP];

		if (waited_ms >
		    OVERLONG_PERIODS * surface_budget_ms(surface, row) +
			    inquiry->gpu.usual_own_ms)
			longest_ms = fmax(longest_ms, waited_ms - usual_ms);
	}
	return longest_ms;
}

/* Where the usual frame is too long already, a miss needs no help. */
static double
least_excess_ms(const struct inquiry *inquiry, double usual_ms)
{
	const double budget_ms =
		surface_budget_ms(inquiry->surface, inquiry->stall->late_row);

	if (usual_ms > budget_ms &&
	    inquiry->usual->elapsed_ms > OVERLOADED_SHARE * budget_ms)
		return inquiry->needed_ms / 2;
	return fmax(LEAST_EXCESS_MS, usual_ms / 8);
}

/* Weighs work, sleep and GPU time against each other. */
static struct finding
weigh(const struct inquiry *inquiry, size_t first_row)
{
	const struct excess excess = inquiry_excess(inquiry, first_row);
	const double *more_ms = excess.sum.ms;
	const enum share sleep_share =
		more_ms[SHARE_TIMER] > more_ms[SHARE_ASLEEP] / 2 ? SHARE_TIMER
								 : SHARE_ASLEEP;
	const struct suspect sleeper =
		inquiry_suspect(inquiry, excess.peak_rows[sleep_share]);
	const double usual_ms = split_work_ms(inquiry->usual) +
				inquiry->gpu.usual_own_ms +
				inquiry->usual->ms[SHARE_TIMER];
	const double work_ms = split_work_ms(&excess.sum);
	const double gpu_ms = inquiry_gpu_excess_ms(inquiry, &excess);
	double sleep_ms = more_ms[SHARE_TIMER] + more_ms[SHARE_ASLEEP];

	/* A late frame lengthens the next wait for the display, by under a
	 * period. */
	if (inquiry->surface->model->waits_outside_swap &&
	    work_ms + usual_ms > inquiry->needed_ms)
		sleep_ms -= fmin(more_ms[SHARE_ASLEEP], inquiry->period_ms);
	if (sleep_ms < LEAST_EXCESS_MS ||
	    diagnose_sleep(&sleeper, NULL) == CAUSE_NONE)
		sleep_ms = 0;

	if (fmax(work_ms, fmax(sleep_ms, gpu_ms)) <
		    least_excess_ms(inquiry, usual_ms) ||
	    usual_ms + work_ms + sleep_ms + gpu_ms <
		    ACCOUNTED * inquiry->needed_ms ||
	    (inquiry->in_time &&
	     work_ms + sleep_ms + gpu_ms < inquiry->needed_ms) ||
	    COMPARABLE * overlong_wait_ms(inquiry, first_row) >
		    work_ms + sleep_ms + gpu_ms +
			    fmin(gpu_ms, inquiry->gpu.error_ms))
		return (struct finding){ CAUSE_NONE, 0, NAN };
	if (sleep_ms > work_ms && sleep_ms > COMPARABLE * gpu_ms)
		return (struct finding){ diagnose_sleep(&sleeper,
							inquiry->words),
					 sleeper.first_row, NAN };
	if (gpu_ms > COMPARABLE * work_ms &&
	    work_ms + usual_ms - inquiry->gpu.usual_own_ms <
		    inquiry->needed_ms &&
	    more_ms[SHARE_SYNC] < COMPARABLE * gpu_ms)
		return blame_gpu(inquiry, &excess, work_ms, gpu_ms);
	if (COMPARABLE * gpu_ms > work_ms)
		return blame_gpu(inquiry, &excess, work_ms, gpu_ms);
	return blame_work(inquiry, &excess, gpu_ms);
}

/* Power is polled, so a short wake-up can look as long as a gap in polls. */
static struct finding
blame_wakeup(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct excess excess = inquiry_excess(inquiry, first_row);
	const double *more_ms = excess.sum.ms;

	for (size_t row = first_row; row <= inquiry->stall->late_row; row++) {
		const double waking_ms = gpu_waking_ms(surface, row);
		const double outside_ms =
			split_work_ms(&excess.sum) + more_ms[SHARE_ASLEEP] +
			more_ms[SHARE_TIMER] -
			length_ms(surface->model->columns.cpu_in_swap, row);
		const int64_t end_ns =
			MAX(frame_end_ns(surface, row), inquiry->gpu.end_ns);

		if (waking_ms < inquiry->needed_ms / 2 ||
		    waking_ms < outside_ms ||
		    waking_ms < inquiry_gpu_excess_ms(inquiry, &excess) -
					more_ms[SHARE_GPU_WAIT] ||
		    waking_ms > ms_from_ns(end_ns -
					   frame_swap_call_ns(surface, row)) +
					inquiry->period_ms)
			continue;
		words_add(
			inquiry->words,
			"the GPU was powered off, and came on %.1f ms after this frame's swap began",
			waking_ms);
		return (struct finding){ CAUSE_GPU_WAKEUP, row, NAN };
	}
	return (struct finding){ CAUSE_NONE, 0, NAN };
}

/* Each wait for vsync on top of the usual ones costs a period. */
static struct finding
blame_extra_waits(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct vpd_column *waits =
		vpd_table_column(surface->frames, VPD_DISPLAY_WAITS);
	const struct excess excess = inquiry_excess(inquiry, first_row);
	const size_t row = excess.peak_rows[SHARE_DISPLAY];
	const int64_t count = length_ns(waits, row);
	const double waited_ms = frame_split(surface, row).ms[SHARE_DISPLAY];
	const double more_ms = excess.sum.ms[SHARE_DISPLAY];

	if (surface->model->is_composited || !row ||
	    count <= length_ns(waits, row - 1) ||
	    vpd_column_get(&surface->model->vsync_waits, row) == VPD_NONE ||
	    waited_ms > ((double)count + SPARE_PERIODS) * inquiry->period_ms ||
	    more_ms < ACCOUNTED * inquiry->needed_ms ||
	    more_ms < split_work_ms(&excess.sum) + excess.sum.ms[SHARE_ASLEEP] +
			      excess.sum.ms[SHARE_TIMER])
		return (struct finding){ CAUSE_NONE, 0, NAN };
	words_add(inquiry->words,
		  "the application waited for vsync %" PRId64
		  " time%s outside the swap, for %.1f ms",
		  count, plural(count), waited_ms);
	return (struct finding){ CAUSE_PACED, row, NAN };
}

struct finding
diagnose_stall(const struct surface_analysis *surface,
	       const struct stall *stall, struct words *words)
{
	const size_t row = stall->late_row;
	struct inquiry inquiry = {
		.surface = surface,
		.stall = stall,
		.usual = frame_usual(surface, row),
		.period_ms = surface_period_ms(surface),
		.words = words,
	};
	const size_t first_row = inquiry_since_last_wait(&inquiry);
	const size_t queue_row = inquiry_reach_back(&inquiry, QUEUE_ROWS);
	const size_t gpu_row = inquiry_reach_back(&inquiry, GPU_ROWS);
	struct finding finding;

	inquiry.needed_ms =
		stall->missed ? stall->missed * inquiry.period_ms
			      : frame_elapsed_ms(surface, row) -
					length_ms(&surface->model->idle, row) -
					inquiry.usual->elapsed_ms;
	inquiry.gpu = gpu_cost_spike(surface, gpu_row, row);
	finding = blame_wakeup(&inquiry, gpu_row);
	if (finding.cause == CAUSE_NONE)
		finding = blame_extra_waits(&inquiry, gpu_row);
	inquiry.in_time = inquiry_was_in_time(&inquiry);
	if (finding.cause == CAUSE_NONE)
		finding = weigh(&inquiry, inquiry.in_time ? row : first_row);
	if (finding.cause == CAUSE_NONE && !inquiry.in_time &&
	    queue_row < first_row)
		finding = weigh(&inquiry, queue_row);
	if (finding.cause == CAUSE_NONE)
		finding = (struct finding){
			diagnose_surroundings(&inquiry,
					      MAX(gpu_row, row - MIN(row, 1))),
			row, NAN
		};
	return finding;
}
