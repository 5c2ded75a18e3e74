/* SPDX-License-Identifier: MIT */
/* The order in which every output lists surfaces, stalls and culprits. */
#include <stdlib.h>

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

bool
same_culprit(const struct stall_group *a, const struct stall_group *b)
{
	return a->cause == b->cause;
}

struct groups {
	struct stall_group *list;
	size_t count;
};

static struct stall_group *
join_group(struct groups *groups, enum cause cause, bool of_phases,
	   int64_t missed)
{
	size_t at = 0;

	while (at < groups->count &&
	       (groups->list[at].cause != cause ||
		(groups->list[at].slowest != NULL) != of_phases))
		at++;
	if (at == groups->count)
		ARRAY_APPEND(groups->list, groups->count) =
			(struct stall_group){ .cause = cause };
	groups->list[at].count++;
	groups->list[at].missed += missed;
	return &groups->list[at];
}

static int
costliest_first(const void *left, const void *right)
{
	const struct stall_group *a = left;
	const struct stall_group *b = right;

	if (a->missed != b->missed)
		return a->missed < b->missed ? 1 : -1;
	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return (int)a->cause - (int)b->cause;
}

struct stall_group *
group_stalls(const struct surface_analysis *surface, size_t *count)
{
	struct groups groups = { 0 };

	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];
		struct stall_group *group =
			join_group(&groups, stall->cause, false, stall->missed);

		if (!group->worst || stall_is_worse(stall, group->worst))
			group->worst = stall;
	}
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		struct stall_group *group;

		if (phase->missed_vblanks <= 0)
			continue;
		group = join_group(&groups, phase->cause, true,
				   phase->missed_vblanks);
		if (!group->slowest || phase->fps < group->slowest->fps)
			group->slowest = phase;
	}
	if (groups.list)
		qsort(groups.list, groups.count, sizeof(*groups.list),
		      costliest_first);
	*count = groups.count;
	return groups.list;
}
