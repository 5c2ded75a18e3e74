/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/host/export.h"
#include "report/host/trace-code.h"
#include "report/host/trace.h"
#include "report/metric.h"
#include "vpd/alloc.h"
#include "vpd/host/log-columns.h"

/* A moment is drawn this wide, so that it can be seen and picked. */
#define MOMENT_NS (50 * NS_PER_US)
#define MAX_JOB_TRACKS 16U
#define MIN_BUSY_STEP_NS (100 * NS_PER_MS)
#define MAX_BUSY_STEPS 100000
#define TRACK_NAME_BYTES 96

static int64_t
end_of(const struct vpd_table *table, size_t row)
{
	return vpd_table_get(table, VPD_TIME, row);
}

/* 0 where the row has none. */
static int64_t
length_of(const struct vpd_table *table, uint32_t id, size_t row)
{
	const int64_t length_ns = vpd_table_get(table, id, row);

	return MAX(length_ns, 0);
}

static int64_t
start_of(const struct vpd_table *table, size_t row)
{
	return end_of(table, row) == VPD_NONE
		       ? VPD_NONE
		       : end_of(table, row) -
				 length_of(table, VPD_ELAPSED, row);
}

static bool
has_flag(const struct vpd_table *table, size_t row, int64_t flag)
{
	return vpd_column_get_or(vpd_table_column(table, VPD_FLAGS), row, 0) &
	       flag;
}

/** A table whose rows become arguments, named as in the CSV. */
struct args {
	const struct vpd_recording *recording;
	const struct vpd_table *table;
	char (*names)[LOG_MAX_NAME_BYTES];
};

static struct args
args_of(const struct vpd_recording *recording, const struct vpd_table *table)
{
	const size_t count = table ? table->column_count : 0;
	struct args args = { recording, table,
			     xcalloc(count + 1, sizeof(*args.names)) };

	for (size_t i = 0; i < count; i++)
		log_counter_name(table->columns[i]->id, args.names[i]);
	return args;
}

static void
put_args(struct trace *trace, const struct args *args, size_t row)
{
	for (size_t i = 0; i < args->table->column_count; i++) {
		const struct vpd_column *column = args->table->columns[i];
		const struct vpd_counter *counter =
			vpd_counter_by_id(column->id);
		const enum vpd_unit unit =
			counter ? counter->unit : VPD_UNIT_COUNT;
		const int64_t value = vpd_column_get(column, row);

		if (value == VPD_NONE || column->id == VPD_TIME)
			continue;
		if (unit == VPD_UNIT_NS)
			trace_ms(trace, args->names[i], value);
		else if (unit == VPD_UNIT_TEXT)
			trace_text(trace, args->names[i],
				   vpd_recording_text(args->recording, value));
		else
			trace_integer(trace, args->names[i], value);
	}
}

static void
put_frame(struct track *track, const struct args *args, size_t row)
{
	const struct vpd_table *frames = args->table;
	const int64_t end_ns = end_of(frames, row);
	const int64_t start_ns =
		track_slice(track, "frame", start_of(frames, row), end_ns);
	const int64_t swap_ns =
		MAX(end_ns - length_of(frames, VPD_IN_SWAP, row), start_ns);
	const int64_t drawing_ns =
		MIN(start_ns + length_of(frames, VPD_BEFORE_GL, row), swap_ns);

	put_args(track->trace, args, row);
	if (vpd_table_get(frames, VPD_BEFORE_GL, row) != VPD_NONE &&
	    drawing_ns < swap_ns) {
		track_inner_slice(track, "before GL", start_ns, drawing_ns);
		track_inner_slice(track, "drawing", drawing_ns, swap_ns);
	}
	track_inner_slice(track, "swap", swap_ns, end_ns);
}

static void
put_stall(struct track *track, const struct surface_analysis *surface,
	  const struct stall *stall)
{
	const struct words evidence = prose_stall(surface, stall);

	if (stall->time_ns == VPD_NONE)
		return;
	track_slice(track, causes[stall->cause].name,
		    stall->time_ns - stall->length_ns, stall->time_ns);
	trace_integer(track->trace, "frame",
		      surface_frame_number(surface, stall->row));
	trace_integer(track->trace, "missed", stall->missed);
	trace_text(track->trace, "cause", causes[stall->cause].name);
	trace_text(track->trace, "evidence", evidence.text);
}

static void
put_phase(struct track *track, const struct surface_analysis *surface,
	  const struct phase *phase)
{
	if (phase->end_row <= phase->first_row ||
	    end_of(surface->frames, phase->first_row) == VPD_NONE)
		return;
	track_slice(track, pacing_name(phase->pacing),
		    start_of(surface->frames, phase->first_row),
		    end_of(surface->frames, phase->end_row - 1));
	trace_real(track->trace, "fps", phase->fps);
	trace_text(track->trace, "cause", causes[phase->cause].name);
	trace_text(track->trace, "evidence", prose_phase(surface, phase).text);
}

