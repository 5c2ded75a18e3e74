/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/input.h"
#include "vpd/vpdx-layout.h"

#define MAX_DAMAGE_NOTES 10U

struct reader {
	struct vpd_input *input;
	struct vpd_recording *recording;
	void (*on_block)(const struct vpdx_block_info *block,
			 struct vpd_recording *recording, void *data);
	void *data;

	struct vpdx_bytes window;
	size_t at;       /* in the window */
	uint64_t offset; /* of that byte in the file */
	struct vpdx_bytes inflated;

	struct vpdx_totals totals;
	uint64_t good_until; /* where the last whole block ended */
	uint64_t wasted_bytes;
	uint64_t block_count;
	uint32_t next_sequence;
	unsigned int damage_count;
	bool ended;
};

/* The next `size` bytes, or NULL if the file ends first. */
static const uint8_t *
peek(struct reader *reader, size_t size)
{
	struct vpdx_bytes *window = &reader->window;

	while (window->size - reader->at < size) {
		if (window->data && reader->at > window->size / 2) {
			window->size -= reader->at;
			memmove(window->data, window->data + reader->at,
				window->size);
			reader->at = 0;
		}
		if (!vpd_input_next(reader->input))
			return NULL;
		vpdx_put(window, reader->input->bytes, reader->input->size);
	}
	return window->data + reader->at;
}

static void
skip(struct reader *reader, size_t size)
{
	reader->at += size;
	reader->offset += size;
}

/* Whether this piece of damage still gets a note of its own. */
static bool
count_damage(struct reader *reader)
{
	reader->recording->complete = false;
	return reader->damage_count++ < MAX_DAMAGE_NOTES;
}

static void
report_skipped(struct reader *reader, const char *what)
{
	const struct vpdx_block_info info = {
		.offset = reader->good_until,
		.size = reader->offset - reader->good_until,
		.damaged = true,
	};

	if (count_damage(reader))
		vpd_recording_note(reader->recording, VPD_NONE,
				   "The file is %s: %" PRIu64
				   " bytes from offset %" PRIu64
				   " could not be read. Every whole block was.",
				   what, info.size, info.offset);
	if (reader->on_block)
		reader->on_block(&info, reader->recording, reader->data);
}

static bool
check_totals(const struct vpdx_totals *totals, uint64_t file_bytes,
	     struct vpd_error *error)
{
	if (totals->inflated_bytes <=
		    VPD_FREE_INFLATED_BYTES + file_bytes * VPD_MAX_INFLATION &&
	    totals->rows <=
		    VPDX_FREE_ROWS + file_bytes * VPDX_MAX_ROWS_PER_BYTE &&
	    totals->cells <=
		    VPDX_MAX_BLOCK_CELLS + file_bytes * VPDX_MAX_CELLS_PER_BYTE)
		return true;
	return vpd_fail(
		error,
		"past the limit of %u rows, %u cells or %d inflated bytes for each byte of the file",
		VPDX_MAX_ROWS_PER_BYTE, VPDX_MAX_CELLS_PER_BYTE,
		VPD_MAX_INFLATION);
}

static bool
accept_block(struct reader *reader, const struct vpdx_header *header,
	     const uint8_t *stored, struct vpd_error *error)
{
	const struct vpdx_block_info info = {
		.offset = reader->offset,
		.size = VPDX_HEADER_BYTES + header->stored_bytes,
		.sequence = header->sequence,
		.flags = header->flags,
	};
	uint8_t *inflated =
		vpdx_reserve(&reader->inflated, header->inflated_bytes + 1);
	uLongf size = header->inflated_bytes;
	struct vpd_error cause = { "it does not inflate to its stated size" };

	if (reader->offset > reader->good_until)
		report_skipped(reader, "damaged");
	else if (header->sequence != reader->next_sequence &&
		 !(header->flags & VPDX_BLOCK_FIRST) && count_damage(reader))
		vpd_recording_note(
			reader->recording, VPD_NONE,
			"Blocks are missing from the file before block %" PRIu32
			".",
			header->sequence);

	if (uncompress(inflated, &size, stored, header->stored_bytes) != Z_OK ||
	    size != header->inflated_bytes ||
	    !vpdx_decode(inflated, header, reader->recording, &reader->totals,
			 &cause) ||
	    !check_totals(&reader->totals,
			  (uint64_t)gzoffset(reader->input->file), &cause))
		return vpd_fail(error, "the block at offset %" PRIu64 ": %s",
				reader->offset, cause.message);

	skip(reader, (size_t)info.size);
	reader->good_until = reader->offset;
	reader->block_count++;
	reader->next_sequence = header->sequence + 1;
	reader->ended = header->flags & VPDX_BLOCK_LAST;
	if (reader->on_block)
		reader->on_block(&info, reader->recording, reader->data);
	return true;
}

