/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "tests/unit/seeded.h"
#include "vpd/alloc.h"
#include "vpd/vpdx-layout.h"

#define BLOCKS 4
#define FRAMES_PER_BLOCK 20

static struct vpd_error error;

static struct vpd_recording *
load_bytes(const void *bytes, size_t size)
{
	const int fd = memfd_create("recording", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	struct vpd_recording *recording;

	assert_int_equal(write(fd, bytes, size), size);
	recording = vpd_load(path, &error);
	free(path);
	close(fd);
	return recording;
}

static const struct vpd_table *
frames_of(const struct vpd_recording *recording)
{
	return vpd_stream_table(vpd_recording_stream(recording, 1),
				VPD_TABLE_FRAMES);
}

/* Each style leads to another predictor, scale or packing. */
static int64_t
random_cell(uint64_t *seed, int64_t style, int64_t row)
{
	switch (style) {
	case 0:
		return 7;
	case 1:
		return row * 3000 + seeded_below(seed, 3) * 1000;
	case 2:
		return (int64_t)seeded_next(seed);
	case 3:
		return seeded_below(seed, 900) ? VPD_NONE : -row;
	case 4:
		return seeded_below(seed, 2) ? INT64_MAX : INT64_MAX - 254;
	case 5:
		return seeded_below(seed, 256) - 100;
	default:
		return row > 4500 ? seeded_below(seed, 70000) : VPD_NONE;
	}
}

static void
check_round_trip(uint64_t first_seed, int64_t rows)
{
	struct vpd_recording *written = vpd_recording_create();
	struct vpd_stream *stream =
		vpd_recording_add_stream(written, VPD_STREAM_SURFACE);
	struct vpd_recording *back;
	uint64_t seed = first_seed;
	char *bytes;
	size_t size;
	FILE *file = open_memstream(&bytes, &size);

	for (int64_t row = 0; row < rows; row++) {
		struct vpd_table *table = vpd_stream_add_row(
			stream, VPD_TABLE_FRAMES, NS_PER_S + row * 16666667);
		char *name = xasprintf("%0*d", row % 64 ? 1 : 5000, (int)row);

		vpd_table_set(table, VPD_ELAPSED, 16666667);
		vpd_table_set(table, VPD_NAME,
			      vpd_recording_intern(written, name));
		free(name);
		for (uint32_t style = 0; style < 7; style++)
			vpd_table_set(table, 0x7e0001 + style,
				      random_cell(&seed, style, row));
	}
	assert_true(vpdx_write(written, file));
	fclose(file);
	back = load_bytes(bytes, size);
	assert_non_null(back);
	assert_true(back->complete);
	assert_int_equal(vpd_table_rows(frames_of(back)), rows);

	seed = first_seed;
	for (int64_t row = 0; row < rows; row++) {
		const struct vpd_table *table = frames_of(back);

		assert_int_equal(vpd_table_get(table, VPD_TIME, row),
				 NS_PER_S + row * 16666667);
		assert_int_equal(vpd_table_get(table, VPD_ELAPSED, row),
				 16666667);
		assert_int_equal(strtol(vpd_recording_cell_text(back, table,
								VPD_NAME, row),
					NULL, 10),
				 row);
		for (uint32_t style = 0; style < 7; style++)
			assert_int_equal(
				vpd_table_get(table, 0x7e0001 + style, row),
				random_cell(&seed, style, row));
	}
	free(bytes);
	vpd_recording_destroy(written);
	vpd_recording_destroy(back);
}

static void
every_value_comes_back(void **state)
{
	static const int64_t sizes[] = { 1, 2, 2047, 2048, 2049, 4097, 9000 };

	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++)
		check_round_trip(i, sizes[i]);
}

