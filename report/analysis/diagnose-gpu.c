/* SPDX-License-Identifier: MIT */
/* What the GPU cost a frame, and why. */
#include <math.h>

#include "report/analysis/conditions.h"
#include "report/analysis/diagnose.h"

#define FULL_CLOCK_64THS 64
#define MILLI 1e3
/* DDR3 seldom delivers more than this share of its peak. */
#define TRAFFIC_LIMIT 0.65
#define PERCENT 100.0
#define NEIGHBOURS 15U
#define LEAST_RIVALRY_MS 1.0
#define LONGEST_JOB_MS 60000.0
/* A change of power is seen this much later at most. */
#define POWER_SEEN_NS (12 * NS_PER_MS)
#define CLEARLY_MORE_NS (5 * NS_PER_MS)

static void
cost_from_work(const struct surface_analysis *surface, double frames,
	       struct gpu_cost *cost)
{
	struct gpu_work work;

	if (cost->end_ns <= cost->start_ns ||
	    !gpu_work_between(surface->model->system->gpu, cost->start_ns,
			      cost->end_ns, surface->pid, &work))
		return;
	cost->known = true;
	cost->shared = work.own_ns == VPD_NONE;
	cost->estimated = !cost->shared && work.estimated;
	cost->own_ms =
		ms_from_ns(cost->shared ? work.busy_ns : work.own_ns) / frames;
	cost->others_ms =
		cost->shared ? 0 : ms_from_ns(work.others_ns) / frames;
	cost->error_ms = ms_from_ns(work.error_ns) / frames;
	cost->other = work.other;
}

/* From a timer query, or else from when the GPU was free to when it was done.
 */
static double
fenced_ms(const struct surface_analysis *surface, size_t row)
{
	const struct surface_model *model = surface->model;
	const int64_t done_ns = vpd_column_get(&model->gpu_done, row);
	int64_t start_ns = frame_swap_call_ns(surface, row);

	if (vpd_column_get(&model->gpu_busy, row) != VPD_NONE)
		return length_ms(&model->gpu_busy, row);
	if (done_ns == VPD_NONE)
		return NAN;
	if (row > 0)
		start_ns = MAX(start_ns,
			       vpd_column_get(&model->gpu_done, row - 1));
	return fmax(ms_from_ns(done_ns) - ms_from_ns(start_ns), 0);
}

/* Jobs by process say more than a fence; samples and intervals say less. */
static bool
prefers_fences(const struct surface_analysis *surface,
	       const struct gpu_cost *cost)
{
	return !surface->model->is_software && (!cost->known || cost->shared);
}

struct gpu_cost
gpu_cost_steady(const struct surface_analysis *surface, size_t first_row,
		size_t end_row)
{
	struct gpu_cost cost = {
		.start_ns = frame_start_ns(surface, first_row),
		.end_ns = frame_end_ns(surface, end_row - 1),
		.row = first_row,
	};
	double sum_ms = 0;
	double count = 0;

	if (surface->model->is_software)
		return cost;
	cost_from_work(surface, (double)(end_row - first_row), &cost);
	for (size_t row = first_row;
	     prefers_fences(surface, &cost) && surface->model->gpu_done.count &&
	     row < end_row;
	     row++) {
		const double frame_ms = fenced_ms(surface, row);

		sum_ms += isnan(frame_ms) ? 0 : frame_ms;
		count += !isnan(frame_ms);
	}
	if (2 * count > (double)(end_row - first_row)) {
		cost.known = true;
		cost.shared = !surface->model->gpu_busy.count;
		cost.own_ms = sum_ms / count;
		cost.error_ms = 0;
	}
	return cost;
}

static double
median_of_known(double *values, size_t count)
{
	return count ? stats_quantile(values, count, 0.5) : NAN;
}

