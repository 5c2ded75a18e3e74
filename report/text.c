/* SPDX-License-Identifier: MIT */
#include "report/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/analysis/summary.h"
#include "report/figures.h"
#include "report/marks.h"
#include "report/metric.h"
#include "report/prose/code.h"
#include "report/wrap.h"
#include "vpd/alloc.h"

#define LABEL "  %-16s"
#define BYTES_PER_MB 1e6
#define BRIEF_SURFACES 3U
#define BRIEF_ITEMS 6U
#define VERBOSE_ITEMS 50U
/* One surface then fits in 30 lines, and two in 45. */
#define SHARED_LINES 15U
#define LINES_PER_SURFACE 15U

struct groups {
	struct stall_group *list;
	size_t count;
};

struct text {
	FILE *out;
	const struct analysis *analysis;
	struct verdict_words verdict;
	bool verbose;
	size_t most;           /* items of any one list */
	size_t most_explained; /* culprits with their evidence */
	size_t most_marks;
	size_t most_notes;
	size_t notes_left_out;
	const struct surface_analysis *surfaces[VERBOSE_ITEMS]; /* listed */
	size_t surface_count;
	struct groups groups[VERBOSE_ITEMS];
};

static bool
wants_colour(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return isatty(fileno(out)) && !(no_colour && *no_colour) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

static void
print_verdict(FILE *out, const struct analysis *analysis,
	      const struct verdict_words *words, bool colour)
{
	const enum cause cause = analysis->verdict.cause;
	const char *name = causes[cause].name;
	const char *hue = "31";

	if (cause == CAUSE_NONE) {
		const bool in_part =
			vpd_recording_lost_frames(analysis->recording);

		name = in_part ? "no fault in the part that was recorded"
			       : "healthy";
		hue = in_part ? "33" : "32";
	}
	if (colour)
		fprintf(out, "\033[1;%smVerdict: %s\033[0m\n", hue, name);
	else
		fprintf(out, "Verdict: %s\n", name);
	wrap_print(out, 2, "%s", words->finding.text);
	wrap_print(out, 2, "%s", words->evidence.text);
	wrap_print(out, 2, "%s", words->advice.text);
	if (!analysis->recording->complete)
		wrap_print(
			out, 2,
			"The file is cut or damaged, so this covers only what could be read.");
}

void
report_print_verdict(FILE *out, const struct analysis *analysis)
{
	const struct verdict_words words = prose_verdict(analysis);

	print_verdict(out, analysis, &words, wants_colour(out));
	wrap_print(out, 2, "%s", words.remarks.text);
}

/** Those of the surface, or for NULL those of the recording. */
static void
print_figures(const struct text *text, const struct surface_analysis *surface)
{
	const char *line_end = "";

	for_each_figure(figure) {
		const bool starts_line =
			figure->line || (figure->label && !*figure->label);
		struct words remark;
		double value;

		if (!figure->label || figure->of_recording != !surface)
			continue;
		value = figure_value(figure, text->analysis, surface);
		if (isnan(value) || (value == 0 && figure->quiet_at_zero))
			continue;
		if (starts_line)
			fprintf(text->out, "%s" LABEL, line_end,
				figure->line ? figure->line : figure->title);
		if (figure_is_upper_bound(figure, text->analysis))
			fputs("at most ", text->out);
		remark = figure_remark(figure, text->analysis, surface);
		fprintf(text->out, "%s%s%s%.*f%s%s%s%s",
			starts_line ? "" : ", ", figure->label,
			*figure->label ? " " : "", figure->decimals, value,
			unit_space(figure->unit), figure->unit,
			remark.length ? ", " : "", remark.text);
		line_end = "\n";
	}
	fputs(line_end, text->out);
}

/* Behind a queue, the frame at fault is itself of the usual length. */
static void
add_spike(struct words *line, const struct surface_analysis *surface,
	  const struct stall *stall)
{
	const size_t row = stall_spike_row(surface, stall);

	if (row != stall->row)
		words_add(line, "; frame %" PRId64 " then took %.1f ms",
			  surface_frame_number(surface, row),
			  ms_from_ns(surface_active_ns(surface, row)));
}

/* ": 4 missed in 2 stalls, worst " */
static void
add_counts(struct words *line, const struct stall_group *group)
{
	const char *more = plural((int64_t)group->count);

	words_add(line, ": ");
	if (group->missed > 0)
		words_add(line, "%" PRId64 " missed in ", group->missed);
	words_add(line, "%zu %s%s, %s", group->count,
		  group->slowest ? "slow phase" : "stall", more,
		  *more ? "worst " : "");
}

static void
print_group(const struct text *text, const struct surface_analysis *surface,
	    const struct stall_group *group, bool with_evidence)
{
	struct words line = culprit_name(group);
	struct words evidence;

	add_counts(&line, group);
	if (group->slowest) {
		words_add(&line, "%.1f fps from %.1f s", group->slowest->fps,
			  analysis_seconds(surface->analysis,
					   group->slowest->start_ns));
	} else {
		words_add(&line, "%s", stall_name(surface, group->worst).text);
		add_spike(&line, surface, group->worst);
	}
	wrap_print_item(text->out, 2, line.text);
	evidence = group->slowest ? prose_phase(surface, group->slowest)
				  : prose_stall(surface, group->worst);
	if (!with_evidence ||
	    (!text->verbose &&
	     strcasestr(text->verdict.evidence.text, evidence.text)))
		return;
	wrap_print(text->out, 6, "%s", evidence.text);
	if (group->culprit && group->culprit->code.work != KNOWN_NONE)
		wrap_print(text->out, 6, "%s",
			   known_work_fix(group->culprit->code.work));
}

/* With no room for its evidence, the code is what tells it from the others. */
static void
print_code_alone(const struct text *text,
		 const struct surface_analysis *surface,
		 const struct stall_group *group)
{
	struct words line = { 0 };

	words_add(&line, "%s in ", causes[group->cause].name);
	say_function(&line, group->culprit->code.lead);
	add_counts(&line, group);
	words_add(&line, "frame %" PRId64,
		  surface_frame_number(surface, group->worst->row));
	wrap_print_item(text->out, 2, line.text);
}

static void
print_groups(const struct text *text, const struct surface_analysis *surface,
	     const struct groups *groups)
{
	const size_t listed = MIN(groups->count, text->most);
	const size_t rest = groups->count - listed;
	int64_t missed = 0;

	if (groups->count > 0)
		fputc('\n', text->out);
	for (size_t i = 0; i < groups->count; i++) {
		const struct stall_group *group = &groups->list[i];
		const bool is_explained = i < text->most_explained;

		if (i >= listed)
			missed += group->missed;
		else if (!is_explained && !group->slowest && group->culprit &&
			 !group->culprit->code.is_module)
			print_code_alone(text, surface, group);
		else
			print_group(text, surface, group, is_explained);
	}
	if (rest == 0)
		return;
	fprintf(text->out, "  %zu more culprit%s", rest, plural((int64_t)rest));
	if (missed > 0)
		fprintf(text->out, ": %" PRId64 " missed in all", missed);
	fputc('\n', text->out);
}

static int
costliest_mark_first(const void *left, const void *right)
{
	const struct mark_total *a = left, *b = right;

	if (a->missed != b->missed)
		return a->missed < b->missed ? 1 : -1;
	return (a->longest_ns < b->longest_ns) -
	       (a->longest_ns > b->longest_ns);
}

static void
print_marks(const struct text *text, const struct surface_analysis *surface)
{
	size_t count;
	struct mark_total *totals = surface_mark_totals(surface, &count);
	const size_t listed = MIN(count, text->most_marks);

	if (count == 0)
		return;
	qsort(totals, count, sizeof(*totals), costliest_mark_first);
	fprintf(text->out, "\n  By mark (%zu of %zu)\n", listed, count);
	for (size_t i = 0; i < listed; i++) {
		struct words missed = { 0 };

		if (surface->missed_vblanks != VPD_NONE)
			words_add(&missed, "%" PRId64 " missed, ",
				  totals[i].missed);
		wrap_print(text->out, 4,
			   "%s: %s%zu stall%s in %zu frame%s, longest %.1f ms",
			   totals[i].name ? totals[i].name : "(no mark)",
			   missed.text, totals[i].stalls,
			   plural((int64_t)totals[i].stalls), totals[i].frames,
			   plural((int64_t)totals[i].frames),
			   ms_from_ns(totals[i].longest_ns));
	}
	free(totals);
}

static void
print_phases(const struct text *text, const struct surface_analysis *surface)
{
	FILE *out = text->out;

	if (surface->phase_count > 1)
		fprintf(out, "\n  Phases (%zu)\n", surface->phase_count);
	for (size_t i = 0; surface->phase_count > 1 &&
			   i < MIN(surface->phase_count, text->most);
	     i++) {
		const struct phase *phase = &surface->phases[i];
		struct words words;

		fprintf(out, "    from %.1f s: %s",
			analysis_seconds(text->analysis, phase->start_ns),
			pacing_name(phase->pacing));
		if (!isnan(phase->fps))
			fprintf(out, ", %.1f fps", phase->fps);
		if (phase->cause != CAUSE_NONE)
			fprintf(out, ", %s", causes[phase->cause].name);
		fputc('\n', out);
		wrap_print(out, 6, "%s", prose_phase(surface, phase).text);
		words = prose_change(surface, phase);
		if (words.length)
			wrap_print(out, 6, "changed: %s", words.text);
	}
}

static void
print_stalls(const struct text *text, const struct surface_analysis *surface)
{
	const struct stall *worst[VERBOSE_ITEMS];
	const size_t count = worst_stalls(surface->stalls, surface->stall_count,
					  worst, ARRAY_LENGTH(worst));

	if (count > 0)
		fprintf(text->out, "\n  Worst stalls (%zu of %zu)\n", count,
			surface->stall_count);
	for (size_t i = 0; i < count; i++) {
		fprintf(text->out, "    %s",
			stall_name(surface, worst[i]).text);
		if (worst[i]->missed)
			fprintf(text->out, ", %" PRIu32 " missed",
				worst[i]->missed);
		fprintf(text->out, ", %s\n", causes[worst[i]->cause].name);
		wrap_print(text->out, 6, "%s",
			   prose_stall(surface, worst[i]).text);
	}
}

static void
print_programs(const struct text *text, const struct surface_analysis *surface)
{
	size_t count;
	struct program *list = list_programs(text->analysis, surface, &count);

	count = MIN(count, MIN(text->most, COSTLIEST_PROGRAMS));
	for (size_t i = 0; i < count && list[i].percent >= 0; i++)
		fprintf(text->out,
			LABEL "program %" PRId64
			      ": %.1f ms of GPU time, %.0f%%\n",
			i == 0 ? "Costliest" : "", list[i].name, list[i].gpu_ms,
			list[i].percent);
	free(list);
}

static void
print_notes(struct text *text, const char *heading, struct notes notes)
{
	const size_t wanted =
		notes.count - (text->verbose ? 0 : notes.routine_count);
	size_t listed = 0;

	for (size_t i = 0; i < notes.count; i++) {
		if (i >= wanted || listed == text->most_notes) {
			text->notes_left_out++;
			continue;
		}
		fputs(listed++ == 0 ? heading : "", text->out);
		wrap_print(text->out, 2, "%s", notes.texts[i]);
	}
	notes_finish(&notes);
}

/** The recording's notes, after the remarks of a verdict that finds fault. */
static struct notes
remarks_and_notes(const struct text *text)
{
	struct notes own = prose_notes(text->analysis);
	struct notes all = { .routine_count = own.routine_count };

	/* A sentence each, so that as many are shown as fit. */
	for (const char *rest = text->verdict.remarks.text;
	     *rest && text->analysis->verdict.cause != CAUSE_NONE;) {
		const char *stop = strstr(rest, ". ");
		const size_t length =
			stop ? (size_t)(stop + 1 - rest) : strlen(rest);

		notes_add(&all, "%.*s", (int)length, rest);
		rest += length + (stop != NULL);
	}
	for (size_t i = 0; i < own.count; i++)
		notes_add(&all, "%s", own.texts[i]);
	notes_finish(&own);
	return all;
}

/** Those of its notes that the verdict's remarks do not hold already. */
static struct notes
further_notes(const struct text *text, const struct surface_analysis *surface)
{
	struct notes all = prose_surface_notes(surface);
	struct notes further = { 0 };

	for (size_t i = 0; i < all.count; i++) {
		if (!strstr(text->verdict.whole.text, all.texts[i]))
			notes_add(&further, "%s", all.texts[i]);
	}
	notes_finish(&all);
	return further;
}

static void
print_surface(struct text *text, size_t index)
{
	const struct surface_analysis *surface = text->surfaces[index];
	FILE *out = text->out;

	fprintf(out, "\n%s: %zu frame%s, %s\n", surface_name(surface).text,
		surface->all.frames, plural((int64_t)surface->all.frames),
		pacing_name(surface->pacing));
	if (text->verbose &&
	    (surface != text->analysis->verdict.surface ||
	     text->analysis->verdict.kind == VERDICT_SLOW_CLIENT))
		wrap_print(out, 2, "%s",
			   prose_surface_verdict(surface).whole.text);
	if (surface->missed_vblanks == VPD_NONE)
		fprintf(out, LABEL "cannot be counted\n",
			figure_table[FIGURE_MISSED].title);
	print_figures(text, surface);
	print_programs(text, surface);
	print_groups(text, surface, &text->groups[index]);
	print_marks(text, surface);
	if (text->verbose) {
		print_phases(text, surface);
		print_stalls(text, surface);
	}
	print_notes(text, "\n", further_notes(text, surface));
}

static void
print_gpu_process(FILE *out, const struct gpu_process *process)
{
	fprintf(out, "  %s (pid %" PRId64 "):", process->name, process->pid);
	if (!isnan(process->busy_percent))
		fprintf(out, " %.1f%%%s", process->busy_percent,
			process->estimated ? " (estimate)" : "");
	if (process->memory_bytes != VPD_NONE)
		fprintf(out, " %.1f MB",
			(double)process->memory_bytes / BYTES_PER_MB);
	fputc('\n', out);
}

static void
print_gpu(struct text *text, const struct gpu_analysis *gpu)
{
	FILE *out = text->out;

	if (isnan(gpu->busy_percent) && !gpu->figure_count &&
	    !gpu->process_count && !gpu->note_count)
		return;
	fprintf(out, "\nGPU%s%s%s%s\n", gpu->model ? " " : "",
		gpu->model ? gpu->model : "", gpu->driver ? " on " : "",
		gpu->driver ? gpu->driver : "");
	print_figures(text, NULL);
	if (gpu->limiting_stage)
		fprintf(out, LABEL "%s\n", "Limiting stage",
			gpu->limiting_stage);
	for (size_t i = 0; text->verbose && i < gpu->figure_count; i++) {
		const struct metric metric =
			metric_from_counter(gpu->figures[i].counter->id);

		if (metric.id != VPD_BUSY)
			fprintf(out, "  %-27s %.*f%s%s\n", metric.name,
				*metric.unit ? 1 : 2,
				gpu->figures[i].value * metric.scale,
				unit_space(metric.unit), metric.unit);
	}
	for (size_t i = 0; i < MIN(gpu->process_count, text->most); i++)
		print_gpu_process(out, &gpu->processes[i]);
	print_notes(text, "", prose_gpu_notes(gpu));
}

static void
print_range(FILE *out, const char *label, struct range range, const char *unit)
{
	if (isnan(range.lowest))
		return;
	fprintf(out, LABEL "%.0f", label, range.lowest);
	if (round(range.highest) > round(range.lowest))
		fprintf(out, " to %.0f", range.highest);
	fprintf(out, " %s\n", unit);
}

static void
print_system(FILE *out, const struct vpd_recording *recording)
{
	const struct system_summary system = summarise_system(recording);

	if (isnan(system.celsius.lowest) && isnan(system.cpu_mhz.lowest) &&
	    isnan(system.gpu_mhz.lowest) && isnan(system.mean_mb_per_s))
		return;
	fputs("\nSystem\n", out);
	print_range(out, "Temperature", system.celsius, "C");
	print_range(out, "CPU clock", system.cpu_mhz, "MHz");
	print_range(out, "GPU clock", system.gpu_mhz, "MHz");
	if (isnan(system.mean_mb_per_s))
		return;
	fprintf(out, LABEL "mean %.0f, highest %.0f MB/s", "Memory traffic",
		system.mean_mb_per_s, system.highest_mb_per_s);
	if (!isnan(system.peak_mb_per_s))
		fprintf(out, ", of a peak of %.0f", system.peak_mb_per_s);
	fputc('\n', out);
}

/* It bears on a verdict that has no cause, and says why frames were lost. */
static void
print_not_measured(const struct text *text)
{
	struct not_measured_list list = prose_not_measured(text->analysis);
	size_t listed = text->analysis->verdict.cause == CAUSE_UNKNOWN
				? MIN(list.count, text->most_notes)
				: 0;

	if (text->verbose ||
	    vpd_recording_lost_frames(text->analysis->recording))
		listed = list.count;
	if (listed > 0)
		fputs("\nNot measured\n", text->out);
	for (size_t i = 0; i < listed; i++) {
		wrap_print(text->out, 2, "%s: %s", list.entries[i].what,
			   list.entries[i].why);
		if (text->verbose)
			wrap_print(text->out, 6, "%s", list.entries[i].fix);
	}
	if (!text->verbose) {
		fputc('\n', text->out);
		if (list.count > 0)
			fprintf(text->out,
				"%zu source%s not measured: see 'vivscope doctor'. ",
				list.count, plural((int64_t)list.count));
		if (text->notes_left_out > 0)
			fprintf(text->out, "--verbose has %zu more note%s.\n",
				text->notes_left_out,
				plural((int64_t)text->notes_left_out));
		else
			fputs("--verbose says more.\n", text->out);
	}
	not_measured_finish(&list);
}

static void
print_all(struct text *text, bool colour)
{
	const size_t surfaces = text->surface_count;
	const struct analysis *analysis = text->analysis;

	print_verdict(text->out, analysis, &text->verdict, colour);
	/* They limit a clean bill of health, and only add to a fault. */
	if (analysis->verdict.cause == CAUSE_NONE)
		wrap_print(text->out, 2, "%s", text->verdict.remarks.text);
	for (size_t i = 0; i < surfaces; i++)
		print_surface(text, i);
	if (analysis->surface_count > surfaces)
		fprintf(text->out, "\n%zu more surface%s; %s lists all.\n",
			analysis->surface_count - surfaces,
			plural((int64_t)(analysis->surface_count - surfaces)),
			text->verbose ? "--json" : "--verbose");
	print_gpu(text, &analysis->gpu);
	if (text->verbose)
		print_system(text->out, analysis->recording);
	print_notes(text, "\nNotes\n", remarks_and_notes(text));
	print_not_measured(text);
}

static size_t
count_lines(struct text text)
{
	char *bytes;
	size_t size;
	size_t lines = 0;

	text.out = open_memstream(&bytes, &size);
	if (!text.out)
		out_of_memory();
	print_all(&text, false);
	if (fclose(text.out) != 0)
		out_of_memory();
	for (size_t i = 0; i < size; i++)
		lines += bytes[i] == '\n';
	free(bytes);
	return lines;
}

/** Raises one of the text's limits as far as the whole still fits. */
static void
fill(struct text *text, size_t *limit, size_t most, size_t room)
{
	const size_t least = *limit;

	for (*limit = most; *limit > least && count_lines(*text) > room;)
		--*limit;
}

/* A desktop has panels and keyboards that drew once, and say nothing. */
static void
choose_surfaces(struct text *text)
{
	const size_t most = text->verbose ? VERBOSE_ITEMS : BRIEF_SURFACES;

	for (size_t i = 0;
	     i < text->analysis->surface_count && text->surface_count < most;
	     i++) {
		const struct surface_analysis *surface =
			surface_in_order(text->analysis, i);
		struct groups *groups = &text->groups[text->surface_count];

		if (i > 0 && !text->verbose &&
		    surface->frames->row_count == 1 &&
		    surface->stall_count == 0)
			continue;
		groups->list = group_stalls(surface, &groups->count);
		text->surfaces[text->surface_count++] = surface;
	}
}

void
report_print_summary(FILE *out, const struct analysis *analysis, bool verbose)
{
	struct text text = { .out = out,
			     .analysis = analysis,
			     .verdict = prose_verdict(analysis),
			     .verbose = verbose,
			     .most = VERBOSE_ITEMS,
			     .most_explained = VERBOSE_ITEMS,
			     .most_marks = VERBOSE_ITEMS,
			     .most_notes = SIZE_MAX };

	choose_surfaces(&text);
	if (!verbose) {
		const size_t room =
			SHARED_LINES +
			LINES_PER_SURFACE * MAX(text.surface_count, 1);

		/* The room goes to what matters most first. */
		text.most = text.most_marks = 1;
		text.most_explained = text.most_notes = 0;
		fill(&text, &text.most, BRIEF_ITEMS, room);
		fill(&text, &text.most_explained, 1, room);
		fill(&text, &text.most_notes, 1, room);
		fill(&text, &text.most_marks, BRIEF_ITEMS, room);
		fill(&text, &text.most_notes, BRIEF_ITEMS / 2, room);
		fill(&text, &text.most_explained, BRIEF_ITEMS, room);
		fill(&text, &text.most_notes, BRIEF_ITEMS, room);
	}
	print_all(&text, wants_colour(out));
	for (size_t i = 0; i < text.surface_count; i++)
		free(text.groups[i].list);
}

void
report_print_matches(FILE *out, const struct analysis *analysis,
		     const struct where *where)
{
	fputc('\n', out);
	wrap_print(out, 0, "Frames where %s", where_text(where));
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];
		size_t count = 0;

		fprintf(out, "\n%s\n", surface_name(surface).text);
		for (size_t row = 0; row < surface->frames->row_count; row++) {
			if (!where_matches(where, analysis, surface, row))
				continue;
			fprintf(out, "  %s\n", frame_name(surface, row).text);
			count++;
		}
		fprintf(out, "  %zu of %zu frame%s\n", count,
			surface->frames->row_count,
			plural((int64_t)surface->frames->row_count));
	}
}