static const char *
name_row(const struct vpd_table *table, size_t row)
{
	static const char *const names[][VPD_EVENT_STOP + 1] = {
		[VPD_TABLE_DISPLAY_CALLS] = { "display call", "pan",
					      "wait for vsync", "page flip" },
		[VPD_TABLE_COMPLETIONS] = { "GPU done" },
		[VPD_TABLE_VBLANKS] = { "vblank" },
		[VPD_TABLE_EVENTS] = { "event", "gap", "intrusion", "exit",
				       "hung swap", "GPU off", "GPU on", "note",
				       "start", "stop" },
		[VPD_TABLE_CLIENT_EVENTS] = { "client event", "commit",
					      "callback", "release", "upload" },
	};
	const uint64_t kind = (uint64_t)vpd_table_get(table, VPD_KIND, row);

	if (table->kind == VPD_TABLE_PRESENTS)
		return has_flag(table, row, VPD_PRESENT_DISCARDED) ? "discarded"
								   : "shown";
	if (kind < ARRAY_LENGTH(names[0]) && names[table->kind][kind])
		return names[table->kind][kind];
	return names[table->kind][0];
}

static void
put_rows(struct track track, const struct vpd_recording *recording,
	 const struct vpd_table *table)
{
	struct args args = args_of(recording, table);

	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const int64_t start_ns = start_of(table, row);

		if (start_ns == VPD_NONE)
			continue;
		track_slice(&track, name_row(table, row), start_ns,
			    start_ns < end_of(table, row)
				    ? end_of(table, row)
				    : start_ns + MOMENT_NS);
		put_args(track.trace, &args, row);
	}
	free(args.names);
}

static bool
is_quantity(uint32_t id)
{
	const struct vpd_counter *counter = vpd_counter_by_id(id);

	return !counter || (counter->unit != VPD_UNIT_CODE &&
			    counter->unit != VPD_UNIT_TEXT && id != VPD_TIME &&
			    id != VPD_ELAPSED);
}

/* A value that was counted over a stretch is drawn from that stretch's start.
 */
static void
put_counters(struct trace *trace, int64_t group,
	     const struct vpd_recording *recording,
	     const struct vpd_table *table)
{
	for (size_t i = 0; table && i < table->column_count; i++) {
		const uint32_t id = table->columns[i]->id;
		const struct metric metric = metric_from_counter(id);
		char name[2 * METRIC_NAME_BYTES];

		snprintf(name, sizeof(name), "%s%s%s%s", metric.name,
			 *metric.unit ? " (" : "", metric.unit,
			 *metric.unit ? ")" : "");
		for (size_t row = 0; is_quantity(id) && row < table->row_count;
		     row++) {
			const int64_t value =
				vpd_column_get(table->columns[i], row);
			const char *owner = vpd_recording_cell_text(
				recording, table, VPD_NAME, row);
			char *title;

			if (value == VPD_NONE ||
			    has_flag(table, row, VPD_READING_IMPOSSIBLE))
				continue;
			title = owner ? xasprintf(
						"%s of %.64s %" PRId64, name,
						owner,
						length_of(table, VPD_PID, row))
				      : xstrdup(name);
			trace_counter(trace, group, title, start_of(table, row),
				      (double)value * metric.scale);
			free(title);
		}
	}
}

static struct track
surface_track(struct trace *trace, int64_t group,
	      const struct vpd_stream *stream, const char *what,
	      char name[TRACK_NAME_BYTES])
{
	const char *handle = vpd_stream_get(stream, VPD_KEY_SURFACE, "");

	snprintf(name, TRACK_NAME_BYTES, "%s%s%.40s", what,
		 handle[0] ? " " : "", handle);
	return trace_track(trace, group, name);
}

