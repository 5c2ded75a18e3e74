/* SPDX-License-Identifier: MIT */
/* How often compare is wrong, on seeded runs of 8 s. It prints each rate. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "report/host/compare/compare.h"
#include "tests/unit/seeded.h"
#include "tests/unit/sim.h"

#define FRAMES 480
#define TRIALS 100U
#define MOST_RUNS 3U

/** What a program does by chance, in a run. */
struct program_faults {
	int64_t stalls;       /* on average */
	int64_t burst_frames; /* that each lasts, if more than one */
	int64_t longest_ms;   /* 0 for a single missed vblank */
	double freeze_ms;     /* once */
	bool one_run_is_disturbed;
	/* Others take the CPU up to so often in a run, and seldom in some. */
	int64_t most_waits;
	double more_cpu_ms;  /* in every frame */
	double waited_share; /* of that time, for a CPU */
	bool one_rival;      /* and not a new one each time */
};

static void
wait_for_cpu(struct sim *sim, int64_t pid, const char *name)
{
	const double start_ms = sim->now_ms;
	const double wait_ms = 25;
	struct vpd_table *table;

	sim_run(sim, 1,
		(struct sim_frame){ .cpu_ms = 4, .runqueue_ms = wait_ms });
	table = vpd_recording_add_row(sim->recording, VPD_TABLE_PROCESSES,
				      sim_ns(sim->now_ms));
	vpd_table_set(table, VPD_ELAPSED,
		      sim_ns(sim->now_ms) - sim_ns(start_ms));
	vpd_table_set(table, VPD_CPU, (int64_t)wait_ms * NS_PER_MS);
	vpd_table_set(table, VPD_PID, pid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(sim->recording, name));
}

static void
simulate(struct sim *sim, struct program_faults faults, uint64_t *seed)
{
	static const char *const builders[] = { "cc1", "ld", "make" };
	const int64_t waits = faults.one_rival
				      ? faults.most_waits
				      : seeded_below(seed, faults.most_waits);

	sim_init(sim, (struct sim_setup){ .sources = SIM_FLIPS,
					  .jitter_ms = 0.3,
					  .seed = seeded_next(seed) });
	for (int64_t frame = 0; frame < FRAMES; frame++) {
		sim_run(sim, 1,
			(struct sim_frame){
				.cpu_ms = 3 + (double)seeded_below(seed, 5) +
					  faults.more_cpu_ms,
				.runqueue_ms = faults.more_cpu_ms *
					       faults.waited_share });
		if (seeded_below(seed, FRAMES) < faults.stalls)
			sim_run(sim,
				1 + (size_t)seeded_below(seed,
							 faults.burst_frames),
				(struct sim_frame){
					.cpu_ms =
						20 + (double)seeded_below(
							     seed,
							     faults.longest_ms -
								     20) });
		if (waits > 0 && seeded_below(seed, FRAMES) < waits)
			wait_for_cpu(sim,
				     SIM_RIVAL_PID +
					     (faults.one_rival ? 0 : frame),
				     faults.one_rival ? "logger"
						      : builders[frame % 3]);
		if (frame == FRAMES / 2 && faults.freeze_ms > 0)
			sim_run(sim, 1,
				(struct sim_frame){ .cpu_ms =
							    faults.freeze_ms });
	}
	sim_analyse(sim, (struct analysis_options){ 0 });
}

static unsigned int
percent_regressed(const char *name, size_t count, struct program_faults before,
		  struct program_faults after)
{
	unsigned int regressions = 0;
	uint64_t seed = 1;

	for (size_t trial = 0; trial < TRIALS; trial++) {
		struct sim sims[SIDE_COUNT][MOST_RUNS];
		struct runs runs[SIDE_COUNT] = { { .count = count },
						 { .count = count } };
		struct comparison comparison;

		for (size_t i = 0; i < SIDE_COUNT * count; i++) {
			struct program_faults faults =
				i < count ? before : after;
			struct sim *sim = &sims[i / count][i % count];

			if (faults.one_run_is_disturbed && i % count == 0)
				faults.stalls += 12;
			simulate(sim, faults, &seed);
			runs[i / count].items[i % count] =
				(struct run){ .name = "run",
					      .analysis = sim->analysis };
		}
		comparison_init(&comparison, runs);
		regressions += comparison.outcome == OUTCOME_REGRESSION;
		comparison_finish(&comparison);
		for (size_t i = 0; i < SIDE_COUNT * count; i++)
			sim_finish(&sims[i / count][i % count]);
	}
	print_message("%s, %zu a side: %u of %u\n", name, count, regressions,
		      TRIALS);
	return 100 * regressions / TRIALS;
}

