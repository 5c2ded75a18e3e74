/* SPDX-License-Identifier: MIT */
#include "vpd/recording.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "vpd/alloc.h"

struct vpd_recording *
vpd_recording_create(void)
{
	struct vpd_recording *recording = xcalloc(1, sizeof(*recording));

	recording->complete = true;
	vpd_recording_ensure_stream(recording, VPD_SYSTEM_STREAM,
				    VPD_STREAM_SYSTEM);
	return recording;
}

static void
clear_texts(struct vpd_recording *recording)
{
	for (size_t i = 0; i < recording->text_count; i++)
		free(recording->texts[i]);
	free(recording->texts);
	free(recording->text_slots);
	recording->texts = NULL;
	recording->text_slots = NULL;
	recording->text_count = 0;
	recording->text_slot_count = 0;
}

void
vpd_recording_take_texts(struct vpd_recording *recording,
			 struct vpd_recording *from)
{
	clear_texts(recording);
	recording->texts = from->texts;
	recording->text_count = from->text_count;
	recording->text_slots = from->text_slots;
	recording->text_slot_count = from->text_slot_count;
	from->texts = NULL;
	from->text_slots = NULL;
	from->text_count = 0;
	from->text_slot_count = 0;
}

void
vpd_recording_destroy(struct vpd_recording *recording)
{
	if (!recording)
		return;
	for (size_t i = 0; i < recording->stream_count; i++)
		vpd_stream_destroy(recording->streams[i]);
	free(recording->streams);
	clear_texts(recording);
	free(recording);
}

static size_t
stream_position(const struct vpd_recording *recording, uint32_t id)
{
	size_t low = 0;
	size_t high = recording->stream_count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (recording->streams[middle]->id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct vpd_stream *
vpd_recording_stream(const struct vpd_recording *recording, uint32_t id)
{
	const size_t at = stream_position(recording, id);

	if (at == recording->stream_count || recording->streams[at]->id != id)
		return NULL;
	return recording->streams[at];
}

struct vpd_stream *
vpd_recording_ensure_stream(struct vpd_recording *recording, uint32_t id,
			    enum vpd_stream_kind kind)
{
	const size_t at = stream_position(recording, id);
	const size_t later = recording->stream_count - at;
	struct vpd_stream *stream;

	if (later > 0 && recording->streams[at]->id == id)
		return recording->streams[at];
	if (recording->stream_count == VPD_MAX_STREAMS)
		return NULL;

	stream = xcalloc(1, sizeof(*stream));
	stream->id = id;
	stream->kind = kind;
	recording->highest_id = MAX(recording->highest_id, id);
	ARRAY_APPEND(recording->streams, recording->stream_count) = NULL;
	memmove(&recording->streams[at + 1], &recording->streams[at],
		later * sizeof(struct vpd_stream *));
	recording->streams[at] = stream;
	return stream;
}

struct vpd_stream *
vpd_recording_add_stream(struct vpd_recording *recording,
			 enum vpd_stream_kind kind)
{
	if (recording->highest_id == UINT32_MAX)
		return NULL;
	return vpd_recording_ensure_stream(recording, recording->highest_id + 1,
					   kind);
}

void
vpd_recording_clear_rows(struct vpd_recording *recording)
{
	size_t kept = 0;

	for (size_t i = 0; i < recording->stream_count; i++) {
		struct vpd_stream *stream = recording->streams[i];

		for (size_t t = 0; t < stream->table_count; t++)
			vpd_table_clear(stream->tables[t]);
		if (stream->ended)
			vpd_stream_destroy(stream);
		else
			recording->streams[kept++] = stream;
	}
	recording->stream_count = kept;
	clear_texts(recording);
}

void
vpd_recording_sort(struct vpd_recording *recording)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		for (size_t t = 0; t < stream->table_count; t++)
			vpd_table_sort(stream->tables[t]);
	}
}

bool
vpd_recording_span(const struct vpd_recording *recording, int64_t *start_ns,
		   int64_t *end_ns)
{
	*start_ns = INT64_MAX;
	*end_ns = VPD_NONE;
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		for (size_t t = 0; t < stream->table_count; t++) {
			const struct vpd_column *time =
				vpd_table_column(stream->tables[t], VPD_TIME);
			const size_t first =
				vpd_column_search(time, VPD_NONE + 1);

			if (!time || first == time->count)
				continue;
			*start_ns = MIN(*start_ns, vpd_column_get(time, first));
			*end_ns = MAX(*end_ns,
				      vpd_column_get(time, time->count - 1));
		}
	}
	if (*end_ns != VPD_NONE)
		return true;
	*start_ns = 0;
	*end_ns = 0;
	return false;
}

#define THREAD_MARGIN_NS (5 * NS_PER_S)

static void
crop_table(struct vpd_table *table, int64_t start_ns, int64_t end_ns)
{
	const struct vpd_column *time = vpd_table_column(table, VPD_TIME);

	/* These describe the whole run, or hold until further notice. */
	if (!time || table->kind == VPD_TABLE_PROGRAMS ||
	    table->kind == VPD_TABLE_EVENTS ||
	    table->kind == VPD_TABLE_NOT_MEASURED)
		return;
	/* A thread's state and role at a cut are in the rows around it. */
	if (table->kind == VPD_TABLE_THREADS ||
	    table->kind == VPD_TABLE_THREAD_ROLES) {
		start_ns = MAX(start_ns, 0) - THREAD_MARGIN_NS;
		end_ns = MIN(end_ns, VPD_MAX_TIME_NS) + THREAD_MARGIN_NS;
	}
	vpd_table_keep(table, vpd_column_search(time, start_ns),
		       vpd_column_search(time, MIN(end_ns, INT64_MAX - 1) + 1));
}

