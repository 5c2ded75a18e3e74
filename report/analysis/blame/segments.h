/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/blame/blame.h"

/* Building a path, and adding it up. */

struct path {
	const struct display *display;
	struct finding *finding;
	double peaks_ms[PATH_SEGMENTS]; /* the most that one frame added */
};

struct path path_begin(const struct display *display, struct finding *finding);

/** Time of the render thread, the GPU or nobody known. NULL if it has none. */
struct segment *path_add(struct path *path, size_t row, enum step step,
			 double ms, double usual_ms);

/** `weight` is 1, or a frame's share of a mean, which has no baseline. */
void path_add_held(struct path *path, size_t row, const struct held *held,
		   double weight);

/** `usual` is NULL for a mean. */
void path_add_leg(struct path *path, size_t row, const struct legs *legs,
		  enum leg leg, const struct usual *usual, double weight);

void path_add_gpu(struct path *path, size_t row, const struct gpu_time *gpu,
		  const struct gpu_time *usual);

struct rival rival_of_activity(const struct activity_rival *found);

static inline bool
step_is_on_gpu(enum step step)
{
	return step == STEP_GPU || step == STEP_GPU_OTHERS ||
	       step == STEP_GPU_WAKEUP;
}

static inline bool
step_is_unexplained(enum step step)
{
	return step == STEP_COMPOSITOR || step == STEP_UNMEASURED;
}

static inline bool
step_is_work(enum step step)
{
	return step == STEP_CPU || step == STEP_COMPILE || step == STEP_UPLOAD;
}

bool step_is_needless(enum step step);

/** What it surely took beyond the baseline. */
static inline double
segment_growth_ms(const struct segment *segment)
{
	return segment->ms - segment->usual_ms - segment->error_ms;
}

/** Of the segments whose step passes `test`, or of all if that is NULL. */
double finding_sum_ms(const struct finding *finding,
		      bool (*test)(enum step step));

/** The same for the baseline. */
double finding_usual_ms(const struct finding *finding,
			bool (*test)(enum step step));
