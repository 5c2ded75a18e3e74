/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/host/sheet.h"

/* What the columns of a frame log mean, whichever tool wrote it. */

enum log_field {
	/* Texts, which together name a surface. */
	LOG_STREAM,
	LOG_PROCESS,
	LOG_PID,
	LOG_SURFACE,
	LOG_SURFACE_TYPE,
	LOG_TEXT_COUNT,

	/* The frame's length, in order of preference. */
	LOG_FRAME_TIME = LOG_TEXT_COUNT,
	LOG_BETWEEN_PRESENTS,
	LOG_UNITLESS_FRAME_TIME,
	LOG_CPU_BUSY,
	LOG_CPU_WAIT,
	LOG_FPS,
	/* Clocks. Only the first has a unit that can be trusted. */
	LOG_TIME,
	LOG_PRESENT_CLOCK,
	LOG_START_CLOCK,
	LOG_SAMPLE_CLOCK,
	/* The display. */
	LOG_DROPPED,
	LOG_SHOWN,
	LOG_SHOWN_AFTER_PRESENT,
	LOG_SHOWN_AFTER_START,
	LOG_SHOWN_FLAGS,
	LOG_REFRESH,
	LOG_TEARING,
	LOG_SYNC_INTERVAL,
	/* The GPU. */
	LOG_GPU_DONE,
	LOG_GPU_DONE_AFTER_PRESENT,
	LOG_GPU_START_AFTER_START,
	LOG_GPU_BUSY,
	LOG_GPU_WAIT,
	/* The rest. */
	LOG_FRAME,
	LOG_SAMPLED,
	LOG_CPU_LOAD,
	LOG_GPU_LOAD,
	LOG_FIELD_COUNT,
};

enum log_tool {
	LOG_TOOL_VIVSCOPE,
	LOG_TOOL_PRESENTMON_1, /* a frame runs from present to present */
	LOG_TOOL_PRESENTMON_2, /* from the return of one to that of the next */
	LOG_TOOL_MANGOHUD,
};

#define LOG_ABSENT SIZE_MAX
#define LOG_MAX_NAME_BYTES 64U

struct log_header {
	enum log_tool tool;
	size_t cell_count;
	struct log_column {
		size_t cell; /* or LOG_ABSENT */
		const char *name;
		int decimals; /* 6 turns milliseconds into nanoseconds */
	} fields[LOG_FIELD_COUNT];
	/* Our own CSV has further columns, named by the counter table. */
	struct log_counter {
		size_t cell;
		uint32_t id;
		int decimals;
		bool is_text;
		char name[LOG_MAX_NAME_BYTES];
	} counters[VPD_MAX_COLUMNS / 2];
	size_t counter_count;
	const char *repeated; /* the name of a column that comes twice */
};

/** False if the row does not name a column of frame times. */
bool log_header_init(struct log_header *header, char *const *cells,
		     size_t count);

static inline bool
log_has(const struct log_header *header, enum log_field field)
{
	return header->fields[field].cell != LOG_ABSENT;
}

/** The separator of the first header in the head of a file, or 0. */
char log_find_separator(const uint8_t *head, size_t size);

/** A counter's column in our own CSV. Times are in milliseconds. */
void log_counter_name(uint32_t id, char name[LOG_MAX_NAME_BYTES]);

/** The name that our own CSV gives to a field. */
const char *log_field_name(enum log_field field);
