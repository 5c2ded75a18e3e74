/* SPDX-License-Identifier: MIT */
/* What limits the rate in each phase, and what changed when it began. */
#include <math.h>
#include <string.h>

#include "report/analysis/compositor.h"
#include "report/analysis/conditions.h"

#define SAME_RATE 0.95
#define OVERLOADED_RATE 0.98
#define CHANGED_MS 1.0
#define CHANGED_SHARE 0.2
#define COMPARED_ROWS 300U
#define NEWCOMER_NS (800 * NS_PER_MS)

/* A compositor's wait for its own repaint deadline is no pace that it chose. */
static struct finding
explain_slow(const struct surface_analysis *surface, const struct phase *phase,
	     double budget_ms, struct words *words)
{
	const size_t first = phase->first_row;
	const size_t end = phase->end_row;

	if (surface_is_compositor(surface)) {
		const enum cause cause =
			diagnose_steady(surface, first, end, budget_ms, NULL)
				.cause;

		if ((cause == CAUSE_PACED || cause == CAUSE_UNKNOWN) &&
		    diagnose_repaint(surface, first, end, NULL).cause !=
			    CAUSE_NONE)
			return diagnose_repaint(surface, first, end, words);
	}
	return diagnose_steady(surface, first, end, budget_ms, words);
}

static struct finding
explain_divided(const struct surface_analysis *surface,
		const struct phase *phase, struct words *words)
{
	const size_t middle =
		phase->first_row + (phase->end_row - phase->first_row) / 2;
	const uint32_t allowed = surface_allowed_vblanks(surface, middle);

	if (phase->divisor > allowed)
		return explain_slow(surface, phase,
				    surface_budget_ms(surface, middle), words);
	if (surface->model->system->analysis->options.target_fps > 0)
		return (struct finding){ CAUSE_NONE, 0, NAN };
	words_add(words, "the application asked for swap interval %" PRIu32,
		  allowed);
	return (struct finding){ CAUSE_PACED, 0, NAN };
}

/* Against its own frame time, to say what limits a rate that is high enough. */
static struct finding
explain_unlocked(const struct surface_analysis *surface,
		 const struct phase *phase, struct words *words)
{
	const double most_of_it = 0.6;
	const double frame_ms = MS_PER_S / phase->fps;
	const double budget_ms = surface_budget_ms(surface, phase->first_row);
	struct finding finding;

	if (isnan(frame_ms))
		return (struct finding){ CAUSE_NONE, 0, NAN };
	if (SAME_RATE * frame_ms > budget_ms)
		return diagnose_steady(surface, phase->first_row,
				       phase->end_row, budget_ms, words);
	finding = diagnose_steady(surface, phase->first_row, phase->end_row,
				  most_of_it * frame_ms, words);
	finding.excess_ms = NAN;
	return finding;
}

/* Behind a queue, steady overload shows as a stall every few frames. */
static struct finding
explain_overload(const struct surface_analysis *surface,
		 const struct phase *phase, struct words *words)
{
	const double budget_ms = surface_budget_ms(surface, phase->first_row);

	if (!(phase->fps * budget_ms < OVERLOADED_RATE * MS_PER_S) ||
	    !(OVERLOADED_RATE * phase_typical_ms(surface, phase) > budget_ms) ||
	    isnan(diagnose_steady(surface, phase->first_row, phase->end_row,
				  budget_ms, NULL)
			  .excess_ms))
		return (struct finding){ CAUSE_NONE, 0, NAN };
	return diagnose_steady(surface, phase->first_row, phase->end_row,
			       budget_ms, words);
}

static void
add_change(struct words *words, const char *what, double before, double after,
	   const char *unit, double least)
{
	const int decimals = strstr(unit, "ms") != NULL;

	if (fabs(after - before) >=
		    fmax(least, CHANGED_SHARE * fmin(before, after)) &&
	    !isnan(before + after))
		words_add(words, "%s%s went from %.*f to %.*f%s",
			  words->length ? "; " : "", what, decimals, before,
			  decimals, after, unit);
}

static void
add_work_changes(const struct surface_analysis *surface, size_t first,
		 size_t split, size_t end, struct words *words)
{
	static const char *const names[] = {
		[SHARE_CPU] = "CPU time",
		[SHARE_COMPILE] = "shader compile time",
		[SHARE_UPLOAD] = "upload time",
		[SHARE_SYNC] = "time in finish and read-back",
		[SHARE_PREEMPTED] = "time without a CPU",
		[SHARE_TIMER] = "timed sleep",
	};
	const struct split before = frames_mean(surface, first, split);
	const struct split after = frames_mean(surface, split, end);
	const struct gpu_cost gpu_before =
		gpu_cost_steady(surface, first, split);
	const struct gpu_cost gpu_after = gpu_cost_steady(surface, split, end);
	const double least_gpu_ms =
		CHANGED_MS + gpu_before.error_ms + gpu_after.error_ms;

	for (size_t share = 0; share < ARRAY_LENGTH(names); share++)
		add_change(words, names[share], before.ms[share],
			   after.ms[share], " ms a frame", CHANGED_MS);
	add_change(words, "the main thread's CPU time", before.main_cpu_ms,
		   after.main_cpu_ms, " ms a frame", CHANGED_MS);
	if (gpu_before.known && gpu_after.known) {
		add_change(words, "GPU time", gpu_before.own_ms,
			   gpu_after.own_ms, " ms a frame", least_gpu_ms);
		add_change(words, "other processes' GPU time",
			   gpu_before.others_ms, gpu_after.others_ms,
			   " ms a frame", least_gpu_ms);
	}
	add_change(words, "draw calls",
		   frames_column_mean(surface, VPD_DRAW_CALLS, first, split),
		   frames_column_mean(surface, VPD_DRAW_CALLS, split, end),
		   " a frame", 1);
	add_change(words, "the swap interval",
		   frames_column_mean(surface, VPD_SWAP_INTERVAL, first, split),
		   frames_column_mean(surface, VPD_SWAP_INTERVAL, split, end),
		   "", 0.5);
}

