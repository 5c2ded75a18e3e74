/* SPDX-License-Identifier: MIT */
#include "report/host/compare/compare.h"

#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

#define MAX_PAIRS 64U
#define MAX_UNPAIRED_NOTES 8U

static const char *const side_words[SIDE_COUNT] = { "before", "after" };

static const struct {
	const char *name;
	const char *words;
} changes[] = {
	[CHANGE_NOT_MEASURED] = { "not-measured", "not measured" },
	[CHANGE_UNTESTED] = { "untested", "not tested" },
	[CHANGE_WITHIN_NOISE] = { "within-noise", "within noise" },
	[CHANGE_BETTER] = { "better", "better" },
	[CHANGE_WORSE] = { "worse", "worse" },
	[CHANGE_HIGHER] = { "higher", "higher" },
	[CHANGE_LOWER] = { "lower", "lower" },
};

const char *
change_name(enum change_kind change)
{
	return changes[change].name;
}

const char *
change_words(enum change_kind change)
{
	return changes[change].words;
}

const char *
outcome_name(enum outcome outcome)
{
	static const char *const names[] = {
		[OUTCOME_UNDECIDED] = "undecided",
		[OUTCOME_SAME] = "same",
		[OUTCOME_IMPROVEMENT] = "improvement",
		[OUTCOME_REGRESSION] = "regression",
	};

	return names[outcome];
}

int
difference_decimals(const struct difference *difference)
{
	const double larger = fmax(fabs(difference->sides[SIDE_BEFORE].value),
				   fabs(difference->sides[SIDE_AFTER].value));

	return larger >= 1000 ? 0 : larger >= 10 ? 1 : 2;
}

const struct difference *
difference_find(const struct difference_list *list, const char *key)
{
	for (size_t i = 0; i < list->count; i++) {
		if (strcmp(list->items[i].key, key) == 0)
			return &list->items[i];
	}
	return NULL;
}

const struct difference *
pair_difference(const struct surface_pair *pair, enum figure_id figure)
{
	return difference_find(&pair->figures,
			       figure_table[figure].compared_as);
}

bool
difference_is_paired(const struct difference *difference)
{
	return difference->paired_ratio.value > 0;
}

double
difference_percent(const struct difference *difference)
{
	const double before = difference->sides[SIDE_BEFORE].value;

	if (before == 0)
		return NAN;
	return 100 * (difference->sides[SIDE_AFTER].value - before) / before;
}

struct words
difference_percent_words(const struct difference *difference)
{
	const double percent = difference_percent(difference);
	struct words words = { 0 };

	if (fabs(percent) < 0.05)
		words_add(&words, "0.0%%");
	else if (!isnan(percent))
		words_add(&words, "%+.1f%%", percent);
	return words;
}

bool
runs_are_complete(const struct runs *runs)
{
	for (size_t i = 0; i < runs->count; i++) {
		if (!runs->items[i].analysis->recording->complete)
			return false;
	}
	return true;
}

static bool
has_same(const char *key, const struct surface_analysis *a,
	 const struct surface_analysis *b)
{
	return strcmp(vpd_stream_get(a->stream, key, ""),
		      vpd_stream_get(b->stream, key, "")) == 0;
}

/** For each surface of the first run, its like in another run, or NULL. */
struct matching {
	const struct surface_analysis *likes[MAX_PAIRS];
	bool *taken;
	size_t count;
};

static void
match_alike(struct matching *matching, const struct analysis *first,
	    const struct analysis *other, bool by_size)
{
	for (size_t i = 0; i < MIN(first->surface_count, MAX_PAIRS); i++) {
		for (size_t k = 0;
		     k < other->surface_count && !matching->likes[i]; k++) {
			const struct surface_analysis *a = &first->surfaces[i];
			const struct surface_analysis *b = &other->surfaces[k];

			if (matching->taken[k] ||
			    strcmp(a->process, b->process) != 0 ||
			    (by_size && !(has_same(VPD_KEY_WIDTH, a, b) &&
					  has_same(VPD_KEY_HEIGHT, a, b))))
				continue;
			matching->likes[i] = b;
			matching->taken[k] = true;
			matching->count++;
		}
	}
}

/* By process and size, then by process; failing both, the two main ones. */
static void
add_run(struct surface_pair *pairs, const struct analysis *first,
	enum side side, struct run run)
{
	const struct analysis *other = run.analysis;
	struct matching matching = { .taken = xcalloc(other->surface_count + 1,
						      sizeof(bool)) };