static void
note_cut_frame(struct vpd_recording *recording, const struct vpd_stream *stream,
	       int64_t end_ns)
{
	const struct vpd_table *frames =
		vpd_stream_table(stream, VPD_TABLE_FRAMES);
	const struct vpd_column *time = vpd_table_column(frames, VPD_TIME);
	const size_t next =
		vpd_column_search(time, MIN(end_ns, INT64_MAX - 1) + 1);
	struct vpd_table *events;

	if (!time || next == 0 ||
	    vpd_table_get(frames, VPD_ELAPSED, next) == VPD_NONE)
		return;
	events = vpd_recording_add_row(recording, VPD_TABLE_EVENTS, end_ns);
	vpd_table_set(events, VPD_KIND, VPD_EVENT_CUT);
	vpd_table_set(events, VPD_STREAM, stream->id);
}

void
vpd_recording_crop(struct vpd_recording *recording, int64_t start_ns,
		   int64_t end_ns)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		note_cut_frame(recording, stream, end_ns);
		for (size_t t = 0; t < stream->table_count; t++)
			crop_table(stream->tables[t], start_ns, end_ns);
	}
	vpd_recording_sort(recording);
}

static uint32_t *
text_slot(const struct vpd_recording *recording, const char *text)
{
	const size_t mask = recording->text_slot_count - 1;
	size_t at = crc32(0, (const Bytef *)text, (uInt)strlen(text)) & mask;

	while (recording->text_slots[at] &&
	       strcmp(recording->texts[recording->text_slots[at] - 1], text) !=
		       0)
		at = (at + 1) & mask;
	return &recording->text_slots[at];
}

int64_t
vpd_recording_intern(struct vpd_recording *recording, const char *text)
{
	uint32_t *slot;

	if (!text)
		return VPD_NONE;
	if (recording->text_count * 2 >= recording->text_slot_count) {
		free(recording->text_slots);
		recording->text_slot_count =
			MAX(recording->text_slot_count * 2, 16);
		recording->text_slots =
			xcalloc(recording->text_slot_count, sizeof(*slot));
		for (size_t i = 0; i < recording->text_count; i++)
			*text_slot(recording, recording->texts[i]) =
				(uint32_t)i + 1;
	}
	slot = text_slot(recording, text);
	if (!*slot) {
		ARRAY_APPEND(recording->texts, recording->text_count) =
			xstrdup(text);
		*slot = (uint32_t)recording->text_count;
	}
	return *slot - 1;
}

const char *
vpd_recording_text(const struct vpd_recording *recording, int64_t cell)
{
	return (uint64_t)cell < recording->text_count ? recording->texts[cell]
						      : NULL;
}

const char *
vpd_recording_cell_text(const struct vpd_recording *recording,
			const struct vpd_table *table, uint32_t id, size_t row)
{
	return vpd_recording_text(recording, vpd_table_get(table, id, row));
}

struct vpd_table *
vpd_recording_add_row(struct vpd_recording *recording, enum vpd_table_kind kind,
		      int64_t time_ns)
{
	return vpd_stream_add_row(vpd_recording_system(recording), kind,
				  time_ns);
}

void
vpd_recording_note(struct vpd_recording *recording, int64_t time_ns,
		   const char *format, ...)
{
	struct vpd_table *table =
		vpd_recording_add_row(recording, VPD_TABLE_EVENTS, time_ns);
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	vpd_table_set(table, VPD_KIND, VPD_EVENT_NOTE);
	vpd_table_set(table, VPD_DETAIL, vpd_recording_intern(recording, text));
}

/* Files of 0.1.0 have no VPD_EVENT_LOST, and tell of a loss only in words. */
static bool
note_tells_of_loss(const char *note)
{
	static const char *const openings[] = {
		"The recording ended at its limit",
		"The limit of 4032 surfaces",
		"A ring of ",
		"A thread of ",
	};

	for (size_t i = 0; note && i < ARRAY_LENGTH(openings); i++) {
		if (strncmp(note, openings[i], strlen(openings[i])) == 0)
			return true;
	}
	return false;
}

bool
vpd_recording_lost_frames(const struct vpd_recording *recording)
{
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_EVENTS);

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		const int64_t kind = vpd_table_get(events, VPD_KIND, row);

		if (kind == VPD_EVENT_LOST ||
		    (kind == VPD_EVENT_GAP &&
		     vpd_table_get(events, VPD_COUNT, row) > 0) ||
		    (kind == VPD_EVENT_NOTE &&
		     note_tells_of_loss(vpd_recording_cell_text(
			     recording, events, VPD_DETAIL, row))))
			return true;
	}
	return false;
}

void
vpd_recording_not_measured(struct vpd_recording *recording, const char *what,
			   const char *why, const char *fix)
{
	struct vpd_table *table = vpd_recording_add_row(
		recording, VPD_TABLE_NOT_MEASURED, VPD_NONE);

	vpd_table_set(table, VPD_NAME, vpd_recording_intern(recording, what));
	vpd_table_set(table, VPD_DETAIL, vpd_recording_intern(recording, why));
	vpd_table_set(table, VPD_FIX, vpd_recording_intern(recording, fix));
}
