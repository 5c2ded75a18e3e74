/* SPDX-License-Identifier: MIT */
#include "report/metric.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "report/figures.h"
#include "vpd/alloc.h"

static const struct metric own_metrics[] = {
	{ "frame", "", "The number of the frame on its surface, from 0",
	  METRIC_FRAME, 0, 1 },
	{ "time", "s", "When the frame ended, from the start of the report",
	  METRIC_TIME, VPD_TIME, 1e-9 },
	{ "frame_ms", "ms",
	  "Frame time: from the return of one swap to the return of the next, less idle time",
	  METRIC_FRAME_TIME, VPD_ELAPSED, 1e-6 },
	{ "missed", "", "Vblanks that were missed because of this frame",
	  METRIC_MISSED, 0, 1 },
	{ "cause", "", "Why the frame was late", METRIC_CAUSE, 0, 1 },
	{ "latency", "ms", "From the swap call to the display", METRIC_LATENCY,
	  0, 1e-6 },
	{ "stall", "", "1 for the frame at fault in a stall", METRIC_FLAG,
	  FRAME_STALL, 1 },
	{ "near_miss", "", "1 for a long frame that the queue absorbed",
	  METRIC_FLAG, FRAME_NEAR_MISS, 1 },
	{ "idle", "", "1 for a frame that holds idle time or a pause",
	  METRIC_FLAG, FRAME_IDLE | FRAME_PAUSE, 1 },
	{ "discarded", "", "1 for a frame that was never shown", METRIC_FLAG,
	  FRAME_DISCARDED, 1 },
};

/* Where a counter is looked for, when the frames do not hold it themselves. */
static const enum vpd_table_kind tables_by_frame[] = {
	VPD_TABLE_FRAME_COUNTERS,
	VPD_TABLE_COMPLETIONS,
};

/* Each reading of these holds until the next. */
static const uint32_t held_counters[] = {
	VPD_CPU_CLOCK,
	VPD_GPU_CLOCK,
	VPD_GPU_CLOCK_64THS,
	VPD_TEMPERATURE,
};

static const struct {
	enum vpd_unit recorded;
	const char *shown;
	double scale;
} conversions[] = {
	{ VPD_UNIT_NS, "ms", 1e-6 },
	{ VPD_UNIT_BYTES8, "bytes", 8 },
	{ VPD_UNIT_KIB, "bytes", 1024 },
	{ VPD_UNIT_KHZ, "MHz", 1e-3 },
	{ VPD_UNIT_MILLICELSIUS, "°C", 1e-3 },
	{ VPD_UNIT_BYTES_PER_S, "MB/s", 1e-6 },
};

struct metric
metric_from_counter(uint32_t id)
{
	const struct vpd_counter *counter = vpd_counter_by_id(id);
	struct metric metric = {
		.unit = "",
		.meaning = "A counter that this release does not know",
		.kind = METRIC_COUNTER,
		.id = id,
		.scale = 1,
	};

	if (!counter) {
		snprintf(metric.name, sizeof(metric.name), "0x%06x", id);
		return metric;
	}
	snprintf(metric.name, sizeof(metric.name), "%s", counter->name);
	metric.meaning = counter->meaning;
	metric.unit = vpd_unit_name(counter->unit);
	if (counter->unit == VPD_UNIT_TEXT)
		metric.kind = METRIC_TEXT;
	if (counter->formula)
		metric.kind = METRIC_GPU_FIGURE;
	for (size_t i = 0; i < ARRAY_LENGTH(conversions); i++) {
		if (conversions[i].recorded == counter->unit) {
			metric.unit = conversions[i].shown;
			metric.scale = conversions[i].scale;
		}
	}
	return metric;
}

bool
metric_from_name(const char *name, struct metric *metric)
{
	const struct vpd_counter *counter = vpd_counter_by_name(name);
	unsigned long long id;
	char *end;

	for (size_t i = 0; i < ARRAY_LENGTH(own_metrics); i++) {
		if (strcasecmp(own_metrics[i].name, name) == 0) {
			*metric = own_metrics[i];
			return true;
		}
	}
	if (counter) {
		*metric = metric_from_counter(counter->id);
		return true;
	}
	id = strtoull(name, &end, 16);
	if (strncasecmp(name, "0x", 2) != 0 || *end != '\0' || id > UINT32_MAX)
		return false;
	*metric = metric_from_counter((uint32_t)id);
	return true;
}

