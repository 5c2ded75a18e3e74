/* SPDX-License-Identifier: MIT */
/* The recording's verdict, which follows the waits to the process at fault. */
#include "report/analysis/clients.h"

static void
conclude(struct analysis *analysis, enum cause cause, const char *process,
	 int64_t pid, const struct words *words)
{
	analysis->verdict =
		(struct verdict){ cause, words_copy(words),
				  process ? printable_copy(process) : NULL,
				  pid };
}

void
analysis_give_verdict(struct analysis *analysis)
{
	const struct surface_analysis *worst = analysis->surfaces;
	struct words words = { .length = 0 };

	if (!analysis->surface_count) {
		words_add(&words, "The recording holds no frames.");
		conclude(analysis, CAUSE_UNKNOWN, NULL, VPD_NONE, &words);
		return;
	}
	for (size_t i = 1; i < analysis->surface_count; i++) {
		if (analysis->surfaces[i].model->lost_share >
		    worst->model->lost_share)
			worst = &analysis->surfaces[i];
	}
	words_add(&words, "%s", worst->verdict.text);
	conclude(analysis, worst->verdict.cause, worst->verdict.process,
		 worst->verdict.pid, &words);
}
