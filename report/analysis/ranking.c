/* SPDX-License-Identifier: MIT */
/* The order in which every output lists surfaces and stalls. */

#include "report/analysis/summary.h"

/** The index of the surface that the recording's verdict is about, or 0. */
static size_t
leading_surface(const struct analysis *analysis)
{
	return analysis->verdict.surface ? (size_t)(analysis->verdict.surface -
						    analysis->surfaces)
					 : 0;
}

const struct surface_analysis *
surface_in_order(const struct analysis *analysis, size_t index)
{
	const size_t leader = leading_surface(analysis);

	return &analysis->surfaces[index == 0 ? leader
					      : index - (index <= leader)];
}

size_t
worst_stalls(const struct stall *stalls, size_t count,
	     const struct stall **worst, size_t most)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		size_t at = kept;

		kept = MIN(kept + 1, most);
		for (; at > 0 && stall_is_worse(&stalls[i], worst[at - 1]);
		     at--) {
			if (at < most)
				worst[at] = worst[at - 1];
		}
		if (at < most)
			worst[at] = &stalls[i];
	}
	return kept;
}
