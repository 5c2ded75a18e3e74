/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/error.h"
#include "vpd/stream.h"

/* Limits that every reader enforces. A day at 60 fps has 5.2 million frames. */
#define VPD_MAX_STREAMS 65536U
#define VPD_MAX_COLUMNS 1024U      /* in one table */
#define VPD_MAX_ROWS 400000000U    /* in one table */
#define VPD_MAX_TEXT_BYTES 262144U /* in one string */
/* 73 years. Sums of a few times or lengths this long cannot overflow. */
#define VPD_MAX_TIME_NS (INT64_C(1) << 61)

/** A whole recording, or the recorder's rows since its last block. */
struct vpd_recording {
	/* In ascending order of id; the first is the system. */
	struct vpd_stream **streams;
	size_t stream_count;
	uint32_t highest_id; /* ever, so that none is given twice */
	/* False for a cut or damaged file; a VPD_EVENT_NOTE says where. */
	bool complete;

	char **texts;
	size_t text_count;
	uint32_t *text_slots; /* a hash table of 1 + the index in `texts` */
	size_t text_slot_count;
};

struct vpd_recording *vpd_recording_create(void);
void vpd_recording_destroy(struct vpd_recording *recording);

static inline struct vpd_stream *
vpd_recording_system(const struct vpd_recording *recording)
{
	return recording->streams[0];
}

/** A stream with the next id, or NULL past VPD_MAX_STREAMS. */
struct vpd_stream *vpd_recording_add_stream(struct vpd_recording *recording,
					    enum vpd_stream_kind kind);

/** The stream with this id, made if need be. NULL past VPD_MAX_STREAMS. */
struct vpd_stream *vpd_recording_ensure_stream(struct vpd_recording *recording,
					       uint32_t id,
					       enum vpd_stream_kind kind);

/** NULL if there is none with this id. */
struct vpd_stream *vpd_recording_stream(const struct vpd_recording *recording,
					uint32_t id);

/** Drops every row and text. Streams stay, unless they have ended. */
void vpd_recording_clear_rows(struct vpd_recording *recording);

/** Replaces its texts with those of `from`, which is left with none. */
void vpd_recording_take_texts(struct vpd_recording *recording,
			      struct vpd_recording *from);

/** Whether frames may have gone unrecorded, though the file is whole. */
bool vpd_recording_lost_frames(const struct vpd_recording *recording);

/** Puts every table in order of TIME, as the analysis needs. */
void vpd_recording_sort(struct vpd_recording *recording);

/** The first and last TIME of a sorted recording. False if it has none. */
bool vpd_recording_span(const struct vpd_recording *recording,
			int64_t *start_ns, int64_t *end_ns);

/**
 * Keeps the rows of a sorted recording from `start_ns` to `end_ns`, and those
 * of threads for a little longer on either side.
 */
void vpd_recording_crop(struct vpd_recording *recording, int64_t start_ns,
			int64_t end_ns);

/** The cell value for `text` in a VPD_UNIT_TEXT column. */
int64_t vpd_recording_intern(struct vpd_recording *recording, const char *text);

/**
 * The text of such a cell, or NULL. It comes from a file or a process, so it
 * may hold any bytes: see vpd_printable().
 */
const char *vpd_recording_text(const struct vpd_recording *recording,
			       int64_t cell);

/** The text in a cell of `table`, or NULL. */
const char *vpd_recording_cell_text(const struct vpd_recording *recording,
				    const struct vpd_table *table, uint32_t id,
				    size_t row);

/** Starts a row at `time_ns` in a system table, and returns the table. */
struct vpd_table *vpd_recording_add_row(struct vpd_recording *recording,
					enum vpd_table_kind kind,
					int64_t time_ns);

/** Adds a VPD_EVENT_NOTE. `time_ns` may be VPD_NONE. */
void vpd_recording_note(struct vpd_recording *recording, int64_t time_ns,
			const char *format, ...) PRINTF_LIKE(3, 4);

/** Says what is not measured, why, and how to turn it on. */
void vpd_recording_not_measured(struct vpd_recording *recording,
				const char *what, const char *why,
				const char *fix);
