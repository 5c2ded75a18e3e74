/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/vpdx-layout.h"

/* A block is closed once it passes these, well inside the readers' limits. */
#define BLOCK_BYTES (256U << 10)
#define BLOCK_CELLS (1U << 20)
#define SECTION_CELLS (128U << 10)
#define STEP_BYTES 1024U /* compressed at once */
#define MAX_PROPERTY_BYTES 4096U
#define BLOCKS_BETWEEN_DESCRIPTIONS 32U
#define MAX_NOT_MEASURED 64U

struct vpdx_encoder {
	bool round_to_us;
	uint32_t sequence;
	struct vpd_recording *not_measured; /* to repeat */
	struct vpdx_bytes output;
	void (*between_steps)(void *data);
	void *between_steps_data;

	/* The block being built. */
	const struct vpd_recording *batch;
	uint8_t flags;
	struct vpdx_bytes payload;
	struct vpdx_bytes section;
	size_t cell_count;
	int64_t base_ns;
	const struct vpd_stream *defined;
	/* For each text of the batch, 1 + its number among all texts written.
	 */
	size_t *text_numbers;
	size_t texts_written;
	size_t texts_before_block;

	int64_t times_ns[VPDX_MAX_SECTION_ROWS];
	int64_t cells[VPDX_MAX_SECTION_ROWS];
};

struct vpdx_encoder *
vpdx_encoder_create(bool round_to_us)
{
	struct vpdx_encoder *encoder = xcalloc(1, sizeof(*encoder));

	encoder->round_to_us = round_to_us;
	encoder->not_measured = vpd_recording_create();
	encoder->base_ns = VPD_NONE;
	return encoder;
}

void
vpdx_encoder_destroy(struct vpdx_encoder *encoder)
{
	if (!encoder)
		return;
	vpd_recording_destroy(encoder->not_measured);
	free(encoder->output.data);
	free(encoder->payload.data);
	free(encoder->section.data);
	free(encoder);
}

void
vpdx_encoder_call_between_steps(struct vpdx_encoder *encoder,
				void (*function)(void *data), void *data)
{
	encoder->between_steps = function;
	encoder->between_steps_data = data;
}

static void
end_step(const struct vpdx_encoder *encoder)
{
	if (encoder->between_steps)
		encoder->between_steps(encoder->between_steps_data);
}

/* With room for the worst case, only a lack of memory can fail it. */
static uLong
deflate_payload(const struct vpdx_encoder *encoder, uint8_t *stored, uLong room)
{
	z_stream stream = { .next_in = encoder->payload.data,
			    .avail_out = (uInt)room };
	int status = deflateInit(&stream, Z_DEFAULT_COMPRESSION);

	stream.next_out = stored;
	while (status == Z_OK) {
		const size_t left = encoder->payload.size - stream.total_in;

		stream.avail_in = (uInt)MIN(left, STEP_BYTES);
		end_step(encoder);
		status = deflate(&stream,
				 left > STEP_BYTES ? Z_NO_FLUSH : Z_FINISH);
	}
	if (status != Z_STREAM_END)
		out_of_memory();
	deflateEnd(&stream);
	return stream.total_out;
}

static void
close_block(struct vpdx_encoder *encoder)
{
	uLongf size = compressBound(encoder->payload.size);
	uint8_t *block =
		vpdx_reserve(&encoder->output, VPDX_HEADER_BYTES + size);
	uint8_t *stored = block + VPDX_HEADER_BYTES;

	size = deflate_payload(encoder, stored, size);
	vpdx_header_pack(
		&(struct vpdx_header){
			.version = VPDX_VERSION,
			.flags = encoder->flags,
			.sequence = encoder->sequence++,
			.stored_bytes = (uint32_t)size,
			.inflated_bytes = (uint32_t)encoder->payload.size,
			.stored_crc = (uint32_t)crc32(0, stored, (uInt)size),
			.base_ns = encoder->base_ns == VPD_NONE
					   ? 0
					   : encoder->base_ns,
		},
		block);
	encoder->output.size += VPDX_HEADER_BYTES + size;

	encoder->flags = 0;
	encoder->payload.size = 0;
	encoder->cell_count = 0;
	encoder->base_ns = VPD_NONE;
	encoder->defined = NULL;
	encoder->texts_before_block = encoder->texts_written;
}

static void
close_block_if_full(struct vpdx_encoder *encoder)
{
	if (encoder->payload.size > BLOCK_BYTES ||
	    encoder->cell_count > BLOCK_CELLS)
		close_block(encoder);
}

static void
put_sized(struct vpdx_bytes *bytes, const void *data, size_t size)
{
	vpdx_put_varint(bytes, size);
	vpdx_put(bytes, data, size);
}

