/* SPDX-License-Identifier: MIT */
/*
 * The cause of one late frame: what it, and the frames before it that had
 * used up the queue, took on top of a usual frame.
 */
#include <math.h>

#include "report/analysis/diagnose.h"

#define QUEUE_ROWS 3U
#define GPU_ROWS 2U
#define STEADY_ROWS 8U
#define LEAD_ROWS 16U
#define SPARE_PERIODS 0.25
#define OVERLONG_PERIODS 1.1
/* A cause must account for this much of the time that the miss implies. */
#define ACCOUNTED 0.7
#define LEAST_EXCESS_MS 1.0
#define NEARLY_FULL 0.8
/* Where two kinds of time grew, the lesser matters from this share on. */
#define COMPARABLE 0.6

struct inquiry {
	const struct surface_analysis *surface;
	const struct stall *stall;
	const struct split *usual;
	double period_ms;
	double needed_ms; /* the least that a frame this late must have taken */
	struct gpu_cost gpu;
	bool in_time; /* it seems so, and only a large delay says otherwise */
	struct words *words;
};

struct excess {
	struct split sum;
	size_t peak_rows[SHARE_COUNT];
};

static struct excess
excess_since(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	struct excess excess = { 0 };
	double peaks_ms[SHARE_COUNT] = { 0 };

	for (size_t row = first_row; row <= inquiry->stall->late_row; row++) {
		const struct split split = frame_split(surface, row);

		for (size_t share = 0; share < SHARE_COUNT; share++) {
			const double more_ms = fmax(
				split.ms[share] - inquiry->usual->ms[share], 0);

			excess.sum.ms[share] += more_ms;
			if (more_ms >= peaks_ms[share]) {
				peaks_ms[share] = more_ms;
				excess.peak_rows[share] = row;
			}
		}
	}
	return excess;
}

static struct suspect
suspect_at(const struct inquiry *inquiry, size_t row)
{
	return (struct suspect){
		.surface = inquiry->surface,
		.first_row = row,
		.end_row = row + 1,
		.split = frame_split(inquiry->surface, row),
		.usual = inquiry->usual,
		.budget_ms = surface_budget_ms(inquiry->surface, row),
	};
}

/* At most `rows` back, and never past an earlier stall or a break. */
static size_t
reach_back(const struct inquiry *inquiry, size_t rows)
{
	const size_t earliest =
		inquiry->stall->late_row - MIN(rows, inquiry->stall->reach);
	size_t row = inquiry->stall->late_row;

	while (row > earliest &&
	       !(inquiry->surface->flags[row] &
		 (FRAME_IDLE | FRAME_PAUSE | FRAME_AFTER_GAP)))
		row--;
	return row;
}

/* A wait for the display means a full queue: nothing before it was at fault. */
static size_t
since_last_wait(const struct inquiry *inquiry)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct surface_model *model = surface->model;
	const size_t earliest = reach_back(inquiry, UINT8_MAX);
	size_t row = inquiry->stall->late_row;

	/* These ticks come before their frame's swap, so they tell of the last.
	 */
	if (row > earliest &&
	    (model->tick == TICK_FIRST_GL || model->tick == TICK_SWAP_CALL))
		row--;
	for (; row > earliest && model->has_split; row--) {
		const struct split split = frame_split(surface, row);
		const double outside_ms =
			split.ms[SHARE_DISPLAY] +
			(model->waits_outside_swap ? split.ms[SHARE_ASLEEP]
						   : 0);

		if (outside_ms > 2 * WAITED_MS ||
		    frame_split(surface, row - 1).ms[SHARE_SWAP_SLEEP] >
			    2 * WAITED_MS)
			break;
	}
	return row;
}

/* What the GPU surely took on top of the usual. */
static double
gpu_excess_ms(const struct inquiry *inquiry, const struct excess *excess)
{
	const struct gpu_cost *gpu = &inquiry->gpu;
	const double measured_ms = gpu->own_ms + gpu->others_ms -
				   gpu->usual_own_ms - gpu->usual_others_ms -
				   gpu->error_ms;

	if (inquiry->surface->model->system->is_galcore)
		return gpu->known ? fmax(measured_ms, 0) : 0;
	return fmax(gpu->known ? measured_ms : 0,
		    excess->sum.ms[SHARE_GPU_WAIT]);
}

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
			       excess->sum.ms[SHARE_PREEMPTED] +
				       inquiry->usual->ms[SHARE_PREEMPTED]
		       ? SHARE_PREEMPTED
		       : share;
}