	match_alike(&matching, first, other, true);
	match_alike(&matching, first, other, false);
	if (matching.count == 0 && other->surface_count > 0)
		matching.likes[0] = &other->surfaces[0];
	free(matching.taken);

	for (size_t i = 0; i < MIN(first->surface_count, MAX_PAIRS); i++) {
		struct surface_pair *pair = &pairs[i];

		run.surface = matching.likes[i];
		if (!run.surface)
			continue;
		pair->runs[side].items[pair->runs[side].count++] = run;
		pair->frames[side] += run.surface->all.frames;
		pair->missed[side] =
			pair->missed[side] == VPD_NONE ||
					run.surface->missed_vblanks == VPD_NONE
				? VPD_NONE
				: pair->missed[side] +
					  run.surface->missed_vblanks;
		if (!pair->sides[side] ||
		    run.surface->missed_vblanks >
			    pair->sides[side]->missed_vblanks) {
			pair->sides[side] = run.surface;
			pair->analyses[side] = other;
		}
	}
}

static bool
is_paired(const struct comparison *comparison, enum side side,
	  const struct surface_analysis *surface)
{
	for (size_t i = 0; i < comparison->pair_count; i++) {
		const struct runs *runs = &comparison->pairs[i].runs[side];

		for (size_t at = 0; at < runs->count; at++) {
			if (runs->items[at].surface == surface)
				return true;
		}
	}
	return false;
}

static void
add_notes(struct comparison *comparison, enum side side, const struct run *run)
{
	const struct analysis *analysis = run->analysis;
	size_t unpaired = 0;

	if (!analysis->recording->complete)
		notes_add(
			&comparison->notes,
			"%s is cut or damaged; what could be read is compared.",
			run->name);
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];

		if (!is_paired(comparison, side, surface) &&
		    unpaired++ < MAX_UNPAIRED_NOTES)
			notes_add(
				&comparison->notes,
				"Only in a run %s, and not compared: a surface of %.80s with %zu frame%s.",
				side_words[side], surface->process,
				surface->all.frames,
				plural((int64_t)surface->all.frames));
	}
	if (unpaired > MAX_UNPAIRED_NOTES)
		notes_add(&comparison->notes,
			  "%zu more surfaces of a run %s are not compared.",
			  unpaired - MAX_UNPAIRED_NOTES, side_words[side]);
}

static void
pair_surfaces(struct comparison *comparison)
{
	const struct runs *runs = comparison->runs;
	struct surface_pair *pairs = xcalloc(MAX_PAIRS, sizeof(*pairs));

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < runs[side].count; i++)
			add_run(pairs, runs[SIDE_BEFORE].items[0].analysis,
				side, runs[side].items[i]);
	}
	for (size_t i = 0; i < MAX_PAIRS; i++) {
		if (!pairs[i].sides[SIDE_AFTER])
			continue;
		compare_culprits(&pairs[i]);
		compare_frames(&pairs[i]);
		compare_crowding(&pairs[i]);
		ARRAY_APPEND(comparison->pairs, comparison->pair_count) =
			pairs[i];
	}
	free(pairs);
}

void
comparison_init(struct comparison *comparison,
		const struct runs runs[SIDE_COUNT])
{
	*comparison = (struct comparison){ .runs = runs };
	pair_surfaces(comparison);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		comparison->names[side] = vpd_printable(
			runs[side].count == 1
				? xstrdup(runs[side].items[0].name)
				: xasprintf("%s and %zu more",
					    runs[side].items[0].name,
					    runs[side].count - 1),
			false);
		for (size_t i = 0; i < runs[side].count; i++)
			add_notes(comparison, side, &runs[side].items[i]);
	}
	compare_gpu(comparison);
	compare_systems(comparison);
	compare_reach_verdict(comparison);
}

void
comparison_finish(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->pair_count; i++) {
		free(comparison->pairs[i].figures.items);
		free(comparison->pairs[i].causes.items);
		free(comparison->pairs[i].culprits);
	}
	for (size_t i = 0; i < comparison->change_count; i++) {
		free(comparison->changes[i].where);
		free(comparison->changes[i].key);
		free(comparison->changes[i].sides[SIDE_BEFORE]);
		free(comparison->changes[i].sides[SIDE_AFTER]);
	}
	notes_finish(&comparison->notes);
	free(comparison->names[SIDE_BEFORE]);
	free(comparison->names[SIDE_AFTER]);
	free(comparison->pairs);
	free(comparison->gpu.items);
	free(comparison->changes);
	free(comparison->headline);
	free(comparison->evidence);
}
