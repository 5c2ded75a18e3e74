/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "report/host/compare/compare.h"
#include "report/prose/code.h"
#include "vpd/alloc.h"

#define MAX_NAMED 3U
/* A change in misses that a reader would ask about, though it may be chance. */
#define NOTABLE_MISSES 10
#define NOTABLE_MISS_RATIO 3
#define NOTABLE_RATE_PERCENT 10
/* Of the culprit that changed most. */
#define NOTABLE_CULPRIT_SHARE 0.2

static bool
has_change(const struct difference_list *list, enum change_kind change)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].change == change)
			return true;
	}
	return false;
}

static bool
anything_has(const struct comparison *comparison, enum change_kind change)
{
	for (size_t i = 0; i < comparison->pair_count; i++) {
		if (has_change(&comparison->pairs[i].figures, change))
			return true;
	}
	return false;
}

/* Of the surfaces that changed, that of the recording's verdict leads. */
static void
find_fault(struct comparison *comparison, enum side worse)
{
	const struct surface_pair *leading = NULL;

	for (size_t i = comparison->pair_count; i-- > 0;) {
		const struct surface_pair *pair = &comparison->pairs[i];

		if (!has_change(&pair->figures, change_if_worse(worse)))
			continue;
		comparison->leading_pair = leading = pair;
		if (pair->sides[worse] ==
		    surface_in_order(pair->analyses[worse], 0))
			break;
	}
	comparison->fault =
		leading ? pair_fault(leading, worse)
			: comparison->runs[worse].items[0].analysis->verdict;
	if (!*comparison->fault.at_fault.process)
		comparison->fault.cause = CAUSE_NONE;
	for (enum side side = 0; leading && side < SIDE_COUNT; side++)
		note_missing_files(&comparison->notes, leading->analyses[side]);
}

void
say_difference(struct words *words, const struct difference *difference)
{
	const int decimals = difference_decimals(difference);

	words_add(words, "%s from %.*f to %.*f%s%s",
		  figure_name(difference->figure).text, decimals,
		  difference->sides[SIDE_BEFORE].value, decimals,
		  difference->sides[SIDE_AFTER].value,
		  unit_space(difference->unit), difference->unit);
}

static void
describe_figures(struct words *words, const struct surface_pair *pair,
		 enum change_kind change)
{
	const char *separator = ":";

	if (!has_change(&pair->figures, change))
		return;
	words_add(words, " %.80s is %s", pair->sides[SIDE_AFTER]->process,
		  change_words(change));
	for (size_t i = 0; i < pair->figures.count; i++) {
		const struct difference *item = &pair->figures.items[i];

		if (item->change != change)
			continue;
		words_add(words, "%s ", separator);
		say_difference(words, item);
		separator = ",";
	}
	words_add(words, ".");
}

/** Those that only this side has. */
static void
describe_culprits(struct words *words, const struct surface_pair *pair,
		  enum side side)
{
	size_t named = 0;

	for (size_t i = 0; i < pair->culprit_count && named < MAX_NAMED; i++) {
		const struct compared_culprit *culprit = &pair->culprits[i];

		if (!culprit->is_only_on[side] ||
		    culprit->weight <
			    NOTABLE_CULPRIT_SHARE * pair->culprits[0].weight)
			continue;
		words_add(words, "%s %s",
			  named++              ? ";"
			  : side == SIDE_AFTER ? " New:"
					       : " Gone:",
			  compared_culprit_name(culprit).text);
		if (culprit->missed[side] > 0)
			words_add(words, " (%" PRId64 " missed)",
				  culprit->missed[side]);
	}
	words_add(words, "%s", named ? "." : "");
}

static void
describe_others(struct words *words, const struct comparison *comparison,
		enum change_kind change)
{
	size_t named = 0;

	for (size_t i = 0; i < comparison->pair_count; i++) {
		const struct surface_pair *pair = &comparison->pairs[i];

		if (pair != comparison->leading_pair &&
		    has_change(&pair->figures, change) && named++ < MAX_NAMED)
			words_add(words, " %.80s is %s.",
				  pair->sides[SIDE_AFTER]->process,
				  change_words(change));
	}
}

