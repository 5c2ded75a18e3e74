/* SPDX-License-Identifier: MIT */
/* The GPU scheduler's binary trace, in the layout that real kernels give. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "capture/sysfs.h"
#include "capture/system/sched-trace.h"

#define MAX_JOBS 2048
#define PAGE_BYTES 4096
#define LOST_EVENTS 0x80000000U
#define RECORD_WORDS 4U

static struct sched_trace trace;
static struct sched_job jobs[MAX_JOBS];
static size_t job_count;

static void
keep_job(void *user, const struct sched_job *job)
{
	(void)user;
	assert_true(job_count < MAX_JOBS);
	jobs[job_count++] = *job;
}

static void
start_kernel(const char *kernel)
{
	static const char *const events[] = { "drm_sched_job", "drm_run_job",
					      "drm_sched_process_job" };
	char text[PAGE_BYTES];

	trace = (struct sched_trace){ .on_job = keep_job };
	job_count = 0;
	assert_true(sysfs_read(text, sizeof(text),
			       "fixtures/ftrace/%s/header_page", kernel));
	trace.page_data = trace_format_field(text, "data");
	for (int step = 0; step < SCHED_STEP_COUNT; step++) {
		assert_true(sysfs_read(text, sizeof(text),
				       "fixtures/ftrace/%s/%s", kernel,
				       events[step]));
		assert_true(sched_trace_set_format(
			&trace, (enum sched_step)step, text));
	}
}

static int
start_trace(void **state)
{
	start_kernel("6.1");
	return 0;
}

/* A 32-bit kernel's page. */
static void
add_page(uint32_t time_us, uint32_t flags, const uint32_t *words,
	 uint32_t bytes)
{
	uint32_t page[PAGE_BYTES / 4] = { time_us * 1000, 0, flags | bytes };

	memcpy(page + 3, words, bytes);
	sched_trace_add_page(&trace, (const uint8_t *)page, sizeof(page));
}

static uint32_t
id_of(enum sched_step step)
{
	return (uint32_t)trace.formats[step].id;
}

/* The end of a job has its fence one word earlier than the others. */
static void
event(enum sched_step step, uint32_t tid, uint32_t time_us, uint32_t fence)
{
	const uint32_t words[] = { RECORD_WORDS, id_of(step), tid,
				   step == SCHED_DONE ? fence : 0,
				   step == SCHED_DONE ? 0 : fence };

	add_page(time_us, 0, words, sizeof(words));
}

static void
submit(uint32_t tid, uint32_t time_us, uint32_t fence)
{
	event(SCHED_QUEUED, tid, time_us, fence);
	event(SCHED_RUN, 111, time_us + 10, fence);
}

static void
done(uint32_t time_us, uint32_t fence)
{
	event(SCHED_DONE, 0, time_us, fence);
}

static void
assert_job(size_t index, int tid, int64_t start_us, int64_t done_us)
{
	sched_trace_flush(&trace);
	assert_true(index < job_count);
	assert_int_equal(jobs[index].tid, tid);
	assert_int_equal(jobs[index].start_ns, start_us * NS_PER_US);
	assert_int_equal(jobs[index].done_ns, done_us * NS_PER_US);
}

static void
time_in_the_ring_is_not_counted_twice(void **state)
{
	submit(10, 1000, 0xaa);
	submit(20, 1100, 0xbb);
	done(5000, 0xaa);
	done(7000, 0xbb);
	assert_job(0, 10, 1010, 5000);
	assert_job(1, 20, 5000, 7000);
}

static void
jobs_of_one_interrupt_end_in_ring_order(void **state)
{
	submit(10, 1000, 0xaa);
	submit(20, 2000, 0xbb);
	done(30000, 0xbb);
	done(30003, 0xaa);
	assert_job(0, 10, 1010, 30000);
	assert_job(1, 20, 30000, 30000);
	assert_int_equal(job_count, 2);
}

static void
a_job_from_before_tracing_still_holds_the_core(void **state)
{
	event(SCHED_RUN, 111, 900, 0xaa);
	submit(20, 1000, 0xbb);
	done(5000, 0xaa);
	done(6000, 0xbb);
	assert_job(0, 20, 5000, 6000);
	assert_int_equal(job_count, 1);
}

static void
another_cores_job_does_not_hold_this_one(void **state)
{
	submit(10, 1000, 0xaa);
	done(3000, 0xbb);
	done(5000, 0xaa);
	assert_job(0, 10, 1010, 5000);
}

static void
a_reused_pointer_is_a_new_job(void **state)
{
	submit(10, 1000, 0xaa);
	submit(30, 4000, 0xaa);
	done(5000, 0xaa);
	assert_job(0, 30, 4010, 5000);
	assert_int_equal(job_count, 1);
}

