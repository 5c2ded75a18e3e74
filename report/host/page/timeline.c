/* SPDX-License-Identifier: MIT */
#include "report/host/page/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "vpd/alloc.h"

#define LONGEST_NS (120 * NS_PER_S)
#define MAX_EVENTS 120000U
/* Over a longer gap between two readings, the display may have been off. */
#define MAX_FILLED_VBLANKS 240

const struct event_style event_styles[EVENT_KIND_COUNT] = {
	[EVENT_VBLANK] = { "vblank",
			   SERIES_LINE,
			   { .colour = COLOUR_MIST },
			   0 },
	[EVENT_CPU] = { "CPU", SERIES_AREA, { .colour = COLOUR_ORANGE }, 0 },
	[EVENT_SWAP] = { "in swap", SERIES_AREA, { .colour = COLOUR_GREY }, 0 },
	[EVENT_GPU_JOB] = { "GPU job",
			    SERIES_AREA,
			    { .colour = COLOUR_BLUE },
			    -0.22 },
	[EVENT_GPU_ESTIMATE] = { "GPU or queue",
				 SERIES_AREA,
				 { .colour = COLOUR_SKY },
				 -0.22 },
	[EVENT_UPLOAD] = { "upload",
			   SERIES_AREA,
			   { .colour = COLOUR_GREEN },
			   -0.22 },
	[EVENT_COMMIT] = { "commit",
			   SERIES_MARKERS,
			   { COLOUR_INDIGO, MARKER_TRIANGLE },
			   0 },
	[EVENT_CALLBACK] = { "callback",
			     SERIES_MARKERS,
			     { COLOUR_PINK, MARKER_DIAMOND },
			     0.22 },
	[EVENT_RELEASE] = { "release",
			    SERIES_MARKERS,
			    { COLOUR_VERMILION, MARKER_RING },
			    -0.22 },
	[EVENT_SHOWN] = { "shown",
			  SERIES_MARKERS,
			  { COLOUR_INK, MARKER_WEDGE },
			  0.22 },
};

static struct lane *
add_lane(struct timeline *timeline, char *label, int64_t pid)
{
	ARRAY_APPEND(timeline->lanes, timeline->lane_count) =
		(struct lane){ .label = label, .pid = pid };
	return &timeline->lanes[timeline->lane_count - 1];
}

/* A recorded client shares the lane of its own surface. */
static void
add_client(struct timeline *timeline, const struct vpd_stream *client)
{
	const double pid = vpd_stream_number(client, VPD_KEY_PID, NAN);

	for (size_t i = 0; i < timeline->lane_count; i++) {
		struct lane *lane = &timeline->lanes[i];

		if ((double)lane->pid == pid && !lane->client) {
			lane->client = client;
			return;
		}
	}
	add_lane(timeline,
		 xasprintf("%.80s",
			   vpd_stream_get(client, VPD_KEY_PROCESS, "unknown")),
		 pid >= 0 && pid <= INT32_MAX ? (int64_t)pid : VPD_NONE)
		->client = client;
}

static void
add_busiest_clients(struct timeline *timeline)
{
	const struct vpd_recording *recording = timeline->analysis->recording;
	struct ranking busiest;

	ranking_init(&busiest, TIMELINE_MAX_CLIENTS);
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_table *events = vpd_stream_table(
			recording->streams[i], VPD_TABLE_CLIENT_EVENTS);

		if (vpd_table_column(events, VPD_TIME))
			ranking_offer(&busiest, (double)events->row_count, i);
	}
	ranking_sort(&busiest);
	for (size_t i = 0; i < busiest.count; i++)
		add_client(timeline,
			   recording->streams[busiest.entries[i].index]);
	ranking_finish(&busiest);
}

/** The lane count if the process has none. */
static size_t
lane_of(const struct timeline *timeline, int64_t pid)
{
	size_t lane = 0;

	while (lane < timeline->lane_count &&
	       (pid == VPD_NONE || timeline->lanes[lane].pid != pid))
		lane++;
	return lane;
}

static void
add_other_gpu_users(struct timeline *timeline)
{
	const struct gpu_analysis *gpu = &timeline->analysis->gpu;

	for (size_t i = 0; i < MIN(gpu->process_count, TIMELINE_MAX_CLIENTS);
	     i++) {
		const struct gpu_process *process = &gpu->processes[i];

		if (process->busy_percent > 0 && process->pid != VPD_NONE &&
		    lane_of(timeline, process->pid) == timeline->lane_count)
			add_lane(timeline, xasprintf("%.80s", process->name),
				 process->pid);
	}
}

