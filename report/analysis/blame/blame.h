/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/blame/legs.h"
#include "report/analysis/display/gpu-time.h"

/* From a surface's late frames to their causes. */

/** The median of a frame's neighbours in its phase, step by step. */
struct usual {
	size_t first_row, end_row;
	double ms[LEG_COUNT][STEP_COUNT];
	double elapsed_ms; /* that three frames in four take at least */
	struct gpu_time gpu;
};

struct blame {
	struct display display;
	struct usual *last_usual; /* stalls are mostly asked about in order */
};

const struct phase *blame_phase_of(const struct blame *blame, size_t row);
const struct usual *blame_usual(const struct blame *blame, size_t row);

/* Each of these fills in the path, its deadline and its excess. */

/** Back from the frame's vblank, through frames from `first_row` on. */
void path_of_frame(const struct blame *blame, size_t first_row, size_t row,
		   uint32_t missed, struct finding *finding);

/** One frame by itself, where no vblank was missed or none is known. */
void path_of_long_frame(const struct blame *blame, size_t row,
			struct finding *finding);

void path_of_freeze(const struct blame *blame, const struct freeze *freeze,
		    struct finding *finding);

/** The mean frame of a stretch, with no baseline. */
void path_of_stretch(const struct blame *blame, size_t first_row,
		     size_t end_row, double budget_ms, struct finding *finding);

/** The same with no deadline, and with CPU and GPU time both in full. */
void path_mean(const struct blame *blame, size_t first_row, size_t end_row,
	       struct finding *finding);

/** Puts the blamed segments first, and gives the cause. */
void blame_choose(const struct blame *blame, struct finding *finding);

/** Asks the tests of causes.def. */
void blame_refine(const struct blame *blame, struct finding *finding);

/** What the compositor did meanwhile, if that was more than its usual. */
void blame_look_at_compositor(const struct blame *blame,
			      struct finding *finding);

/** Adds what only a reader needs: calls, rivals and the process at fault. */
void blame_add_details(const struct blame *blame, struct finding *finding);

/* The same as stall_finding() and phase_finding(), without those details. */
void blame_stall(const struct blame *blame, const struct stall *stall,
		 struct finding *finding);
void blame_phase(const struct blame *blame, const struct phase *phase,
		 struct finding *finding);

void surface_init(struct surface_analysis *surface,
		  const struct analysis *analysis, const struct life *life);
void surface_finish(struct surface_analysis *surface);

struct traits surface_find_traits(const struct surface_analysis *surface);
struct verdict surface_find_verdict(const struct surface_analysis *surface);

/** Follows the surfaces' verdicts to the process at fault. */
struct verdict chain_follow(const struct analysis *analysis,
			    struct chain *chain);
