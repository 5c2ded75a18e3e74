/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "report/analysis/words.h"
#include "report/host/compare/compare.h"

#define MAX_NAMED_SURFACES 3U
/* A change in misses that a reader would ask about, though it may be chance. */
#define NOTABLE_MISSES 10
#define NOTABLE_MISS_RATIO 3
#define NOTABLE_RATE_PERCENT 10

static const struct difference *
find_first(const struct difference_list *list, enum change finding)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].finding == finding)
			return &list->items[i];
	}
	return NULL;
}

static bool
any_pair_has(const struct comparison *comparison, enum change finding)
{
	for (size_t i = 0; i < comparison->pair_count; i++) {
		if (find_first(&comparison->pairs[i].figures, finding))
			return true;
	}
	return find_first(&comparison->clients, finding) != NULL;
}

static void
describe_figures(struct words *words, const struct difference_list *list,
		 enum change finding)
{
	const char *separator = " ";

	for (size_t i = 0; i < list->count; i++) {
		const struct difference *figure = &list->items[i];
		const int decimals = difference_decimals(figure);

		if (figure->finding != finding)
			continue;
		words_add(words, "%s%c%s from %.*f to %.*f%s%s", separator,
			  tolower((unsigned char)figure->title[0]),
			  figure->title + 1, decimals,
			  figure->runs[RUN_BEFORE].value, decimals,
			  figure->runs[RUN_AFTER].value,
			  figure->unit[0] == '/' ? "" : " ", figure->unit);
		separator = ", ";
	}
	words_add(words, ".");
}

static void
describe_pairs(struct words *words, const struct comparison *comparison,
	       enum change finding)
{
	size_t named = 0;

	for (size_t i = 0; i < comparison->pair_count; i++) {
		const struct surface_pair *pair = &comparison->pairs[i];

		if (!find_first(&pair->figures, finding) ||
		    named++ >= MAX_NAMED_SURFACES)
			continue;
		words_add(words,
			  " %.80s is %s:", pair->runs[RUN_AFTER]->process,
			  change_words(finding));
		describe_figures(words, &pair->figures, finding);
		if (!find_first(&pair->causes, finding))
			continue;
		words_add(words, " By cause:");
		describe_figures(words, &pair->causes, finding);
	}
	for (size_t i = 0; i < comparison->clients.count; i++) {
		const struct difference *rate = &comparison->clients.items[i];

		if (rate->finding == finding && named++ < MAX_NAMED_SURFACES)
			words_add(
				words,
				" %.80s is %s: its commits went from %.1f to %.1f a second.",
				rate->title, change_words(finding),
				rate->runs[RUN_BEFORE].value,
				rate->runs[RUN_AFTER].value);
	}
}

static void
describe_doubts(struct words *words, const struct surface_pair *pair)
{
	const int64_t before = pair->runs[RUN_BEFORE]->missed_vblanks;
	const int64_t after = pair->runs[RUN_AFTER]->missed_vblanks;
	const struct difference *misses =
		difference_find(&pair->figures, "missed_vblanks_per_minute");
	const struct difference *rate = difference_find(&pair->figures, "fps");
	const double ratio =
		misses->runs[RUN_AFTER].value / misses->runs[RUN_BEFORE].value;

	if (rate->finding == CHANGE_WITHIN_NOISE &&
	    fabs(difference_percent(rate)) >= NOTABLE_RATE_PERCENT)
		words_add(
			words,
			" The frame rate of %.80s went from %.1f to %.1f fps, but varies too much within a run to rule out chance: compare one scene with --from and --to, or record for longer.",
			pair->runs[RUN_AFTER]->process,
			rate->runs[RUN_BEFORE].value,
			rate->runs[RUN_AFTER].value);
	if (misses->finding == CHANGE_WITHIN_NOISE &&
	    llabs(after - before) >= NOTABLE_MISSES &&
	    fmax(ratio, 1 / ratio) >= NOTABLE_MISS_RATIO)
		words_add(
			words,
			" The missed vblanks of %.80s went from %" PRId64
			" to %" PRId64
			", but in too few episodes to rule out chance: record for longer.",
			pair->runs[RUN_AFTER]->process, before, after);
}

void
compare_reach_verdict(struct comparison *comparison)
{
	struct words words = { 0 };

	if (any_pair_has(comparison, CHANGE_WORSE)) {
		comparison->outcome = OUTCOME_REGRESSION;
		words_add(&words, "A regression.");
	} else if (any_pair_has(comparison, CHANGE_BETTER)) {
		comparison->outcome = OUTCOME_IMPROVEMENT;
		words_add(&words, "An improvement.");
	} else if (any_pair_has(comparison, CHANGE_WITHIN_NOISE)) {
		comparison->outcome = OUTCOME_SAME;
		words_add(
			&words,
			"No regression. The frames of the two runs differ by no more than noise.");
	} else {
		words_add(
			&words,
			"Too few frames to tell. The test for noise needs %u from one surface in each run.",
			NOISE_LEAST_FRAMES);
	}
	describe_pairs(&words, comparison, CHANGE_WORSE);
	describe_pairs(&words, comparison, CHANGE_BETTER);
	for (size_t i = 0; i < MIN(comparison->pair_count, MAX_NAMED_SURFACES);
	     i++) {
		if (!find_first(&comparison->pairs[i].figures, CHANGE_WORSE) &&
		    !find_first(&comparison->pairs[i].figures, CHANGE_BETTER))
			describe_doubts(&words, &comparison->pairs[i]);
	}
	comparison->verdict = words_copy(&words);
}