static int64_t
telling_moment_ns(const struct analysis *analysis)
{
	if (analysis->verdict.cause != CAUSE_NONE &&
	    analysis->verdict.time_ns != VPD_NONE)
		return MAX(analysis->verdict.time_ns, first_time_ns(analysis));
	return first_time_ns(analysis) / 2 + analysis->end_ns / 2;
}

static void
add_span(struct timeline *timeline, size_t lane, enum event_kind kind,
	 int64_t length_ns, int64_t end_ns, double worked_share)
{
	if (end_ns < timeline->start_ns ||
	    end_ns - MAX(length_ns, 0) > timeline->end_ns ||
	    timeline->event_count == MAX_EVENTS)
		return;
	ARRAY_APPEND(timeline->events, timeline->event_count) = (struct event){
		.start_ns = end_ns - MAX(length_ns, 0),
		.end_ns = end_ns,
		.kind = (uint8_t)kind,
		.lane = (uint8_t)lane,
		.percent = (uint8_t)lrint(100 * fmin(fmax(worked_share, 0), 1)),
	};
}

static void
add_event(struct timeline *timeline, size_t lane, enum event_kind kind,
	  int64_t length_ns, int64_t end_ns)
{
	add_span(timeline, lane, kind, length_ns, end_ns, 1);
}

struct rows {
	size_t first;
	size_t end;
};

/* With a few more on each side, whose spans may reach into the stretch. */
static struct rows
rows_within(const struct timeline *timeline, const struct vpd_table *table)
{
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	const size_t margin = 4;
	size_t first;

	if (!times)
		return (struct rows){ 0 };
	first = vpd_column_search(times, timeline->start_ns);
	return (struct rows){
		first - MIN(first, margin),
		MIN(vpd_column_search(times, timeline->end_ns) + margin,
		    table->row_count),
	};
}

static int64_t
length_of(const struct vpd_table *frames, uint32_t id, size_t row)
{
	return MAX(vpd_table_get(frames, id, row), 0);
}

/* The recording says how much of each stretch was CPU time, and not when. */
static void
add_frame(struct timeline *timeline, size_t lane,
	  const struct vpd_table *frames, size_t row)
{
	const int64_t end_ns = length_of(frames, VPD_TIME, row);
	const int64_t swap_ns = length_of(frames, VPD_IN_SWAP, row);
	const int64_t before_ns = length_of(frames, VPD_BEFORE_GL, row);
	const int64_t drawing_ns = MAX(
		length_of(frames, VPD_ELAPSED, row) - swap_ns - before_ns, 0);
	const double cpu_before_ns =
		(double)length_of(frames, VPD_CPU_BEFORE_GL, row);
	const double cpu_drawing_ns =
		(double)length_of(frames, VPD_CPU, row) - cpu_before_ns -
		(double)length_of(frames, VPD_CPU_IN_SWAP, row);

	if (vpd_table_get(frames, VPD_CPU, row) != VPD_NONE) {
		add_span(timeline, lane, EVENT_CPU, before_ns,
			 end_ns - swap_ns - drawing_ns,
			 cpu_before_ns / (double)before_ns);
		add_span(timeline, lane, EVENT_CPU, drawing_ns,
			 end_ns - swap_ns, cpu_drawing_ns / (double)drawing_ns);
	}
	add_event(timeline, lane, EVENT_SWAP, swap_ns, end_ns);
}

static void
add_frames(struct timeline *timeline, size_t lane, const struct view *view)
{
	const struct surface_analysis *surface = view->surface;
	const struct rows rows = rows_within(timeline, surface->frames);

	for (size_t row = rows.first; row < rows.end; row++) {
		add_frame(timeline, lane, surface->frames, row);
		add_event(timeline, lane, EVENT_SHOWN, 0,
			  surface_frame(surface, row).shown_ns);
	}
}

static void
add_client_events(struct timeline *timeline, size_t lane,
		  const struct vpd_table *events)
{
	static const struct {
		enum vpd_client_event recorded;
		enum event_kind kind;
	} kinds[] = {
		{ VPD_CLIENT_COMMIT, EVENT_COMMIT },
		{ VPD_CLIENT_CALLBACK, EVENT_CALLBACK },
		{ VPD_CLIENT_RELEASE, EVENT_RELEASE },
		{ VPD_CLIENT_UPLOAD, EVENT_UPLOAD },
	};
	const struct rows rows = rows_within(timeline, events);

	for (size_t row = rows.first; row < rows.end; row++) {
		for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
			if (vpd_table_get(events, VPD_KIND, row) ==
			    kinds[i].recorded)
				add_event(
					timeline, lane, kinds[i].kind,
					vpd_table_get(events, VPD_ELAPSED, row),
					vpd_table_get(events, VPD_TIME, row));
		}
	}
}

