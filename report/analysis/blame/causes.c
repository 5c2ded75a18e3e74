/* SPDX-License-Identifier: MIT */
/* The tests of causes.def. Most ask: would it have fitted otherwise? */
#include <math.h>

#include "report/analysis/blame/segments.h"

#define FULL_CLOCK_64THS 64.0
#define KHZ_PER_MHZ 1e3
#define MILLI 1e3
#define PERCENT 100.0

static bool
would_have_fitted(const struct finding *finding, double saved_ms)
{
	return saved_ms > 0 &&
	       !(saved_ms + finding->path[0].error_ms + LEAST_MS <
		 finding->excess_ms);
}

/* For a stall that is the clock of a moment ago: one low all along is usual. */
static bool
fits_at_full_cpu_clock(const struct display *display,
		       const struct finding *finding, double readings[2])
{
	const struct system *system = display->frames.system;
	const int64_t end_ns =
		finding->is_steady || finding->has_no_frame
			? finding->end_ns
			: frame_swap_call_ns(&display->frames,
					     finding->path[0].row);
	const double khz =
		readings_mean(&system->cpu_khz, finding->start_ns, end_ns);
	const double full_khz =
		finding->is_steady
			? system->cpu_max_khz
			: readings_highest(&system->cpu_khz,
					   finding->start_ns - NS_PER_S,
					   finding->start_ns);

	readings[0] = khz / KHZ_PER_MHZ;
	readings[1] = full_khz / KHZ_PER_MHZ;
	return khz < LOWERED_CLOCK_SHARE * full_khz &&
	       would_have_fitted(finding,
				 finding->path[0].ms * (1 - khz / full_khz));
}

/* A finish in every frame grows with the GPU's work, and is not the news. */
static bool
finish_only_shows_gpu_time(const struct display *display,
			   const struct finding *finding, double readings[2])
{
	const struct segment *sync = finding->path;

	readings[0] = gpu_time_between(&display->frames, finding->start_ns,
				       finding->end_ns)
			      .own_ms;
	return sync->usual_ms > WAITED_MS &&
	       readings[0] > COMPARABLE_SHARE * sync->ms;
}

/* A compositor's wait for its own repaint deadline is no pace that it chose. */
static bool
composes_too_late(const struct display *display, const struct finding *finding,
		  double readings[2])
{
	readings[0] = finding->deadline_ms - finding->path[0].ms;
	readings[1] = finding_sum_ms(finding, NULL) - finding->path[0].ms;
	return display->route.commit_count && readings[0] > 0;
}

static bool
waits_for_gpu(enum step step)
{
	return step == STEP_SYNC || step == STEP_GPU || step == STEP_GPU_OTHERS;
}

static bool
fits_at_full_gpu_clock(const struct display *display,
		       const struct finding *finding, double readings[2])
{
	const struct system *system = display->frames.system;
	const double span_ms = between_ms(finding->start_ns, finding->end_ns);
	const double lost_share =
		1 - readings_mean(&system->gpu_64ths, finding->start_ns,
				  finding->end_ns) /
			    FULL_CLOCK_64THS;
	const double gpu_ms = finding_sum_ms(finding, waits_for_gpu);

	readings[0] = readings_lowest(&system->gpu_64ths, finding->start_ns,
				      finding->end_ns);
	readings[1] =
		readings_at(&system->millicelsius, finding->end_ns) / MILLI;
	/* One frame's slow time is the time in which its GPU worked. */
	return readings[0] < FULL_CLOCK_64THS &&
	       would_have_fitted(finding,
				 finding->is_steady
					 ? gpu_ms * lost_share
					 : fmin(span_ms * lost_share, gpu_ms));
}

static bool
memory_was_at_its_limit(const struct display *display,
			const struct finding *finding, double readings[2])
{
	readings[0] =
		PERCENT * readings_mean(&display->frames.system->ddr_share,
					finding->start_ns, finding->end_ns);
	return readings[0] >= PERCENT * TRAFFIC_LIMIT_SHARE;
}

static bool
is_own_gpu(enum step step)
{
	return step == STEP_GPU;
}

/* How many buffers a compositor gives is not the application's choice. */
static bool
each_fits_alone(const struct display *display, const struct finding *finding,
		double readings[2])
{
	const double budget_ms =
		finding->is_steady
			? finding->deadline_ms
			: frame_budget_ms(display, finding->end_row - 1);
	const double cpu_more_ms =
		finding->work_ms - finding_usual_ms(finding, step_is_work);
	const double gpu_more_ms = finding_sum_ms(finding, is_own_gpu) -
				   finding_usual_ms(finding, is_own_gpu);

	readings[0] = finding->work_ms;
	readings[1] = finding->gpu_ms;
	return !display->route.pipeline->is_composited &&
	       display->frames.has_split && finding->work_ms < budget_ms &&
	       finding->gpu_ms < budget_ms &&
	       fmin(cpu_more_ms, gpu_more_ms) >
		       (finding->is_steady
				? fmax(finding->excess_ms, LEAST_MS)
				: COMPARABLE_SHARE *
					  fmax(cpu_more_ms, gpu_more_ms));
}

static bool
own_timer_slipped(const struct display *display, const struct finding *finding,
		  double readings[2])
{
	const double period_ms = display_period_ms(display);
	const size_t row = finding->end_row - 1;

	readings[0] = display->refresh.timer_hz;
	readings[1] = display->refresh.display_hz;
	return !finding->is_steady && !finding->has_no_frame &&
	       segment_growth_ms(finding->path) < LEAST_MS &&
	       finding->excess_ms < period_ms &&
	       frame_elapsed_ms(&display->frames, row) <
		       MS_PER_S / readings[0] + EARLY_PERIODS * period_ms;
}

/* GPU work may be another's, and an event loop may wait for a late event. */
static bool
is_in_doubt(const struct display *display, const struct finding *finding,
	    double readings[2])
{
	readings[0] = segment_growth_ms(finding->path);
	if (finding->cause == CAUSE_GPU)
		return finding->gpu_owner_unknown;
	return finding->path[0].step == STEP_EVENT_LOOP &&
	       display->route.may_wait_unseen &&
	       !(display->gaps.flags[finding->path[0].row] & FRAME_VIDEO) &&
	       readings[0] < GAP_PERIODS * display_period_ms(display);
}

void
blame_refine(const struct blame *blame, struct finding *finding)
{
	static const struct {
		uint32_t refines;
		bool (*test)(const struct display *display,
			     const struct finding *finding, double readings[2]);
	} rows[CAUSE_COUNT] = {
#define OF(id) (1U << CAUSE_##id)
#define CAUSE(id, name, refines, test, ...) { refines, test },
#include "report/analysis/blame/causes.def"
#undef CAUSE
	};

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		double readings[2] = { NAN, NAN };

		if (!(rows[cause].refines & 1U << finding->cause) ||
		    !rows[cause].test(&blame->display, finding, readings))
			continue;
		finding->cause = cause;
		finding->is_refined = true;
		finding->readings[0] = readings[0];
		finding->readings[1] = readings[1];
	}
}
