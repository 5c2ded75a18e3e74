/* SPDX-License-Identifier: MIT */
/* Each cause, and what must not be taken for one, in simulated time. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/seeded.h"
#include "tests/unit/sim.h"

static const struct analysis_options defaults = { 0 };
static const struct sim_frame light = { .cpu_ms = 2, .gpu_ms = 3 };

/* One odd frame, number 100, among light ones. */
static const struct surface_analysis *
run_with(struct sim *sim, struct sim_setup setup, struct sim_frame odd)
{
	sim_init(sim, setup);
	sim_run(sim, 100, light);
	odd.cpu_ms += light.cpu_ms;
	odd.gpu_ms += light.gpu_ms;
	sim_run(sim, 1, odd);
	sim_run(sim, 100, light);
	return sim_analyse(sim, defaults);
}

static void
assert_one_stall(struct sim_setup setup, struct sim_frame odd,
		 const char *cause, const char *evidence)
{
	struct sim sim;
	const struct surface_analysis *surface = run_with(&sim, setup, odd);

	assert_int_equal(surface->stall_count, 1);
	assert_holds(sim_evidence(surface, 0), evidence);
	assert_cause(surface->stalls[0].cause, cause);
	assert_int_equal(surface->stalls[0].row, 100);
	assert_int_equal(surface->missed_vblanks, sim.missed);
	sim_finish(&sim);
}

static void
test_a_gui_thread_that_holds_up_the_render_thread(void **state)
{
	for (enum sim_wait wait = SIM_WAIT_IN_SWAP;
	     wait <= SIM_WAIT_BEFORE_SWAP; wait++) {
		const struct sim_setup qt = { .threaded = true,
					      .wait = wait,
					      .sources = SIM_FLIPS };

		assert_one_stall(
			qt,
			(struct sim_frame){ .held_ms = 40,
					    .held_state = VPD_THREAD_RUNNING },
			"cpu", "main (GUI) thread");
		assert_one_stall(
			qt,
			(struct sim_frame){ .held_ms = 3000,
					    .held_state = VPD_THREAD_RUNNING },
			"cpu", "main (GUI) thread");
		assert_one_stall(
			qt,
			(struct sim_frame){ .held_ms = 200,
					    .held_state = VPD_THREAD_IO },
			"blocked", "/data/map.db");
		assert_one_stall(
			qt,
			(struct sim_frame){ .held_ms = 3000,
					    .held_state = VPD_THREAD_IO },
			"blocked", "/data/map.db");
		assert_one_stall(
			qt,
			(struct sim_frame){ .held_ms = 400,
					    .held_state = VPD_THREAD_TIMER },
			"blocked", "timed sleep");
		assert_one_stall(
			qt,
			(struct sim_frame){ .held_ms = 400,
					    .held_state = VPD_THREAD_LOCK },
			"blocked", "lock");
	}
}

static void
test_a_worker_is_blamed_only_if_it_was_waited_for(void **state)
{
	const struct sim_setup qt = { .threaded = true };
	struct sim_frame frame = { .held_ms = 200,
				   .held_state = VPD_THREAD_IO,
				   .worker_state = VPD_THREAD_RUNNING };

	assert_one_stall(qt, frame, "blocked", "/data/map.db");
	frame.held_state = VPD_THREAD_LOCK;
	assert_one_stall(qt, frame, "blocked", "lock");
	frame.worker_stops = true;
	assert_one_stall(qt, frame, "cpu", "'decoder'");
}