static void
add_gpu_jobs(struct timeline *timeline)
{
	const struct vpd_table *jobs = gpu_jobs(&timeline->analysis->gpu);
	const struct vpd_column *flags = vpd_table_column(jobs, VPD_FLAGS);
	const struct rows rows = rows_within(timeline, jobs);

	for (size_t row = rows.first; row < rows.end; row++) {
		const size_t lane =
			lane_of(timeline, vpd_table_get(jobs, VPD_PID, row));
		const int64_t flag_set = vpd_column_get_or(flags, row, 0);

		if (lane < timeline->lane_count &&
		    !(flag_set & VPD_READING_IMPOSSIBLE))
			add_event(timeline, lane,
				  flag_set & VPD_READING_ESTIMATE
					  ? EVENT_GPU_ESTIMATE
					  : EVENT_GPU_JOB,
				  vpd_table_get(jobs, VPD_ELAPSED, row),
				  vpd_table_get(jobs, VPD_TIME, row));
	}
}

/* Not every vblank is read, but their numbers say how many lie between. */
static void
add_vblanks(struct timeline *timeline, const struct vpd_table *vblanks)
{
	const struct vpd_column *times = vpd_table_column(vblanks, VPD_TIME);
	const struct vpd_column *numbers =
		vpd_table_column(vblanks, VPD_SEQUENCE);
	const struct rows rows = rows_within(timeline, vblanks);

	for (size_t row = rows.first; row < rows.end; row++) {
		const int64_t time_ns = vpd_column_get_or(times, row, 0);
		const int64_t gap_ns =
			vpd_column_get_or(times, row + 1, 0) - time_ns;
		const int64_t steps = vpd_column_get_or(numbers, row + 1, 0) -
				      vpd_column_get_or(numbers, row, 0);

		add_event(timeline, 0, EVENT_VBLANK, 0, time_ns);
		for (int64_t i = 1; i < steps && steps <= MAX_FILLED_VBLANKS;
		     i++)
			add_event(timeline, 0, EVENT_VBLANK, 0,
				  time_ns + gap_ns / steps * i);
	}
}

/** Those of the display that was read most often, or NULL. */
static const struct vpd_table *
main_vblanks(const struct vpd_recording *recording)
{
	const struct vpd_table *most = NULL;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_table *vblanks = vpd_stream_table(
			recording->streams[i], VPD_TABLE_VBLANKS);

		if (vpd_table_rows(vblanks) > vpd_table_rows(most))
			most = vblanks;
	}
	return most;
}

static void
gather_events(struct timeline *timeline, int64_t length_ns)
{
	const struct analysis *analysis = timeline->analysis;

	timeline->start_ns = MAX(MIN(timeline->moment_ns - length_ns / 2,
				     analysis->end_ns - length_ns),
				 first_time_ns(analysis));
	timeline->end_ns =
		MIN(timeline->start_ns + length_ns, analysis->end_ns);
	free(timeline->events);
	timeline->events = NULL;
	timeline->event_count = 0;

	add_vblanks(timeline, main_vblanks(analysis->recording));
	add_gpu_jobs(timeline);
	for (size_t i = 0; i < timeline->lane_count; i++) {
		const struct lane *lane = &timeline->lanes[i];

		if (lane->view)
			add_frames(timeline, i, lane->view);
		if (lane->client)
			add_client_events(
				timeline, i,
				vpd_stream_table(lane->client,
						 VPD_TABLE_CLIENT_EVENTS));
	}
}

void
timeline_init(struct timeline *timeline, const struct analysis *analysis,
	      const struct view *views, size_t view_count)
{
	int64_t length_ns = LONGEST_NS;

	*timeline = (struct timeline){ .analysis = analysis };
	for (size_t i = 0; i < view_count; i++)
		add_lane(timeline, xstrdup(views[i].label),
			 views[i].surface->pid)
			->view = &views[i];
	add_busiest_clients(timeline);
	add_other_gpu_users(timeline);
	if (timeline->lane_count < 2) {
		timeline_finish(timeline);
		return;
	}
	timeline->moment_ns = telling_moment_ns(analysis);
	do {
		gather_events(timeline, length_ns);
		length_ns /= 2;
	} while (timeline->event_count == MAX_EVENTS &&
		 length_ns >= TIMELINE_CLOSE_UP_NS);
}

void
timeline_finish(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->lane_count; i++)
		free(timeline->lanes[i].label);
	free(timeline->lanes);
	free(timeline->events);
	*timeline = (struct timeline){ 0 };
}

int64_t
timeline_close_up_ns(const struct timeline *timeline)
{
	return MAX(MIN(timeline->moment_ns - TIMELINE_CLOSE_UP_NS / 2,
		       timeline->end_ns - TIMELINE_CLOSE_UP_NS),
		   timeline->start_ns);
}