static void
add_reading_change(struct words *words, const char *what,
		   const struct readings *readings, const int64_t times_ns[3],
		   double scale, const char *unit)
{
	add_change(words, what,
		   scale * readings_mean(readings, times_ns[0], times_ns[1]),
		   scale * readings_mean(readings, times_ns[1], times_ns[2]),
		   unit, 1);
}

static void
add_newcomer(const struct surface_analysis *surface, int64_t time_ns,
	     struct words *words)
{
	const struct vpd_recording *recording =
		surface->model->system->recording;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];
		const struct vpd_table *table = vpd_stream_table(
			stream, stream->kind == VPD_STREAM_CLIENT
					? VPD_TABLE_CLIENT_EVENTS
					: VPD_TABLE_FRAMES);
		const int64_t first_ns = vpd_table_get(table, VPD_TIME, 0);

		if (first_ns == VPD_NONE || first_ns < time_ns - NEWCOMER_NS ||
		    first_ns > time_ns + NEWCOMER_NS / 4 ||
		    first_ns < frame_end_ns(surface, 0) ||
		    vpd_stream_number(stream, VPD_KEY_PID, -1) ==
			    (double)surface->pid)
			continue;
		words_add(words, "%s%.40s (pid %.20s) began to draw",
			  words->length ? "; " : "",
			  vpd_stream_get(stream, VPD_KEY_PROCESS, "a process"),
			  vpd_stream_get(stream, VPD_KEY_PID, "?"));
		return;
	}
}

static char *
describe_change(const struct surface_analysis *surface,
		const struct phase *before, const struct phase *phase)
{
	const struct system_model *system = surface->model->system;
	const size_t split = phase->first_row;
	const size_t first =
		split - MIN(split - before->first_row, COMPARED_ROWS);
	const size_t end = MIN(phase->end_row, split + COMPARED_ROWS);
	const int64_t times_ns[] = { frame_start_ns(surface, first),
				     frame_start_ns(surface, split),
				     frame_end_ns(surface, end - 1) };
	struct words words = { .length = 0 };

	if (phase->pacing == PACING_ON_DEMAND ||
	    before->pacing == PACING_ON_DEMAND)
		return printable_copy(
			phase->pacing == PACING_ON_DEMAND
				? "the application began to draw only on demand"
				: "the application began to draw continuously");
	add_newcomer(surface, times_ns[1], &words);
	add_work_changes(surface, first, split, end, &words);
	add_reading_change(&words, "the GPU clock", &system->gpu_64ths,
			   times_ns, 1, "/64");
	add_reading_change(&words, "the CPU clock", &system->cpu_khz, times_ns,
			   1e-3, " MHz");
	add_reading_change(&words, "memory traffic", &system->ddr_share,
			   times_ns, 100, "% of its peak");
	return words_copy(&words);
}

/* Only its diagnosis tells an overloaded phase from one with many stalls. */
static void
mark_overload(struct surface_analysis *surface)
{
	size_t full_rate_rows = 0;
	size_t overloaded_rows = 0;

	for (size_t i = 0; i < surface->phase_count; i++) {
		struct phase *phase = &surface->phases[i];

		if (phase->pacing != PACING_FULL_RATE)
			continue;
		if (isnan(phase->excess_ms)) {
			full_rate_rows += phase->end_row - phase->first_row;
		} else {
			phase->pacing = PACING_OVERLOADED;
			overloaded_rows += phase->end_row - phase->first_row;
		}
	}
	if (surface->pacing == PACING_FULL_RATE &&
	    overloaded_rows > full_rate_rows)
		surface->pacing = PACING_OVERLOADED;
}

void
surface_explain_phases(struct surface_analysis *surface)
{
	for (size_t i = 0; i < surface->phase_count; i++) {
		struct phase *phase = &surface->phases[i];
		struct finding finding = { CAUSE_NONE, 0, NAN };
		struct words words = { .length = 0 };

		if (phase->pacing == PACING_DIVIDED)
			finding = explain_divided(surface, phase, &words);
		else if (phase->pacing == PACING_UNLOCKED)
			finding = explain_unlocked(surface, phase, &words);
		else if (phase->pacing == PACING_FULL_RATE)
			finding = explain_overload(surface, phase, &words);
		/* The middle frame speaks for the phase, but misses need a
		 * cause. */
		if (finding.cause == CAUSE_NONE && phase->missed_vblanks)
			finding.cause = CAUSE_UNKNOWN;
		phase->cause = finding.cause;
		phase->excess_ms = finding.excess_ms;
		phase->evidence = words_copy(&words);
		surface->missed_by_cause[phase->cause] += phase->missed_vblanks;
		if (i > 0)
			phase->change =
				describe_change(surface, phase - 1, phase);
	}
	mark_overload(surface);
}
