/* SPDX-License-Identifier: MIT */
/* The kernel's text: scheduler tracepoints and DRM fdinfo. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "capture/system/fdinfo-text.h"
#include "capture/system/sched-trace.h"
#include "tests/unit/seeded.h"
#include "vpd/alloc.h"
#include "vpd/column.h"

#define RING "130000.gpu"
#define MAX_JOBS 2048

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

static int
start_trace(void **state)
{
	trace = (struct sched_trace){ .ring = RING, .on_job = keep_job };
	job_count = 0;
	return 0;
}

static void
feed(const char *text)
{
	sched_trace_feed(&trace, text, strlen(text));
}

static void
event(const char *thread, int tid, int time_us, const char *name,
      const char *fence, const char *ring)
{
	char *line = xasprintf("%16s-%-7d [001] d.h.. %5d.%06d: %s: ", thread,
			       tid, time_us / 1000000, time_us % 1000000, name);
	char *fields =
		ring ? xasprintf(
			       "entity=b27fed4d, id=3, fence=%s, ring=%s, job count:0, hw job count:0\n",
			       fence, ring)
		     : xasprintf("fence=%s signaled\n", fence);

	feed(line);
	feed(fields);
	free(line);
	free(fields);
}

static void
submit(int tid, int time_us, const char *fence, const char *ring)
{
	event("app", tid, time_us, "drm_sched_job", fence, ring);
	event(ring, 111, time_us + 10, "drm_run_job", fence, ring);
}

static void
done(int time_us, const char *fence)
{
	event("<idle>", 0, time_us, "drm_sched_process_job", fence, NULL);
}

static void
assert_job(size_t index, int tid, int64_t start_us, int64_t done_us)
{
	assert_true(index < job_count);
	assert_int_equal(jobs[index].tid, tid);
	assert_int_equal(jobs[index].start_ns, start_us * NS_PER_US);
	assert_int_equal(jobs[index].done_ns, done_us * NS_PER_US);
}

static void
time_in_the_ring_is_not_counted_twice(void **state)
{
	submit(10, 1000, "aa", RING);
	submit(20, 1100, "bb", RING);
	done(5000, "aa");
	done(7000, "bb");
	assert_job(0, 10, 1010, 5000);
	assert_job(1, 20, 5000, 7000);
}

static void
jobs_of_one_interrupt_end_in_ring_order(void **state)
{
	submit(10, 1000, "aa", RING);
	submit(20, 2000, "bb", RING);
	done(30000, "bb");
	done(30003, "aa");
	assert_int_equal(job_count, 2);
	assert_job(0, 10, 1010, 30000);
	assert_job(1, 20, 30000, 30000);
}

static void
a_job_from_before_tracing_still_holds_the_core(void **state)
{
	event(RING, 111, 900, "drm_run_job", "aa", RING);
	submit(20, 1000, "bb", RING);
	done(5000, "aa");
	done(6000, "bb");
	assert_int_equal(job_count, 1);
	assert_job(0, 20, 5000, 6000);
}

static void
a_reused_pointer_is_a_new_job_even_on_another_core(void **state)
{
	submit(10, 1000, "aa", RING);
	submit(20, 2000, "aa", "134000.gpu");
	done(3000, "aa");
	submit(30, 4000, "aa", RING);
	done(5000, "aa");
	assert_int_equal(job_count, 1);
	assert_job(0, 30, 4010, 5000);
}

static void
jobs_across_lost_events_are_dropped(void **state)
{
	submit(10, 1000, "aa", RING);
	feed("CPU:0 [LOST 312 EVENTS]\n");
	done(900000, "aa");
	assert_int_equal(job_count, 0);
	assert_int_equal(trace.overruns, 1);
}

static void
unhashed_pointers_join_nothing(void **state)
{
	submit(10, 1000, "(ptrval)", RING);
	done(2000, "(ptrval)");
	assert_int_equal(job_count, 0);
}

static void
a_thread_name_cannot_pass_for_fields(void **state)
{
	event("a-9 1.000001: x", 77, 1000, "drm_sched_job", "aa", RING);
	event(RING, 111, 1010, "drm_run_job", "aa", RING);
	done(2000, "aa");
	assert_job(0, 77, 1010, 2000);
	assert_string_equal(jobs[0].thread, "a-9 1.000001: x");
}

static void
jobs_that_never_end_make_room(void **state)
{
	for (int i = 0; i < 3 * SCHED_TRACE_PENDING; i++) {
		char fence[16];

		snprintf(fence, sizeof(fence), "%08x", i);
		submit(10, 1000 + 20 * i, fence, RING);
	}
	submit(20, 90000, "aa", RING);
	done(91000, "aa");
	assert_job(0, 20, 90010, 91000);
}

static void
an_overlong_line_loses_only_itself(void **state)
{
	submit(10, 1000, "aa", RING);
	for (int i = 0; i < SCHED_TRACE_LINE_BYTES; i++)
		feed("long");
	feed("\n");
	done(2000, "aa");
	assert_job(0, 10, 1010, 2000);
}

/* The figures come from a separate pass over the file with awk. */
static void
a_real_trace_in_pieces_of_any_size(void **state)
{
	FILE *file = fopen("fixtures/ftrace/etnaviv-6.1.txt", "r");
	int64_t busy_ns = 0;
	uint64_t seed = 1;
	char bytes[300];
	size_t size;

	assert_non_null(file);
	trace.ring = "4ff00000.gpu";
	while ((size = fread(bytes, 1, 1 + seeded_below(&seed, sizeof(bytes)),
			     file)))
		sched_trace_feed(&trace, bytes, size);
	fclose(file);
	for (size_t i = 0; i < job_count; i++) {
		assert_string_equal(jobs[i].thread, "kmscube");
		busy_ns += jobs[i].done_ns - jobs[i].start_ns;
	}
	assert_int_equal(job_count, 7);
	assert_int_equal(busy_ns, 23151 * NS_PER_US);
	assert_job(0, 140, 41212604, 41213053);
}

