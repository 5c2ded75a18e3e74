/* SPDX-License-Identifier: MIT */
/* What tune picks from simulated runs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "report/host/tune/tune.h"
#include "tests/unit/seeded.h"
#include "tests/unit/sim.h"

#define FRAMES 120
#define RUNS 3U
#define TRIALS 10

/** What the program does under one choice. */
struct behaviour {
	unsigned int depth;
	struct sim_frame frame;
	int64_t stalls; /* in a run, on average */
	enum sim_wait wait;
	int exit_status;
};

static struct tuning tuning;
static struct sim sims[(TUNE_MAX_CHOICES + 2) * RUNS];
static size_t sim_count;
static uint64_t seed = 1;

static void
add_runs(struct choice *choice, const struct behaviour *behaviour)
{
	for (size_t i = 0; i < RUNS; i++) {
		struct sim *sim = &sims[sim_count++];

		sim_init(sim, (struct sim_setup){ .sources = SIM_FLIPS |
							     SIM_GPU_JOBS,
						  .depth = behaviour->depth,
						  .wait = behaviour->wait,
						  .jitter_ms = 0.3,
						  .seed = seeded_next(&seed) });
		for (int frame = 0; frame < FRAMES; frame++)
			sim_run(sim, 1,
				seeded_below(&seed, FRAMES) < behaviour->stalls
					? (struct sim_frame){ .cpu_ms = 40 }
					: behaviour->frame);
		sim_analyse(sim, (struct analysis_options){ 0 });
		choice_add_run(&tuning, choice,
			       (struct run){ .name = "run",
					     .analysis = sim->analysis },
			       behaviour->exit_status);
	}
}

static int
forget_runs(void **state)
{
	while (sim_count > 0)
		sim_finish(&sims[--sim_count]);
	return 0;
}

/** The best choice's number, or 0. The first may leave the program as it is. */
static size_t
best_of(const struct behaviour *behaviours, size_t count, bool has_present)
{
	forget_runs(NULL);
	tuning = (struct tuning){ .variable_count = 1, .run_count = RUNS };
	tuning.variables[0] = (struct variable){ "A", .value_count = count };
	for (size_t i = has_present; i < count; i++)
		tuning.variables[0].values[i] = "value";
	assert_true(tuning_make_choices(&tuning));
	for (size_t i = 0; i < count; i++)
		add_runs(&tuning.choices[i], &behaviours[i]);
	tuning_rank(&tuning, true);
	if (tuning_needs_proof(&tuning)) {
		add_runs(tuning.winner, &behaviours[tuning.winner->number - 1]);
		add_runs(tuning.rival, &behaviours[tuning.rival->number - 1]);
		tuning_confirm(&tuning, RUNS);
	}
	return tuning.result == TUNE_FOUND ? tuning.winner->number : 0;
}

#define BEST_OF(has_present, ...)                                              \
	best_of((struct behaviour[]){ __VA_ARGS__ },                           \
		ARRAY_LENGTH(((struct behaviour[]){ __VA_ARGS__ })),           \
		has_present)

static const struct behaviour light = { .frame = { .cpu_ms = 3, .gpu_ms = 3 } };
static const struct behaviour light_and_queued = {
	.depth = 1, .frame = { .cpu_ms = 3, .gpu_ms = 3 }
};
static const struct behaviour in_series = { .frame = { .cpu_ms = 10,
						       .gpu_ms = 10 } };
static const struct behaviour overlapped = {
	.depth = 1, .frame = { .cpu_ms = 10, .gpu_ms = 10 }
};

static void
misses_decide_and_then_latency(void **state)
{
	assert_int_equal(BEST_OF(false, in_series, overlapped), 2);
	assert_holds(tuning.margin.text, "missed vblanks from 1");
	assert_int_equal(BEST_OF(false, light_and_queued, light), 2);
	assert_holds(tuning.margin.text, "mean latency");
	assert_int_equal(BEST_OF(false, in_series, light_and_queued, light), 3);
	assert_int_equal(tuning.winner->runs.count, 2 * RUNS);
}

static void
a_change_must_beat_the_program_as_it_is(void **state)
{
	assert_int_equal(BEST_OF(true, overlapped, in_series, overlapped), 0);
	assert_string_equal(choice_result_name(&tuning, &tuning.choices[1]),
			    "worse");
	assert_int_equal(BEST_OF(true, in_series, in_series, overlapped), 3);
}