static void
test_idle_time_and_pauses_are_no_misses(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	surface = run_with(&sim, (struct sim_setup){ .threaded = true },
			   (struct sim_frame){ .idle_ms = 700 });
	assert_cause(surface->verdict.cause, "none");
	assert_float_equal(ms_from_ns(surface->idle_ns), 700, 1);
	sim_finish(&sim);

	surface = run_with(&sim, (struct sim_setup){ 0 },
			   (struct sim_frame){ .swap_sleep_ms = 5000 });
	assert_cause(surface->verdict.cause, "unknown");
	assert_int_equal(surface->missed_vblanks, sim.missed);

	/* The same wait is a pause once the screen is known to have been off.
	 */
	sim.now_ms = 1700;
	vpd_table_set(sim_event(&sim, VPD_EVENT_SCREENS), VPD_COUNT, 0);
	sim.now_ms = 6660;
	vpd_table_set(sim_event(&sim, VPD_EVENT_SCREENS), VPD_COUNT, 1);
	surface = sim_analyse(&sim, defaults);
	assert_cause(surface->verdict.cause, "none");
	assert_holds(sim_verdict(&sim), "1 pause of 5.0");
	sim_finish(&sim);

	assert_one_stall((struct sim_setup){ .sources = SIM_GPU_JOBS },
			 (struct sim_frame){ .gpu_ms = 2000 }, "gpu",
			 "2003.0 ms");
}

static void
test_a_freeze_right_after_idle_time_is_found(void **state)
{
	struct sim sim;
	const struct surface_analysis *surface =
		run_with(&sim, (struct sim_setup){ .threaded = true },
			 (struct sim_frame){ .idle_ms = 2000,
					     .held_ms = 300,
					     .held_state = VPD_THREAD_IO });

	assert_cause(surface->verdict.cause, "blocked");
	assert_in_range(surface->missed_vblanks, 15, 19);
	sim_finish(&sim);
}

static void
test_the_queue_absorbs_a_long_frame(void **state)
{
	struct sim sim;
	const struct surface_analysis *surface =
		run_with(&sim, (struct sim_setup){ .depth = 1 },
			 (struct sim_frame){ .cpu_ms = 26 });

	assert_int_equal(sim.missed, 0);
	assert_int_equal(surface->missed_vblanks, 0);
	assert_true(surface->misses_inferred);
	assert_int_equal(surface->near_miss_count, 1);
	assert_cause(surface->near_misses[0].cause, "cpu");
	sim_finish(&sim);
}

static void
test_lost_records_are_no_stall(void **state)
{
	for (unsigned int sources = 0; sources <= SIM_FLIPS;
	     sources += SIM_FLIPS) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .sources = sources });
		sim_run(&sim, 100, light);
		sim_run(&sim, 7,
			(struct sim_frame){ .cpu_ms = 2, .lost = true });
		sim_run(&sim, 100, light);
		surface = sim_analyse(&sim, defaults);
		assert_int_equal(surface->missed_vblanks, 0);
		assert_true(sim_has_note(
			surface, "missing from the recording in 1 place"));
		sim_finish(&sim);
	}
}

static void
test_gpu_causes_need_gpu_evidence(void **state)
{
	const struct sim_setup jobs = { .sources = SIM_GPU_JOBS };

	assert_one_stall(jobs, (struct sim_frame){ .gpu_ms = 20 }, "gpu",
			 "23.0 ms");
	assert_one_stall((struct sim_setup){ .sources = SIM_GPU_POLLS },
			 (struct sim_frame){ .gpu_ms = 25 }, "gpu", "+/-");
	assert_one_stall(jobs, (struct sim_frame){ .rival_gpu_ms = 20 },
			 "gpu-contention", "browser (pid 900)");
	assert_one_stall(jobs, (struct sim_frame){ .cpu_ms = 8, .gpu_ms = 8 },
			 "serialised", "10.1 ms of CPU");
	assert_one_stall((struct sim_setup){ 0 },
			 (struct sim_frame){ .gpu_ms = 20 }, "unknown",
			 "--fences");
}

