/* SPDX-License-Identifier: MIT */
/* Whose stalls came or went, and who is at fault for a change. */
#include <stdlib.h>
#include <string.h>

#include "report/host/compare/compare.h"
#include "report/prose/code.h"
#include "vpd/alloc.h"

/* Stalls with no known code may be anybody's, unless they are this few. */
#define MOST_NAMELESS_SHARE 0.25

/*
 * An edit moves lines and addresses, so across runs code goes by its function.
 * NULL where it has no name, as when its file has been rebuilt since.
 */
static const char *
code_key(const struct stall_group *group)
{
	const struct blamed_code *code =
		group->culprit ? &group->culprit->code : NULL;

	if (!code)
		return NULL;
	if (code->lead == code->known)
		return known_work_name(code->work);
	return code->is_module ? code->lead->module : code->lead->function;
}

static bool
has_same_code(const struct stall_group *a, const struct stall_group *b)
{
	const char *a_key = code_key(a), *b_key = code_key(b);

	return a_key && b_key ? strcmp(a_key, b_key) == 0 : a_key == b_key;
}

static void
add_culprits(struct surface_pair *pair, enum side side,
	     const struct surface_analysis *surface)
{
	size_t count;
	struct stall_group *groups = group_stalls(surface, &count);

	for (size_t i = 0; i < count; i++) {
		struct stall_group *group = &groups[i];
		size_t at = 0;

		if (!code_key(group))
			group->culprit = NULL;
		while (at < pair->culprit_count &&
		       !(same_culprit(&pair->culprits[at].group, group) &&
			 has_same_code(&pair->culprits[at].group, group)))
			at++;
		if (at == pair->culprit_count)
			ARRAY_APPEND(pair->culprits, pair->culprit_count) =
				(struct compared_culprit){ .group = *group };
		/* Its line is the one that it has now. */
		if (pair->culprits[at].counts[side] == 0)
			pair->culprits[at].group = *group;
		pair->culprits[at].counts[side] += group->count;
		pair->culprits[at].missed[side] += group->missed;
	}
	free(groups);
}

/* Code with no name on one side may be any code of the other. */
static bool
is_only_on(const struct surface_pair *pair,
	   const struct compared_culprit *culprit, enum side side)
{
	size_t alike = 0;

	for (size_t i = 0; i < pair->culprit_count; i++) {
		const struct compared_culprit *other = &pair->culprits[i];

		if (same_culprit(&other->group, &culprit->group) &&
		    (!other->group.culprit || !culprit->group.culprit))
			alike += other->counts[!side];
	}
	return culprit->counts[!side] == 0 &&
	       (double)alike <=
		       MOST_NAMELESS_SHARE * (double)culprit->counts[side];
}

static int
most_changed_first(const void *left, const void *right)
{
	const struct compared_culprit *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return strcmp(compared_culprit_name(a).text,
		      compared_culprit_name(b).text);
}

void
compare_culprits(struct surface_pair *pair)
{
	const bool has_misses = pair->missed[SIDE_BEFORE] != VPD_NONE &&
				pair->missed[SIDE_AFTER] != VPD_NONE;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < pair->runs[side].count; i++)
			add_culprits(pair, side,
				     pair->runs[side].items[i].surface);
	}
	for (size_t i = 0; i < pair->culprit_count; i++) {
		struct compared_culprit *culprit = &pair->culprits[i];
		double costs[SIDE_COUNT];

		for (enum side side = 0; side < SIDE_COUNT; side++) {
			culprit->is_only_on[side] =
				is_only_on(pair, culprit, side);
			costs[side] =
				(has_misses ? (double)culprit->missed[side]
					    : (double)culprit->counts[side]) /
				(double)pair->runs[side].count;
		}
		culprit->weight = fabs(costs[SIDE_AFTER] - costs[SIDE_BEFORE]);
	}
	if (pair->culprits)
		qsort(pair->culprits, pair->culprit_count,
		      sizeof(*pair->culprits), most_changed_first);
}

struct words
compared_culprit_name(const struct compared_culprit *culprit)
{
	struct words words = culprit_name(&culprit->group);

	if (culprit->group.culprit) {
		words_add(&words, " in ");
		say_culprit(&words, &culprit->group.culprit->code);
	}
	return words;
}

const char *
compared_culprit_change(const struct compared_culprit *culprit)
{
	if (culprit->is_only_on[SIDE_AFTER])
		return "new";
	return culprit->is_only_on[SIDE_BEFORE] ? "gone" : NULL;
}

static double
lost_ms_a_frame(const struct runs *runs, enum cause cause)
{
	double lost_ms = 0, frames = 0;

	for (size_t i = 0; i < runs->count; i++) {
		lost_ms += runs->items[i].surface->lost_ms_by_cause[cause];
		frames += (double)runs->items[i].surface->all.frames;
	}
	return lost_ms / frames;
}

/* What both sides suffer alike is not at fault, however much it costs. */
static enum cause
cause_that_grew(const struct surface_pair *pair, enum side worse)
{
	enum cause found = CAUSE_NONE;
	double most_ms = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		const double grew_ms =
			lost_ms_a_frame(&pair->runs[worse], cause) -
			lost_ms_a_frame(&pair->runs[!worse], cause);

		if (grew_ms > most_ms) {
			most_ms = grew_ms;
			found = cause;
		}
	}
	return found;
}

struct verdict
pair_fault(const struct surface_pair *pair, enum side worse)
{
	const enum cause cause = cause_that_grew(pair, worse);
	const struct runs *runs = &pair->runs[worse];
	const struct surface_analysis *surface = pair->sides[worse];

	for (size_t i = 0; i < runs->count; i++) {
		if (runs->items[i].surface->lost_ms_by_cause[cause] >
		    surface->lost_ms_by_cause[cause])
			surface = runs->items[i].surface;
	}
	if (cause != CAUSE_NONE && cause != surface->verdict.cause)
		return surface_verdict_on(surface, cause);
	/* The recording's verdict leads past the victims. */
	return surface == surface_in_order(surface->analysis, 0)
		       ? surface->analysis->verdict
		       : surface->verdict;
}