static void
assert_few_alarms(const char *name, size_t count, struct program_faults faults)
{
	assert_in_range(percent_regressed(name, count, faults, faults), 0, 5);
}

static void
runs_of_one_program_seldom_differ(void **state)
{
	assert_few_alarms("2 stalls", 1,
			  (struct program_faults){ .stalls = 2 });
	assert_few_alarms(
		"10 stalls of up to 120 ms", 1,
		(struct program_faults){ .stalls = 10, .longest_ms = 120 });
	assert_few_alarms(
		"3 bursts", 1,
		(struct program_faults){ .stalls = 3, .burst_frames = 30 });
	assert_few_alarms("4 stalls", 3,
			  (struct program_faults){ .stalls = 4 });
}

static void
one_disturbed_run_among_three_seldom_decides(void **state)
{
	assert_in_range(
		percent_regressed(
			"one run disturbed", 3,
			(struct program_faults){ .stalls = 1 },
			(struct program_faults){
				.stalls = 1, .one_run_is_disturbed = true }),
		0, 20);
}

static void
planted_regressions_are_found(void **state)
{
	const struct program_faults clean = { 0 };
	const struct program_faults usual = { .stalls = 2 };

	assert_in_range(
		percent_regressed("0 to 12 stalls", 1, clean,
				  (struct program_faults){ .stalls = 12 }),
		90, 100);
	assert_in_range(
		percent_regressed("2 to 20 stalls", 1, usual,
				  (struct program_faults){ .stalls = 20 }),
		80, 100);
	assert_in_range(
		percent_regressed("0 to 4 stalls", 3, clean,
				  (struct program_faults){ .stalls = 4 }),
		85, 100);
	assert_int_equal(
		percent_regressed("a freeze", 1, usual,
				  (struct program_faults){ .stalls = 2,
							   .freeze_ms = 300 }),
		100);
}

static void
a_busier_system_is_no_regression_and_hides_none(void **state)
{
	const struct program_faults busy = { .most_waits = 80 };

	assert_few_alarms("a load that varies", 1, busy);
	assert_few_alarms(
		"the same and 6 stalls", 1,
		(struct program_faults){ .stalls = 6, .most_waits = 80 });
	assert_in_range(
		percent_regressed("0 to 12 stalls under load", 1, busy,
				  (struct program_faults){ .stalls = 12,
							   .most_waits = 80 }),
		90, 100);
	assert_in_range(
		percent_regressed("a freeze under load", 1, busy,
				  (struct program_faults){ .freeze_ms = 300,
							   .most_waits = 80 }),
		90, 100);
	assert_in_range(
		percent_regressed("one new rival", 1,
				  (struct program_faults){ 0 },
				  (struct program_faults){ .most_waits = 20,
							   .one_rival = true }),
		90, 100);
}

static void
more_work_is_a_regression_though_it_waits_more(void **state)
{
	const double before_ms[] = { 0, 20 };

	for (size_t i = 0; i < ARRAY_LENGTH(before_ms); i++) {
		struct sim sims[SIDE_COUNT];
		struct runs runs[SIDE_COUNT];
		struct comparison comparison;
		uint64_t seed = 1;

		for (size_t side = 0; side < SIDE_COUNT; side++) {
			simulate(&sims[side],
				 (struct program_faults){
					 .more_cpu_ms = before_ms[i] +
							15 * (double)side,
					 .waited_share = 3 },
				 &seed);
			runs[side] = (struct runs){
				{ { .name = "run",
				    .analysis = sims[side].analysis } },
				1
			};
		}
		comparison_init(&comparison, runs);
		assert_int_equal(comparison.outcome, OUTCOME_REGRESSION);
		comparison_finish(&comparison);
		sim_finish(&sims[SIDE_BEFORE]);
		sim_finish(&sims[SIDE_AFTER]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_of_one_program_seldom_differ),
		cmocka_unit_test(one_disturbed_run_among_three_seldom_decides),
		cmocka_unit_test(planted_regressions_are_found),
		cmocka_unit_test(
			more_work_is_a_regression_though_it_waits_more),
		cmocka_unit_test(
			a_busier_system_is_no_regression_and_hides_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
