/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "report/host/compare/compare.h"
#include "report/wrap.h"

#define ROW_FORMAT "  %-28s %12s %12s %8s  %s\n"

struct cell {
	char text[48];
};

static struct cell
value_cell(const struct difference *difference, enum run run)
{
	const double value = difference->runs[run].value;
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
		const double percent = difference_percent(difference);
		struct cell change = { "" };
		struct cell title;

		snprintf(title.text, sizeof(title.text),
			 difference->unit[0] ? "%s%s (%s)" : "%s%s%s", indent,
			 difference->title, difference->unit);
		if (!isnan(percent))
			snprintf(change.text, sizeof(change.text), "%+.1f%%",
				 percent);
		fprintf(out, ROW_FORMAT, title.text,
			value_cell(difference, RUN_BEFORE).text,
			value_cell(difference, RUN_AFTER).text, change.text,
			change_words(difference->finding));
	}
}

static void
print_heading(const char *title, FILE *out)
{
	fprintf(out, "\n%-30s %12s %12s %8s\n", title, "before", "after",
		"change");
}

static void
print_pair(const struct surface_pair *pair, FILE *out)
{
	const struct surface_analysis *before = pair->runs[RUN_BEFORE];
	const struct surface_analysis *after = pair->runs[RUN_AFTER];

	print_heading(after->process, out);
	fprintf(out, "  %-28s %12zu %12zu\n", "Frames", before->all.frames,
		after->all.frames);
	fprintf(out, "  %-28s %12s %12s\n", "Pacing",
		pacing_name(before->pacing), pacing_name(after->pacing));
	print_differences(&pair->figures, "", out);
	if (pair->causes.count > 0)
		fputs("  Missed vblanks by cause\n", out);
	print_differences(&pair->causes, "  ", out);
}

void
comparison_print_text(const struct comparison *comparison, FILE *out)
{
	fprintf(out, "Before: %s\nAfter:  %s\n\n",
		comparison->names[RUN_BEFORE], comparison->names[RUN_AFTER]);
	wrap_print(out, 0, "%s", comparison->verdict);
	for (size_t i = 0; i < comparison->pair_count; i++)
		print_pair(&comparison->pairs[i], out);
	if (comparison->clients.count > 0)
		print_heading("Clients that never swap", out);
	print_differences(&comparison->clients, "", out);
	if (comparison->gpu.count > 0)
		print_heading("GPU", out);
	print_differences(&comparison->gpu, "", out);

	fputs(comparison->change_count > 0
		      ? "\nWhat changed in the system\n"
		      : "\nThe recordings describe the same system.\n",
	      out);
	for (size_t i = 0; i < comparison->change_count; i++) {
		const struct system_change *change = &comparison->changes[i];
		char *const *runs = change->runs;

		fprintf(out, "  %s, %s: %s -> %s\n", change->where, change->key,
			runs[RUN_BEFORE] ? runs[RUN_BEFORE] : "(none)",
			runs[RUN_AFTER] ? runs[RUN_AFTER] : "(none)");
	}
	for (size_t i = 0; i < comparison->note_count; i++) {
		fputc('\n', out);
		wrap_print(out, 0, "%s", comparison->notes[i]);
	}
}