static struct finding
blame_work(const struct inquiry *inquiry, const struct excess *excess,
	   double gpu_ms)
{
	const enum share share = telling_work(inquiry, excess);
	const struct suspect suspect =
		suspect_at(inquiry, excess->peak_rows[share]);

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
	const struct excess excess = excess_since(inquiry, first_row);
	const double *more_ms = excess.sum.ms;
	const enum share sleep_share =
		more_ms[SHARE_TIMER] > more_ms[SHARE_ASLEEP] / 2 ? SHARE_TIMER
								 : SHARE_ASLEEP;
	const struct suspect sleeper =
		suspect_at(inquiry, excess.peak_rows[sleep_share]);
	const double usual_ms = split_work_ms(inquiry->usual) +
				inquiry->gpu.usual_own_ms +
				inquiry->usual->ms[SHARE_TIMER];
	const double work_ms = split_work_ms(&excess.sum);
	const double gpu_ms = gpu_excess_ms(inquiry, &excess);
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
	const struct excess excess = excess_since(inquiry, first_row);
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
		    waking_ms < gpu_excess_ms(inquiry, &excess) -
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

/* How long before the frame ahead of it was shown this one's swap ended. */
static double
lead_ms(const struct surface_analysis *surface, size_t row)
{
	const int64_t ahead_ns =
		row ? vpd_column_get(&surface->shown, row - 1) : VPD_NONE;

	return ahead_ns == VPD_NONE
		       ? NAN
		       : ms_from_ns(ahead_ns - frame_end_ns(surface, row));
}

static double
usual_lead_ms(const struct surface_analysis *surface, size_t late_row)
{
	double leads_ms[LEAD_ROWS];
	size_t count = 0;

	for (size_t row = late_row - MIN(late_row, LEAD_ROWS); row < late_row;
	     row++) {
		leads_ms[count] = lead_ms(surface, row);
		count += !isnan(leads_ms[count]) &&
			 surface->model->vblanks[row] == 1;
	}
	return count > LEAD_ROWS / 2 ? stats_quantile(leads_ms, count, 0.5)
				     : NAN;
}

/* Whether display times show that the frame was handed over in good time. */
static bool
was_in_time(const struct inquiry *inquiry)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct frame_columns *columns = &surface->model->columns;
	const struct gpu_cost *gpu = &inquiry->gpu;
	const size_t row = inquiry->stall->late_row;
	const double gpu_ms = gpu->own_ms + gpu->others_ms;

	if (!inquiry->stall->missed || !surface->model->has_split ||
	    !frame_is_active(surface, row))
		return false;
	/* A compositor's deadline is not known, but the usual frame meets it.
	 */
	if (surface->model->is_composited)
		return lead_ms(surface, row) + LEAST_EXCESS_MS >
			       usual_lead_ms(surface, row) &&
		       gpu_ms < gpu->usual_own_ms + gpu->usual_others_ms +
					LEAST_EXCESS_MS;
	return lead_ms(surface, row) + length_ms(columns->in_swap, row) +
		       (1 - SPARE_PERIODS) * inquiry->period_ms >
	       length_ms(columns->cpu_in_swap, row) +
		       length_ms(columns->runqueue, row) +
		       fmax(gpu_ms,
			    frame_split(surface, row).ms[SHARE_GPU_WAIT]);
}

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

/* Each wait for vsync on top of the usual ones costs a period. */
static struct finding
blame_extra_waits(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct vpd_column *waits =
		vpd_table_column(surface->frames, VPD_DISPLAY_WAITS);
	const struct excess excess = excess_since(inquiry, first_row);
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

/* Nothing stands out in the frames themselves. */
static enum cause
look_around(const struct inquiry *inquiry, size_t first_row)
{
	const struct surface_analysis *surface = inquiry->surface;
	const struct surface_model *model = surface->model;
	const size_t late_row = inquiry->stall->late_row;
	const double budget_ms = surface_budget_ms(surface, late_row);
	const struct excess excess = excess_since(inquiry, first_row);
	const struct suspect sleeper =
		suspect_at(inquiry, excess.peak_rows[SHARE_ASLEEP]);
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
	const size_t first_row = since_last_wait(&inquiry);
	const size_t queue_row = reach_back(&inquiry, QUEUE_ROWS);
	const size_t gpu_row = reach_back(&inquiry, GPU_ROWS);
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
	inquiry.in_time = was_in_time(&inquiry);
	if (finding.cause == CAUSE_NONE)
		finding = weigh(&inquiry, inquiry.in_time ? row : first_row);
	if (finding.cause == CAUSE_NONE && !inquiry.in_time &&
	    queue_row < first_row)
		finding = weigh(&inquiry, queue_row);
	if (finding.cause == CAUSE_NONE)
		finding = (struct finding){
			look_around(&inquiry, MAX(gpu_row, row - MIN(row, 1))),
			row, NAN
		};
	return finding;
}
