/* SPDX-License-Identifier: MIT */
#include "report/analysis/gpu/gpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/gpu/index.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

static const struct {
	uint32_t id;
	enum vpd_gpu_unit unit;
} unit_loads[] = {
	{ VPD_LOAD_DE, VPD_GPU_DE }, { VPD_LOAD_PE, VPD_GPU_PE },
	{ VPD_LOAD_SH, VPD_GPU_SH }, { VPD_LOAD_PA, VPD_GPU_PA },
	{ VPD_LOAD_SE, VPD_GPU_SE }, { VPD_LOAD_RA, VPD_GPU_RA },
	{ VPD_LOAD_TX, VPD_GPU_TX },
};

void
gpu_note(struct gpu_analysis *gpu, struct gpu_note note)
{
	ARRAY_APPEND(gpu->notes, gpu->note_count) = note;
}

static char *
copy_text(const char *text)
{
	return text ? vpd_printable(xstrdup(text), false) : NULL;
}

static size_t
count_readings(const struct vpd_stream *stream)
{
	return vpd_table_rows(
		       vpd_stream_table(stream, VPD_TABLE_GPU_INTERVALS)) +
	       vpd_table_rows(vpd_stream_table(stream, VPD_TABLE_GPU_POLLS));
}

/** The stream of this kind of core with the most readings, or NULL. */
static const struct vpd_stream *
find_core(const struct vpd_recording *recording, const char *kind)
{
	const struct vpd_stream *best = NULL;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		if (stream->kind == VPD_STREAM_GPU &&
		    strcmp(vpd_stream_get(stream, VPD_KEY_CORE, "3d"), kind) ==
			    0 &&
		    (!best || count_readings(stream) > count_readings(best)))
			best = stream;
	}
	return best;
}

static void
index_surface(struct gpu_index *index, const struct vpd_stream *stream)
{
	const struct vpd_table *counters =
		vpd_stream_table(stream, VPD_TABLE_FRAME_COUNTERS);
	struct gpu_frames frames = {
		.pixels = vpd_stream_number(stream, VPD_KEY_WIDTH, NAN) *
			  vpd_stream_number(stream, VPD_KEY_HEIGHT, NAN),
	};

	if (!counters)
		return;
	gpu_series_init(&frames.series, counters);
	ARRAY_APPEND(index->surfaces, index->surface_count) = frames;
}

static struct gpu_index *
create_index(const struct vpd_recording *recording)
{
	struct gpu_index *index = xcalloc(1, sizeof(*index));

	gpu_core_init(&index->core_3d, find_core(recording, "3d"));
	gpu_core_init(&index->core_2d, find_core(recording, "2d"));
	for (size_t i = 0; i < recording->stream_count; i++)
		index_surface(index, recording->streams[i]);
	gpu_jobs_init(index, vpd_stream_table(vpd_recording_system(recording),
					      VPD_TABLE_GPU_JOBS));
	return index;
}

static struct gpu_tally
tally_frames(const struct gpu_index *index, int64_t start_ns, int64_t end_ns)
{
	struct gpu_tally sum = { 0 };

	for (size_t i = 0; i < index->surface_count; i++) {
		const struct gpu_tally tally = gpu_series_tally(
			&index->surfaces[i].series, start_ns, end_ns);

		sum.covered_ns += tally.covered_ns;
		sum.busy_ns += tally.busy_ns;
		sum.bound_ns += tally.bound_ns;
	}
	sum.covered_ns = fmin(sum.covered_ns, (double)(end_ns - start_ns));
	return sum;
}

/* The core's own readings come first, since they see every process. */
static struct gpu_tally
tally_busy(const struct gpu_index *index, int64_t start_ns, int64_t end_ns,
	   const char **method)
{
	struct gpu_tally tally =
		gpu_core_tally(&index->core_3d, start_ns, end_ns);

	if (index->jobs.time && !index->jobs_estimated &&
	    tally.covered_ns <
		    GPU_WELL_COVERED_SHARE * (double)(end_ns - start_ns)) {
		*method = "scheduler-trace";
		return gpu_jobs_tally(index, start_ns, end_ns);
	}
	if (tally.covered_ns > 0) {
		*method = tally.polled_ns > tally.covered_ns / 2
				  ? "idle-polling"
				  : vpd_stream_get(index->core_3d.stream,
						   VPD_KEY_METHOD,
						   "cycle-counters");
		return tally;
	}
	*method = "frame-counters";
	return tally_frames(index, start_ns, end_ns);
}

