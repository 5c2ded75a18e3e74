/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/prose/words.h"

/** A clause with no full stop. */
void words_add_timer_limit(struct words *words, const struct traits *traits,
			   double cycle_ms);

const char *prose_timer_advice(const struct traits *traits);

/** How missed vblanks were counted, or why they were not. */
struct words prose_timer_count(const struct surface_analysis *surface);

/** The same for a verdict, after the limit if the verdict is about more. */
struct words prose_timer_remarks(const struct surface_analysis *surface);
