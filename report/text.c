/* SPDX-License-Identifier: MIT */
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/analysis/summary.h"
#include "report/analysis/words.h"
#include "report/wrap.h"

#define LISTED_SURFACES 8U
#define LISTED_STALLS 8U
#define LISTED_PHASES 8U
#define LISTED_PROCESSES 8U
#define LABEL "  %-16s"
#define BYTES_PER_MB 1e6

static bool
wants_colour(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return isatty(fileno(out)) && !(no_colour && *no_colour) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

void
report_print_verdict(FILE *out, const struct analysis *analysis)
{
	const enum cause cause = analysis->verdict.cause;
	const char *name = cause == CAUSE_NONE ? "healthy" : causes[cause].name;

	if (wants_colour(out))
		fprintf(out, "\033[1;%sm%s: %s\033[0m\n",
			cause == CAUSE_NONE ? "32" : "31", "Verdict", name);
	else
		fprintf(out, "Verdict: %s\n", name);
	wrap_print(out, 2, "%s", analysis->verdict.text);
	if (!analysis->recording->complete)
		wrap_print(
			out, 2,
			"The file is cut or damaged, so this covers only what could be read.");
}

static void
print_statistics(FILE *out, const struct surface_analysis *surface)
{
	const struct frame_stats *stats = &surface->active;

	fprintf(out, LABEL "%zu", "Frames", surface->all.frames);
	if (!isnan(stats->fps))
		fprintf(out, " at %.1f fps, 1%% low %.1f fps (1000 / p99)",
			stats->fps, stats->low1_fps);
	fputc('\n', out);
	if (surface->idle_ns)
		fprintf(out,
			LABEL
			"%.1f s, left out of these figures (%.1f fps with it)\n",
			"Idle", s_from_ns(surface->idle_ns), surface->all.fps);
	if (stats->frame_time.count)
		fprintf(out,
			LABEL
			"median %.1f, p95 %.1f, p99 %.1f, longest %.1f ms\n",
			"Frame time", stats->frame_time.p50_ms,
			stats->frame_time.p95_ms, stats->frame_time.p99_ms,
			stats->frame_time.max_ms);
	if (surface->latency.count)
		fprintf(out,
			LABEL
			"median %.1f, p99 %.1f ms from the swap to the display\n",
			"Latency", surface->latency.p50_ms,
			surface->latency.p99_ms);
}

static void
print_display(FILE *out, const struct surface_analysis *surface)
{
	static const char *const sources[] = {
		[REFRESH_OPTION] = "as given",
		[REFRESH_VBLANK] = "from vblank times",
		[REFRESH_PRESENTATION] = "from presentation times",
		[REFRESH_SWAPS] = "inferred from swap times",
		[REFRESH_MODE] = "as the mode claims",
	};

	if (surface->refresh_source == REFRESH_NONE)
		fprintf(out, LABEL "not measured\n", "Display");
	else
		fprintf(out, LABEL "%.2f Hz, %s\n", "Display",
			surface->refresh_hz, sources[surface->refresh_source]);
	fprintf(out, LABEL "%s\n", "Pacing", pacing_name(surface->pacing));
	if (surface->missed_vblanks == VPD_NONE) {
		fprintf(out, LABEL "cannot be counted\n", "Missed vblanks");
		return;
	}
	fprintf(out, LABEL "%" PRId64 "%s\n", "Missed vblanks",
		surface->missed_vblanks,
		surface->misses_inferred ? ", inferred from swap times" : "");
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		if (surface->missed_by_cause[cause])
			fprintf(out, "    %-14s  %" PRId64 "\n",
				causes[cause].name,
				surface->missed_by_cause[cause]);
	}
	if (surface->near_miss_count)
		fprintf(out, LABEL "%zu, absorbed by the buffer queue\n",
			"Near misses", surface->near_miss_count);
}

static double
frame_ms(const struct surface_analysis *surface, size_t row)
{
	const int64_t elapsed_ns =
		vpd_table_get(surface->frames, VPD_ELAPSED, row);

	return ms_from_ns(MAX(elapsed_ns, 0));
}