static bool
is_possible(uint32_t id, double value)
{
	const struct vpd_counter *counter = vpd_counter_by_id(id);

	return isfinite(value) && value >= 0 &&
	       (counter->unit != VPD_UNIT_PERCENT ||
		value <= GPU_HIGHEST_PERCENT);
}

static double
unchecked_figure(const struct gpu_index *index, uint32_t id, int64_t start_ns,
		 int64_t end_ns)
{
	const char *method;
	struct gpu_tally tally;

	if (id == VPD_BUSY || id == VPD_BUSY_2D) {
		tally = id == VPD_BUSY
				? tally_busy(index, start_ns, end_ns, &method)
				: gpu_core_tally(&index->core_2d, start_ns,
						 end_ns);
		return gpu_tally_percent(&tally);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(unit_loads); i++) {
		if (unit_loads[i].id != id)
			continue;
		tally = gpu_unit_tally(&index->core_3d, unit_loads[i].unit,
				       start_ns, end_ns);
		return gpu_tally_percent(&tally);
	}
	return gpu_counter_figure(index, id, start_ns, end_ns);
}

static double
checked_figure(uint32_t id, double value)
{
	if (!is_possible(id, value))
		return NAN;
	return vpd_counter_by_id(id)->unit == VPD_UNIT_PERCENT
		       ? fmin(value, 100)
		       : value;
}

double
gpu_figure_between(const struct gpu_analysis *gpu, uint32_t id,
		   int64_t start_ns, int64_t end_ns)
{
	if (start_ns == VPD_NONE || end_ns <= start_ns)
		return NAN;
	return checked_figure(
		id, unchecked_figure(gpu->index, id, start_ns, end_ns));
}

static void
find_busy(struct gpu_analysis *gpu, int64_t start_ns, int64_t end_ns)
{
	const char *method;
	const struct gpu_tally tally =
		tally_busy(gpu->index, start_ns, end_ns, &method);
	const double covered = tally.covered_ns / (double)(end_ns - start_ns);

	if (tally.covered_ns <= 0)
		return;
	gpu->method = copy_text(method);
	gpu->busy_percent = gpu_tally_percent(&tally);
	gpu->busy_error_percent =
		fmin(100 * gpu_tally_error_ns(&tally) / tally.covered_ns, 100);
	if (strcmp(method, "powered-time") == 0) {
		gpu->busy_is_upper_bound = true;
		gpu_note(gpu,
			 (struct gpu_note){ .kind = GPU_NOTE_POWERED_TIME });
	}
	if (covered < GPU_WELL_COVERED_SHARE)
		gpu_note(gpu, (struct gpu_note){ .kind = GPU_NOTE_PARTLY_READ,
						 .values = { 100 * covered } });
}

static void
find_figures(struct gpu_analysis *gpu, int64_t start_ns, int64_t end_ns)
{
	for (size_t i = 0; i < vpd_counter_count; i++) {
		const struct vpd_counter *counter = &vpd_counters[i];
		double value;

		if (!counter->formula)
			continue;
		value = unchecked_figure(gpu->index, counter->id, start_ns,
					 end_ns);
		/* A 3D core has no drawing engine of its own. */
		if (!isfinite(value) ||
		    (counter->id == VPD_LOAD_DE && value == 0))
			continue;
		if (is_possible(counter->id, value))
			ARRAY_APPEND(gpu->figures, gpu->figure_count) =
				(struct gpu_figure){ counter,
						     checked_figure(counter->id,
								    value) };
		else
			gpu_note(gpu,
				 (struct gpu_note){ GPU_NOTE_IMPOSSIBLE_FIGURE,
						    { value },
						    counter });
	}
}

