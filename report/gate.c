/* SPDX-License-Identifier: MIT */
#include "report/gate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/summary.h"
#include "vpd/alloc.h"

#define STALLS_SHOWN 5U
#define WHOLE_RECORDING "recording"

/** Takes `summary`. */
static struct gate_result *
add_result(struct gate *gate, enum gate_outcome outcome, const char *subject,
	   const char *name, char *summary)
{
	gate->outcome_counts[outcome]++;
	ARRAY_APPEND(gate->results, gate->result_count) =
		(struct gate_result){ outcome, xstrdup(subject), name, summary,
				      xstrdup("") };
	return &gate->results[gate->result_count - 1];
}

PRINTF_LIKE(2, 3)
static void
add_detail(struct gate_result *result, const char *format, ...)
{
	char *before = result->detail;
	va_list arguments;
	char *line;

	va_start(arguments, format);
	line = xvasprintf(format, arguments);
	va_end(arguments);
	result->detail = xasprintf("%s%s\n", before, line);
	free(before);
	free(line);
}

/** Enough decimals that a value never reads as the limit that it broke. */
static int
decimals_for(double value, double limit)
{
	int decimals = value == floor(value) ? 0 : 2;

	while (value != limit && decimals < 9 &&
	       fabs(value - limit) < pow(10, -decimals))
		decimals++;
	return decimals;
}

static struct gate_result *
hold_to_limit(struct gate *gate, const char *subject,
	      const struct figure *figure, double value, double limit)
{
	const bool is_minimum = figure->better == BETTER_HIGHER;
	const char *space = unit_space(figure->unit);
	struct gate_result *result;

	if (isnan(value)) {
		result = add_result(gate, GATE_ERROR, subject, figure->limit,
				    xasprintf("%s: not measured",
					      figure_name(figure).text));
		if (figure->if_unmeasured)
			add_detail(result, "%s", figure->if_unmeasured);
		return result;
	}
	return add_result(gate,
			  (is_minimum ? value >= limit : value <= limit)
				  ? GATE_PASSED
				  : GATE_FAILED,
			  subject, figure->limit,
			  xasprintf("%s: %.*f%s%s (at %s %.10g%s%s)",
				    figure_name(figure).text,
				    decimals_for(value, limit), value, space,
				    figure->unit, is_minimum ? "least" : "most",
				    limit, space, figure->unit));
}

static void
explain(struct gate_result *result, const struct surface_analysis *surface)
{
	const struct stall *worst[STALLS_SHOWN];
	const size_t count = worst_stalls(surface->stalls, surface->stall_count,
					  worst, STALLS_SHOWN);

	add_detail(result, "%s", prose_surface_verdict(surface).whole.text);
	for (size_t i = 0; i < count; i++) {
		const struct stall *stall = worst[i];
		const struct words evidence = prose_stall(surface, stall);
		char effect[24] = "was long";

		if (stall->missed > 0)
			snprintf(effect, sizeof(effect), "missed %u",
				 stall->missed);
		add_detail(result, "- frame %lld %s, %s: %s",
			   (long long)surface_frame_number(surface, stall->row),
			   effect, causes[stall->cause].name, evidence.text);
	}
	if (surface->stall_count > STALLS_SHOWN)
		add_detail(result, "- and %zu more stalls",
			   surface->stall_count - STALLS_SHOWN);
}

/* Not by pid or handle, so that a CI server can follow it from run to run. */
static char *
subject_of(const struct analysis *analysis, size_t index)
{
	const char *process = analysis->surfaces[index].process;
	size_t number = 1;

	for (size_t i = 0; i < index; i++)
		number += strcmp(analysis->surfaces[i].process, process) == 0;
	return number == 1 ? xstrdup(process)
			   : xasprintf("%s#%zu", process, number);
}

static void
judge_surface(struct gate *gate, const char *subject,
	      const struct analysis *analysis,
	      const struct surface_analysis *surface,
	      const struct gate_options *options)
{
	for_each_figure(figure) {
		const double limit = options->limits[figure - figure_table];
		struct gate_result *result;

		if (isnan(limit) || figure->of_recording)
			continue;
		result = hold_to_limit(gate, subject, figure,
				       figure_value(figure, analysis, surface),
				       limit);
		if (result->outcome == GATE_FAILED)
			explain(result, surface);
		else if (result->outcome == GATE_ERROR)
			add_detail(result,
				   "This is surface %s, with %zu frames.",
				   surface->handle, surface->all.frames);
	}
}

static bool
is_chosen(const struct surface_analysis *surface,
	  const struct gate_options *options)
{
	return (!options->process ||
		strcmp(surface->process, options->process) == 0) &&
	       (!options->surface ||
		strcmp(surface->handle, options->surface) == 0);
}