/* Takes the block whose header is next, or steps past it if it is damaged. */
static bool
read_block(struct reader *reader, const struct vpdx_header *header,
	   struct vpd_error *error)
{
	const uint8_t *block;

	if (header->version != VPDX_VERSION)
		return vpd_fail(
			error,
			"it has format version %u, and this release reads %u; use a newer vivscope",
			header->version, VPDX_VERSION);
	if (MAX(header->stored_bytes, header->inflated_bytes) >
	    VPDX_MAX_BLOCK_BYTES)
		return vpd_fail(error,
				"the block at offset %" PRIu64
				" is past the limit of %u MiB",
				reader->offset, VPDX_MAX_BLOCK_BYTES >> 20);

	block = peek(reader, VPDX_HEADER_BYTES + header->stored_bytes);
	if (block && crc32(0, block + VPDX_HEADER_BYTES,
			   header->stored_bytes) == header->stored_crc)
		return accept_block(reader, header, block + VPDX_HEADER_BYTES,
				    error);

	/*
	 * A block that was cut short has whole ones inside its stated length.
	 * Look there, unless that makes the work outgrow the file.
	 */
	reader->wasted_bytes += block ? header->stored_bytes : 0;
	if (block &&
	    reader->wasted_bytes > reader->offset * 4 + VPDX_MAX_BLOCK_BYTES)
		skip(reader, header->stored_bytes);
	skip(reader, VPDX_MARKER_BYTES);
	return true;
}

static bool
read_to_end(struct reader *reader, struct vpd_error *error)
{
	const uint8_t *bytes = peek(reader, VPDX_SIGNATURE_BYTES);
	struct vpdx_header header;

	if (bytes && memcmp(bytes, vpdx_signature, VPDX_SIGNATURE_BYTES) == 0)
		skip(reader, VPDX_SIGNATURE_BYTES);
	reader->good_until = reader->offset;

	while ((bytes = peek(reader, VPDX_HEADER_BYTES))) {
		if (!vpdx_header_unpack(&header, bytes))
			skip(reader, 1);
		else if (!read_block(reader, &header, error))
			return false;
	}
	if (reader->input->failed && !reader->input->damaged)
		return vpd_fail(error, "%s", reader->input->error.message);
	if (reader->block_count == 0)
		return vpd_fail(
			error,
			"the recording is cut or damaged, and holds no whole block");

	skip(reader, reader->window.size - reader->at);
	if (reader->offset > reader->good_until)
		report_skipped(reader, "cut or damaged at its end");
	else if (!reader->ended && count_damage(reader))
		vpd_recording_note(
			reader->recording, VPD_NONE,
			"The file has no end record: it was cut, or the recorder was killed or is still running.");
	if (reader->damage_count > MAX_DAMAGE_NOTES)
		vpd_recording_note(reader->recording, VPD_NONE,
				   "The file is damaged in %u more places.",
				   reader->damage_count - MAX_DAMAGE_NOTES);
	return true;
}

bool
vpdx_read_blocks(gzFile file, struct vpd_recording *recording,
		 void (*on_block)(const struct vpdx_block_info *block,
				  struct vpd_recording *recording, void *data),
		 void *data, struct vpd_error *error)
{
	struct reader reader = {
		.input = vpd_input_create(file),
		.recording = recording,
		.on_block = on_block,
		.data = data,
	};
	const bool was_read = read_to_end(&reader, error);

	free(reader.input);
	free(reader.window.data);
	free(reader.inflated.data);
	return was_read;
}

static bool
read_vpdx(gzFile file, struct vpd_recording *recording, struct vpd_error *error)
{
	return vpdx_read_blocks(file, recording, NULL, NULL, error);
}

/* Any block header will do, so that damage at the start loses no more. */
static bool
recognise_vpdx(const uint8_t *head, size_t size)
{
	struct vpdx_header header;

	if (memcmp(head, vpdx_signature, MIN(size, VPDX_SIGNATURE_BYTES)) == 0)
		return true;
	for (size_t at = 0; at + VPDX_HEADER_BYTES <= size; at++) {
		if (vpdx_header_unpack(&header, head + at))
			return true;
	}
	return false;
}

static const struct vpd_format vpdx_format = {
	.name = "vpdx",
	.recognise = recognise_vpdx,
	.read = read_vpdx,
};
VPD_FORMAT(vpdx_format);