static void
put_surface(struct trace *trace, const struct analysis *analysis,
	    const struct surface_analysis *surface)
{
	static const enum vpd_table_kind others[] = { VPD_TABLE_PRESENTS,
						      VPD_TABLE_DISPLAY_CALLS,
						      VPD_TABLE_COMPLETIONS };
	const struct vpd_stream *stream = surface->stream;
	const int64_t group = trace_group(trace, surface->pid,
					  surface->process ? surface->process
							   : "application");
	char name[TRACK_NAME_BYTES];
	struct track track =
		surface_track(trace, group, stream, "frames", name);
	struct args args = args_of(analysis->recording, surface->frames);

	for (size_t row = 0; row < surface->frames->row_count; row++) {
		if (end_of(surface->frames, row) != VPD_NONE)
			put_frame(&track, &args, row);
	}
	free(args.names);
	track = surface_track(trace, group, stream, "stalls", name);
	for (size_t i = 0; i < surface->stall_count; i++)
		put_stall(&track, surface, &surface->stalls[i]);
	track = surface_track(trace, group, stream, "pacing", name);
	for (size_t i = 0; i < surface->phase_count; i++)
		put_phase(&track, surface, &surface->phases[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
		put_rows(surface_track(trace, group, stream,
				       vpd_table_name(others[i]), name),
			 analysis->recording,
			 vpd_stream_table(stream, others[i]));
	put_counters(trace, group, analysis->recording,
		     vpd_stream_table(stream, VPD_TABLE_FRAME_COUNTERS));
}

/* Estimated jobs may overlap, so each takes the first track that is free. */
static void
put_jobs(struct trace *trace, int64_t group,
	 const struct vpd_recording *recording, const struct vpd_table *jobs)
{
	struct track tracks[MAX_JOB_TRACKS];
	struct args args = args_of(recording, jobs);

	for (size_t i = 0; i < MAX_JOB_TRACKS; i++)
		tracks[i] = trace_track(trace, group, "GPU jobs");
	for (size_t row = 0; row < vpd_table_rows(jobs); row++) {
		const char *name =
			vpd_recording_cell_text(recording, jobs, VPD_NAME, row);
		const int64_t start_ns = start_of(jobs, row);
		size_t i = 0;

		if (start_ns == VPD_NONE)
			continue;
		while (i + 1 < MAX_JOB_TRACKS &&
		       tracks[i].free_from_ns > start_ns)
			i++;
		track_slice(&tracks[i], name ? name : "job", start_ns,
			    end_of(jobs, row));
		put_args(trace, &args, row);
	}
	free(args.names);
}

static void
put_busy(struct trace *trace, int64_t group, const struct analysis *analysis)
{
	const int64_t step_ns =
		MAX((analysis->end_ns - analysis->start_ns) / MAX_BUSY_STEPS,
		    MIN_BUSY_STEP_NS);

	if (isnan(analysis->gpu.busy_percent))
		return;
	for (int64_t at_ns = analysis->start_ns; at_ns < analysis->end_ns;
	     at_ns += step_ns)
		trace_counter(trace, group, "GPU busy (%)", at_ns,
			      gpu_figure_between(&analysis->gpu, VPD_BUSY,
						 at_ns, at_ns + step_ns));
}

static void
put_system(struct trace *trace, const struct analysis *analysis)
{
	const struct vpd_recording *recording = analysis->recording;
	const struct vpd_stream *system = vpd_recording_system(recording);
	const int64_t group = trace_group(trace, VPD_NONE, "System");

	put_jobs(trace, group, recording, gpu_jobs(&analysis->gpu));
	put_busy(trace, group, analysis);
	put_rows(trace_track(trace, group, "events"), recording,
		 vpd_stream_table(system, VPD_TABLE_EVENTS));
	put_counters(trace, group, recording,
		     vpd_stream_table(system, VPD_TABLE_SYSTEM));
	put_counters(trace, group, recording,
		     vpd_stream_table(system, VPD_TABLE_PROCESSES));
}

static void
put_device(struct trace *trace, const struct vpd_recording *recording,
	   const struct vpd_stream *stream)
{
	const struct vpd_table *vblanks =
		vpd_stream_table(stream, VPD_TABLE_VBLANKS);
	const struct vpd_table *intervals =
		vpd_stream_table(stream, VPD_TABLE_GPU_INTERVALS);
	const struct vpd_table *events =
		vpd_stream_table(stream, VPD_TABLE_CLIENT_EVENTS);
	char name[TRACK_NAME_BYTES];
	int64_t group;

	if (vblanks)
		snprintf(name, sizeof(name), "Display %.64s",
			 vpd_stream_get(stream, VPD_KEY_NAME, ""));
	else if (intervals)
		snprintf(name, sizeof(name), "GPU %.64s",
			 vpd_stream_get(stream, VPD_KEY_CORE, ""));
	else if (events)
		snprintf(name, sizeof(name), "%.64s in the compositor",
			 vpd_stream_get(stream, VPD_KEY_PROCESS, "A client"));
	else
		return;
	group = trace_group(trace, VPD_NONE, name);
	put_rows(trace_track(trace, group, "vblanks"), recording, vblanks);
	put_rows(trace_track(trace, group, "buffers"), recording, events);
	put_counters(trace, group, recording, intervals);
}

/* A frame that ends the first row began before any TIME of the recording. */
static int64_t
earliest_start(const struct analysis *analysis)
{
	int64_t start_ns = analysis->start_ns;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const int64_t first_ns =
			start_of(analysis->surfaces[i].frames, 0);

		if (first_ns != VPD_NONE)
			start_ns = MIN(start_ns, first_ns);
	}
	return start_ns;
}

void
export_perfetto(const struct analysis *analysis, FILE *file)
{
	const struct vpd_recording *recording = analysis->recording;
	struct trace trace;

	trace_begin(&trace, file, earliest_start(analysis));
	for (size_t i = 0; i < analysis->surface_count; i++)
		put_surface(&trace, analysis, &analysis->surfaces[i]);
	for (size_t i = 0; i < recording->stream_count; i++)
		put_device(&trace, recording, recording->streams[i]);
	put_system(&trace, analysis);
	trace_code(&trace, analysis);
	trace_end(&trace);
}
