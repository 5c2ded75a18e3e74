/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "report/host/compare/compare.h"
#include "report/wrap.h"

#define ROW_FORMAT "  %-28s %12s %12s %8s  %s\n"

struct cell {
	char text[48];
};

static struct cell
value_cell(const struct difference *difference, enum side side)
{
	const double value = difference->sides[side].value;
	struct cell cell = { "-" };

	if (!isnan(value))
		snprintf(cell.text, sizeof(cell.text), "%.*f",
			 difference_decimals(difference), value);
	return cell;
}

static void
print_differences(const struct difference_list *list, const char *indent,
		  FILE *out)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct difference *difference = &list->items[i];
		struct cell title;

		snprintf(title.text, sizeof(title.text),
			 difference->unit[0] ? "%s%s (%s)" : "%s%s%s", indent,
			 difference->title, difference->unit);
		fprintf(out, ROW_FORMAT, title.text,
			value_cell(difference, SIDE_BEFORE).text,
			value_cell(difference, SIDE_AFTER).text,
			difference_percent_words(difference).text,
			change_words(difference->change));
	}
}

static void
print_heading(const char *title, FILE *out)
{
	fprintf(out, "\n%-30s %12s %12s %8s\n", title, "before", "after",
		"change");
}

/* A name may be long, so it comes last. */
static void
print_culprits(const struct surface_pair *pair, FILE *out)
{
	if (pair->culprit_count > 0)
		fputs("  Culprits, with their stalls or slow phases before and after\n",
		      out);
	for (size_t i = 0; i < MIN(pair->culprit_count, MAX_LISTED_CULPRITS);
	     i++) {
		const struct compared_culprit *culprit = &pair->culprits[i];
		const char *change = compared_culprit_change(culprit);

		fprintf(out, "  %6zu %6zu  %-4s  %s\n",
			culprit->counts[SIDE_BEFORE],
			culprit->counts[SIDE_AFTER], change ? change : "",
			compared_culprit_name(culprit).text);
	}
}

static void
print_pair(const struct surface_pair *pair, FILE *out)
{
	const struct surface_analysis *before = pair->sides[SIDE_BEFORE];
	const struct surface_analysis *after = pair->sides[SIDE_AFTER];

	print_heading(after->process, out);
	fprintf(out, "  %-28s %12zu %12zu\n", "Frames",
		pair->frames[SIDE_BEFORE], pair->frames[SIDE_AFTER]);
	fprintf(out, "  %-28s %12s %12s\n", "Pacing",
		pacing_name(before->pacing), pacing_name(after->pacing));
	print_differences(&pair->figures, "", out);
	if (pair->causes.count > 0)
		fputs("  Missed vblanks by cause\n", out);
	print_differences(&pair->causes, "  ", out);
	print_culprits(pair, out);
}

void
comparison_print_text(const struct comparison *comparison, FILE *out)
{
	fprintf(out, "Before: %s\nAfter:  %s\n\n",
		comparison->names[SIDE_BEFORE], comparison->names[SIDE_AFTER]);
	wrap_print(out, 0, "%s %s", comparison->headline, comparison->evidence);
	for (size_t i = 0; i < comparison->pair_count; i++)
		print_pair(&comparison->pairs[i], out);
	if (comparison->gpu.count > 0)
		print_heading("GPU", out);
	print_differences(&comparison->gpu, "", out);

	fputs(comparison->change_count > 0
		      ? "\nWhat changed in the system\n"
		      : "\nThe recordings describe the same system.\n",
	      out);
	for (size_t i = 0; i < comparison->change_count; i++) {
		const struct system_change *change = &comparison->changes[i];
		char *const *runs = change->sides;

		fprintf(out, "  %s, %s: %s -> %s\n", change->where, change->key,
			runs[SIDE_BEFORE] ? runs[SIDE_BEFORE] : "(none)",
			runs[SIDE_AFTER] ? runs[SIDE_AFTER] : "(none)");
	}
	for (size_t i = 0; i < comparison->notes.count; i++) {
		fputc('\n', out);
		wrap_print(out, 0, "%s", comparison->notes.texts[i]);
	}
}