static void
close_section(struct vpdx_encoder *encoder, enum vpdx_section type)
{
	vpdx_put_varint(&encoder->payload, type);
	put_sized(&encoder->payload, encoder->section.data,
		  encoder->section.size);
	encoder->section.size = 0;
}

/* What a block must say for its rows to be of use on their own. */
static bool
identifies_stream(const char *key)
{
	static const char *const keys[] = {
		VPD_KEY_PROCESS, VPD_KEY_PID,   VPD_KEY_SURFACE,
		VPD_KEY_CORE,    VPD_KEY_MODEL, VPD_KEY_DRIVER,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (strcmp(keys[i], key) == 0)
			return true;
	}
	return false;
}

static void
put_stream(struct vpdx_encoder *encoder, const struct vpd_stream *stream,
	   bool in_full)
{
	vpdx_put_varint(&encoder->section, stream->id);
	vpdx_put_varint(&encoder->section, stream->kind);
	for (size_t i = 0; i < stream->property_count; i++) {
		const struct vpd_property *property = &stream->properties[i];

		if (!in_full && !identifies_stream(property->key))
			continue;
		put_sized(&encoder->section, property->key,
			  strnlen(property->key, MAX_PROPERTY_BYTES));
		put_sized(&encoder->section, property->value,
			  strnlen(property->value, MAX_PROPERTY_BYTES));
	}
	close_section(encoder, VPDX_SECTION_STREAM);
	encoder->defined = stream;
}

/* The text's number in this block, which gets the text if it lacks it. */
static int64_t
text_number(struct vpdx_encoder *encoder, int64_t cell)
{
	const char *text = vpd_recording_text(encoder->batch, cell);

	if (!text)
		return VPD_NONE;
	if (encoder->text_numbers[cell] <= encoder->texts_before_block) {
		vpdx_put_varint(&encoder->payload, VPDX_SECTION_TEXT);
		put_sized(&encoder->payload, text,
			  strnlen(text, VPD_MAX_TEXT_BYTES));
		encoder->text_numbers[cell] = ++encoder->texts_written;
	}
	return (int64_t)(encoder->text_numbers[cell] - 1 -
			 encoder->texts_before_block);
}

static enum vpd_unit
unit_of(const struct vpd_column *column)
{
	const struct vpd_counter *counter = vpd_counter_by_id(column->id);

	return counter ? counter->unit : VPD_UNIT_COUNT;
}

/* Writes the texts of as many rows as fit a section, and returns how many. */
static size_t
put_texts(struct vpdx_encoder *encoder, const struct vpd_table *table,
	  size_t first)
{
	const struct vpd_column *texts[VPD_MAX_COLUMNS];
	size_t count = MIN(VPDX_MAX_SECTION_ROWS, table->row_count - first);
	size_t text_count = 0;

	count = MIN(count, SECTION_CELLS / MAX(table->column_count, 1));
	for (size_t i = 0; i < MIN(table->column_count, VPD_MAX_COLUMNS); i++) {
		if (unit_of(table->columns[i]) == VPD_UNIT_TEXT)
			texts[text_count++] = table->columns[i];
	}
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < text_count; i++)
			text_number(encoder,
				    vpd_column_get(texts[i], first + row));
		if (encoder->payload.size > BLOCK_BYTES)
			return row + 1;
	}
	return count;
}

/* Fills `cells`, and returns whether any of them was measured. */
static bool
load_cells(struct vpdx_encoder *encoder, const struct vpd_table *table,
	   const struct vpd_column *column, size_t first, size_t count)
{
	const enum vpd_unit unit = unit_of(column);
	const bool rounded =
		encoder->round_to_us && unit == VPD_UNIT_NS &&
		(column->id == VPD_TIME || (table->kind != VPD_TABLE_CALLS &&
					    table->kind != VPD_TABLE_DRAWS));
	bool measured = false;

	for (size_t row = 0; row < count; row++) {
		int64_t value = vpd_column_get(column, first + row);

		if (unit == VPD_UNIT_TEXT)
			value = text_number(encoder, value);
		else if (rounded && value > 0 && value < VPD_MAX_TIME_NS)
			value = (value + NS_PER_US / 2) / NS_PER_US * NS_PER_US;
		encoder->cells[row] = value;
		measured = measured || value != VPD_NONE;
	}
	return measured;
}

static void
rebase_times(struct vpdx_encoder *encoder, size_t count)
{
	for (size_t row = 0; row < count; row++) {
		const int64_t time_ns = encoder->cells[row];

		if (encoder->base_ns == VPD_NONE)
			encoder->base_ns = time_ns;
		encoder->times_ns[row] =
			time_ns == VPD_NONE
				? VPD_NONE
				: (int64_t)((uint64_t)time_ns -
					    (uint64_t)encoder->base_ns);
	}
}