static void
no_choice_wins_by_a_fault_or_by_drawing_less(void **state)
{
	const struct behaviour failing = { .frame = light.frame,
					   .exit_status = 1 };
	const struct behaviour unsynced = { .frame = light.frame,
					    .wait = SIM_WAIT_NEVER };
	const struct behaviour halved = { .frame = { .cpu_ms = 3,
						     .interval = 2 } };
	const struct behaviour stalling = { .frame = light.frame, .stalls = 8 };

	assert_int_equal(BEST_OF(false, failing, unsynced, in_series), 3);
	assert_int_equal(tuning.choices[1].fitness, FITNESS_VSYNC_OFF);
	assert_int_equal(BEST_OF(false, failing, light, light), 0);
	assert_int_equal(BEST_OF(true, unsynced, light, light) > 1, true);
	assert_int_not_equal(BEST_OF(false, stalling, halved), 2);
	assert_int_equal(BEST_OF(false, failing, unsynced), 0);
	assert_int_equal(tuning.result, TUNE_NONE_WORKS);
}

static void
among_many_equal_choices_none_is_better(void **state)
{
	struct behaviour behaviours[12];
	unsigned int led = 0, won = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(behaviours); i++)
		behaviours[i] =
			(struct behaviour){ .frame = light.frame, .stalls = 1 };
	for (int trial = 0; trial < TRIALS; trial++) {
		won += best_of(behaviours, ARRAY_LENGTH(behaviours), false) > 0;
		led += tuning.winner != NULL;
	}
	print_message("of %d tunings, %u had a leader and %u a winner\n",
		      TRIALS, led, won);
	assert_in_range(led, 2, TRIALS);
	assert_in_range(won, 0, 0);
}

static void
the_service_gets_each_value_as_it_is(void **state)
{
	const struct tuning named = {
		.variables = { { "A" }, { "B" }, { "C" }, { "D" } },
		.variable_count = 4,
	};
	char *lines = choice_service_lines(
		&named, &(struct choice){ .values = { "3", "", NULL,
						      "5% \"of\" $x\\'" } });

	assert_string_equal(
		lines,
		"UnsetEnvironment=B\nEnvironment=A=3 \"D=5%% \\\"of\\\" $x\\\\'\"");
	free(lines);
}

static const char *
usual_choice(const char *platform, const char *toolkit, size_t index)
{
	static struct words name;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ .sources = SIM_FLIPS });
	vpd_stream_set(sim.surface, VPD_KEY_PLATFORM, "%s", platform);
	vpd_stream_set(sim.surface, VPD_KEY_TOOLKIT, "%s", toolkit);
	sim_run(&sim, FRAMES, light.frame);
	sim_analyse(&sim, (struct analysis_options){ 0 });
	tuning = (struct tuning){ 0 };
	tuning_add_usual_variables(&tuning, sim.analysis);
	sim_finish(&sim);
	assert_true(tuning_make_choices(&tuning));
	assert_int_equal(tuning.choice_count, index + 1);
	name = choice_name(&tuning, &tuning.choices[index]);
	return name.text;
}

static void
each_stack_has_its_variables(void **state)
{
	assert_string_equal(usual_choice("fbdev", "", 2), "FB_MULTI_BUFFER=3");
	assert_string_equal(usual_choice("wayland", "Qt 6.4.2", 1),
			    "QSG_RENDER_LOOP=threaded");
	assert_string_equal(
		usual_choice("gbm", "Qt 6.4.2", 7),
		"QSG_RENDER_LOOP=threaded QT_QPA_UPDATE_IDLE_TIME=0 QT_QPA_EGLFS_KMS_ATOMIC=1");
	assert_string_equal(usual_choice("gbm", "SDL", 1),
			    "SDL_VIDEO_DOUBLE_BUFFER=1");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(misses_decide_and_then_latency),
		cmocka_unit_test(a_change_must_beat_the_program_as_it_is),
		cmocka_unit_test(no_choice_wins_by_a_fault_or_by_drawing_less),
		cmocka_unit_test(among_many_equal_choices_none_is_better),
		cmocka_unit_test(the_service_gets_each_value_as_it_is),
		cmocka_unit_test(each_stack_has_its_variables),
	};

	return cmocka_run_group_tests(tests, NULL, forget_runs);
}
