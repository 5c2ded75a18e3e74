/* SPDX-License-Identifier: MIT */
/* compare's intervals, on seeded runs whose frames depend on each other. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "report/host/compare/noise.h"
#include "tests/unit/seeded.h"

#define FRAMES 3000U
#define TRIALS 300U
#define MEAN_MS 10.0
#define DEVIATION_MS 1.0
/* Each frame is this much like the one before: a memory of 100 frames. */
#define CORRELATION 0.99

static double
normal(uint64_t *seed)
{
	const double steps = 0x1p40;
	const double radius =
		(double)(seeded_below(seed, (int64_t)steps) + 1) / steps;
	const double turn = (double)seeded_below(seed, (int64_t)steps) / steps;

	return sqrt(-2 * log(radius)) * cos(2 * M_PI * turn);
}

static void
drifting_run(uint64_t *seed, double times_ms[FRAMES])
{
	double drift = normal(seed);

	for (size_t i = 0; i < FRAMES; i++) {
		drift = CORRELATION * drift +
			sqrt(1 - CORRELATION * CORRELATION) * normal(seed);
		times_ms[i] = MEAN_MS + DEVIATION_MS * drift;
	}
}

static bool
holds(struct estimate estimate, double truth)
{
	return estimate.low <= truth && truth <= estimate.high;
}

static void
intervals_hold_the_truth_where_independent_frames_would_not(void **state)
{
	const double independent_reach = 1.96 * DEVIATION_MS / sqrt(FRAMES);
	static double times_ms[FRAMES];
	unsigned int means = 0;
	unsigned int medians = 0;
	unsigned int independent = 0;
	double width_ms = 0;
	uint64_t seed = 1;

	for (size_t trial = 0; trial < TRIALS; trial++) {
		struct estimate mean;

		drifting_run(&seed, times_ms);
		mean = noise_of_mean(times_ms, FRAMES);
		means += holds(mean, MEAN_MS);
		medians += holds(noise_of_quantile(times_ms, FRAMES, 0.5),
				 MEAN_MS);
		independent += fabs(mean.value - MEAN_MS) <= independent_reach;
		width_ms += (mean.high - mean.low) / TRIALS;
	}
	assert_in_range(means, TRIALS * 90 / 100, TRIALS);
	assert_in_range(medians, TRIALS * 90 / 100, TRIALS);
	assert_in_range(independent, 0, TRIALS / 4);
	/* The true interval is about one deviation wide. */
	assert_true(width_ms < 1.6 * DEVIATION_MS);
}

static void
drift_is_taken_for_neither_a_shift_nor_a_script(void **state)
{
	static double times_ms[FRAMES];
	unsigned int alarms = 0;
	uint64_t seed = 2;

	for (size_t trial = 0; trial < TRIALS; trial++) {
		double before[NOISE_BATCHES];
		double after[NOISE_BATCHES];
		struct estimate ratio;

		drifting_run(&seed, times_ms);
		noise_batch_means(times_ms, FRAMES, before);
		drifting_run(&seed, times_ms);
		noise_batch_means(times_ms, FRAMES, after);
		ratio = noise_of_paired_ratio(before, after);
		alarms += noise_shift(before, after) != 0 || ratio.low > 1.05 ||
			  ratio.high < 1 / 1.05;
	}
	assert_in_range(alarms, 0, TRIALS / 100);
}

static void
a_fall_half_way_is_a_shift_and_one_bad_stretch_is_not(void **state)
{
	const double steady[NOISE_BATCHES] = { 60, 60, 59, 60, 60,
					       60, 60, 59, 60, 60 };
	const double fallen[NOISE_BATCHES] = { 60, 60, 60, 60, 60,
					       45, 30, 30, 30, 30 };
	const double dipped[NOISE_BATCHES] = { 60, 60, 60, 30, 40,
					       60, 60, 60, 60, 60 };

	assert_int_equal(noise_shift(steady, fallen), -1);
	assert_int_equal(noise_shift(fallen, steady), 1);
	assert_int_equal(noise_shift(steady, dipped), 0);
	assert_int_equal(noise_shift(fallen, fallen), 0);
}

static void
no_event_in_a_run_still_allows_a_few(void **state)
{
	const struct estimate none = noise_of_count(0, 1);

	assert_float_equal(none.low, 0, 1e-6);
	assert_float_equal(none.high, 1.96 * 1.96, 1e-3);
}

static void
the_chance_of_a_total_is_exact(void **state)
{
	const int64_t episodes[] = { 1, 1, 1, 1, 1, 1, 10, 10, 10, 10, 10, 10 };
	static int64_t many[40000];

	assert_float_equal(noise_chance_of_total(episodes, 1, 0.5, 1), 0.5,
			   1e-6);
	assert_float_equal(noise_chance_of_total(episodes, 6, 0.5, 6), 1.0 / 64,
			   1e-6);
	assert_float_equal(noise_chance_of_total(episodes, 6, 0.5, 5), 7.0 / 64,
			   1e-6);
	assert_float_equal(noise_chance_of_total(episodes, 2, 0.25, 2),
			   1.0 / 16, 1e-6);
	/* Only all six long episodes make 60, whatever the short ones do. */
	assert_float_equal(noise_chance_of_total(episodes, 12, 0.5, 60),
			   1.0 / 64, 1e-6);

	/* Two deviations above the mean, with too many to add up. */
	for (size_t i = 0; i < 40000; i++)
		many[i] = 1;
	assert_float_equal(noise_chance_of_total(many, 40000, 0.5, 20200),
			   0.023, 1e-3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			intervals_hold_the_truth_where_independent_frames_would_not),
		cmocka_unit_test(
			drift_is_taken_for_neither_a_shift_nor_a_script),
		cmocka_unit_test(
			a_fall_half_way_is_a_shift_and_one_bad_stretch_is_not),
		cmocka_unit_test(the_chance_of_a_total_is_exact),
		cmocka_unit_test(no_event_in_a_run_still_allows_a_few),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
