/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/vpdx-layout.h"

/* Reading past the end gives zeros and sets `overrun`. */
struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool overrun;
};

struct decoder {
	struct vpd_recording *recording;
	struct vpd_error *error;
	int64_t base_ns;
	int64_t *texts; /* the recording's cell for each text of the block */
	size_t text_count;
	uint64_t row_count;
	size_t cell_count;
	bool has_times;
	int64_t times_ns[VPDX_MAX_SECTION_ROWS];
	int64_t cells[VPDX_MAX_SECTION_ROWS];
};

static uint64_t
take_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end;
	     shift += 7) {
		const uint8_t byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->overrun = true;
	cursor->at = cursor->end;
	return 0;
}

static struct cursor
take_bytes(struct cursor *cursor, uint64_t size)
{
	struct cursor part = { cursor->at, cursor->at, false };

	if (size > (uint64_t)(cursor->end - cursor->at)) {
		cursor->overrun = true;
		cursor->at = cursor->end;
		return part;
	}
	cursor->at += size;
	part.end = cursor->at;
	return part;
}

static struct cursor
take_sized(struct cursor *cursor)
{
	const uint64_t size = take_varint(cursor);

	return take_bytes(cursor, size);
}

static char *
copy_text(struct decoder *decoder, struct cursor bytes)
{
	const size_t size = (size_t)(bytes.end - bytes.at);

	if (size > VPD_MAX_TEXT_BYTES) {
		vpd_fail(decoder->error,
			 "a text of %zu bytes is past the limit of %u", size,
			 VPD_MAX_TEXT_BYTES);
		return NULL;
	}
	return memcpy(xcalloc(size + 1, 1), bytes.at, size);
}

static bool
decode_text(struct decoder *decoder, const struct cursor *section)
{
	char *text = copy_text(decoder, *section);

	if (!text)
		return false;
	ARRAY_APPEND(decoder->texts, decoder->text_count) =
		vpd_recording_intern(decoder->recording, text);
	free(text);
	return true;
}

static bool
decode_stream(struct decoder *decoder, struct cursor *section)
{
	const uint32_t id = (uint32_t)take_varint(section);
	const uint8_t kind = (uint8_t)take_varint(section);
	struct vpd_stream *stream =
		vpd_recording_ensure_stream(decoder->recording, id, kind);
	bool accepted = true;

	if (!stream)
		return vpd_fail(
			decoder->error,
			"more surfaces and devices than the limit of %u",
			VPD_MAX_STREAMS);
	while (accepted && section->at < section->end) {
		char *key = copy_text(decoder, take_sized(section));
		char *value = copy_text(decoder, take_sized(section));

		accepted = key && value &&
			   (vpd_stream_set(stream, key, "%s", value) ||
			    vpd_fail(decoder->error,
				     "more properties than the limit of %u",
				     VPD_MAX_PROPERTIES));
		free(key);
		free(value);
	}
	return accepted;
}

static bool
decode_cells(struct decoder *decoder, struct cursor bytes, uint64_t coding,
	     size_t count)
{
	const bool microseconds = coding & VPDX_CODING_MICROSECONDS;
	const uint64_t scale = microseconds ? NS_PER_US : 1;
	struct vpdx_prediction state = { .predictor = coding &
						      VPDX_CODING_PREDICTOR };
	const int64_t *times_ns =
		decoder->has_times && state.predictor == VPDX_PREDICT_TIME_STEP
			? decoder->times_ns
			: NULL;
	const bool ends_constant = !(coding & VPDX_CODING_GAPS) &&
				   state.predictor <= VPDX_PREDICT_PREVIOUS;
	const uint8_t *present = NULL;
	size_t row = 0;

	if (coding & VPDX_CODING_GAPS)
		present = take_bytes(&bytes, (count + 7) / 8).at;
	for (; row < count && !bytes.overrun &&
	       !(ends_constant && bytes.at == bytes.end);
	     row++) {
		uint64_t zigzag;
		uint64_t cell;

		if (present && !(present[row / 8] >> row % 8 & 1)) {
			decoder->cells[row] = VPD_NONE;
			continue;
		}
		zigzag = bytes.at < bytes.end ? take_varint(&bytes) : 0;
		cell = vpdx_predict(&state, vpdx_time_step(times_ns, row,
							   microseconds)) +
		       (zigzag >> 1 ^ (0 - (zigzag & 1)));
		vpdx_learn(&state, cell);
		decoder->cells[row] = (int64_t)(cell * scale);
	}
	/* Half of a frame's columns have no bytes at all. */
	for (const uint64_t cell = vpdx_predict(&state, 0) * scale; row < count;
	     row++)
		decoder->cells[row] = (int64_t)cell;
	return !bytes.overrun;
}