static void
test_a_lowered_cpu_clock(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ 0 });
	sim_read(&sim, VPD_CPU_CLOCK, 996000);
	sim_run(&sim, 200, (struct sim_frame){ .cpu_ms = 8 });
	sim_read(&sim, VPD_CPU_CLOCK, 396000);
	sim_run(&sim, 1, (struct sim_frame){ .cpu_ms = 20 });
	sim_read(&sim, VPD_CPU_CLOCK, 996000);
	sim_run(&sim, 100, (struct sim_frame){ .cpu_ms = 8 });
	surface = sim_analyse(&sim, defaults);
	assert_cause(surface->verdict.cause, "cpu-clock");
	assert_holds(sim_verdict(&sim), "396 of 996 MHz");
	sim_finish(&sim);

	/* More work at a clock that was low all along is the work's fault. */
	sim_init(&sim, (struct sim_setup){ 0 });
	vpd_stream_set(vpd_recording_system(sim.recording), VPD_KEY_CPU_MAX_KHZ,
		       "996000");
	sim_read(&sim, VPD_CPU_CLOCK, 396000);
	sim_run(&sim, 200, light);
	sim_run(&sim, 1, (struct sim_frame){ .cpu_ms = 20 });
	sim_run(&sim, 100, light);
	assert_cause(sim_analyse(&sim, defaults)->verdict.cause, "cpu");
	sim_finish(&sim);
}

static void
test_the_first_frame_after_power_off(void **state)
{
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ .sources = SIM_GPU_POLLS });
	sim_run(&sim, 100, light);
	sim.now_ms += 300;
	sim_event(&sim, VPD_EVENT_GPU_OFF);
	sim.now_ms -= 300;
	sim_run(&sim, 1,
		(struct sim_frame){ .idle_ms = 600,
				    .cpu_ms = 2,
				    .gpu_ms = 3,
				    .swap_sleep_ms = 35 });
	sim_event(&sim, VPD_EVENT_GPU_ON);
	sim_run(&sim, 100, light);
	assert_cause(sim_analyse(&sim, defaults)->verdict.cause, "gpu-wakeup");
	sim_finish(&sim);
}

static void
test_a_slow_gpu_at_the_memory_limit(void **state)
{
	for (int64_t percent = 20; percent <= 80; percent += 60) {
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .sources = SIM_GPU_JOBS });
		vpd_stream_set(vpd_recording_system(sim.recording),
			       VPD_KEY_DDR_PEAK, "3000000000");
		for (int i = 0; i < 30; i++) {
			struct vpd_table *table;

			sim_run(&sim, 3,
				(struct sim_frame){ .cpu_ms = 2,
						    .gpu_ms = 20 });
			table = vpd_recording_add_row(sim.recording,
						      VPD_TABLE_SYSTEM,
						      sim_ns(sim.now_ms));
			vpd_table_set(table, VPD_ELAPSED, 100 * NS_PER_MS);
			vpd_table_set(table, VPD_DDR_READ_BYTES,
				      percent * 2000000);
			vpd_table_set(table, VPD_DDR_WRITE_BYTES,
				      percent * 1000000);
		}
		assert_cause(sim_analyse(&sim, defaults)->verdict.cause,
			     percent > 50 ? "bandwidth" : "gpu");
		sim_finish(&sim);
	}
}

static void
test_preemption_names_the_other_process(void **state)
{
	const struct surface_analysis *surface;
	struct vpd_table *table;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ 0 });
	sim_run(&sim, 100, light);
	sim_run(&sim, 1, (struct sim_frame){ .cpu_ms = 2, .runqueue_ms = 30 });
	table = vpd_recording_add_row(sim.recording, VPD_TABLE_PROCESSES,
				      sim_ns(sim.now_ms));
	vpd_table_set(table, VPD_PID, SIM_RIVAL_PID);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(sim.recording, "updater\033[2J"));
	vpd_table_set(table, VPD_ELAPSED, 50 * NS_PER_MS);
	vpd_table_set(table, VPD_CPU, 30 * NS_PER_MS);
	sim_run(&sim, 100, light);
	surface = sim_analyse(&sim, defaults);
	assert_cause(surface->verdict.cause, "preempted");
	assert_holds(sim_verdict(&sim), "updater?[2J (pid 900)");
	sim_finish(&sim);
}

static void
test_stalls_at_a_fixed_period(void **state)
{
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ 0 });
	for (int i = 0; i < 6; i++) {
		sim_run(&sim, 118, light);
		sim_run(&sim, 1, (struct sim_frame){ .cpu_ms = 20 });
	}
	sim_analyse(&sim, defaults);
	assert_holds(sim_verdict(&sim), "recur every 2.00 s");
	sim_finish(&sim);
}