/* The median over short runs of frames, so that the spikes stay out of it. */
static const struct usual_block *
usual_gpu(const struct surface_analysis *surface, size_t row)
{
	const size_t run = USUAL_BLOCK_ROWS / (NEIGHBOURS + 1);
	struct usual_block *block =
		&surface->model->usual[row / USUAL_BLOCK_ROWS];
	const size_t end = MIN(surface->frames->row_count,
			       (row / USUAL_BLOCK_ROWS + 1) * USUAL_BLOCK_ROWS);
	double own[NEIGHBOURS];
	double others[NEIGHBOURS];
	size_t count = 0;

	if (block->gpu_known)
		return block;
	for (size_t i = 1; i <= NEIGHBOURS && i * run <= end; i++) {
		const struct gpu_cost cost = gpu_cost_steady(
			surface, end - i * run, end - (i - 1) * run);

		own[count] = cost.own_ms;
		others[count] = cost.others_ms;
		count += cost.known;
	}
	block->own_gpu_ms = median_of_known(own, count);
	block->others_gpu_ms = median_of_known(others, count);
	block->gpu_known = true;
	return block;
}

static void
spike_from_fences(const struct surface_analysis *surface, size_t first_row,
		  size_t late_row, struct gpu_cost *cost)
{
	double most_ms = NAN;

	for (size_t row = first_row; row <= late_row; row++) {
		const double frame_ms = fenced_ms(surface, row);

		if (frame_ms > most_ms ||
		    (isnan(most_ms) && !isnan(frame_ms))) {
			most_ms = frame_ms;
			cost->row = row;
		}
	}
	if (isnan(most_ms))
		return;
	cost->known = true;
	cost->shared = !surface->model->gpu_busy.count;
	cost->own_ms = most_ms;
	cost->error_ms = 0;
}

/* The earliest frame whose swap the long stretch of GPU work follows. */
static size_t
busiest_row(const struct surface_analysis *surface, size_t first_row,
	    size_t late_row, double busy_ms)
{
	const int64_t span_ns =
		llround(fmin(busy_ms, LONGEST_JOB_MS) * NS_PER_MS);
	size_t busiest = late_row;
	int64_t most_ns = 0;

	for (size_t row = first_row; row <= late_row; row++) {
		const int64_t start_ns = frame_swap_call_ns(surface, row);
		struct gpu_work work;

		if (gpu_work_between(surface->model->system->gpu, start_ns,
				     start_ns + span_ns, surface->pid, &work) &&
		    work.busy_ns >
			    most_ns + MIN(most_ns / 10, CLEARLY_MORE_NS)) {
			most_ns = work.busy_ns;
			busiest = row;
		}
	}
	return busiest;
}

struct gpu_cost
gpu_cost_spike(const struct surface_analysis *surface, size_t first_row,
	       size_t late_row)
{
	const struct usual_block *usual = usual_gpu(surface, late_row);
	struct gpu_cost cost = {
		.start_ns = frame_start_ns(surface, first_row) +
			    length_ns(&surface->model->idle, first_row),
		.end_ns = MAX(frame_end_ns(surface, late_row),
			      vpd_column_get(&surface->shown, late_row)),
		.usual_own_ms = fmax(usual->own_gpu_ms, 0),
		.usual_others_ms = fmax(usual->others_gpu_ms, 0),
		.row = late_row,
	};

	if (surface->model->is_software)
		return cost;
	cost_from_work(surface, 1, &cost);
	if (cost.known) {
		const size_t last_row =
			MAX(surface_row_at(surface, cost.end_ns + 1),
			    late_row + 1) -
			1;
		const double other_frames = (double)(last_row - first_row);

		cost.own_ms =
			fmax(cost.own_ms - other_frames * cost.usual_own_ms, 0);
		cost.others_ms = fmax(
			cost.others_ms - other_frames * cost.usual_others_ms,
			0);
		if (surface->model->has_split &&
		    vpd_column_get(&surface->shown, late_row) == VPD_NONE)
			cost.row = busiest_row(surface, first_row, late_row,
					       cost.own_ms + cost.others_ms);
	}
	if (prefers_fences(surface, &cost))
		spike_from_fences(surface, first_row, late_row, &cost);
	return cost;
}

