/* SPDX-License-Identifier: MIT */
#include "report/json.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/summary.h"
#include "report/figures.h"
#include "report/host/json-code.h"
#include "report/marks.h"
#include "vpd/alloc.h"

#define SCHEMA 1
#define STYLE (JSON_REAL_PRECISION(10) | JSON_ENCODE_ANY)
#define DECIMALS 1e4

static json_t *
real(double value)
{
	return isfinite(value * DECIMALS)
		       ? json_real(round(value * DECIMALS) / DECIMALS)
		       : json_null();
}

static json_t *
integer(int64_t value)
{
	return value == VPD_NONE ? json_null() : json_integer(value);
}

static json_t *
seconds(const struct analysis *analysis, int64_t time_ns)
{
	return time_ns == VPD_NONE ? json_null()
				   : real(analysis_seconds(analysis, time_ns));
}

static json_t *
strings(char *const *texts, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_string(texts[i]));
	return array;
}

static const char *
or_null(const char *text)
{
	return *text ? text : NULL;
}

static json_t *
notes_json(struct notes notes)
{
	json_t *array = strings(notes.texts, notes.count);

	notes_finish(&notes);
	return array;
}

static json_t *
verdict_json(const struct verdict *verdict, const char *text)
{
	return json_pack("{ss ss ss? so}", "cause", causes[verdict->cause].name,
			 "text", text, "process",
			 or_null(verdict->at_fault.process), "pid",
			 integer(verdict->at_fault.pid));
}

/** Puts `value` at a path such as "active.frame_ms.p99". */
static void
set_at(json_t *object, const char *path, json_t *value)
{
	for (size_t length; path[length = strcspn(path, ".")];
	     path += length + 1) {
		if (!json_object_getn(object, path, length))
			json_object_setn_new(object, path, length,
					     json_object());
		object = json_object_getn(object, path, length);
	}
	json_object_set_new(object, path, value);
}

/* A distribution of nothing is null as a whole. */
static void
null_if_empty(json_t *object, const char *key)
{
	if (json_is_null(json_object_get(json_object_get(object, key), "max")))
		json_object_set_new(object, key, json_null());
}

/** Those of the surface, or for NULL those of the recording. */
static void
add_figures(json_t *object, const struct analysis *analysis,
	    const struct surface_analysis *surface)
{
	for_each_figure(figure) {
		double value;

		if (figure->of_recording != !surface)
			continue;
		value = figure_value(figure, analysis, surface);
		set_at(object, figure->key,
		       figure->decimals == 0 && !isnan(value)
			       ? json_integer(llround(value))
			       : real(value));
	}
}

static json_t *
figures_json(const struct gpu_figure *figures, size_t count)
{
	json_t *object = json_object();

	for (size_t i = 0; i < count; i++)
		json_object_set_new(object, figures[i].counter->name,
				    real(figures[i].value));
	return object;
}

static json_t *
gpu_json(const struct gpu_analysis *gpu)
{
	json_t *processes = json_array();

	for (size_t i = 0; i < gpu->process_count; i++) {
		const struct gpu_process *process = &gpu->processes[i];

		json_array_append_new(
			processes,
			json_pack("{ss? so so sb so so}", "process",
				  process->name, "pid", integer(process->pid),
				  "busy_percent", real(process->busy_percent),
				  "estimated", process->estimated,
				  "memory_bytes",
				  integer(process->memory_bytes), "figures",
				  figures_json(process->figures,
					       process->figure_count)));
	}
	return json_pack("{sb ss? ss? ss? ss? so so so}", "busy_is_upper_bound",
			 gpu->busy_is_upper_bound, "driver", gpu->driver,
			 "model", gpu->model, "method", gpu->method,
			 "limiting_stage", gpu->limiting_stage, "figures",
			 figures_json(gpu->figures, gpu->figure_count),
			 "processes", processes, "notes",
			 notes_json(prose_gpu_notes(gpu)));
}

static json_t *
range_json(struct range range)
{
	return isnan(range.lowest)
		       ? json_null()
		       : json_pack("{so so}", "min", real(range.lowest), "max",
				   real(range.highest));
}

static json_t *
system_json(const struct vpd_recording *recording)
{
	const struct system_summary system = summarise_system(recording);

	return json_pack(
		"{so so so so}", "temperature_c", range_json(system.celsius),
		"cpu_mhz", range_json(system.cpu_mhz), "gpu_mhz",
		range_json(system.gpu_mhz), "memory_mb_per_s",
		isnan(system.mean_mb_per_s)
			? json_null()
			: json_pack("{so so so}", "mean",
				    real(system.mean_mb_per_s), "max",
				    real(system.highest_mb_per_s), "peak",
				    real(system.peak_mb_per_s)));
}