static void
note_impossible_readings(struct gpu_analysis *gpu)
{
	const struct gpu_index *index = gpu->index;
	size_t count = gpu_series_count_impossible(&index->core_3d.intervals) +
		       gpu_series_count_impossible(&index->core_2d.intervals);

	for (size_t i = 0; i < index->surface_count; i++)
		count +=
			gpu_series_count_impossible(&index->surfaces[i].series);
	if (count > 0)
		gpu_note(gpu, (struct gpu_note){
				      .kind = GPU_NOTE_IMPOSSIBLE_READINGS,
				      .values = { (double)count } });
}

/* The first row of a table reaches back before its TIME. */
static int64_t
earliest_start(const struct gpu_series *series, int64_t start_ns,
	       int64_t end_ns)
{
	struct gpu_walk walk = gpu_walk_start(series, start_ns - 1, end_ns);

	return gpu_walk_next(&walk) ? MIN(start_ns, walk.row.start_ns)
				    : start_ns;
}

static bool
find_span(const struct gpu_analysis *gpu, int64_t *start_ns, int64_t *end_ns)
{
	const struct gpu_index *index = gpu->index;
	int64_t first_ns;

	if (!vpd_recording_span(gpu->recording, &first_ns, end_ns))
		return false;
	*start_ns = MIN(
		earliest_start(&index->core_3d.intervals, first_ns, *end_ns),
		earliest_start(&index->jobs, first_ns, *end_ns));
	for (size_t i = 0; i < index->surface_count; i++) {
		const int64_t frames_ns = earliest_start(
			&index->surfaces[i].series, first_ns, *end_ns);

		*start_ns = MIN(*start_ns, frames_ns);
	}
	return *start_ns < *end_ns;
}

static void
read_vendor_cycles(struct gpu_analysis *gpu)
{
	struct gpu_index *index = gpu->index;
	const struct gpu_series *longest = NULL;

	if (!vpd_stream_get(vpd_recording_system(gpu->recording),
			    VPD_KEY_SOURCE_FORMAT, NULL) ||
	    count_readings(index->core_3d.stream) > 0)
		return;
	for (size_t i = 0; i < index->surface_count; i++) {
		const struct gpu_series *series = &index->surfaces[i].series;

		if (!longest ||
		    series->table->row_count > longest->table->row_count)
			longest = series;
	}
	if (!longest || longest->busy)
		return;
	index->vendor_intervals = gpu_intervals_from_cycles(gpu, longest);
	gpu_series_init(&index->core_3d.intervals, index->vendor_intervals);
}

void
gpu_analysis_init(struct gpu_analysis *gpu,
		  const struct vpd_recording *recording)
{
	struct gpu_index *index = create_index(recording);
	const struct vpd_stream *core = index->core_3d.stream;
	int64_t start_ns;
	int64_t end_ns;

	*gpu = (struct gpu_analysis){
		.recording = recording,
		.driver = copy_text(vpd_stream_get(core, VPD_KEY_DRIVER, NULL)),
		.model = copy_text(vpd_stream_get(core, VPD_KEY_MODEL, NULL)),
		.busy_percent = NAN,
		.busy_error_percent = NAN,
		.vendor_busy_percent = NAN,
		.index = index,
	};
	read_vendor_cycles(gpu);
	if (!find_span(gpu, &start_ns, &end_ns))
		return;
	find_busy(gpu, start_ns, end_ns);
	find_figures(gpu, start_ns, end_ns);
	gpu_find_limiting_stage(gpu, start_ns, end_ns);
	gpu_find_processes(gpu, start_ns, end_ns);
	note_impossible_readings(gpu);
}

void
gpu_analysis_finish(struct gpu_analysis *gpu)
{
	for (size_t i = 0; i < gpu->process_count; i++) {
		free(gpu->processes[i].name);
		free(gpu->processes[i].figures);
	}
	if (gpu->index) {
		vpd_table_destroy(gpu->index->vendor_intervals);
		vpd_table_destroy(gpu->index->jobs_as_run);
		free(gpu->index->surfaces);
		free((void *)gpu->index->by_pid);
	}
	free(gpu->index);
	free(gpu->processes);
	free(gpu->figures);
	free(gpu->notes);
	free(gpu->driver);
	free(gpu->model);
	free(gpu->method);
	*gpu = (struct gpu_analysis){ 0 };
}
