/* SPDX-License-Identifier: MIT */
/* The order in which every output lists surfaces and stalls. */
#include <stdlib.h>
#include <string.h>

#include "report/analysis/summary.h"
#include "vpd/alloc.h"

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

static int
worst_first(const void *left, const void *right)
{
	const struct stall *a = *(const struct stall *const *)left;
	const struct stall *b = *(const struct stall *const *)right;

	return stall_is_worse(b, a) - stall_is_worse(a, b);
}

size_t
worst_stalls(const struct stall *stalls, size_t count,
	     const struct stall **worst, size_t most)
{
	const struct stall **all = xcalloc(count + 1, sizeof(*all));

	for (size_t i = 0; i < count; i++)
		all[i] = &stalls[i];
	qsort(all, count, sizeof(*all), worst_first);
	memcpy(worst, all, MIN(count, most) * sizeof(*all));
	free(all);
	return MIN(count, most);
}