static json_t *
programs_json(const struct analysis *analysis,
	      const struct surface_analysis *surface)
{
	size_t count;
	struct program *list = list_programs(analysis, surface, &count);
	json_t *array =
		list && list[0].percent > 0 ? json_array() : json_null();

	for (size_t i = 0;
	     i < MIN(count, COSTLIEST_PROGRAMS) && list[i].percent >= 0; i++)
		json_array_append_new(array,
				      json_pack("{so so so}", "program",
						integer(list[i].name), "gpu_ms",
						real(list[i].gpu_ms), "percent",
						real(list[i].percent)));
	free(list);
	return array;
}

static json_t *
phases_json(const struct analysis *analysis,
	    const struct surface_analysis *surface)
{
	json_t *array = json_array();

	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		const bool counted = phase->missed_vblanks != VPD_NONE;

		json_array_append_new(
			array,
			json_pack("{so so so ss so so so ss ss? so ss?}",
				  "first_frame",
				  integer(surface_frame_number(
					  surface, phase->first_row)),
				  "last_frame",
				  integer(surface_frame_number(
					  surface, phase->end_row - 1)),
				  "time_s", seconds(analysis, phase->start_ns),
				  "pacing", pacing_name(phase->pacing),
				  "divisor",
				  integer(counted ? phase->divisor : VPD_NONE),
				  "fps", real(phase->fps), "missed_vblanks",
				  integer(phase->missed_vblanks), "cause",
				  causes[phase->cause].name, "evidence",
				  or_null(prose_phase(surface, phase).text),
				  "excess_ms", real(phase->excess_ms), "change",
				  or_null(prose_change(surface, phase).text)));
		add_code(json_array_get(array, i), phase_code(surface, phase));
	}
	return array;
}

static json_t *
missed_by_cause_json(const struct surface_analysis *surface)
{
	json_t *object;

	if (surface->missed_vblanks == VPD_NONE)
		return json_null();
	object = json_object();
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		if (surface->missed_by_cause[cause])
			json_object_set_new(
				object, causes[cause].name,
				json_integer(surface->missed_by_cause[cause]));
	}
	return object;
}

static json_t *
surface_json(const struct analysis *analysis,
	     const struct surface_analysis *surface)
{
	json_t *object = json_pack("{ss so ss?}", "process", surface->process,
				   "pid", integer(surface->pid), "surface",
				   *surface->handle ? surface->handle : NULL);

	add_figures(object, analysis, surface);
	null_if_empty(object, "frame_ms");
	null_if_empty(object, "latency_ms");
	null_if_empty(json_object_get(object, "active"), "frame_ms");
	json_object_update_new(
		object,
		json_pack(
			"{ss? ss so so so so so so}", "refresh_source",
			refresh_source_name(surface->refresh_source), "pacing",
			pacing_name(surface->pacing), "misses_inferred",
			surface->missed_vblanks == VPD_NONE
				? json_null()
				: json_boolean(surface->misses_inferred),
			"missed_by_cause", missed_by_cause_json(surface),
			"verdict",
			verdict_json(&surface->verdict,
				     prose_surface_verdict(surface).whole.text),
			"phases", phases_json(analysis, surface), "notes",
			notes_json(prose_surface_notes(surface)),
			"costliest_programs",
			programs_json(analysis, surface)));
	json_object_set_new(object, "culprits", culprits_json(surface));
	json_object_set_new(object, "marks", marks_json(surface));
	return object;
}

static json_t *
path_json(const struct finding *finding)
{
	json_t *array = json_array();

	for (size_t i = 0; i < finding->segment_count; i++) {
		const struct segment *segment = &finding->path[i];

		json_array_append_new(
			array,
			json_pack("{ss ss? ss? so so sb}", "what",
				  step_name(segment->step), "process",
				  or_null(segment->owner.process), "thread",
				  or_null(segment->owner.thread), "ms",
				  real(segment->ms), "usual_ms",
				  real(finding->is_steady ? NAN
							  : segment->usual_ms),
				  "blamed", i < finding->blamed_count));
	}
	return array;
}