static void
test_steady_work_is_no_display(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ .depth = 1 });
	sim_run(&sim, 300, (struct sim_frame){ .cpu_ms = 19.9 });
	surface = sim_analyse(&sim, defaults);
	assert_true(isnan(surface->refresh_hz));
	assert_cause(surface->verdict.cause, "cpu");
	sim_finish(&sim);

	sim_init(&sim, (struct sim_setup){ 0 });
	sim_run(&sim, 300, (struct sim_frame){ .cpu_ms = 20 });
	assert_true(sim_has_note(
		sim_analyse(&sim, defaults),
		"cannot tell a 60.00 Hz display from one of 30.00 Hz"));
	sim_finish(&sim);
}

static void
test_a_steady_overload_behind_a_queue(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ .depth = 1, .sources = SIM_FLIPS });
	sim_run(&sim, 600, (struct sim_frame){ .cpu_ms = 20 });
	surface = sim_analyse(&sim, defaults);
	assert_int_equal(surface->missed_vblanks, sim.missed);
	assert_int_equal(surface->missed_by_cause[CAUSE_CPU], sim.missed);
	assert_holds(sim_verdict(&sim), "3.4 ms a frame must go");
	assert_int_equal(surface->pacing, PACING_OVERLOADED);
	sim_finish(&sim);
}

static void
test_late_wake_ups_move_neither_the_rate_nor_the_grid(void **state)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .depth = 1,
						   .sources = SIM_PANS,
						   .seed = seed });
		for (int i = 0; i < 200; i++) {
			sim.setup.jitter_ms = i % 5 < 2 ? 5 : 0;
			sim_run(&sim, 3, light);
		}
		surface = sim_analyse(&sim, defaults);
		assert_float_equal(surface->refresh_hz, 60, 0.02);
		assert_int_equal(surface->missed_vblanks, 0);
		sim_finish(&sim);
	}
}

static void
test_a_little_more_work_is_not_blamed_for_a_long_wait(void **state)
{
	const struct sim_frame frame = { .cpu_ms = 8, .swap_sleep_ms = 30 };

	assert_one_stall((struct sim_setup){ 0 }, frame, "unknown", "waited");
	assert_one_stall((struct sim_setup){ .sources = SIM_FLIPS }, frame,
			 "unknown", "waited");
}

static void
test_gpu_work_after_idle_time_is_no_wake_up(void **state)
{
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ .sources = SIM_GPU_POLLS });
	sim_run(&sim, 100, light);
	sim.now_ms += 300;
	sim_event(&sim, VPD_EVENT_GPU_OFF);
	sim.now_ms += 303;
	sim_event(&sim, VPD_EVENT_GPU_ON);
	sim.now_ms -= 603;
	sim_run(&sim, 1,
		(struct sim_frame){
			.idle_ms = 600, .cpu_ms = 2, .gpu_ms = 60 });
	sim_run(&sim, 100, light);
	assert_cause(sim_analyse(&sim, defaults)->verdict.cause, "gpu");
	sim_finish(&sim);
}

static enum cause
plant(struct sim_frame *frame, uint64_t *seed)
{
	static const enum cause kinds[] = {
		CAUSE_CPU,      CAUSE_SHADER_COMPILE, CAUSE_UPLOAD,
		CAUSE_GPU_SYNC, CAUSE_PREEMPTED,      CAUSE_BLOCKED,
		CAUSE_GPU,      CAUSE_GPU_CONTENTION
	};
	double *const lengths_ms[] = {
		&frame->cpu_ms,  &frame->compile_ms,  &frame->upload_ms,
		&frame->sync_ms, &frame->runqueue_ms, &frame->held_ms,
		&frame->gpu_ms,  &frame->rival_gpu_ms
	};
	const size_t kind = (size_t)seeded_below(seed, ARRAY_LENGTH(kinds));

	*lengths_ms[kind] += 14 + (double)seeded_below(seed, 7000) / 100;
	frame->held_state = VPD_THREAD_IO;
	return kinds[kind];
}

