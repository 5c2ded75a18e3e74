/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/stacks/culprits.h"

/** A function under one chain of callers. Times hold all that it called. */
struct flame {
	const struct stack_frame *frame; /* NULL at the root */
	double late_ms;
	double usual_ms;
	struct flame *children; /* the longest first */
	size_t child_count;
};

/** The late stretches of a surface, and as many ordinary frames. */
void flame_init(struct flame *root, const struct surface_analysis *surface);
void flame_finish(struct flame *flame);