/* Vendor counters are kept by number; a later release's own are skipped. */
static bool
is_readable(uint32_t id, uint64_t coding)
{
	const struct vpd_counter *counter = vpd_counter_by_id(id);
	const bool text = counter && counter->unit == VPD_UNIT_TEXT;

	return coding <= VPDX_CODING_KNOWN &&
	       text == !!(coding & VPDX_CODING_TEXT) &&
	       (counter || id < VPDX_FIRST_OWN_ID);
}

/* Turns the block's own times and text numbers into the recording's. */
static void
resolve_cells(struct decoder *decoder, uint32_t id, bool text, size_t count)
{
	if (id == VPD_TIME) {
		memcpy(decoder->times_ns, decoder->cells,
		       count * sizeof(int64_t));
		decoder->has_times = true;
	}
	for (size_t row = 0; row < count && (text || id == VPD_TIME); row++) {
		const uint64_t cell = (uint64_t)decoder->cells[row];

		if (text)
			decoder->cells[row] = cell < decoder->text_count
						      ? decoder->texts[cell]
						      : VPD_NONE;
		else if (decoder->cells[row] != VPD_NONE)
			decoder->cells[row] =
				(int64_t)(cell + (uint64_t)decoder->base_ns);
	}
}

static bool
decode_column(struct decoder *decoder, struct cursor *section,
	      struct vpd_table *table, uint32_t id, size_t count)
{
	const uint64_t coding = take_varint(section);
	const struct cursor bytes = take_sized(section);
	const size_t first = table->row_count - count;
	struct vpd_column *column;

	if (section->overrun || !is_readable(id, coding))
		return true;
	column = vpd_table_ensure_column(table, id);
	decoder->cell_count += count;
	if (table->column_count > VPD_MAX_COLUMNS ||
	    decoder->cell_count > VPDX_MAX_BLOCK_CELLS)
		return vpd_fail(
			decoder->error,
			"past the limit of %u columns a table or %u cells a block",
			VPD_MAX_COLUMNS, VPDX_MAX_BLOCK_CELLS);
	if (column->count > first ||
	    !decode_cells(decoder, bytes, coding, count))
		return vpd_fail(decoder->error, "column 0x%x is malformed", id);
	resolve_cells(decoder, id, coding & VPDX_CODING_TEXT, count);
	vpd_column_set_many(column, first, decoder->cells, count);
	return true;
}

static bool
decode_table(struct decoder *decoder, struct cursor *section)
{
	struct vpd_stream *stream = vpd_recording_stream(
		decoder->recording, (uint32_t)take_varint(section));
	const uint64_t kind = take_varint(section);
	const uint64_t count = take_varint(section);
	struct vpd_table *table;
	uint32_t id = 0;

	if (kind > UINT8_MAX || !vpd_table_name((uint8_t)kind))
		return true;
	if (!stream)
		return vpd_fail(decoder->error,
				"a table names no known stream");
	table = vpd_stream_ensure_table(stream, (uint8_t)kind);
	if (count > VPDX_MAX_SECTION_ROWS ||
	    table->row_count + count > VPD_MAX_ROWS)
		return vpd_fail(
			decoder->error,
			"past the limit of %u rows a section or %u a table",
			VPDX_MAX_SECTION_ROWS, VPD_MAX_ROWS);
	/* Rows with no cells at all hold nothing, and would cost no bytes. */
	if (count == 0 || section->at == section->end)
		return true;

	table->row_count += (size_t)count;
	decoder->row_count += count;
	decoder->has_times = false;
	while (section->at < section->end) {
		const uint32_t step = (uint32_t)take_varint(section);

		id += step;
		if (!decode_column(decoder, section, table,
				   step ? id : VPD_TIME, (size_t)count))
			return false;
	}
	return true;
}

bool
vpdx_decode(const uint8_t *bytes, const struct vpdx_header *header,
	    struct vpd_recording *recording, struct vpdx_totals *totals,
	    struct vpd_error *error)
{
	struct cursor block = { bytes, bytes + header->inflated_bytes, false };
	struct decoder *decoder = xreallocarray(NULL, 1, sizeof(*decoder));
	bool accepted = true;

	memset(decoder, 0, offsetof(struct decoder, times_ns));
	decoder->recording = recording;
	decoder->error = error;
	decoder->base_ns = header->base_ns;
	while (accepted && block.at < block.end) {
		const uint64_t type = take_varint(&block);
		struct cursor section = take_sized(&block);

		if (type == VPDX_SECTION_TEXT)
			accepted = decode_text(decoder, &section);
		else if (type == VPDX_SECTION_STREAM)
			accepted = decode_stream(decoder, &section);
		else if (type == VPDX_SECTION_TABLE)
			accepted = decode_table(decoder, &section);
		if (accepted && (block.overrun || section.overrun))
			accepted =
				vpd_fail(error, "a section runs past its end");
	}
	totals->inflated_bytes += header->inflated_bytes;
	totals->rows += decoder->row_count;
	totals->cells += decoder->cell_count;
	free(decoder->texts);
	free(decoder);
	return accepted;
}