bool
metric_is_identifier(const struct metric *metric)
{
	const struct vpd_counter *counter = vpd_counter_by_id(metric->id);

	return counter && counter->unit == VPD_UNIT_CODE;
}

static bool
find_by_frame(struct metric_reader *reader)
{
	const struct surface_analysis *surface = reader->surface;

	for (size_t i = 0; i < ARRAY_LENGTH(tables_by_frame); i++) {
		const struct vpd_table *table =
			vpd_stream_table(surface->stream, tables_by_frame[i]);

		if (!vpd_table_column(table, reader->metric->id) ||
		    !vpd_table_column(table, VPD_FRAME))
			continue;
		reader->values = vpd_table_column(table, reader->metric->id);
		reader->keys = vpd_table_column(table, VPD_FRAME);
		reader->flags = vpd_table_column(table, VPD_FLAGS);
		reader->frame_keys =
			vpd_table_column(surface->frames, VPD_FRAME);
		return true;
	}
	return false;
}

static void
find_held(struct metric_reader *reader)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(reader->analysis->recording),
		VPD_TABLE_SYSTEM);

	for (size_t i = 0; i < ARRAY_LENGTH(held_counters); i++) {
		if (held_counters[i] != reader->metric->id)
			continue;
		reader->values = vpd_table_column(table, held_counters[i]);
		reader->keys = vpd_table_column(table, VPD_TIME);
	}
}

struct metric_reader
metric_reader(const struct metric *metric, const struct analysis *analysis,
	      const struct surface_analysis *surface)
{
	const uint32_t id =
		metric->kind == METRIC_GPU_FIGURE ? VPD_ELAPSED : metric->id;
	struct metric_reader reader = {
		.metric = metric,
		.analysis = analysis,
		.surface = surface,
		.values = vpd_table_column(surface->frames, id),
		.ends = vpd_table_column(surface->frames, VPD_TIME),
		.held = VPD_NONE,
	};

	if (metric->kind == METRIC_COUNTER && !reader.values &&
	    id != VPD_ELAPSED && !find_by_frame(&reader))
		find_held(&reader);
	return reader;
}

static int64_t
read_by_frame(struct metric_reader *reader, size_t row)
{
	const int64_t frame = vpd_column_get(reader->frame_keys, row);

	while (reader->cursor < reader->keys->count &&
	       vpd_column_get(reader->keys, reader->cursor) < frame)
		reader->cursor++;
	if (vpd_column_get(reader->keys, reader->cursor) != frame ||
	    vpd_column_get_or(reader->flags, reader->cursor, 0) &
		    VPD_READING_IMPOSSIBLE)
		return VPD_NONE;
	return vpd_column_get(reader->values, reader->cursor);
}

static int64_t
read_held(struct metric_reader *reader, size_t row)
{
	const int64_t end_ns = vpd_column_get(reader->ends, row);

	while (reader->cursor < reader->keys->count &&
	       vpd_column_get(reader->keys, reader->cursor) <= end_ns)
		reader->held = vpd_column_get_or(
			reader->values, reader->cursor++, reader->held);
	return reader->held;
}

static double
read_counter(struct metric_reader *reader, size_t row)
{
	int64_t cell;

	if (!reader->keys)
		cell = vpd_column_get(reader->values, row);
	else if (reader->frame_keys)
		cell = read_by_frame(reader, row);
	else
		cell = read_held(reader, row);
	return measured(cell);
}

static double
read_fact(const struct metric_reader *reader, size_t row)
{
	const struct frame_facts facts = surface_frame(reader->surface, row);

	switch (reader->metric->kind) {
	case METRIC_LATENCY:
		return measured(facts.latency_ns);
	case METRIC_MISSED:
		return reader->surface->missed_vblanks == VPD_NONE
			       ? NAN
			       : (double)facts.missed;
	default:
		return cause_of_lateness(&facts);
	}
}

static double
read_gpu_figure(const struct metric_reader *reader, size_t row)
{
	const int64_t end_ns = vpd_column_get(reader->ends, row);
	const int64_t elapsed_ns = vpd_column_get(reader->values, row);

	if (elapsed_ns == VPD_NONE)
		return NAN;
	return gpu_figure_between(&reader->analysis->gpu, reader->metric->id,
				  end_ns - elapsed_ns, end_ns);
}