static double
frame_s(const struct analysis *analysis, const struct surface_analysis *surface,
	size_t row)
{
	return s_from_ns(
		vpd_column_get_or(vpd_table_column(surface->frames, VPD_TIME),
				  row, 0) -
		analysis->start_ns);
}

static void
print_phases(FILE *out, const struct analysis *analysis,
	     const struct surface_analysis *surface)
{
	if (surface->phase_count < 2)
		return;
	fprintf(out, "\n  Phases (%zu)\n", surface->phase_count);
	for (size_t i = 0; i < MIN(surface->phase_count, LISTED_PHASES); i++) {
		const struct phase *phase = &surface->phases[i];

		fprintf(out, "    from %.1f s: %s",
			frame_s(analysis, surface, phase->first_row),
			pacing_name(phase->pacing));
		if (!isnan(phase->fps))
			fprintf(out, ", %.1f fps", phase->fps);
		if (phase->cause != CAUSE_NONE)
			fprintf(out, ", %s", causes[phase->cause].name);
		fputc('\n', out);
		if (phase->evidence)
			wrap_print(out, 6, "%s", phase->evidence);
		if (phase->change)
			wrap_print(out, 6, "changed: %s", phase->change);
	}
}

static bool
is_worse(const struct surface_analysis *surface, const struct stall *stall,
	 const struct stall *other)
{
	if (stall->missed != other->missed)
		return stall->missed > other->missed;
	return frame_ms(surface, stall->row) > frame_ms(surface, other->row);
}

static void
print_stalls(FILE *out, const struct analysis *analysis,
	     const struct surface_analysis *surface)
{
	const struct stall *worst[LISTED_STALLS + 1];
	size_t count = 0;

	if (!surface->stall_count)
		return;
	for (size_t i = 0; i < surface->stall_count; i++) {
		size_t at = count;

		for (; at > 0 &&
		       is_worse(surface, &surface->stalls[i], worst[at - 1]);
		     at--)
			worst[at] = worst[at - 1];
		worst[at] = &surface->stalls[i];
		count = MIN(count + 1, LISTED_STALLS);
	}

	fprintf(out, "\n  Worst stalls (%zu of %zu)\n", count,
		surface->stall_count);
	for (size_t i = 0; i < count; i++) {
		char evidence[EVIDENCE_BYTES];

		fprintf(out, "    frame %" PRId64 " at %.2f s: %.1f ms",
			surface_frame_number(surface, worst[i]->row),
			frame_s(analysis, surface, worst[i]->row),
			frame_ms(surface, worst[i]->row));
		if (worst[i]->missed)
			fprintf(out, ", %" PRIu32 " missed", worst[i]->missed);
		fprintf(out, ", %s\n", causes[worst[i]->cause].name);
		stall_evidence(surface, worst[i], evidence);
		wrap_print(out, 6, "%s", evidence);
	}
}

static void
print_programs(FILE *out, const struct surface_analysis *surface)
{
	struct program_cost costs[COSTLIEST_PROGRAMS];
	const size_t count = costliest_programs(surface, costs);

	if (count)
		fputs("\n  Costliest shader programs\n", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out,
			"    program %" PRId64
			": %.1f ms of GPU time, %.0f%%\n",
			costs[i].program, costs[i].gpu_ms, costs[i].percent);
}

static void
print_surface_name(FILE *out, const struct surface_analysis *surface)
{
	fprintf(out, "\n%s", surface->process);
	if (surface->pid != VPD_NONE)
		fprintf(out, " (pid %" PRId64 ")", surface->pid);
	fprintf(out, "%s%s\n", *surface->handle ? ", surface " : "",
		surface->handle);
}