static void
cpus_are_read_in_any_order(void **state)
{
	done(5000, 0xaa);
	event(SCHED_RUN, 111, 1010, 0xaa);
	event(SCHED_QUEUED, 10, 1000, 0xaa);
	assert_job(0, 10, 1010, 5000);
}

static void
jobs_across_lost_events_are_dropped(void **state)
{
	const uint32_t words[] = { 3, id_of(SCHED_DONE), 0, 0xbb };

	submit(10, 1000, 0xaa);
	sched_trace_flush(&trace);
	add_page(900000, LOST_EVENTS, words, sizeof(words));
	submit(10, 2000, 0xbb);
	done(900010, 0xaa);
	submit(20, 901000, 0xcc);
	done(902000, 0xcc);
	assert_job(0, 20, 901010, 902000);
	assert_int_equal(job_count, 1);
	assert_int_equal(trace.overruns, 1);
}

static void
jobs_that_never_end_make_room(void **state)
{
	for (uint32_t i = 0; i < 3 * SCHED_TRACE_PENDING; i++)
		submit(10, 1000 + 20 * i, 0x1000 + i);
	submit(20, 90000, 0xaa);
	done(91000, 0xaa);
	assert_job(0, 20, 90010, 91000);
}

static void
every_kind_of_entry_keeps_the_time(void **state)
{
	/* clang-format off */
	const uint32_t words[] = {
		31 | 2000000 << 5, 0,                            /* it is 2 ms */
		29 | 1000 << 5, 12, 0, 0,                        /* dropped */
		30 | 3272 << 5, 1,                               /* 134.221 ms on */
		0 | 5000 << 5, 16, id_of(SCHED_DONE), 0, 0xaa,   /* with a length */
	};
	/* clang-format on */

	submit(10, 1000, 0xaa);
	add_page(7, 0, words, sizeof(words));
	assert_job(0, 10, 1010, 2000 + 1 + 134221 + 5);
	assert_int_equal(trace.unreadable_count, 0);
}

static void
what_is_not_understood_is_counted(void **state)
{
	const uint32_t unknown[] = { 3, 1, 0, 0xaa };
	const uint32_t too_short[] = { 2, id_of(SCHED_DONE), 0 };
	const uint32_t cut[] = { 9, id_of(SCHED_DONE), 0, 0xaa };

	add_page(1, 0, unknown, sizeof(unknown));
	add_page(2, 0, too_short, sizeof(too_short));
	add_page(3, 0, cut, sizeof(cut));
	add_page(4, 2 * PAGE_BYTES, cut, 0);
	assert_int_equal(trace.unreadable_count, 4);
	assert_int_equal(trace.event_count, 0);
}

/* The figures come from the kernel's own text of the same events. */
static void
check_real_trace(const char *kernel, size_t count, int64_t busy_us)
{
	char path[64];
	uint8_t page[PAGE_BYTES];
	int64_t busy_ns = 0;
	FILE *file;

	start_kernel(kernel);
	snprintf(path, sizeof(path), "fixtures/ftrace/%s/trace_pipe_raw",
		 kernel);
	file = fopen(path, "r");
	assert_non_null(file);
	while (fread(page, sizeof(page), 1, file) == 1)
		sched_trace_add_page(&trace, page, sizeof(page));
	fclose(file);
	sched_trace_flush(&trace);
	for (size_t i = 0; i < job_count; i++)
		busy_ns += jobs[i].done_ns - jobs[i].start_ns;
	assert_int_equal(trace.unreadable_count, 0);
	assert_int_equal(job_count, count);
	/* The text is rounded to microseconds. */
	assert_in_range(busy_ns / NS_PER_US, busy_us - (int64_t)count,
			busy_us + (int64_t)count);
}

static void
real_traces_with_the_name_as_a_pointer_and_as_text(void **state)
{
	check_real_trace("5.10", 40, 82556);
	check_real_trace("6.1", 40, 82903);
}

#define TRACE_TEST(name) cmocka_unit_test_setup(name, start_trace)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TRACE_TEST(time_in_the_ring_is_not_counted_twice),
		TRACE_TEST(jobs_of_one_interrupt_end_in_ring_order),
		TRACE_TEST(a_job_from_before_tracing_still_holds_the_core),
		TRACE_TEST(another_cores_job_does_not_hold_this_one),
		TRACE_TEST(a_reused_pointer_is_a_new_job),
		TRACE_TEST(cpus_are_read_in_any_order),
		TRACE_TEST(jobs_across_lost_events_are_dropped),
		TRACE_TEST(jobs_that_never_end_make_room),
		TRACE_TEST(every_kind_of_entry_keeps_the_time),
		TRACE_TEST(what_is_not_understood_is_counted),
		cmocka_unit_test(
			real_traces_with_the_name_as_a_pointer_and_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