/* A file as the recorder writes it. `ends` gets where each block ends. */
static struct vpdx_bytes
record_blocks(size_t ends[BLOCKS])
{
	struct vpdx_encoder *encoder = vpdx_encoder_create(true);
	struct vpd_recording *batch = vpd_recording_create();
	struct vpd_stream *stream =
		vpd_recording_add_stream(batch, VPD_STREAM_SURFACE);
	struct vpdx_bytes file = { 0 };
	int64_t frame = 0;

	vpd_stream_set(stream, VPD_KEY_PROCESS, "dashboard");
	vpdx_put(&file, vpdx_signature, VPDX_SIGNATURE_BYTES);
	for (size_t block = 0; block < BLOCKS; block++) {
		const uint8_t *bytes;
		size_t size;

		for (int i = 0; i < FRAMES_PER_BLOCK; i++, frame++)
			vpd_table_set(
				vpd_stream_add_row(stream, VPD_TABLE_FRAMES,
						   NS_PER_S + frame * 16666667),
				VPD_FRAME, frame);
		bytes = vpdx_encode(
			encoder, batch,
			(block == 0 ? VPDX_BLOCK_FIRST : 0) |
				(block == BLOCKS - 1 ? VPDX_BLOCK_LAST : 0),
			&size);
		vpdx_put(&file, bytes, size);
		ends[block] = file.size;
		vpd_recording_clear_rows(batch);
	}
	vpd_recording_destroy(batch);
	vpdx_encoder_destroy(encoder);
	return file;
}

static void
expect_blocks(const uint8_t *bytes, size_t size, size_t blocks, bool complete)
{
	struct vpd_recording *recording = load_bytes(bytes, size);

	assert_non_null(recording);
	assert_int_equal(vpd_table_rows(frames_of(recording)),
			 blocks * FRAMES_PER_BLOCK);
	assert_int_equal(recording->complete, complete);
	assert_string_equal(vpd_stream_get(vpd_recording_stream(recording, 1),
					   VPD_KEY_PROCESS, ""),
			    "dashboard");
	vpd_recording_destroy(recording);
}

static void
a_file_cut_at_any_byte_gives_every_whole_block(void **state)
{
	size_t ends[BLOCKS];
	const struct vpdx_bytes file = record_blocks(ends);
	size_t whole = 0;

	for (size_t size = 1; size <= file.size; size++) {
		whole += size == ends[whole];
		if (whole > 0) {
			expect_blocks(file.data, size, whole,
				      size == file.size);
		} else {
			assert_null(load_bytes(file.data, size));
			assert_non_null(
				strstr(error.message, "no whole block"));
		}
	}
	free(file.data);
}

static void
a_damaged_byte_loses_only_its_block(void **state)
{
	size_t ends[BLOCKS];
	const struct vpdx_bytes file = record_blocks(ends);

	for (size_t at = 0; at < file.size; at++) {
		file.data[at] ^= 0x10;
		expect_blocks(file.data, file.size,
			      at < VPDX_SIGNATURE_BYTES ? BLOCKS : BLOCKS - 1,
			      false);
		file.data[at] ^= 0x10;
	}
	free(file.data);
}

static void
missing_bytes_lose_only_their_block(void **state)
{
	for (int whole_block = 0; whole_block <= 1; whole_block++) {
		size_t ends[BLOCKS];
		const struct vpdx_bytes file = record_blocks(ends);
		const size_t from = whole_block ? ends[0] : ends[1] - 9;

		memmove(file.data + from, file.data + ends[1],
			file.size - ends[1]);
		expect_blocks(file.data, file.size - (ends[1] - from),
			      BLOCKS - 1, false);
		free(file.data);
	}
}

static struct vpd_recording *
load_payload(struct vpdx_header header, const uint8_t *payload, size_t size)
{
	uint8_t block[256];
	uLongf stored = sizeof(block) - VPDX_HEADER_BYTES;

	assert_int_equal(
		compress(block + VPDX_HEADER_BYTES, &stored, payload, size),
		Z_OK);
	header.flags = VPDX_BLOCK_FIRST | VPDX_BLOCK_LAST;
	header.stored_bytes = (uint32_t)stored;
	header.inflated_bytes += (uint32_t)size;
	header.stored_crc =
		(uint32_t)crc32(0, block + VPDX_HEADER_BYTES, (uInt)stored);
	vpdx_header_pack(&header, block);
	return load_bytes(block, VPDX_HEADER_BYTES + stored);
}

/* Written out from docs/internals/vpdx.md. */
static const uint8_t later_release[] = {
	9,    2,    0xaa, 0xbb,     /* an unknown section */
	2,    2,    1,    1,        /* stream 1, a surface */
	3,    3,    1,    99,   1,  /* an unknown table */
	3,    21,   1,    1,    3,  /* three frames */
	0,    0x0a, 2,    0,    20, /* TIME by trend, in us: 0, 10, 20 */
	5,    0x40, 1,    2,        /* an unknown coding */
	0x80, 0x80, 0x80, 0x78, 0,  3, 2, 4, 6, /* an unknown id of our own */
};

