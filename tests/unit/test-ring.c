/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/recorder/collector.h"
#include "capture/recorder/thread-state.h"
#include "tests/unit/seeded.h"

#define SURFACE_KEY (1U << RING_KEY_KIND_BITS | VPD_STREAM_SURFACE)
#define NOW_NS (1000 * NS_PER_S)
#define FILE_BYTES (RING_HEADER_BYTES + RING_MIN_BYTES)

struct rig {
	FILE *file;
	struct ring_reader reader;
	uint32_t head;
};

static void
rig_init(struct rig *rig, uint32_t start)
{
	rig->file = tmpfile();
	assert_int_equal(ftruncate(fileno(rig->file), FILE_BYTES), 0);
	assert_true(ring_reader_init(&rig->reader, fileno(rig->file),
				     RING_MIN_BYTES));
	rig->head = rig->reader.tail = rig->reader.header->head = start;
}

static void
rig_finish(struct rig *rig)
{
	ring_reader_finish(&rig->reader);
	fclose(rig->file);
}

static uint8_t *
byte_at(struct rig *rig, uint32_t position)
{
	return (uint8_t *)rig->reader.header + RING_HEADER_BYTES +
	       position % RING_MIN_BYTES;
}

static void
put_number(struct rig *rig, int64_t number)
{
	struct {
		struct ring_record record;
		int64_t cell;
		uint32_t id;
		uint32_t padding;
	} whole = { { .size = sizeof(whole), .table = 1, .count = 1 },
		    number,
		    VPD_TIME,
		    0 };
	uint8_t bytes[sizeof(whole)];

	whole.record.check =
		ring_check(rig->head, &whole.record, &whole.cell, &whole.id);
	memcpy(bytes, &whole, sizeof(whole));
	for (size_t i = 0; i < sizeof(whole); i++)
		*byte_at(rig, rig->head++) = bytes[i];
	rig->reader.header->head = rig->head;
}

static void
one_wrong_byte_loses_at_most_its_record(void **state)
{
	uint64_t seed = 1;

	for (int trial = 0; trial < 500; trial++) {
		/* Over the end of the memory, and of the 32-bit positions. */
		const uint32_t start = UINT32_MAX - 199;
		struct hook_row row;
		struct rig rig;
		int64_t count = 0, last = 0;

		rig_init(&rig, start);
		for (int64_t number = 1; number <= 10; number++)
			put_number(&rig, number * 1000);
		*byte_at(&rig, start + (uint32_t)seeded_below(
					       &seed, rig.head - start)) ^=
			(uint8_t)(1 + seeded_below(&seed, 255));
		ring_reader_refresh(&rig.reader);
		for (; ring_reader_next(&rig.reader, &row); count++) {
			assert_true(row.cells[0].number > last);
			assert_int_equal(row.cells[0].number % 1000, 0);
			last = row.cells[0].number;
		}
		assert_int_equal(count, rig.reader.garbled ? 9 : 10);
		rig_finish(&rig);
	}
}

static void
a_false_head_never_replays_old_records(void **state)
{
	struct hook_row row;
	struct rig rig;

	rig_init(&rig, 0);
	for (int i = 0; i < 1000; i++) {
		put_number(&rig, i);
		ring_reader_refresh(&rig.reader);
		assert_true(ring_reader_next(&rig.reader, &row));
	}
	for (int64_t step = -4000; step <= 4000; step += 8000) {
		rig.reader.header->head = (uint32_t)(rig.head + step);
		rig.reader.garbled = false;
		ring_reader_refresh(&rig.reader);
		assert_false(ring_reader_next(&rig.reader, &row));
		assert_true(rig.reader.garbled);
	}
	rig_finish(&rig);
}

static void
only_a_file_of_the_stated_size_is_a_ring(void **state)
{
	struct ring_reader reader;
	struct rig rig;
	int pipe_fds[2];

	rig_init(&rig, 0);
	assert_false(ring_reader_init(&reader, fileno(rig.file),
				      2 * RING_MIN_BYTES));
	assert_false(ring_reader_init(&reader, fileno(rig.file), 0));
	assert_int_equal(pipe(pipe_fds), 0);
	assert_false(ring_reader_init(&reader, pipe_fds[0], RING_MIN_BYTES));
	close(pipe_fds[0]);
	close(pipe_fds[1]);
	rig_finish(&rig);
}

