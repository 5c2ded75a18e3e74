/* SPDX-License-Identifier: MIT */
/* What the analysis makes of the looks at an application's threads. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "report/analysis/system/activity.h"
#include "tests/unit/seeded.h"

#define MS(ms) ((int64_t)(ms)*NS_PER_MS)
#define assert_near_ms(ns, ms, error_ms)                                       \
	assert_in_range(ns, MS((ms) - (error_ms)), MS((ms) + (error_ms)))

enum {
	RENDER = 100,
	WORKER,
	CRUNCHER,
	OTHER_PROCESS = 200,
	RECORDER = 300,
};

struct sight {
	enum vpd_thread_state state;
	enum vpd_thread_rest rest;
	int wait;
};

static const struct sight running = { VPD_THREAD_RUNNING, VPD_REST_HELD, 0 },
			  swapping = { VPD_THREAD_DISPLAY, VPD_REST_IN_SWAP,
				       0 },
			  resting = { VPD_THREAD_EVENT_LOOP, VPD_REST_IN_LOOP,
				      1 },
			  not_yet_resting = { VPD_THREAD_EVENT_LOOP,
					      VPD_REST_HELD, 1 },
			  reading = { VPD_THREAD_IO, VPD_REST_HELD, 2 };

struct run {
	struct vpd_recording *recording;
	struct vpd_stream *surface;
	struct activity *activity;
	int swap_ms;
	int round_ms;
	int since_ms;
};

static void
swap_at(struct run *run, int ms)
{
	struct vpd_table *table =
		vpd_stream_add_row(run->surface, VPD_TABLE_FRAMES, MS(ms));

	vpd_table_set(table, VPD_TID, RENDER);
	vpd_table_set(table, VPD_ELAPSED, MS(ms - run->swap_ms));
	vpd_table_set(table, VPD_IN_SWAP, MS(4));
	vpd_table_set(table, VPD_CPU, MS(12));
	run->swap_ms = ms;
}

static struct vpd_table *
add_row(struct run *run, enum vpd_table_kind kind, int ms, int elapsed_ms,
	int pid)
{
	struct vpd_table *table =
		vpd_recording_add_row(run->recording, kind, MS(ms));

	vpd_table_set(table, VPD_ELAPSED, MS(elapsed_ms));
	vpd_table_set(table, VPD_PID, pid);
	return table;
}

static void
add_role(struct run *run, int tid, enum vpd_thread_role role, int cpu_ms)
{
	struct vpd_table *table =
		add_row(run, VPD_TABLE_THREAD_ROLES, 1000, 160, RENDER);

	vpd_table_set(table, VPD_DRAWER_PID, RENDER);
	vpd_table_set(table, VPD_TID, tid);
	vpd_table_set(table, VPD_KIND, role);
	vpd_table_set(table, VPD_COUNT, 10);
	vpd_table_set(table, VPD_CPU, MS(10 * cpu_ms));
	vpd_table_set(table, VPD_NICE, 5);
}

static void
next_round(struct run *run, int since_ms, int ms)
{
	run->since_ms = since_ms;
	run->round_ms = ms;
}

static void
see(struct run *run, int tid, struct sight sight, int cpu_ms, int runqueue_ms)
{
	struct vpd_table *table =
		add_row(run, VPD_TABLE_THREADS, run->round_ms,
			run->round_ms - run->since_ms, RENDER);

	vpd_table_set(table, VPD_DRAWER_PID, RENDER);
	vpd_table_set(table, VPD_TID, tid);
	vpd_table_set(table, VPD_THREAD_STATE, sight.state);
	vpd_table_set(table, VPD_THREAD_REST, sight.rest);
	vpd_table_set(table, VPD_THREAD_WAIT, sight.wait);
	vpd_table_set(table, VPD_CPU, MS(cpu_ms));
	vpd_table_set(table, VPD_RUNQUEUE, MS(runqueue_ms));
}

/* Frames of 16 ms with 12 ms of work, the last at 1000 ms. */
static int
set_up(void **state)
{
	struct run *run = calloc(1, sizeof(*run));

	run->recording = vpd_recording_create();
	run->surface =
		vpd_recording_add_stream(run->recording, VPD_STREAM_SURFACE);
	vpd_stream_set(run->surface, VPD_KEY_PID, "%d", RENDER);
	vpd_stream_set(vpd_recording_system(run->recording),
		       VPD_KEY_RECORDER_PID, "%d", RECORDER);
	run->swap_ms = 824;
	while (run->swap_ms < 1000)
		swap_at(run, run->swap_ms + 16);
	add_role(run, RENDER, VPD_ROLE_FRAME, 12);
	*state = run;
	return 0;
}