static double
read_unscaled(struct metric_reader *reader, size_t row)
{
	switch (reader->metric->kind) {
	case METRIC_FRAME:
		return (double)surface_frame_number(reader->surface, row);
	case METRIC_TIME:
		return (double)(vpd_column_get(reader->ends, row) -
				reader->analysis->start_ns);
	case METRIC_FRAME_TIME:
		return measured(surface_active_ns(reader->surface, row));
	case METRIC_LATENCY:
	case METRIC_MISSED:
	case METRIC_CAUSE:
		return read_fact(reader, row);
	case METRIC_FLAG:
		if (reader->metric->id == FRAME_DISCARDED &&
		    reader->surface->discarded_frames == VPD_NONE)
			return NAN;
		return (reader->surface->flags[row] & reader->metric->id) != 0;
	case METRIC_GPU_FIGURE:
		return read_gpu_figure(reader, row);
	default:
		return read_counter(reader, row);
	}
}

double
metric_read(struct metric_reader *reader, size_t row)
{
	return read_unscaled(reader, row) * reader->metric->scale;
}

struct metric_range
metric_read_range(struct metric_reader *reader, size_t row, size_t end)
{
	const double scale = reader->metric->scale;
	struct metric_range range = { .lowest = INFINITY,
				      .highest = -INFINITY };

	if (reader->metric->kind == METRIC_COUNTER && reader->values &&
	    !reader->keys) {
		const struct vpd_column_summary cells =
			vpd_column_summarise(reader->values, row, end);

		return (struct metric_range){ cells.count, cells.sum * scale,
					      (double)cells.lowest * scale,
					      (double)cells.highest * scale,
					      cells.highest_row };
	}
	for (; row < end; row++) {
		const double value = metric_read(reader, row);

		if (isnan(value))
			continue;
		range.count++;
		range.sum += value;
		range.lowest = MIN(range.lowest, value);
		if (value > range.highest)
			range.highest_row = row;
		range.highest = MAX(range.highest, value);
	}
	return range;
}

const char *
metric_text(const struct metric_reader *reader, double value)
{
	if (isnan(value))
		return NULL;
	if (reader->metric->kind == METRIC_CAUSE)
		return causes[(size_t)value].name;
	if (value < 0 || value > UINT32_MAX)
		return NULL;
	return vpd_recording_text(reader->analysis->recording, (int64_t)value);
}

struct listing {
	struct metric *metrics;
	size_t count;
};

static void
list_counter(struct listing *listing, uint32_t id)
{
	if (id == VPD_FRAME || id == VPD_FLAGS)
		return;
	for (size_t i = 0; i < listing->count; i++) {
		if (listing->metrics[i].id == id &&
		    listing->metrics[i].kind != METRIC_FLAG)
			return;
	}
	ARRAY_APPEND(listing->metrics, listing->count) =
		metric_from_counter(id);
}

static void
list_table(struct listing *listing, const struct vpd_table *table)
{
	for (size_t i = 0; table && i < table->column_count; i++)
		list_counter(listing, table->columns[i]->id);
}

static bool
is_measured(const struct metric *figure, const struct surface_analysis *surface)
{
	if (figure->kind == METRIC_LATENCY)
		return surface->latency.count > 0;
	if (figure->kind == METRIC_MISSED)
		return surface->missed_vblanks != VPD_NONE;
	if (figure->kind == METRIC_FLAG && figure->id == FRAME_DISCARDED)
		return surface->discarded_frames != VPD_NONE;
	return true;
}

struct metric *
metric_list(const struct analysis *analysis,
	    const struct surface_analysis *surface, size_t *count)
{
	const struct vpd_table *readings = vpd_stream_table(
		vpd_recording_system(analysis->recording), VPD_TABLE_SYSTEM);
	struct listing listing = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(own_metrics); i++) {
		if (is_measured(&own_metrics[i], surface))
			ARRAY_APPEND(listing.metrics, listing.count) =
				own_metrics[i];
	}
	list_table(&listing, surface->frames);
	for (size_t i = 0; i < ARRAY_LENGTH(tables_by_frame); i++)
		list_table(&listing, vpd_stream_table(surface->stream,
						      tables_by_frame[i]));
	for (size_t i = 0; i < ARRAY_LENGTH(held_counters); i++) {
		if (vpd_table_column(readings, held_counters[i]))
			list_counter(&listing, held_counters[i]);
	}
	for (size_t i = 0; i < analysis->gpu.figure_count; i++)
		list_counter(&listing, analysis->gpu.figures[i].counter->id);
	*count = listing.count;
	return listing.metrics;
}