static void
print_surface(FILE *out, const struct analysis *analysis,
	      const struct surface_analysis *surface)
{
	print_surface_name(out, surface);
	if (!strstr(analysis->verdict.text, surface->verdict.text)) {
		wrap_print(out, 2, "%s", surface->verdict.text);
		fputc('\n', out);
	}
	print_statistics(out, surface);
	print_display(out, surface);
	print_phases(out, analysis, surface);
	print_stalls(out, analysis, surface);
	print_programs(out, surface);
	for (size_t i = 0; i < surface->note_count; i++) {
		if (i == 0)
			fputc('\n', out);
		wrap_print(out, 2, "%s", surface->notes[i]);
	}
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
print_gpu(FILE *out, const struct gpu_analysis *gpu)
{
	if (isnan(gpu->busy_percent) && !gpu->figure_count &&
	    !gpu->process_count && !gpu->note_count)
		return;
	fprintf(out, "\nGPU%s%s%s%s\n", gpu->model ? " " : "",
		gpu->model ? gpu->model : "", gpu->driver ? " on " : "",
		gpu->driver ? gpu->driver : "");
	if (!isnan(gpu->busy_percent)) {
		fprintf(out, "  %-28s%.1f%% of wall time", "busy",
			gpu->busy_percent);
		if (gpu->busy_error_percent >= 0.05)
			fprintf(out, " +/- %.1f", gpu->busy_error_percent);
		fprintf(out, " (%s)\n",
			gpu->method ? gpu->method : "method unknown");
	}
	if (!isnan(gpu->vendor_busy_percent))
		fprintf(out, "  %-28s%.1f%%\n", "as vAnalyzer shows it",
			gpu->vendor_busy_percent);
	if (gpu->limiting_stage)
		fprintf(out, "  %-28s%s\n", "limiting stage",
			gpu->limiting_stage);
	for (size_t i = 0; i < gpu->figure_count; i++) {
		const struct vpd_counter *counter = gpu->figures[i].counter;

		if (counter->id == VPD_BUSY)
			continue;
		if (counter->unit == VPD_UNIT_BYTES_PER_S)
			fprintf(out, "  %-27s %.1f MB/s\n", counter->name,
				gpu->figures[i].value / BYTES_PER_MB);
		else
			fprintf(out, "  %-27s %.*f%s\n", counter->name,
				counter->unit == VPD_UNIT_RATIO ? 2 : 1,
				gpu->figures[i].value,
				vpd_unit_name(counter->unit));
	}
	for (size_t i = 0; i < MIN(gpu->process_count, LISTED_PROCESSES); i++)
		print_gpu_process(out, &gpu->processes[i]);
	for (size_t i = 0; i < gpu->note_count; i++)
		wrap_print(out, 2, "%s", gpu->notes[i]);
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

void
report_print_summary(FILE *out, const struct analysis *analysis)
{
	report_print_verdict(out, analysis);
	for (size_t i = 0; i < MIN(analysis->surface_count, LISTED_SURFACES);
	     i++)
		print_surface(out, analysis, &analysis->surfaces[i]);
	if (analysis->surface_count > LISTED_SURFACES)
		fprintf(out,
			"\n%zu more surfaces have fewer frames; --json lists them all.\n",
			analysis->surface_count - LISTED_SURFACES);
	print_gpu(out, &analysis->gpu);
	print_system(out, analysis->recording);

	if (analysis->note_count)
		fputs("\nNotes\n", out);
	for (size_t i = 0; i < analysis->note_count; i++)
		wrap_print(out, 2, "%s", analysis->notes[i]);
	if (analysis->not_measured_count)
		fputs("\nNot measured\n", out);
	for (size_t i = 0; i < analysis->not_measured_count; i++) {
		const struct not_measured *entry = &analysis->not_measured[i];

		wrap_print(out, 2, "%s: %s", entry->what, entry->why);
		if (*entry->fix)
			wrap_print(out, 6, "%s", entry->fix);
	}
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

		print_surface_name(out, surface);
		for (size_t row = 0; row < surface->frames->row_count; row++) {
			if (!where_matches(where, analysis, surface, row))
				continue;
			fprintf(out, "  frame %" PRId64 " at %.2f s: %.1f ms\n",
				surface_frame_number(surface, row),
				frame_s(analysis, surface, row),
				frame_ms(surface, row));
			count++;
		}
		fprintf(out, "  %zu of %zu frames\n", count,
			surface->frames->row_count);
	}
}