static void
check_random_faults(struct sim_setup setup)
{
	int64_t truth[CAUSE_COUNT] = { 0 };
	const struct surface_analysis *surface;
	int64_t wrong = 0;
	struct sim sim;

	sim_init(&sim, setup);
	sim_run(&sim, 50, light);
	for (int i = 0; i < 100; i++) {
		struct sim_frame frame = light;
		const enum cause cause = plant(&frame, &setup.seed);

		truth[cause] += sim_run(&sim, 1, frame);
		truth[cause] += sim_run(
			&sim, 8 + (size_t)seeded_below(&setup.seed, 20), light);
	}
	surface = sim_analyse(&sim, defaults);
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
		wrong += MAX(truth[cause] - surface->missed_by_cause[cause], 0);
	if (surface->missed_vblanks != sim.missed || wrong > sim.missed / 50)
		fail_msg(
			"depth %u, wait %d, sources %#x: %d of %d missed, %d with a wrong cause",
			setup.depth, setup.wait, setup.sources,
			(int)surface->missed_vblanks, (int)sim.missed,
			(int)wrong);
	sim_finish(&sim);
}

static void
test_random_faults_on_every_kind_of_display(void **state)
{
	static const unsigned int sources[] = { 0, SIM_VBLANKS, SIM_FLIPS };
	uint64_t seed = 1;

	for (unsigned int depth = 0; depth <= 2; depth++) {
		for (enum sim_wait wait = SIM_WAIT_IN_SWAP;
		     wait <= SIM_WAIT_BEFORE_SWAP; wait++) {
			for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
				check_random_faults((struct sim_setup){
					.depth = depth,
					.wait = wait,
					.jitter_ms = 0.5,
					.sources = sources[i] | SIM_GPU_JOBS,
					.seed = seed++ });
		}
		check_random_faults(
			(struct sim_setup){ .depth = depth,
					    .jitter_ms = 0.5,
					    .sources = SIM_PANS | SIM_GPU_JOBS,
					    .seed = seed++ });
	}
}

static void
test_a_few_frames_are_not_called_healthy(void **state)
{
	for (size_t frames = 1; frames <= 12; frames++) {
		struct sim sim;
		const struct verdict *verdict;

		sim_init(&sim, (struct sim_setup){ .sources = 0 });
		sim_run(&sim, frames, light);
		sim_analyse(&sim, defaults);
		verdict = &sim.analysis->verdict;
		assert_cause(verdict->cause, frames < 10 ? "unknown" : "none");
		assert_holds(sim_verdict(&sim),
			     frames < 10 ? "too few frames" : "60.0 fps");
		sim_finish(&sim);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_a_gui_thread_that_holds_up_the_render_thread),
		cmocka_unit_test(
			test_a_worker_is_blamed_only_if_it_was_waited_for),
		cmocka_unit_test(test_idle_time_and_pauses_are_no_misses),
		cmocka_unit_test(test_a_freeze_right_after_idle_time_is_found),
		cmocka_unit_test(test_the_queue_absorbs_a_long_frame),
		cmocka_unit_test(test_lost_records_are_no_stall),
		cmocka_unit_test(test_gpu_causes_need_gpu_evidence),
		cmocka_unit_test(test_a_lowered_cpu_clock),
		cmocka_unit_test(test_the_first_frame_after_power_off),
		cmocka_unit_test(test_a_slow_gpu_at_the_memory_limit),
		cmocka_unit_test(test_preemption_names_the_other_process),
		cmocka_unit_test(test_stalls_at_a_fixed_period),
		cmocka_unit_test(test_steady_work_is_no_display),
		cmocka_unit_test(test_a_steady_overload_behind_a_queue),
		cmocka_unit_test(
			test_late_wake_ups_move_neither_the_rate_nor_the_grid),
		cmocka_unit_test(
			test_a_little_more_work_is_not_blamed_for_a_long_wait),
		cmocka_unit_test(test_gpu_work_after_idle_time_is_no_wake_up),
		cmocka_unit_test(test_a_few_frames_are_not_called_healthy),
		cmocka_unit_test(test_random_faults_on_every_kind_of_display),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