static int
tear_down(void **state)
{
	struct run *run = *state;

	activity_destroy(run->activity);
	vpd_recording_destroy(run->recording);
	free(run);
	return 0;
}

static const struct activity *
analyse(struct run *run)
{
	activity_destroy(run->activity);
	vpd_recording_sort(run->recording);
	run->activity = activity_create(run->recording);
	return run->activity;
}

/* No look falls inside the render thread's 6 ms of sleep. */
static struct activity_segment
follow_short_sleep(struct run *run, int worker_ms)
{
	struct activity_holders holders;

	add_role(run, CRUNCHER, VPD_ROLE_BYSTANDER, 16);
	for (int ms = 983; ms < 1060; ms += 16) {
		next_round(run, ms - 16, ms);
		see(run, RENDER, swapping, 10, 0);
		see(run, CRUNCHER, running, 16, 0);
		see(run, WORKER, resting, ms == 1015 ? worker_ms : 0, 0);
	}
	swap_at(run, 1032);
	activity_follow(analyse(run), run->surface, MS(1000), MS(1018), MS(6),
			&holders);
	assert_int_equal(holders.count, 1);
	assert_int_equal(holders.segments[0].ns, MS(6));
	return holders.segments[0];
}

static void
test_a_short_job_is_the_workers_and_not_the_bystanders(void **state)
{
	const struct activity_segment segment = follow_short_sleep(*state, 6);

	assert_int_equal(segment.tid, WORKER);
	assert_int_equal(segment.kind, ACTIVITY_COMPUTING);
}

static void
test_usual_work_beside_a_short_wait_is_not_charged(void **state)
{
	struct activity_segment segment;

	add_role(*state, WORKER, VPD_ROLE_FRAME, 5);
	segment = follow_short_sleep(*state, 5);
	assert_int_equal(segment.tid, RENDER);
	assert_int_equal(segment.kind, ACTIVITY_NOT_SEEN);
}

/* The kernel adds a running thread's time late, here all at the end. */
static void
test_a_tap_begins_when_the_thread_woke(void **state)
{
	struct run *run = *state;
	struct activity_spells gap;

	next_round(run, 4980, 4996);
	see(run, RENDER, resting, 0, 0);
	for (int ms = 5012; ms <= 5204; ms += 16) {
		next_round(run, ms - 16, ms);
		see(run, RENDER, running, ms == 5204 ? 200 : 0, 0);
	}
	swap_at(run, 5204);
	gap = activity_spells(analyse(run), run->surface, MS(1000), MS(5204));
	assert_int_equal(gap.count, 2);
	assert_int_equal(gap.spells[0].rest, ACTIVITY_AT_REST);
	assert_int_equal(gap.spells[1].rest, ACTIVITY_HELD);
	assert_near_ms(gap.spells[1].end_ns - gap.spells[1].start_ns, 200, 0);
	free(gap.spells);
}

static enum activity_rest
rest_at_end(struct run *run, int end_ms)
{
	const struct activity_spells gap = activity_spells(
		analyse(run), run->surface, MS(1000), MS(end_ms));
	const enum activity_rest rest = gap.spells[gap.count - 1].rest;

	free(gap.spells);
	return rest;
}

static void
test_a_loop_that_is_learned_late_counts_from_the_start(void **state)
{
	struct run *run = *state;

	next_round(run, 1000, 1300);
	see(run, RENDER, not_yet_resting, 0, 0);
	assert_int_equal(rest_at_end(run, 1300), ACTIVITY_HELD);
	next_round(run, 8990, 9000);
	see(run, RENDER, resting, 0, 0);
	assert_int_equal(rest_at_end(run, 1300), ACTIVITY_AT_REST);
}

static void
test_a_doubted_wait_is_no_rest_while_no_rounds_are_kept(void **state)
{
	const struct sight doubted = { VPD_THREAD_LOCK, VPD_REST_NOT_KNOWN, 3 };
	struct run *run = *state;

	next_round(run, 1000, 1050);
	see(run, RENDER, doubted, 0, 0);
	next_round(run, 1380, 1400);
	see(run, RENDER, doubted, 0, 0);
	assert_int_equal(rest_at_end(run, 1300), ACTIVITY_REST_NOT_KNOWN);
}

static void
test_only_a_frame_thread_holds_a_gap(void **state)
{
	struct run *run = *state;
	struct activity_holders holders;

	next_round(run, 990, 1000);
	see(run, RENDER, resting, 0, 0);
	see(run, WORKER, reading, 0, 0);
	next_round(run, 1000, 1100);
	see(run, RENDER, resting, 0, 0);
	assert_int_equal(rest_at_end(run, 1100), ACTIVITY_AT_REST);
	add_role(run, WORKER, VPD_ROLE_FRAME, 0);
	assert_int_equal(rest_at_end(run, 1100), ACTIVITY_HELD);
	activity_follow(run->activity, run->surface, MS(1000), MS(1100),
			VPD_NONE, &holders);
	assert_int_equal(holders.segments[0].tid, WORKER);
	assert_int_equal(holders.segments[0].kind, ACTIVITY_IO);
}

