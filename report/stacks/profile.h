/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/stacks/call-stacks.h"

/* Where the thread at fault was in a late stretch, and in as many ordinary
 * frames. */

struct weighted_stack {
	const struct call_stack *stack;
	double late_ms; /* one of the two is 0 */
	double usual_ms;
};

struct profile {
	struct weighted_stack *stacks; /* the caller frees them */
	size_t count;
};

struct sample;

struct samples {
	struct call_stacks *stacks;
	struct sample *list; /* by kind, then by thread, then by time */
	size_t count;
	const struct vpd_column *times;
};

void samples_init(struct samples *samples, struct call_stacks *stacks);
void samples_finish(struct samples *samples);

/** Quick, so that a stall with no samples needs no finding. */
bool samples_are_near(const struct samples *samples, const struct stall *stall);

/** A steady finding gives one mean frame. */
struct profile profile_of(const struct samples *samples,
			  const struct surface_analysis *surface,
			  const struct finding *finding);
