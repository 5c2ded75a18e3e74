/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/prose/prose.h"

/*
 * Everything that can be said of one frame, under one name each: the counters
 * of the catalogue and the figures of the analysis. Times are milliseconds.
 */

enum metric_kind {
	METRIC_FRAME,
	METRIC_TIME,
	METRIC_FRAME_TIME,
	METRIC_LATENCY,
	METRIC_MISSED,
	METRIC_CAUSE, /* the value is an enum cause */
	METRIC_FLAG,
	METRIC_COUNTER,
	METRIC_TEXT,       /* the value is a cell for vpd_recording_text() */
	METRIC_GPU_FIGURE, /* derived over the frame's time, which is slow */
};

#define METRIC_NAME_BYTES 64

struct metric {
	char name[METRIC_NAME_BYTES];
	const char *unit;
	const char *meaning;
	enum metric_kind kind;
	uint32_t id;  /* a counter, or an enum frame_flag */
	double scale; /* from the recorded unit to `unit` */
};

/** The metric for any column id, known to the catalogue or not. */
struct metric metric_from_counter(uint32_t id);

/** Ignores letter case. A counter that has no name goes by its id, as 0x... */
bool metric_from_name(const char *name, struct metric *metric);

/** Whether its values name something, such as a thread, and have no sum. */
bool metric_is_identifier(const struct metric *metric);

/** Those that the surface has a value for. The caller frees the array. */
struct metric *metric_list(const struct analysis *analysis,
			   const struct surface_analysis *surface,
			   size_t *count);

/** Reads one metric of one surface, at rows that never go down. */
struct metric_reader {
	const struct metric *metric;
	const struct analysis *analysis;
	const struct surface_analysis *surface;
	const struct vpd_column *values;
	const struct vpd_column *ends; /* the frames' TIME */
	/* For another table's values: its key, the frames' key, its flags. */
	const struct vpd_column *keys;
	const struct vpd_column *frame_keys;
	const struct vpd_column *flags;
	size_t cursor;
	int64_t held; /* the latest reading of a clock or a temperature */
};

struct metric_reader metric_reader(const struct metric *metric,
				   const struct analysis *analysis,
				   const struct surface_analysis *surface);

/** NAN where it was not measured. */
double metric_read(struct metric_reader *reader, size_t row);

/** Of the values that were measured. With none, only `count` means anything. */
struct metric_range {
	size_t count;
	double sum, lowest, highest;
	size_t highest_row;
};

struct metric_range metric_read_range(struct metric_reader *reader, size_t row,
				      size_t end);

/** The words for a value of METRIC_CAUSE or METRIC_TEXT, or NULL. */
const char *metric_text(const struct metric_reader *reader, double value);