static void
describe_doubts(struct words *words, const struct surface_pair *pair)
{
	const struct difference *misses = pair_difference(pair, FIGURE_MISSED);
	const struct difference *rate = pair_difference(pair, FIGURE_FPS);
	const double ratio = misses->sides[SIDE_AFTER].value /
			     misses->sides[SIDE_BEFORE].value;

	if (rate->change == CHANGE_WITHIN_NOISE &&
	    fabs(difference_percent(rate)) >= NOTABLE_RATE_PERCENT)
		words_add(
			words,
			" The frame rate of %.80s went from %.1f to %.1f fps, but varies too much to rule out chance: compare one scene with --from and --to, or record for longer.",
			pair->sides[SIDE_AFTER]->process,
			rate->sides[SIDE_BEFORE].value,
			rate->sides[SIDE_AFTER].value);
	if (misses->change == CHANGE_WITHIN_NOISE &&
	    llabs(pair->missed[SIDE_AFTER] - pair->missed[SIDE_BEFORE]) >=
		    NOTABLE_MISSES &&
	    fmax(ratio, 1 / ratio) >= NOTABLE_MISS_RATIO)
		words_add(
			words,
			" The missed vblanks of %.80s went from %" PRId64
			" to %" PRId64
			", but in too few episodes to rule out chance: record for longer, or give more runs.",
			pair->sides[SIDE_AFTER]->process,
			pair->missed[SIDE_BEFORE], pair->missed[SIDE_AFTER]);
}

static void
describe_change(struct comparison *comparison, struct words *words,
		enum change_kind change)
{
	const enum change_kind opposite =
		change == CHANGE_WORSE ? CHANGE_BETTER : CHANGE_WORSE;
	const char *outcome =
		change == CHANGE_WORSE ? "A regression" : "An improvement";
	const struct surface_pair *pair;

	find_fault(comparison,
		   change == CHANGE_WORSE ? SIDE_AFTER : SIDE_BEFORE);
	comparison->headline =
		comparison->fault.cause == CAUSE_NONE
			? xasprintf("%s.", outcome)
			: xasprintf("%s in %.80s.", outcome,
				    comparison->fault.at_fault.process);
	pair = comparison->leading_pair;
	if (pair && has_change(&pair->figures, change)) {
		describe_figures(words, pair, change);
		describe_figures(words, pair, opposite);
		describe_culprits(words, pair, SIDE_AFTER);
		describe_culprits(words, pair, SIDE_BEFORE);
	}
	describe_others(words, comparison, change);
	describe_others(words, comparison, opposite);
}

static bool
describe_crowding(struct words *words, const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->pair_count * SIDE_COUNT; i++) {
		const struct surface_pair *pair =
			&comparison->pairs[i / SIDE_COUNT];
		const size_t side = i % SIDE_COUNT;
		const char *rival = pair->rivals[side].name;

		if (!pair->is_crowded[side])
			continue;
		words_add(
			words,
			" %.80s did worse %s, but then waited longer for a CPU that other programs had%s%s. Record again on a quieter system. If one such program is the change, give several runs a side.",
			pair->sides[side]->process,
			side == SIDE_AFTER ? "after" : "before",
			*rival ? ", such as " : "", rival);
		return true;
	}
	return false;
}

void
compare_reach_verdict(struct comparison *comparison)
{
	struct words words = { 0 };

	comparison->leading_pair = comparison->pairs;
	if (anything_has(comparison, CHANGE_WORSE)) {
		comparison->outcome = OUTCOME_REGRESSION;
		describe_change(comparison, &words, CHANGE_WORSE);
	} else if (anything_has(comparison, CHANGE_BETTER)) {
		comparison->outcome = OUTCOME_IMPROVEMENT;
		describe_change(comparison, &words, CHANGE_BETTER);
	} else if (describe_crowding(&words, comparison)) {
		comparison->headline =
			xstrdup("The system was too busy to tell.");
	} else if (anything_has(comparison, CHANGE_WITHIN_NOISE)) {
		comparison->outcome = OUTCOME_SAME;
		comparison->headline = xstrdup("No regression.");
		words_add(
			&words,
			" The frames of the two sides differ by no more than noise.");
	} else {
		comparison->headline = xstrdup("Too few frames to tell.");
		words_add(
			&words,
			" The test for noise needs %u from one surface in each run.",
			NOISE_LEAST_FRAMES);
	}
	for (size_t i = 0; i < MIN(comparison->pair_count, MAX_NAMED); i++) {
		const struct surface_pair *pair = &comparison->pairs[i];

		if (!has_change(&pair->figures, CHANGE_WORSE) &&
		    !has_change(&pair->figures, CHANGE_BETTER) &&
		    !pair->is_crowded[SIDE_BEFORE] &&
		    !pair->is_crowded[SIDE_AFTER])
			describe_doubts(&words, pair);
	}
	comparison->evidence = printable_copy(words.text + (words.length > 0));
}