static size_t
put_rows(struct vpdx_encoder *encoder, const struct vpd_stream *stream,
	 const struct vpd_table *table, size_t first)
{
	const struct vpd_column *time = vpd_table_column(table, VPD_TIME);
	const size_t count = put_texts(encoder, table, first);
	struct vpdx_bytes *section = &encoder->section;
	const int64_t *times_ns = NULL;
	uint32_t previous_id = 0;

	vpdx_put_varint(section, stream->id);
	vpdx_put_varint(section, table->kind);
	vpdx_put_varint(section, count);
	/* TIME goes first, since other columns may be predicted from it. */
	if (time && load_cells(encoder, table, time, first, count)) {
		rebase_times(encoder, count);
		times_ns = encoder->times_ns;
		vpdx_put_varint(section, 0);
		vpdx_put_column(section, times_ns, count, NULL, false);
	}
	for (size_t i = 0; i < table->column_count; i++) {
		const struct vpd_column *column = table->columns[i];

		if (column == time || column->id == 0 ||
		    !load_cells(encoder, table, column, first, count))
			continue;
		vpdx_put_varint(section, column->id - previous_id);
		vpdx_put_column(section, encoder->cells, count, times_ns,
				unit_of(column) == VPD_UNIT_TEXT);
		previous_id = column->id;
		end_step(encoder);
	}
	close_section(encoder, VPDX_SECTION_TABLE);
	encoder->cell_count += count * MAX(table->column_count, 1);
	return count;
}

static void
put_stream_and_tables(struct vpdx_encoder *encoder, struct vpd_stream *stream,
		      bool first_block, bool describe)
{
	bool described = first_block || stream->properties_changed ||
			 (describe && stream->id == VPD_SYSTEM_STREAM);

	close_block_if_full(encoder);
	if (described)
		put_stream(encoder, stream, true);
	stream->properties_changed = false;

	for (size_t i = 0; i < stream->table_count; i++) {
		const struct vpd_table *table = stream->tables[i];

		for (size_t row = 0; row < table->row_count;) {
			close_block_if_full(encoder);
			if (encoder->defined != stream)
				put_stream(encoder, stream,
					   describe && !described);
			described = true;
			row += put_rows(encoder, stream, table, row);
		}
	}
}

static void
copy_not_measured(struct vpd_recording *to, const struct vpd_recording *from,
		  size_t count)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(from), VPD_TABLE_NOT_MEASURED);

	for (size_t row = 0; row < MIN(count, vpd_table_rows(table)); row++)
		vpd_recording_not_measured(
			to, vpd_recording_cell_text(from, table, VPD_NAME, row),
			vpd_recording_cell_text(from, table, VPD_DETAIL, row),
			vpd_recording_cell_text(from, table, VPD_FIX, row));
}

static void
repeat_not_measured(struct vpdx_encoder *encoder, struct vpd_recording *batch,
		    bool describe)
{
	const size_t known = vpd_table_rows(
		vpd_stream_table(vpd_recording_system(encoder->not_measured),
				 VPD_TABLE_NOT_MEASURED));

	copy_not_measured(encoder->not_measured, batch,
			  MAX_NOT_MEASURED - known);
	if (describe)
		copy_not_measured(batch, encoder->not_measured, known);
}

const uint8_t *
vpdx_encode(struct vpdx_encoder *encoder, struct vpd_recording *batch,
	    unsigned int flags, size_t *size)
{
	const bool first_block = flags & VPDX_BLOCK_FIRST;
	const bool describe =
		first_block ||
		encoder->sequence % BLOCKS_BETWEEN_DESCRIPTIONS == 1;

	repeat_not_measured(encoder, batch, describe);
	encoder->batch = batch;
	encoder->output.size = 0;
	encoder->flags = flags & VPDX_BLOCK_FIRST;
	encoder->text_numbers = xcalloc(batch->text_count, sizeof(size_t));
	for (size_t i = 0; i < batch->stream_count; i++)
		put_stream_and_tables(encoder, batch->streams[i], first_block,
				      describe);
	encoder->flags |= flags & VPDX_BLOCK_LAST;
	close_block(encoder);
	free(encoder->text_numbers);

	*size = encoder->output.size;
	return encoder->output.data;
}

bool
vpdx_write(struct vpd_recording *recording, FILE *file)
{
	struct vpdx_encoder *encoder = vpdx_encoder_create(false);
	size_t size;
	const uint8_t *blocks = vpdx_encode(
		encoder, recording,
		VPDX_BLOCK_FIRST | (recording->complete ? VPDX_BLOCK_LAST : 0),
		&size);
	const bool written =
		fwrite(vpdx_signature, VPDX_SIGNATURE_BYTES, 1, file) == 1 &&
		fwrite(blocks, size, 1, file) == 1;

	vpdx_encoder_destroy(encoder);
	return written;
}