static void
describe_cost(const struct gpu_cost *cost, struct words *words)
{
	if (cost->own_ms < cost->usual_own_ms + cost->error_ms) {
		words_add(words,
			  "the GPU works %s%.1f ms for a usual frame here",
			  cost->estimated ? "about " : "", cost->usual_own_ms);
		return;
	}
	words_add(words, "the GPU worked %s%.1f ms",
		  cost->estimated ? "about " : "", cost->own_ms);
	if (cost->error_ms >= 0.05)
		words_add(words, " (+/- %.1f)", cost->error_ms);
	if (cost->usual_own_ms > 0)
		words_add(words, " for this frame, usually %.1f ms",
			  cost->usual_own_ms);
	else
		words_add(words, " a frame");
}

enum cause
diagnose_gpu(const struct surface_analysis *surface,
	     const struct gpu_cost *cost, struct words *words)
{
	const struct system_model *system = surface->model->system;
	const double clock = readings_lowest(&system->gpu_64ths, cost->start_ns,
					     cost->end_ns);
	const double traffic =
		readings_mean(&system->ddr_share, cost->start_ns, cost->end_ns);
	const double millicelsius =
		readings_at(&system->millicelsius, cost->end_ns);
	const bool throttled = clock < FULL_CLOCK_64THS;

	/* Work that no process claims may be an error of the readings. */
	if (!throttled &&
	    cost->others_ms - cost->usual_others_ms -
			    (cost->other ? 0 : cost->error_ms) >
		    fmax(cost->own_ms - cost->usual_own_ms, LEAST_RIVALRY_MS)) {
		if (cost->other)
			words_add(words, "%.40s (pid %" PRId64 ")",
				  cost->other->name, cost->other->pid);
		else
			words_add(words, "another process");
		words_add(
			words,
			" held the GPU for %s%.1f ms, against %.1f ms of this surface's own work",
			cost->estimated ? "about " : "", cost->others_ms,
			cost->own_ms);
		return CAUSE_GPU_CONTENTION;
	}

	if (cost->known)
		describe_cost(cost, words);
	else
		words_add(words, "the render thread waited %.1f ms for the GPU",
			  cost->own_ms);
	if (throttled) {
		words_add(words, ", with its clock scaled down to %.0f/64",
			  clock);
		if (!isnan(millicelsius))
			words_add(words, " at %.0f C", millicelsius / MILLI);
		return CAUSE_THERMAL;
	}
	if (traffic >= TRAFFIC_LIMIT) {
		words_add(words, ", with memory traffic at %.0f%% of its peak",
			  PERCENT * traffic);
		return CAUSE_BANDWIDTH;
	}
	if (cost->shared || !cost->known)
		words_add(words,
			  "; work of other processes would count in that");
	return CAUSE_GPU;
}

double
gpu_usual_ms(const struct surface_analysis *surface, size_t row)
{
	return fmin(fmax(usual_gpu(surface, row)->own_gpu_ms, 0),
		    LONGEST_JOB_MS);
}

double
gpu_waking_ms(const struct surface_analysis *surface, size_t row)
{
	const struct readings *power = &surface->model->system->gpu_power;
	const int64_t sent_ns = frame_swap_call_ns(surface, row);
	const int64_t seen_ns = readings_at(power, sent_ns) == 0
					? sent_ns
					: readings_next_ns(power, sent_ns);
	const int64_t on_ns = readings_next_ns(power, seen_ns);

	if (seen_ns > sent_ns + POWER_SEEN_NS ||
	    readings_at(power, seen_ns) != 0 || on_ns == VPD_MAX_TIME_NS)
		return 0;
	return ms_from_ns(on_ns - sent_ns);
}

bool
gpu_is_cleared(const struct surface_analysis *surface,
	       const struct gpu_cost *cost, double spare_ms)
{
	return surface->model->is_software ||
	       (cost->known && cost->own_ms + cost->error_ms < spare_ms);
}
