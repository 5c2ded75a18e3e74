/* SPDX-License-Identifier: MIT */
/* Which wait the recorder takes for a thread's event loop. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "capture/recorder/event-loop.h"
#include "vpd/util.h"

#define POLL(bits, count, on)                                                  \
	{                                                                      \
		.state = VPD_THREAD_EVENT_LOOP, .site = {                      \
			WAIT_POLL,                                             \
			0x100,                                                 \
			bits,                                                  \
			count,                                                 \
			on                                                     \
		}                                                              \
	}

static const struct thread_state
	toolkit = POLL(0x18, 2, WAIT_ON_EVENTS | WAIT_ON_SOCKET),
	toolkit_grown = POLL(0x118, 3, WAIT_ON_EVENTS | WAIT_ON_SOCKET),
	its_socket = POLL(0x10, 1, WAIT_ON_SOCKET),
	bus_call = POLL(0x200, 1, WAIT_ON_EVENTS),
	child_pipes = POLL(0xc00, 2, WAIT_ON_FILE),
	nap = { .state = VPD_THREAD_TIMER,
		.site = { .form = WAIT_SLEEP, .stack = 0x200 } },
	other_sleep = { .state = VPD_THREAD_TIMER,
			.site = { .form = WAIT_SLEEP, .stack = 0x180 } },
	mutex = { .state = VPD_THREAD_LOCK,
		  .site = { .form = WAIT_PLAIN,
			    .stack = 0x200,
			    .object = 0x5000 } },
	condition = { .state = VPD_THREAD_LOCK,
		      .site = { .form = WAIT_CONDITION,
				.stack = 0x200,
				.object = 0x6028 } },
	its_second_word = { .state = VPD_THREAD_LOCK,
			    .site = { .form = WAIT_CONDITION,
				      .stack = 0x200,
				      .object = 0x602c } };

struct subject {
	struct event_loop loop;
	struct loop_look look;
	uint8_t number;
};

/* It enters the wait, and is looked at every 10 ms. Gives the last answer. */
static enum vpd_thread_rest
stay(struct subject *subject, const struct thread_state *wait, int ms)
{
	enum vpd_thread_rest rest = VPD_REST_NOT_KNOWN;

	for (int at = 0; at <= ms; at += 10) {
		subject->look.now_ns += 10 * NS_PER_MS;
		subject->look.asleep_ns = at * NS_PER_MS;
		rest = event_loop_judge(&subject->loop, wait, &subject->look,
					&subject->number);
	}
	return rest;
}

/* With no wait, it is always found in its swap. */
static struct subject
animated(const struct thread_state *wait)
{
	struct subject subject = { .look.renders = true };

	for (int frame = 0; frame < 30; frame++) {
		if (wait)
			stay(&subject, wait, 0);
		event_loop_end_frame(&subject.loop, FRAME_ORDINARY);
	}
	return subject;
}

static void
test_only_the_learned_descriptors_are_the_loop(void **state)
{
	struct subject subject = animated(&toolkit);

	assert_int_equal(stay(&subject, &toolkit_grown, 500), VPD_REST_IN_LOOP);
	assert_int_equal(stay(&subject, &its_socket, 500), VPD_REST_HELD);
	assert_int_equal(stay(&subject, &bus_call, 500), VPD_REST_HELD);
	assert_int_equal(stay(&subject, &condition, 500), VPD_REST_HELD);
	for (int i = 0; i < 9; i++)
		assert_int_equal(stay(&subject, &nap, 0), VPD_REST_HELD);
}

static void
test_a_first_poll_is_judged_by_its_descriptors(void **state)
{
	struct subject subject = animated(NULL);
	struct thread_state hidden = toolkit;

	assert_int_equal(stay(&subject, &child_pipes, 500), VPD_REST_HELD);
	assert_int_equal(stay(&subject, &toolkit, 500), VPD_REST_IN_LOOP);
	hidden.call_is_hidden = true;
	assert_int_equal(stay(&subject, &hidden, 500), VPD_REST_NOT_KNOWN);
}

static void
test_a_fault_that_repeats_never_becomes_the_loop(void **state)
{
	const struct thread_state *faults[] = { &child_pipes, &nap, &mutex };
	struct subject subject = animated(NULL);

	for (size_t i = 0; i < 300; i++) {
		assert_int_equal(stay(&subject, faults[i % 3], 200),
				 VPD_REST_HELD);
		event_loop_end_frame(&subject.loop, FRAME_LATE);
		event_loop_end_frame(&subject.loop, FRAME_ORDINARY);
	}
}

static void
test_naps_are_a_loop_and_a_long_sleep_among_them_is_not(void **state)
{
	struct subject subject = animated(NULL);

	for (int i = 0; i < 3; i++)
		stay(&subject, &nap, 0);
	assert_int_equal(stay(&subject, &nap, 10), VPD_REST_IN_LOOP);
	assert_int_not_equal(subject.number, 0);
	assert_int_equal(stay(&subject, &other_sleep, 10), VPD_REST_HELD);
	assert_int_equal(stay(&subject, &nap, 200), VPD_REST_HELD);
	assert_int_equal(subject.number, 0);
}

static void
test_on_demand_the_first_wait_is_the_loop_and_the_handler_is_not(void **state)
{
	struct subject subject = { .look = { .renders = true,
					     .is_sparse = true } };

	for (int tap = 0; tap < 9; tap++) {
		assert_int_equal(stay(&subject, &nap, 500),
				 tap < 2 ? VPD_REST_NOT_KNOWN
					 : VPD_REST_IN_LOOP);
		assert_int_equal(stay(&subject, &other_sleep, 200),
				 VPD_REST_HELD);
		event_loop_end_frame(&subject.loop, FRAME_SPARSE);
	}
}

static void
test_a_condition_is_a_rest_unless_someone_works_towards_it(void **state)
{
	struct subject fed = animated(NULL), alone = animated(NULL);
	struct subject paced = animated(&condition);

	fed.look.is_fed = true;
	assert_int_equal(stay(&fed, &condition, 500), VPD_REST_IN_LOOP);
	assert_int_equal(stay(&fed, &mutex, 500), VPD_REST_HELD);
	assert_int_equal(stay(&paced, &its_second_word, 500), VPD_REST_IN_LOOP);
	assert_int_equal(stay(&alone, &condition, 500), VPD_REST_NOT_KNOWN);
	alone.look.others_held = paced.look.others_held = true;
	assert_int_equal(stay(&paced, &condition, 500), VPD_REST_HELD);
	assert_int_equal(stay(&alone, &condition, 500), VPD_REST_HELD);
}

static void
test_a_compositor_never_rests_on_a_condition(void **state)
{
	struct subject compositor = { .look.is_compositor = true };

	assert_int_equal(stay(&compositor, &condition, 500), VPD_REST_HELD);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_only_the_learned_descriptors_are_the_loop),
		cmocka_unit_test(
			test_a_first_poll_is_judged_by_its_descriptors),
		cmocka_unit_test(
			test_a_fault_that_repeats_never_becomes_the_loop),
		cmocka_unit_test(
			test_naps_are_a_loop_and_a_long_sleep_among_them_is_not),
		cmocka_unit_test(
			test_on_demand_the_first_wait_is_the_loop_and_the_handler_is_not),
		cmocka_unit_test(
			test_a_condition_is_a_rest_unless_someone_works_towards_it),
		cmocka_unit_test(test_a_compositor_never_rests_on_a_condition),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
