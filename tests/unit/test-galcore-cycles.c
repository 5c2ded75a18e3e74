/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "capture/galcore/cycles.h"
#include "tests/unit/seeded.h"
#include "vpd/util.h"

struct chip {
	struct cycle_meter meter;
	struct cycle_reading now;
	int64_t mhz;
	int64_t busy_ns;
};

static enum cycle_result
advance(struct chip *chip, int64_t busy_us, int64_t idle_us)
{
	chip->now.time_ns += (busy_us + idle_us) * NS_PER_US;
	chip->now.total += (uint32_t)((busy_us + idle_us) * chip->mhz);
	chip->now.idle += (uint32_t)(idle_us * chip->mhz);
	return cycle_meter_add(&chip->meter, &chip->now, &chip->busy_ns);
}

static struct chip
running_chip(void)
{
	struct chip chip = { .mhz = 528 };

	assert_int_equal(advance(&chip, 1000, 3000), CYCLES_LEARNING);
	assert_int_equal(advance(&chip, 1000, 3000), CYCLES_LEARNING);
	assert_int_equal(advance(&chip, 1000, 3000), CYCLES_MEASURED);
	return chip;
}

static void
busy_time_is_exact_across_many_wraps(void **state)
{
	struct chip chip = running_chip();
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		const int64_t busy_us = seeded_below(&seed, 20000);

		assert_int_equal(advance(&chip, busy_us,
					 500 + seeded_below(&seed, 20000)),
				 CYCLES_MEASURED);
		assert_true(llabs(chip.busy_ns - busy_us * NS_PER_US) <= 1);
	}
}

static void
a_zeroed_register_costs_one_interval(void **state)
{
	uint64_t seed = 2;

	for (int i = 0; i < 3000; i++) {
		struct chip chip = running_chip();

		advance(&chip, 5000, 5000 + seeded_below(&seed, 4000000));
		if (i % 3 != 0)
			chip.now.total = 0;
		if (i % 3 != 1)
			chip.now.idle = 0;
		assert_int_equal(advance(&chip, 1000, 3000), CYCLES_MISFIT);
		assert_int_equal(advance(&chip, 1000, 3000), CYCLES_MEASURED);
	}
}

static void
a_clock_that_stopped_is_not_taken_for_work(void **state)
{
	struct chip chip = running_chip();

	chip.now.time_ns += NS_PER_MS;
	assert_int_equal(advance(&chip, 3000, 0), CYCLES_MISFIT);
}

static void
a_throttled_clock_is_learnt_again(void **state)
{
	struct chip chip = running_chip();

	chip.mhz = 8;
	assert_int_equal(advance(&chip, 3000, 1000), CYCLES_MISFIT);
	assert_int_equal(advance(&chip, 3000, 1000), CYCLES_MEASURED);
	assert_int_equal(chip.busy_ns, 3 * NS_PER_MS);
}

static void
registers_that_stand_still_measure_nothing(void **state)
{
	struct chip chip = { .mhz = 0 };

	for (int i = 0; i < 10; i++)
		assert_int_not_equal(advance(&chip, 1000, 3000),
				     CYCLES_MEASURED);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(busy_time_is_exact_across_many_wraps),
		cmocka_unit_test(a_zeroed_register_costs_one_interval),
		cmocka_unit_test(a_clock_that_stopped_is_not_taken_for_work),
		cmocka_unit_test(a_throttled_clock_is_learnt_again),
		cmocka_unit_test(registers_that_stand_still_measure_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
