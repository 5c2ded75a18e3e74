/* SPDX-License-Identifier: MIT */
/* report --explain: the numbers behind one frame's cause. */
#include "report/figures.h"
#include "report/text.h"
#include "report/wrap.h"

#define LEAST_SHOWN_MS 0.05
#define ROW "  %c %-15s %8.1f"

static void
print_segment(FILE *out, const struct finding *finding, size_t index)
{
	const struct segment *segment = &finding->path[index];

	fprintf(out, ROW, index < finding->blamed_count ? '*' : ' ',
		step_name(segment->step), segment->ms);
	if (finding->is_steady)
		fprintf(out, " %8s", "-");
	else
		fprintf(out, " %8.1f", segment->usual_ms);
	fprintf(out, " %6.1f  %s\n", segment->error_ms,
		segment_owner(segment).text);
}

static void
print_path(FILE *out, const struct finding *finding)
{
	double total_ms = 0;

	fprintf(out, "\n    %-15s %8s %8s %6s  %s\n",
		finding->is_steady ? "Mean path" : "Path", "ms", "usually",
		"+/-", "whose");
	for (size_t i = 0; i < finding->segment_count; i++) {
		if (i < finding->blamed_count ||
		    finding->path[i].ms >= LEAST_SHOWN_MS)
			print_segment(out, finding, i);
		total_ms += finding->path[i].ms;
	}
	fprintf(out, ROW "\n", ' ', "all", total_ms);
	if (!isnan(finding->deadline_ms))
		fprintf(out, ROW "\n", ' ', "deadline", finding->deadline_ms);
	if (finding->blamed_count > 0)
		fputs("  * is to blame\n", out);
}

static void
explain(FILE *out, const struct surface_analysis *surface, size_t row)
{
	const struct frame_facts facts = surface_frame(surface, row);
	struct finding finding;

	frame_finding(surface, row, &finding);
	fprintf(out, "%s\n  %s", surface_name(surface).text,
		facts.stall ? stall_name(surface, facts.stall).text
			    : frame_name(surface, row).text);
	if (facts.missed > 0)
		fprintf(out, ", %" PRId64 " missed", facts.missed);
	fputc('\n', out);
	if (finding.cause != CAUSE_NONE)
		wrap_print(out, 2, "%s: %s", causes[finding.cause].name,
			   prose_finding(surface, &finding).text);
	if (finding.segment_count > 0)
		print_path(out, &finding);
	fputc('\n', out);
	wrap_print(out, 2, "Rule '%s': %s.", rules[finding.rule].name,
		   rules[finding.rule].meaning);
	if (finding.is_refined)
		wrap_print(
			out, 2,
			"The test of '%s' then took the place of that segment's own cause: %s.",
			causes[finding.cause].name,
			causes[finding.cause].meaning);
}

bool
report_print_explanation(FILE *out, const struct analysis *analysis,
			 int64_t frame)
{
	bool found = false;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface =
			surface_in_order(analysis, i);

		for (size_t row = 0; row < surface->frames->row_count; row++) {
			if (surface_frame_number(surface, row) != frame)
				continue;
			fputs(found ? "\n" : "", out);
			explain(out, surface, row);
			found = true;
			break;
		}
	}
	return found;
}
