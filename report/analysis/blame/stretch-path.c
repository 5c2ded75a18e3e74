/* SPDX-License-Identifier: MIT */
/* The path of a stretch in which every frame is slow: 30 fps instead of 60. */
#include <math.h>

#include "report/analysis/blame/segments.h"
#include "report/analysis/display/split.h"

struct mean {
	double elapsed_ms;
	double spare_ms;
	struct gpu_time gpu;
};

static bool
is_typical(const struct display *display, size_t row, double limit_ms)
{
	return frame_is_active(display, row) &&
	       frame_elapsed_ms(&display->frames, row) <= limit_ms;
}

/* The stretch's own stalls stay out of it. */
static struct mean
add_mean_legs(struct path *path, size_t first_row, size_t end_row)
{
	const struct display *display = path->display;
	const size_t step = rows_step(first_row, end_row, HABIT_FRAMES);
	const double limit_ms =
		2 * frames_typical_ms(display, first_row, end_row, 0.5) +
		2 * display_period_ms(display);
	struct mean mean = { .gpu = gpu_time_mean(&display->frames, first_row,
						  end_row) };
	struct finding *finding = path->finding;
	double count = 0;
	struct legs legs;

	finding->is_steady = true;
	finding->first_row = first_row;
	finding->end_row = end_row;
	for (size_t row = first_row; row < end_row; row += step)
		count += is_typical(display, row, limit_ms);
	for (size_t row = first_row; row < end_row; row += step) {
		if (!is_typical(display, row, limit_ms))
			continue;
		frame_legs(display, row, &legs);
		mean.elapsed_ms +=
			frame_elapsed_ms(&display->frames, row) / count;
		for (enum leg leg = 0; leg < LEG_COUNT; leg++) {
			path_add_leg(path, row, &legs, leg, NULL, 1 / count);
			mean.spare_ms += legs.wait_after_ms[leg] / count;
		}
	}
	return mean;
}

static void
drop_segments(struct finding *finding, bool (*test)(enum step step))
{
	size_t kept = 0;

	for (size_t i = 0; i < finding->segment_count; i++) {
		if (!test(finding->path[i].step))
			finding->path[kept++] = finding->path[i];
	}
	finding->segment_count = kept;
}

static bool
is_off_gpu(enum step step)
{
	return !step_is_on_gpu(step);
}

static bool
is_sync(enum step step)
{
	return step == STEP_SYNC;
}

static bool
is_unseen_sleep(enum step step)
{
	return step == STEP_ASLEEP;
}

/* The sampled frames of a slow stretch speak for the rest. */
static void
name_unseen_sleep(struct finding *finding)
{
	struct segment *seen = NULL;

	for (size_t i = 0; i < finding->segment_count; i++) {
		struct segment *segment = &finding->path[i];

		if ((segment->step == STEP_IO || segment->step == STEP_LOCK ||
		     segment->step == STEP_POLL) &&
		    segment->ms > (seen ? seen->ms : LEAST_MS))
			seen = segment;
	}
	if (!seen)
		return;
	seen->ms += finding_sum_ms(finding, is_unseen_sleep);
	drop_segments(finding, is_unseen_sleep);
}

void
path_mean(const struct blame *blame, size_t first_row, size_t end_row,
	  struct finding *finding)
{
	struct path path = path_begin(&blame->display, finding);
	const struct mean mean = add_mean_legs(&path, first_row, end_row);

	drop_segments(finding, step_is_on_gpu);
	path_add_gpu(&path, first_row, &mean.gpu,
		     &(struct gpu_time){ .own_ms = 0 });
}

/*
 * CPU and GPU time both count where they lie in series, which they do if a
 * frame lasts as long as their sum. Otherwise only the longer one does.
 *
 *   |- CPU -|- GPU -|~~~|- CPU -|- GPU -|~~~     in series
 *
 *   |- CPU -|~~~|- CPU -|~~~
 *           |--- GPU ---|--- GPU ---|            side by side
 */
static void
add_mean_gpu(struct path *path, const struct mean *mean, double budget_ms)
{
	struct finding *finding = path->finding;
	struct gpu_time gpu = mean->gpu;
	const double gpu_ms = gpu.own_ms + gpu.others_ms;
	const double sync_ms =
		fmin(finding_sum_ms(finding, is_sync), gpu.own_ms);
	const double cpu_ms = finding_sum_ms(finding, is_off_gpu) - sync_ms;
	const bool gpu_alone_overruns =
		gpu_ms - gpu.error_ms >
		fmax(budget_ms, finding_sum_ms(finding, step_is_work));

	if (!gpu.is_known)
		return;
	finding->gpu_ms = gpu.own_ms;
	if (!gpu_alone_overruns &&
	    cpu_ms + gpu_ms <= mean->elapsed_ms + gpu.error_ms) {
		drop_segments(finding, step_is_on_gpu);
		gpu.own_ms -= sync_ms;
	} else if (gpu_alone_overruns || gpu_ms > cpu_ms) {
		finding->segment_count = 0;
	} else {
		return;
	}
	path_add_gpu(path, finding->first_row, &gpu,
		     &(struct gpu_time){ .own_ms = 0 });
}

void
path_of_stretch(const struct blame *blame, size_t first_row, size_t end_row,
		double budget_ms, struct finding *finding)
{
	const struct display *display = &blame->display;
	struct path path = path_begin(display, finding);
	const struct mean mean = add_mean_legs(&path, first_row, end_row);
	/* A log's frame of whole periods hides how much of them it needs. */
	const bool is_rounded =
		!display->frames.has_split &&
		mean.elapsed_ms > (2 - EARLY_PERIODS) * budget_ms;
	double total_ms;

	drop_segments(finding, step_is_unexplained);
	name_unseen_sleep(finding);
	add_mean_gpu(&path, &mean, budget_ms);
	total_ms = finding_sum_ms(finding, NULL);
	finding->deadline_ms = budget_ms;
	finding->excess_ms = total_ms > budget_ms ? total_ms - budget_ms : NAN;
	finding->gpu_is_cleared =
		display->frames.is_software ||
		finding->gpu_ms + mean.gpu.error_ms < budget_ms;
	if (total_ms >= FULL_SHARE * budget_ms)
		return;
	path_add(&path, first_row, unexplained_step(display),
		 fmax(mean.elapsed_ms - mean.spare_ms, budget_ms + LEAST_MS) -
			 total_ms,
		 0);
	finding->rule = RULE_MEASURED_FITS;
	if (!display->frames.has_split && !is_rounded &&
	    mean.elapsed_ms > budget_ms)
		finding->excess_ms = mean.elapsed_ms - budget_ms;
}