static struct activity_rival
rival_for_30_ms(struct run *run)
{
	return activity_rival(analyse(run), run->surface, MS(1000), MS(1048),
			      MS(30));
}

static void
test_a_rival_must_explain_the_wait(void **state)
{
	struct run *run = *state;
	struct vpd_table *table;

	next_round(run, 1000, 1048);
	see(run, RENDER, running, 12, 30);
	swap_at(run, 1048);
	vpd_table_set(add_row(run, VPD_TABLE_PROCESSES, 1048, 48, RECORDER),
		      VPD_CPU, MS(10));
	assert_int_equal(rival_for_30_ms(run).kind, ACTIVITY_RIVAL_NOT_KNOWN);
	vpd_table_set(
		add_row(run, VPD_TABLE_PROCESSES, 1048, 48, OTHER_PROCESS),
		VPD_CPU, MS(40));
	assert_int_equal(rival_for_30_ms(run).id, OTHER_PROCESS);
	assert_int_equal(rival_for_30_ms(run).waiter_nice, 5);
	table = add_row(run, VPD_TABLE_EVENTS, 1048, 48, RENDER);
	vpd_table_set(table, VPD_KIND, VPD_EVENT_THROTTLED);
	vpd_table_set(table, VPD_COUNT, MS(28));
	assert_int_equal(rival_for_30_ms(run).kind, ACTIVITY_RIVAL_QUOTA);
}

static void
add_random_rounds(struct run *run, uint64_t *seed)
{
	for (int ms = 1000; ms < 9000;) {
		const int since_ms =
			ms + (seeded_below(seed, 9) == 0 ? 300 : 0);

		ms = since_ms + 1 + (int)seeded_below(seed, 30);
		next_round(run, since_ms, ms);
		for (int tid = RENDER; tid < RENDER + 9; tid++) {
			const struct sight sight = {
				(enum vpd_thread_state)seeded_below(seed, 13),
				(enum vpd_thread_rest)seeded_below(seed, 5),
				(int)seeded_below(seed, 3)
			};

			if (seeded_below(seed, 2))
				see(run, tid, sight,
				    (int)seeded_below(seed, 30) - 5,
				    (int)seeded_below(seed, 9));
		}
		if (seeded_below(seed, 4) == 0)
			swap_at(run, ms);
	}
}

static void
test_every_moment_is_told_once_whatever_the_rows(void **state)
{
	struct run *run = *state;
	uint64_t seed = 15;

	for (int tid = WORKER; tid < RENDER + 9; tid++)
		add_role(run, tid, (enum vpd_thread_role)(tid % 4), tid % 3);
	add_random_rounds(run, &seed);
	analyse(run);
	for (int i = 0; i < 2000; i++) {
		const int64_t start_ns = seeded_below(&seed, MS(9000));
		const int64_t end_ns =
			start_ns + 1 + seeded_below(&seed, MS(700));
		const int64_t asleep_ns =
			seeded_below(&seed, end_ns - start_ns);
		const struct activity_spells gap = activity_spells(
			run->activity, run->surface, start_ns, end_ns);
		struct activity_holders holders;
		int64_t at_ns = start_ns, sum_ns = 0;

		for (size_t s = 0; s < gap.count; s++) {
			assert_int_equal(gap.spells[s].start_ns, at_ns);
			at_ns = gap.spells[s].end_ns;
		}
		assert_int_equal(at_ns, end_ns);
		free(gap.spells);
		activity_follow(run->activity, run->surface, start_ns, end_ns,
				asleep_ns, &holders);
		for (size_t s = 0; s < holders.count; s++) {
			assert_true(holders.segments[s].ns > 0);
			assert_true(holders.segments[s].tid % 4 <
				    VPD_ROLE_BYSTANDER);
			sum_ns += holders.segments[s].ns;
		}
		assert_int_equal(sum_ns, asleep_ns);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_short_job_is_the_workers_and_not_the_bystanders),
		TEST(test_usual_work_beside_a_short_wait_is_not_charged),
		TEST(test_a_tap_begins_when_the_thread_woke),
		TEST(test_a_loop_that_is_learned_late_counts_from_the_start),
		TEST(test_a_doubted_wait_is_no_rest_while_no_rounds_are_kept),
		TEST(test_only_a_frame_thread_holds_a_gap),
		TEST(test_a_rival_must_explain_the_wait),
		TEST(test_every_moment_is_told_once_whatever_the_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
