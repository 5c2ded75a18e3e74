/* SPDX-License-Identifier: MIT */
#include "report/groups.h"

#include <stdlib.h>

#include "vpd/alloc.h"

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
join_group(struct groups *groups, enum cause cause,
	   const struct culprit *culprit, bool of_phases, int64_t missed)
{
	size_t at = 0;

	while (at < groups->count &&
	       (groups->list[at].cause != cause ||
		groups->list[at].culprit != culprit ||
		(groups->list[at].slowest != NULL) != of_phases))
		at++;
	if (at == groups->count)
		ARRAY_APPEND(groups->list, groups->count) =
			(struct stall_group){ .cause = cause,
					      .culprit = culprit };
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
			join_group(&groups, stall->cause,
				   culprit_of(surface, stall->cause,
					      stall_code(surface, stall)),
				   false, stall->missed);

		if (!group->worst || stall_is_worse(stall, group->worst))
			group->worst = stall;
	}
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		struct stall_group *group;

		if (phase->missed_vblanks <= 0)
			continue;
		group = join_group(&groups, phase->cause,
				   culprit_of(surface, phase->cause,
					      phase_code(surface, phase)),
				   true, phase->missed_vblanks);
		if (!group->slowest || phase->fps < group->slowest->fps)
			group->slowest = phase;
	}
	if (groups.list)
		qsort(groups.list, groups.count, sizeof(*groups.list),
		      costliest_first);
	*count = groups.count;
	return groups.list;
}
