/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/host/log-columns.h"

/* A frame log in CSV: its rows as values, and what its clock is worth. */

#define LOG_MAX_STREAMS 4096U /* the system, and the surfaces */

/** A row of frames. Each value is VPD_NONE where the row has none. */
struct log_row {
	const struct log_header *header;
	uint64_t line;
	bool unfinished; /* the file ends in it, with no line end */
	size_t surface;  /* from 0, in order of first appearance */
	char *texts[LOG_TEXT_COUNT];
	int64_t values[LOG_FIELD_COUNT];
	/* For each of the header's counters; a text is interned. */
	int64_t counters[VPD_MAX_COLUMNS / 2];
};

/**
 * Calls `visit` for each row after the header. What else the file says goes
 * into `recording`: the system above the header, and whether it is cut.
 */
bool log_read_rows(gzFile file, struct vpd_recording *recording,
		   enum sheet_step (*visit)(const struct log_row *row,
					    void *data),
		   void *data, struct vpd_error *error);

/** Units differ between releases under one header, so the values must tell. */
struct log_units {
	bool frame_time_in_us;
	double ns_per_tick; /* of the clock; 0 if it is missing or damaged */
	bool clock_damaged;
	bool sampled;
};

/** Judges by the first rows. */
bool log_find_units(gzFile file, struct log_units *units,
		    struct vpd_error *error);

int64_t log_frame_time_ns(const struct log_row *row,
			  const struct log_units *units);

/** The tool's clock in its own ticks, or VPD_NONE. */
int64_t log_clock(const struct log_row *row);