static json_t *
stall_json(const struct analysis *analysis,
	   const struct surface_analysis *surface, const struct stall *stall,
	   bool absorbed)
{
	static const char *const kinds[] = {
		[STALL_LATE_FRAME] = "late-frame",
		[STALL_NEAR_MISS] = "near-miss",
		[STALL_NO_FRAME] = "no-frame",
		[STALL_UNFINISHED] = "unfinished",
	};
	struct finding finding;
	json_t *object;

	stall_finding(surface, stall, &finding);
	object = json_pack(
		"{so so so ss ss so sb ss ss? so ss so}", "frame",
		integer(surface_frame_number(surface, stall->row)), "frame_ms",
		real(ms_from_ns(stall->length_ns)), "missed",
		integer(stall->missed || absorbed ? stall->missed : VPD_NONE),
		"cause", causes[stall->cause].name, "evidence",
		prose_stall(surface, stall).text, "time_s",
		seconds(analysis, stall_moment_ns(stall)), "intruded",
		stall->intruded, "kind", kinds[stall->kind], "thread",
		finding.blamed_count ? or_null(finding.path[0].owner.thread)
				     : NULL,
		"deadline_ms", real(finding.deadline_ms), "rule",
		rules[finding.rule].name, "path", path_json(&finding));
	json_object_update_new(
		object, json_pack("{ss?}", "mark", stall_mark(surface, stall)));
	add_code(object, stall_code(surface, stall));
	return object;
}

/* Prints a value and lets go of it. Write errors show when `out` is flushed. */
static void
print(FILE *out, const char *before, json_t *value, size_t style)
{
	if (!value)
		out_of_memory();
	fputs(before, out);
	json_dumpf(value, out, STYLE | style);
	json_decref(value);
}

/* A day can have millions of stalls, so these lists never exist as a whole. */
static void
print_stalls(FILE *out, const struct analysis *analysis,
	     const struct surface_analysis *surface, bool absorbed)
{
	const struct stall *stalls =
		absorbed ? surface->near_misses : surface->stalls;
	const size_t count =
		absorbed ? surface->near_miss_count : surface->stall_count;

	fprintf(out, ",\n   \"%s\": [", absorbed ? "near_misses" : "stalls");
	for (size_t i = 0; i < count; i++)
		print(out, i ? ",\n    " : "\n    ",
		      stall_json(analysis, surface, &stalls[i], absorbed), 0);
	fputc(']', out);
}

static void
print_matches(FILE *out, const struct analysis *analysis,
	      const struct surface_analysis *surface, const struct where *where)
{
	size_t count = 0;

	fputs(",\n   \"matches\": [", out);
	for (size_t row = 0; row < surface->frames->row_count; row++) {
		if (where_matches(where, analysis, surface, row))
			print(out, count++ ? ", " : "",
			      integer(surface_frame_number(surface, row)), 0);
	}
	fputc(']', out);
}

static json_t *
not_measured_json(const struct analysis *analysis)
{
	struct not_measured_list list = prose_not_measured(analysis);
	json_t *array = json_array();

	for (size_t i = 0; i < list.count; i++) {
		const struct not_measured *entry = &list.entries[i];

		json_array_append_new(
			array, json_pack("{ss ss ss}", "what", entry->what,
					 "why", entry->why, "fix", entry->fix));
	}
	not_measured_finish(&list);
	return array;
}

bool
report_print_json(FILE *out, const struct analysis *analysis,
		  const struct where *where, struct vpd_error *error)
{
	json_t *head =
		json_pack("{si sb so so so}", "schema", SCHEMA, "complete",
			  analysis->recording->complete, "verdict",
			  verdict_json(&analysis->verdict,
				       prose_verdict(analysis).whole.text),
			  "gpu", gpu_json(&analysis->gpu), "system",
			  system_json(analysis->recording));

	add_figures(head, analysis, NULL);
	print(out, "{", head, JSON_EMBED);
	fputs(",\n \"surfaces\": [", out);
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];

		print(out, i ? ",\n  {" : "\n  {",
		      surface_json(analysis, surface), JSON_EMBED);
		print_stalls(out, analysis, surface, false);
		print_stalls(out, analysis, surface, true);
		if (where)
			print_matches(out, analysis, surface, where);
		fputc('}', out);
	}
	print(out, "],\n \"notes\": ", notes_json(prose_notes(analysis)), 0);
	print(out, ",\n \"not_measured\": ", not_measured_json(analysis), 0);
	fputs("}\n", out);
	(void)error;
	return true;
}