static bool
has_gap(const struct surface_analysis *surface)
{
	for (size_t row = 0; row < surface->frames->row_count; row++) {
		if (surface->flags[row] & FRAME_AFTER_GAP)
			return true;
	}
	return false;
}

/* A frame that never ends is in no statistic, yet breaks any limit on frames.
 */
static void
judge_hang(struct gate *gate, const char *subject,
	   const struct analysis *analysis,
	   const struct surface_analysis *surface)
{
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(analysis->recording), VPD_TABLE_EVENTS);
	const int64_t last_frame =
		surface_frame_number(surface, surface->frames->row_count - 1);

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		if (vpd_table_get(events, VPD_KIND, row) !=
			    VPD_EVENT_HUNG_SWAP ||
		    vpd_table_get(events, VPD_STREAM, row) !=
			    surface->stream->id ||
		    vpd_table_get(events, VPD_FRAME, row) <= last_frame)
			continue;
		add_detail(add_result(gate, GATE_FAILED, subject, "no-hang",
				      xstrdup("a swap never returned")),
			   "%s", prose_surface_verdict(surface).whole.text);
		return;
	}
}

static void
report_no_surface(struct gate *gate, const struct analysis *analysis)
{
	struct gate_result *result =
		add_result(gate, GATE_ERROR, WHOLE_RECORDING, "frames",
			   xstrdup("no chosen surface has two frames or more"));

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];

		add_detail(result, "--process %s --surface %s has %zu",
			   surface->process, surface->handle,
			   surface->all.frames);
	}
}

/** Returns whether frames of a judged surface were lost. */
static bool
judge_surfaces(struct gate *gate, const struct analysis *analysis,
	       const struct gate_options *options)
{
	bool any_judged = false;
	bool any_gap = false;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];
		char *subject;

		if (!is_chosen(surface, options))
			continue;
		subject = subject_of(analysis, i);
		if (surface->all.frame_time.count == 0) {
			add_result(gate, GATE_SKIPPED, subject, "frames",
				   xstrdup("a single frame has no frame time"));
		} else {
			judge_surface(gate, subject, analysis, surface,
				      options);
			any_judged = true;
			any_gap |= has_gap(surface);
		}
		judge_hang(gate, subject, analysis, surface);
		free(subject);
	}
	if (!any_judged)
		report_no_surface(gate, analysis);
	return any_gap;
}

static bool
limits_frames(const struct gate_options *options)
{
	for (size_t i = 0; i < FIGURE_COUNT; i++) {
		if (!isnan(options->limits[i]) && !figure_table[i].of_recording)
			return true;
	}
	return false;
}

static void
judge_recording(struct gate *gate, const struct analysis *analysis,
		const struct gate_options *options)
{
	const struct gpu_analysis *gpu = &analysis->gpu;

	for_each_figure(figure) {
		const double limit = options->limits[figure - figure_table];
		struct gate_result *result;

		if (isnan(limit) || !figure->of_recording)
			continue;
		result = hold_to_limit(gate, WHOLE_RECORDING, figure,
				       figure_value(figure, analysis, NULL),
				       limit);
		if (result->outcome == GATE_FAILED &&
		    figure == &figure_table[FIGURE_GPU_BUSY] &&
		    gpu->process_count > 0 &&
		    !isnan(gpu->processes[0].busy_percent))
			add_detail(result, "%s took the most: %.1f%%.",
				   gpu->processes[0].name,
				   gpu->processes[0].busy_percent);
	}
}

void
gate_judge(struct gate *gate, const struct analysis *analysis,
	   const struct gate_options *options)
{
	bool frames_lost = false;

	if (!analysis) {
		add_result(gate, GATE_ERROR, WHOLE_RECORDING, "readable",
			   xstrdup("the file could not be read"));
		return;
	}
	if (limits_frames(options))
		frames_lost = judge_surfaces(gate, analysis, options);
	judge_recording(gate, analysis, options);
	frames_lost |= vpd_recording_lost_frames(analysis->recording);
	if ((frames_lost || !analysis->recording->complete) &&
	    !options->allow_incomplete)
		add_detail(
			add_result(
				gate, GATE_ERROR, WHOLE_RECORDING, "complete",
				xstrdup(analysis->recording->complete
						? "some frames were not recorded"
						: "the file is cut or damaged")),
			"What is missing may have broken a limit. --allow-incomplete judges the rest.");
}

void
gate_finish(struct gate *gate)
{
	for (size_t i = 0; i < gate->result_count; i++) {
		free(gate->results[i].subject);
		free(gate->results[i].summary);
		free(gate->results[i].detail);
	}
	free(gate->results);
}
