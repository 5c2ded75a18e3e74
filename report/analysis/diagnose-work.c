/* SPDX-License-Identifier: MIT */
/* Names the work that kept the render thread busy. */
#include <math.h>

#include "report/analysis/conditions.h"
#include "report/analysis/diagnose.h"

#define BYTES_PER_MB 1e6
#define KHZ_PER_MHZ 1e3
#define LOWERED_CLOCK 0.9

static const char *
each_frame(const struct suspect *suspect)
{
	return suspect->usual ? "" : " a frame";
}

/* The slowest call is named if it is most of this share. */
static void
describe_calls(const struct suspect *suspect, enum share share,
	       const char *kind, struct words *words)
{
	const struct surface_analysis *surface = suspect->surface;
	const size_t row = suspect->first_row +
			   (suspect->end_row - suspect->first_row) / 2;
	const double total_ms = suspect->split.ms[share];
	const char *call =
		vpd_recording_cell_text(surface->model->system->recording,
					surface->frames, VPD_SLOWEST_CALL, row);
	const double call_ms = length_ms(
		vpd_table_column(surface->frames, VPD_SLOWEST_CALL_TIME), row);
	const int64_t program =
		vpd_table_get(surface->frames, VPD_PROGRAM, row);

	if (call && suspect->usual && call_ms > 0.9 * total_ms)
		words_add(words, "%.60s took %.1f ms", call, call_ms);
	else if (call && !suspect->usual && call_ms > total_ms / 2)
		words_add(words, "%.60s took %.1f ms a frame", call, total_ms);
	else if (call && suspect->usual)
		words_add(words, "%s took %.1f ms, %.1f ms of it in one %.60s",
			  kind, total_ms, call_ms, call);
	else
		words_add(words, "%s took %.1f ms%s", kind, total_ms,
			  each_frame(suspect));
	if (share == SHARE_COMPILE && program > 0 && suspect->usual)
		words_add(words, " (program %" PRId64 ")", program);
}

static void
describe_upload(const struct suspect *suspect, struct words *words)
{
	const double bytes =
		frames_column_mean(suspect->surface, VPD_UPLOAD_BYTES,
				   suspect->first_row, suspect->end_row);

	describe_calls(suspect, SHARE_UPLOAD, "uploads", words);
	if (bytes >= BYTES_PER_MB / 10)
		words_add(words, " for %.1f MB (%.0f bytes)",
			  bytes / BYTES_PER_MB, bytes);
	else if (bytes > 0)
		words_add(words, " for %.0f bytes", bytes);
}

static void
describe_preemption(const struct suspect *suspect, struct words *words)
{
	const struct surface_analysis *surface = suspect->surface;
	int64_t pid;
	const char *rival = system_cpu_rival(
		surface->model->system, surface->pid,
		frame_start_ns(surface, suspect->first_row),
		frame_end_ns(surface, suspect->end_row - 1), &pid);

	words_add(words,
		  "the render thread could run, and waited %.1f ms%s for a CPU",
		  suspect->split.ms[SHARE_PREEMPTED], each_frame(suspect));
	if (rival)
		words_add(words,
			  "; the busiest other process was %.40s (pid %" PRId64
			  ")",
			  rival, pid);
}

/*
 * True if the work would have fitted at the full clock. For one frame, that is
 * the clock of a moment ago: at one that was low all along, the work grew.
 */
static bool
clock_was_lowered(const struct suspect *suspect, struct words *words)
{
	const struct surface_analysis *surface = suspect->surface;
	const struct system_model *system = surface->model->system;
	const int64_t start_ns = frame_start_ns(surface, suspect->first_row);
	const double khz = readings_mean(
		&system->cpu_khz, start_ns,
		frame_swap_call_ns(surface, suspect->end_row - 1));
	const double cpu_ms = suspect->split.ms[SHARE_CPU];
	const double full_khz =
		suspect->usual ? readings_highest(&system->cpu_khz,
						  start_ns - NS_PER_S, start_ns)
			       : system->cpu_max_khz;
	const double at_full_ms = cpu_ms * khz / full_khz;

	if (!(khz < LOWERED_CLOCK * full_khz) ||
	    split_work_ms(&suspect->split) - cpu_ms -
			    suspect->split.ms[SHARE_PREEMPTED] + at_full_ms >
		    suspect->budget_ms)
		return false;
	words_add(
		words,
		"the render thread computed for %.1f ms%s with the CPU at %.0f of %.0f MHz, which is %.1f ms at the higher clock",
		cpu_ms, each_frame(suspect), khz / KHZ_PER_MHZ,
		full_khz / KHZ_PER_MHZ, at_full_ms);
	return true;
}

static void
describe_computing(const struct suspect *suspect, struct words *words)
{
	const double cpu_ms = suspect->split.ms[SHARE_CPU];
	const double before_ms =
		frames_column_mean(suspect->surface, VPD_CPU_BEFORE_GL,
				   suspect->first_row, suspect->end_row) /
		NS_PER_MS;
	const double in_swap_ms =
		frames_column_mean(suspect->surface, VPD_CPU_IN_SWAP,
				   suspect->first_row, suspect->end_row) /
		NS_PER_MS;

	words_add(words, "the render thread computed for %.1f ms%s", cpu_ms,
		  each_frame(suspect));
	if (suspect->usual)
		words_add(words, " (usually %.1f ms)",
			  suspect->usual->ms[SHARE_CPU]);
	if (before_ms > cpu_ms / 2)
		words_add(words, ", mostly before its first GL call");
	else if (in_swap_ms > cpu_ms / 2)
		words_add(words, ", mostly in the driver's swap");
	else if (!isnan(before_ms))
		words_add(words, ", mostly while drawing");
}

enum cause
diagnose_work(const struct suspect *suspect, enum share share,
	      struct words *words)
{
	switch (share) {
	case SHARE_COMPILE:
		if (words)
			describe_calls(suspect, share, "building shaders",
				       words);
		return CAUSE_SHADER_COMPILE;
	case SHARE_UPLOAD:
		if (words)
			describe_upload(suspect, words);
		return CAUSE_UPLOAD;
	case SHARE_SYNC:
		if (words)
			describe_calls(suspect, share, "finish and read-back",
				       words);
		return CAUSE_GPU_SYNC;
	case SHARE_PREEMPTED:
		if (words)
			describe_preemption(suspect, words);
		return CAUSE_PREEMPTED;
	default:
		if (clock_was_lowered(suspect, words))
			return CAUSE_CPU_CLOCK;
		if (words)
			describe_computing(suspect, words);
		return CAUSE_CPU;
	}
}
