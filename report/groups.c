/* SPDX-License-Identifier: MIT */
#include "report/groups.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

/* An owner takes a finding, so more stalls than this go without one. */
#define MOST_STALLS_BY_OWNER 2000U

struct words
culprit_name(const struct stall_group *group)
{
	struct words words = { .length = 0 };

	words_add(&words, "%s%s%s", causes[group->cause].name,
		  *group->owner ? " by " : "", group->owner);
	return words;
}

bool
same_culprit(const struct stall_group *a, const struct stall_group *b)
{
	return a->cause == b->cause && strcmp(a->owner, b->owner) == 0;
}

struct groups {
	struct stall_group *list;
	size_t count;
};

static void
find_owner(const struct surface_analysis *surface,
	   const struct finding *finding, struct stall_group *group)
{
	const struct segment *first = &finding->path[0];
	const char *name = "";

	if (finding->blamed_count == 0)
		return;
	if (finding->cause == CAUSE_PREEMPTED)
		name = first->rival.name;
	else if (first->owner.pid != surface->pid)
		name = first->owner.process;
	else if (first->role == ROLE_MAIN_THREAD || first->role == ROLE_WORKER)
		name = first->owner.thread;
	snprintf(group->owner, sizeof(group->owner), "%.*s", NAME_BYTES - 1,
		 name);
}

static struct stall_group *
join_group(struct groups *groups, const struct stall_group *one)
{
	size_t at = 0;

	while (at < groups->count &&
	       !(same_culprit(&groups->list[at], one) &&
		 groups->list[at].culprit == one->culprit &&
		 !groups->list[at].slowest == !one->slowest))
		at++;
	if (at == groups->count)
		ARRAY_APPEND(groups->list, groups->count) = *one;
	else
		groups->list[at].missed += one->missed;
	groups->list[at].count++;
	return &groups->list[at];
}

static int
costliest_first(const void *left, const void *right)
{
	const struct stall_group *a = left;
	const struct stall_group *b = right;

	if (a->missed != b->missed)
		return a->missed < b->missed ? 1 : -1;
	if (a->length_ms != b->length_ms)
		return a->length_ms < b->length_ms ? 1 : -1;
	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return a->cause != b->cause ? (int)a->cause - (int)b->cause
				    : strcmp(a->owner, b->owner);
}

struct stall_group *
group_stalls(const struct surface_analysis *surface, size_t *count)
{
	const bool by_owner = surface->stall_count + surface->phase_count <=
			      MOST_STALLS_BY_OWNER;
	struct groups groups = { 0 };
	struct stall_group *group;
	struct finding finding;

	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];
		struct stall_group one = { .cause = stall->cause,
					   .missed = stall->missed,
					   .culprit = culprit_of(
						   surface, stall->cause,
						   stall_code(surface, stall)),
					   .worst = stall };

		if (by_owner) {
			stall_finding(surface, stall, &finding);
			find_owner(surface, &finding, &one);
		}
		group = join_group(&groups, &one);
		group->length_ms += ms_from_ns(stall->length_ns);
		if (stall_is_worse(stall, group->worst))
			group->worst = stall;
	}
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		struct stall_group one = { .cause = phase->cause,
					   .missed = phase->missed_vblanks,
					   .culprit = culprit_of(
						   surface, phase->cause,
						   phase_code(surface, phase)),
					   .slowest = phase };

		if (phase->missed_vblanks <= 0)
			continue;
		if (by_owner) {
			phase_finding(surface, phase, &finding);
			find_owner(surface, &finding, &one);
		}
		group = join_group(&groups, &one);
		if (phase->fps < group->slowest->fps)
			group->slowest = phase;
	}
	if (groups.list)
		qsort(groups.list, groups.count, sizeof(*groups.list),
		      costliest_first);
	*count = groups.count;
	return groups.list;
}
