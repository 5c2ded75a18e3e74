/* SPDX-License-Identifier: MIT */
#include "report/gate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/summary.h"
#include "vpd/alloc.h"

#define STALLS_SHOWN 5U
/* Any recording may end in the middle of a shorter stall. */
#define HANG_NS NS_PER_S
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
		struct words line = stall_name(surface, stall);

		if (stall->missed > 0)
			words_add(&line, ", missed %u", stall->missed);
		add_detail(result, "- %s, %s: %s", line.text,
			   causes[stall->cause].name,
			   prose_stall(surface, stall).text);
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
	const struct words left_out = prose_left_out(surface);
	struct gate_result *result = NULL;

	for_each_figure(figure) {
		const double limit = options->limits[figure - figure_table];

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
	if (result && result->outcome == GATE_PASSED && left_out.length)
		add_detail(result, "%s", left_out.text);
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

/* A frame that never ends is in no rate, yet breaks any limit on frames. */
static void
judge_hang(struct gate *gate, const char *subject,
	   const struct surface_analysis *surface)
{
	const struct stall *last =
		surface->stall_count
			? &surface->stalls[surface->stall_count - 1]
			: NULL;
	const bool in_swap = surface->traits.ended_in_swap;

	if (last && last->kind == STALL_UNFINISHED &&
	    (in_swap || last->length_ns >= HANG_NS))
		add_detail(
			add_result(
				gate, GATE_FAILED, subject, "no-hang",
				xstrdup(in_swap ? "a swap never returned"
						: "it froze, and drew no more")),
			"%s", prose_surface_verdict(surface).whole.text);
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

static bool
any_animates(const struct analysis *analysis,
	     const struct gate_options *options)
{
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];

		if (is_chosen(surface, options) &&
		    surface->active.frame_time.count > 0)
			return true;
	}
	return false;
}

/** Returns whether frames of a judged surface were lost. */
static bool
judge_surfaces(struct gate *gate, const struct analysis *analysis,
	       const struct gate_options *options)
{
	const bool has_animation = any_animates(analysis, options);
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
		} else if (has_animation && !surface->stall_count &&
			   surface->active.frame_time.count == 0) {
			/* As a window's border does, or a panel's clock. */
			add_result(
				gate, GATE_SKIPPED, subject, "frames",
				xstrdup("it rested before each of its frames"));
		} else {
			judge_surface(gate, subject, analysis, surface,
				      options);
			any_judged = true;
			any_gap |= surface->traits.lost_stretches > 0;
		}
		judge_hang(gate, subject, surface);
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