static void
fdinfo_of_etnaviv_has_memory_and_no_time(void **state)
{
	struct drm_usage usage;

	assert_true(drm_usage_parse(
		"pos:\t0\ndrm-driver:\tetnaviv\ndrm-client-id:\t4\n"
		"drm-total-memory:\t12 MiB\ndrm-shared-memory:\t4 MiB\n"
		"drm-resident-memory:\t9000 KiB",
		&usage));
	assert_int_equal(usage.client_id, 4);
	assert_int_equal(usage.memory_bytes, 9000 * 1024);
	assert_true(usage.engine_ns == VPD_NONE);
	assert_false(drm_usage_parse("pos:\t0\nflags:\t02\n", &usage));
}

static void
fdinfo_counts_the_3d_engine_and_every_region(void **state)
{
	struct drm_usage usage;

	assert_true(drm_usage_parse(
		"drm-client-id:\t7\ndrm-engine-video:\t999 ns\n"
		"drm-engine-render:\t25662044495 ns\n"
		"drm-engine-capacity-video:\t2\ndrm-total-cycles-rcs:\t55555\n"
		"drm-total-system0:\t4096\ndrm-total-local0:\t1 KiB\n"
		"drm-total-stolen:\t99999999999999999999 MiB\n",
		&usage));
	assert_int_equal(usage.engine_ns, INT64_C(25662044495));
	assert_int_equal(usage.memory_bytes, 5120);
}

#define TRACE_TEST(name) cmocka_unit_test_setup(name, start_trace)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TRACE_TEST(time_in_the_ring_is_not_counted_twice),
		TRACE_TEST(jobs_of_one_interrupt_end_in_ring_order),
		TRACE_TEST(a_job_from_before_tracing_still_holds_the_core),
		TRACE_TEST(a_reused_pointer_is_a_new_job_even_on_another_core),
		TRACE_TEST(jobs_across_lost_events_are_dropped),
		TRACE_TEST(unhashed_pointers_join_nothing),
		TRACE_TEST(a_thread_name_cannot_pass_for_fields),
		TRACE_TEST(jobs_that_never_end_make_room),
		TRACE_TEST(an_overlong_line_loses_only_itself),
		TRACE_TEST(a_real_trace_in_pieces_of_any_size),
		cmocka_unit_test(fdinfo_of_etnaviv_has_memory_and_no_time),
		cmocka_unit_test(fdinfo_counts_the_3d_engine_and_every_region),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