static void
what_a_later_release_adds_is_skipped(void **state)
{
	struct vpd_recording *recording =
		load_payload((struct vpdx_header){ .version = 1, .base_ns = 5 },
			     later_release, sizeof(later_release));

	assert_non_null(recording);
	assert_int_equal(frames_of(recording)->column_count, 1);
	assert_int_equal(vpd_table_get(frames_of(recording), VPD_TIME, 2),
			 20005);
	vpd_recording_destroy(recording);
}

static void
limits_and_newer_versions_are_named(void **state)
{
	static const struct {
		struct vpdx_header header;
		const char *message;
	} cases[] = {
		{ { .version = 2 }, "format version 2" },
		{ { .version = 1, .inflated_bytes = 16U << 20 },
		  "limit of 16 MiB" },
		{ { .version = 1, .inflated_bytes = 1 }, "stated size" },
		{ { .version = 1, .base_ns = INT64_MAX / 2 },
		  "limit of 73 years" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		assert_null(load_payload(cases[i].header, later_release,
					 sizeof(later_release)));
		assert_non_null(strstr(error.message, cases[i].message));
	}
}

static void
sorting_keeps_rows_whole_and_stable(void **state)
{
	struct vpd_table *table = vpd_table_create(VPD_TABLE_EVENTS);
	int64_t times[5000];
	uint64_t seed = 3;

	for (size_t row = 0; row < ARRAY_LENGTH(times); row++) {
		times[row] = seeded_below(&seed, 300);
		vpd_table_add_row(table);
		vpd_table_set(table, VPD_TIME, times[row]);
		vpd_table_set(table, VPD_COUNT, (int64_t)row);
	}
	vpd_table_sort(table);
	for (size_t row = 1; row < ARRAY_LENGTH(times); row++) {
		const int64_t before = vpd_table_get(table, VPD_COUNT, row - 1);
		const int64_t origin = vpd_table_get(table, VPD_COUNT, row);

		assert_int_equal(vpd_table_get(table, VPD_TIME, row),
				 times[origin]);
		assert_true(
			times[before] < times[origin] ||
			(times[before] == times[origin] && before < origin));
	}
	vpd_table_destroy(table);
}

static void
a_summary_counts_each_cell_of_every_packing(void **state)
{
	const size_t chunk = VPD_CHUNK_ROWS;
	struct vpd_column column = { 0 };
	struct vpd_column_summary summary;

	/* A chunk of sevens, an empty one, one that counts up, and a tail. */
	for (size_t row = 0; row < chunk; row++)
		vpd_column_set(&column, row, 7);
	for (size_t row = 0; row < chunk + 5; row++)
		vpd_column_set(&column, 2 * chunk + row, (int64_t)row);

	summary = vpd_column_summarise(&column, chunk - 10, 2 * chunk + 4);
	assert_int_equal(summary.count, 14);
	assert_int_equal(summary.sum, 70 + 0 + 1 + 2 + 3);
	assert_int_equal(summary.lowest, 0);
	assert_int_equal(summary.highest, 7);
	assert_int_equal(summary.highest_row, chunk - 10);
	summary = vpd_column_summarise(&column, 3, SIZE_MAX);
	assert_int_equal(summary.count, 2 * chunk + 2);
	assert_int_equal(summary.highest_row, 3 * chunk + 4);
	assert_int_equal(vpd_column_summarise(&column, 3, 5).count, 2);
	assert_int_equal(vpd_column_summarise(&column, chunk, 2 * chunk).count,
			 0);
	vpd_column_finish(&column);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_value_comes_back),
		cmocka_unit_test(
			a_file_cut_at_any_byte_gives_every_whole_block),
		cmocka_unit_test(a_damaged_byte_loses_only_its_block),
		cmocka_unit_test(missing_bytes_lose_only_their_block),
		cmocka_unit_test(what_a_later_release_adds_is_skipped),
		cmocka_unit_test(limits_and_newer_versions_are_named),
		cmocka_unit_test(sorting_keeps_rows_whole_and_stable),
		cmocka_unit_test(a_summary_counts_each_cell_of_every_packing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