/* Each of these would make the whole file unreadable, or mislead its reader. */
static void
rows_that_make_no_sense_are_refused(void **state)
{
	static const struct {
		int table;
		uint32_t key;
		uint32_t id;
		int64_t value;
		bool taken;
	} cases[] = {
		{ VPD_TABLE_FRAMES, SURFACE_KEY, VPD_ELAPSED, 5, true },
		{ VPD_TABLE_FRAMES, SURFACE_KEY, VPD_ELAPSED, INT64_MAX,
		  false },
		{ VPD_TABLE_FRAMES, SURFACE_KEY, VPD_TIME, -1, false },
		{ VPD_TABLE_FRAMES, SURFACE_KEY, VPD_TIME, 2 * NOW_NS, false },
		{ VPD_TABLE_FRAMES, SURFACE_KEY, VPD_FRAME, INT64_MAX, false },
		{ VPD_TABLE_FRAMES, SURFACE_KEY, VPD_NAME, 0, false },
		{ VPD_TABLE_FRAMES, SURFACE_KEY, 0xffffffff, 0, false },
		{ VPD_TABLE_FRAMES, RING_KEY_KIND_MASK, VPD_CPU, 0, false },
		{ 999, SURFACE_KEY, VPD_CPU, 0, false },
		{ RING_PROPERTY, SURFACE_KEY, VPD_CPU, 0, false },
	};
	struct collector collector = { .batch = vpd_recording_create(),
				       .last_frame = INT64_MAX };
	struct recorded_process process = { .name = (char[]){ "test" } };

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct hook_row row;

		hook_row_init(&row, (enum vpd_table_kind)cases[i].table,
			      cases[i].key, NOW_NS);
		hook_row_add(&row, cases[i].id, cases[i].value);
		assert_int_equal(collector_take_row(&collector, &process, 1,
						    &row, NOW_NS),
				 cases[i].taken);
	}
	assert_int_equal(collector.frames_kept, 1);
	free(process.streams);
	vpd_recording_destroy(collector.batch);
}

static void
surfaces_past_the_limit_get_one_note(void **state)
{
	struct collector collector = { .batch = vpd_recording_create(),
				       .keeps_every_stream = true,
				       .last_frame = INT64_MAX };
	struct recorded_process process = { .name = (char[]){ "test" } };

	collector.batch->highest_id = VPD_MAX_STREAMS - 100;
	for (uint32_t i = 1; i <= 200; i++) {
		struct hook_row row;

		hook_row_init(&row, VPD_TABLE_FRAMES,
			      i << RING_KEY_KIND_BITS | VPD_STREAM_SURFACE,
			      NOW_NS);
		collector_take_row(&collector, &process, 1, &row, NOW_NS);
	}
	assert_non_null(
		vpd_recording_add_stream(collector.batch, VPD_STREAM_GPU));
	assert_true(collector.batch->highest_id < VPD_MAX_STREAMS);
	assert_true(vpd_recording_lost_frames(collector.batch));
	/* The note, and the mark of the loss. */
	assert_int_equal(vpd_table_rows(vpd_stream_table(
				 vpd_recording_system(collector.batch),
				 VPD_TABLE_EVENTS)),
			 2);
	free(process.streams);
	vpd_recording_destroy(collector.batch);
}

static void
surfaces_whose_closing_was_lost_are_forgotten_in_time(void **state)
{
	struct recorded_process process = { .name = (char[]){ "test" } };
	struct collector collector = {
		.batch = vpd_recording_create(),
		.last_frame = INT64_MAX,
		.processes = (struct recorded_process *[]){ &process },
		.process_count = 1,
	};
	const uint32_t count = 2000;

	for (uint32_t i = 1; i <= count; i++) {
		const int64_t now_ns = NOW_NS + i * NS_PER_S;
		struct hook_row row;

		hook_row_init(&row, VPD_TABLE_FRAMES,
			      i << RING_KEY_KIND_BITS | VPD_STREAM_SURFACE,
			      now_ns);
		collector_take_row(&collector, &process, 1, &row, now_ns);
		collector_check(&collector, now_ns);
		vpd_recording_clear_rows(collector.batch);
	}
	assert_in_range(collector.batch->stream_count, 512, 514);
	assert_non_null(vpd_recording_stream(collector.batch, count));
	free(process.streams);
	vpd_recording_destroy(collector.batch);
}

static void
kernel_functions_stand_in_for_hidden_system_calls(void **state)
{
	assert_int_equal(thread_state_from_wchan("futex_wait_queue_me"),
			 VPD_THREAD_LOCK);
	assert_int_equal(thread_state_from_wchan("poll_schedule_timeout"),
			 VPD_THREAD_EVENT_LOOP);
	assert_int_equal(thread_state_from_wchan("hrtimer_nanosleep"),
			 VPD_THREAD_TIMER);
	assert_int_equal(thread_state_from_wchan("sleep_on_page_killable"),
			 VPD_THREAD_IO);
	assert_int_equal(thread_state_from_wchan("drm_wait_one_vblank"),
			 VPD_THREAD_DISPLAY);
	assert_int_equal(thread_state_from_wchan("schedule"),
			 VPD_THREAD_UNKNOWN);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_wrong_byte_loses_at_most_its_record),
		cmocka_unit_test(a_false_head_never_replays_old_records),
		cmocka_unit_test(only_a_file_of_the_stated_size_is_a_ring),
		cmocka_unit_test(rows_that_make_no_sense_are_refused),
		cmocka_unit_test(surfaces_past_the_limit_get_one_note),
		cmocka_unit_test(
			surfaces_whose_closing_was_lost_are_forgotten_in_time),
		cmocka_unit_test(
			kernel_functions_stand_in_for_hidden_system_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
