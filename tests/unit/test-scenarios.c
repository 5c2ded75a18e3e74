/* SPDX-License-Identifier: MIT */
/* Problems that users have reported, replayed in simulated time. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/sim.h"

static const struct analysis_options defaults = { 0 };
static const struct sim_frame light = { .cpu_ms = 2, .gpu_ms = 3 };

static void
test_cpu_then_gpu_is_serialised_by_two_buffers(void **state)
{
	static const unsigned int sources[] = { SIM_GPU_JOBS, SIM_GPU_POLLS,
						SIM_GPU_JOBS | SIM_FLIPS |
							SIM_VBLANKS };
	const struct sim_frame frame = { .cpu_ms = 9, .gpu_ms = 9 };

	for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .sources = sources[i],
						   .jitter_ms = 0.1 });
		vpd_stream_set(sim.surface, "env.FB_MULTI_BUFFER", "2");
		sim_run(&sim, 600, frame);
		surface = sim_analyse(&sim, defaults);
		assert_float_equal(surface->all.fps, 30, 0.1);
		assert_int_equal(surface->pacing, PACING_DIVIDED);
		assert_int_equal(surface->stall_count, 0);
		assert_int_equal(surface->missed_vblanks, sim.missed);
		assert_float_equal(sim.analysis->gpu.busy_percent, 27, 1.5);
		assert_cause(surface->verdict.cause, "serialised");
		assert_float_equal(surface->phases[0].excess_ms, 1.4, 0.4);
		assert_holds(sim_verdict(&sim), "FB_MULTI_BUFFER=3");
		sim_finish(&sim);

		sim_init(&sim, (struct sim_setup){ .sources = sources[i],
						   .depth = 1 });
		sim_run(&sim, 5, light);
		sim_run(&sim, 600, frame);
		surface = sim_analyse(&sim, defaults);
		assert_float_equal(surface->all.fps, 60, 0.2);
		assert_cause(surface->verdict.cause, "none");
		sim_finish(&sim);
	}
}

static void
test_a_wait_for_the_flip_outside_the_swap_is_no_work(void **state)
{
	for (enum sim_wait wait = SIM_WAIT_BEFORE_GL;
	     wait <= SIM_WAIT_BEFORE_SWAP; wait++) {
		const struct surface_analysis *surface;
		int64_t parts_ns[PART_COUNT];
		struct sim sim;

		sim_init(&sim,
			 (struct sim_setup){ .wait = wait, .jitter_ms = 0.2 });
		sim_run(&sim, 300, (struct sim_frame){ .cpu_ms = 2.3 });
		surface = sim_analyse(&sim, defaults);
		surface_frame_parts(surface, 100, parts_ns);
		assert_float_equal(surface->refresh_hz, 60, 0.01);
		assert_int_equal(surface->missed_vblanks, 0);
		assert_cause(surface->verdict.cause, "none");
		assert_float_equal(ms_from_ns(parts_ns[PART_CPU]), 2.4, 0.01);
		assert_float_equal(ms_from_ns(parts_ns[PART_DISPLAY_WAIT]),
				   14.3, 0.3);
		sim_finish(&sim);
	}
}

static void
test_two_waits_a_frame_are_paced(void **state)
{
	static const unsigned int sources[] = { 0, SIM_GPU_JOBS | SIM_FLIPS,
						SIM_GPU_JOBS | SIM_FEEDBACK };

	for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .sources = sources[i] });
		sim_run(&sim, 200,
			(struct sim_frame){ .cpu_ms = 1.9,
					    .gpu_ms = 1,
					    .extra_vblank_wait = true });
		surface = sim_analyse(&sim, defaults);
		assert_int_equal(surface->pacing, PACING_DIVIDED);
		assert_cause(surface->verdict.cause, "paced");
		assert_holds(sim_verdict(&sim), "works only 2.0 ms");
		if (sources[i])
			assert_holds(sim_verdict(&sim), "the GPU 1.0 ms");
		sim_finish(&sim);
	}
}

static void
test_a_late_compositor_is_not_the_clients_fault(void **state)
{
	const struct sim_frame late = { .cpu_ms = 2,
					.gpu_ms = 1,
					.compositor_ms = 18 };
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim,
		 (struct sim_setup){ .sources = SIM_FEEDBACK | SIM_GPU_JOBS,
				     .wait = SIM_WAIT_BEFORE_GL });
	vpd_stream_set(sim.surface, VPD_KEY_COMPOSITOR, "weston");
	sim_run(&sim, 100, light);
	sim_run(&sim, 1, late);
	sim_run(&sim, 100, light);
	surface = sim_analyse(&sim, defaults);
	assert_int_equal(surface->stall_count, 1);
	assert_cause(surface->stalls[0].cause, "compositor");

	sim_run(&sim, 200, late);
	surface = sim_analyse(&sim, defaults);
	assert_cause(surface->verdict.cause, "compositor");
	assert_holds(sim_verdict(&sim), "repaint-window");
	sim_finish(&sim);
}

static void
test_only_frames_past_the_target_are_misses(void **state)
{
	static const double cpu_ms[] = { 20, 37, 20, 54, 20, 20, 37 };
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ .jitter_ms = 0.2 });
	for (size_t i = 0; i < 50 * ARRAY_LENGTH(cpu_ms); i++)
		sim_run(&sim, 1,
			(struct sim_frame){
				.cpu_ms = cpu_ms[i % ARRAY_LENGTH(cpu_ms)] });
	surface = sim_analyse(&sim,
			      (struct analysis_options){ .target_fps = 30 });
	assert_float_equal(surface->refresh_hz, 60, 0.01);
	assert_int_equal(surface->stall_count, 50 * 3);
	assert_int_equal(surface->missed_vblanks, 50 * 4);
	assert_cause(surface->verdict.cause, "cpu");
	sim_finish(&sim);
}

static void
test_swap_interval_two(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ .depth = 1 });
	sim_run(&sim, 200, (struct sim_frame){ .cpu_ms = 2, .interval = 2 });
	surface = sim_analyse(&sim, defaults);
	assert_float_equal(surface->all.fps, 30, 0.2);
	assert_int_equal(surface->missed_vblanks, 0);
	assert_cause(surface->verdict.cause, "paced");
	assert_holds(sim_verdict(&sim), "swap interval 2");
	sim_finish(&sim);

	sim_init(&sim, (struct sim_setup){ 0 });
	sim_run(&sim, 200,
		(struct sim_frame){
			.cpu_ms = 2, .interval = 2, .interval_ignored = true });
	surface = sim_analyse(&sim, defaults);
	assert_int_equal(surface->pacing, PACING_FULL_RATE);
	assert_true(sim_has_note(surface, "clamps"));
	sim_finish(&sim);
}

static void
test_a_changed_swap_interval_is_a_phase_and_no_miss(void **state)
{
	for (unsigned int depth = 0; depth <= 2; depth++) {
		const struct surface_analysis *surface;
		struct words change;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .depth = depth });
		sim_run(&sim, 200, light);
		sim_run(&sim, 200,
			(struct sim_frame){ .cpu_ms = 2, .interval = 2 });
		sim_run(&sim, 200, light);
		surface = sim_analyse(&sim, defaults);
		assert_int_equal(surface->missed_vblanks, 0);
		assert_int_equal(surface->phase_count, 3);
		change = prose_change(surface, &surface->phases[1]);
		assert_holds(change.text, "swap interval went from 1 to 2");
		sim_finish(&sim);
	}
}

static void
test_one_framebuffer_means_vsync_is_off(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim,
		 (struct sim_setup){ .wait = SIM_WAIT_NEVER, .mode_hz = 60 });
	sim_run(&sim, 500, (struct sim_frame){ .cpu_ms = 7 });
	sim_analyse(&sim, defaults);
	assert_null(strstr(sim_verdict(&sim), "sync is off"));

	vpd_stream_set(sim.surface, "env.FB_MULTI_BUFFER", "1");
	surface = sim_analyse(&sim, defaults);
	assert_int_equal(surface->pacing, PACING_UNLOCKED);
	assert_true(surface->missed_vblanks == VPD_NONE);
	assert_int_equal(surface->stall_count, 0);
	assert_holds(sim_verdict(&sim), "Vsync is off");
	assert_holds(sim_verdict(&sim), "computed for 7.1 ms");
	sim_finish(&sim);
}

static void
test_the_real_rate_wins_over_the_mode(void **state)
{
	static const double rates_hz[] = { 54.3, 50, 59.94, 60.134, 70.5 };
	static const unsigned int sources[] = { 0, SIM_VBLANKS, SIM_FLIPS,
						SIM_PANS };

	for (size_t i = 0; i < ARRAY_LENGTH(rates_hz) * ARRAY_LENGTH(sources);
	     i++) {
		const double hz = rates_hz[i / ARRAY_LENGTH(sources)];
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim,
			 (struct sim_setup){
				 .hz = hz,
				 .mode_hz = 60.3,
				 .depth = 1,
				 .jitter_ms = 0.8,
				 .sources =
					 sources[i % ARRAY_LENGTH(sources)] });
		/* One of them for an hour. */
		sim_run(&sim, i ? 1000 : 196000, light);
		surface = sim_analyse(&sim, defaults);
		assert_float_equal(surface->refresh_hz, hz, 0.005);
		assert_int_equal(surface->missed_vblanks, 0);
		assert_true(sim_has_note(surface, "mode says 60.30 Hz"));
		sim_finish(&sim);
	}
}

static const struct surface_analysis *
run_timer(struct sim *sim, double timer_hz, struct sim_setup setup)
{
	setup.wait = SIM_WAIT_NEVER;
	sim_init(sim, setup);
	for (int frame = 1; frame <= 6000; frame++)
		sim_run(sim, 1,
			(struct sim_frame){ .cpu_ms = 2,
					    .until_ms =
						    frame * 1000 / timer_hz });
	return sim_analyse(sim, defaults);
}

static void
test_a_timer_beats_against_the_display(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	surface = run_timer(
		&sim, 60,
		(struct sim_setup){ .hz = 50, .sources = SIM_FEEDBACK });
	assert_in_range(surface->discarded_frames, 999, 1001);
	assert_cause(surface->verdict.cause, "paced");
	assert_holds(sim_verdict(&sim), "one frame in 6 is never shown");
	sim_finish(&sim);

	run_timer(&sim, 60,
		  (struct sim_setup){ .hz = 59.94, .sources = SIM_FEEDBACK });
	assert_holds(sim_verdict(&sim), "once every 16.7 s");
	sim_finish(&sim);

	surface = run_timer(
		&sim, 60,
		(struct sim_setup){ .hz = 50, .sources = SIM_VBLANKS });
	assert_true(surface->missed_vblanks == VPD_NONE);
	assert_holds(sim_verdict(&sim), "beats against the 50.00 Hz display");
	sim_finish(&sim);

	surface = run_timer(&sim, 59.94,
			    (struct sim_setup){ .sources = SIM_FEEDBACK });
	assert_int_equal(surface->missed_vblanks, sim.missed);
	assert_cause(surface->verdict.cause, "paced");
	assert_holds(sim_verdict(&sim), "once every 16.7 s");
	sim_finish(&sim);
}

static void
test_a_throttled_gpu_is_thermal(void **state)
{
	for (unsigned int source = SIM_GPU_JOBS; source <= SIM_GPU_POLLS;
	     source <<= 1) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim,
			 (struct sim_setup){ .sources = source, .depth = 1 });
		sim_read(&sim, VPD_GPU_CLOCK, 528000);
		sim_read(&sim, VPD_GPU_CLOCK_64THS, 64);
		sim_run(&sim, 200,
			(struct sim_frame){ .cpu_ms = 2, .gpu_ms = 4 });
		sim_read(&sim, VPD_GPU_CLOCK_64THS, 1);
		sim_read(&sim, VPD_TEMPERATURE, 86000);
		sim_run(&sim, 40,
			(struct sim_frame){ .cpu_ms = 2, .gpu_ms = 256 });
		surface = sim_analyse(&sim, defaults);
		assert_cause(surface->verdict.cause, "thermal");
		assert_holds(sim_verdict(&sim), "1/64 at 86 C");
		assert_int_equal(surface->idle_ns, 0);
		sim_finish(&sim);
	}
}

static void
test_a_shader_build_names_its_call(void **state)
{
	static const char *const calls[] = { "glLinkProgram", "glGetProgramiv",
					     "glDrawArrays" };

	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .depth = (unsigned int)i });
		sim_run(&sim, 300, light);
		sim_run(&sim, 1,
			(struct sim_frame){ .cpu_ms = 2,
					    .compile_ms = 80,
					    .call = calls[i] });
		sim_run(&sim, 100, light);
		surface = sim_analyse(&sim, defaults);
		assert_int_equal(surface->stall_count, 1);
		assert_int_equal(surface->stalls[0].row, 300);
		assert_int_equal(surface->stalls[0].missed, sim.missed);
		assert_cause(surface->verdict.cause, "shader-compile");
		assert_holds(sim_evidence(surface, 0), calls[i]);
		assert_holds(sim_evidence(surface, 0), "took 80.0 ms");
		sim_finish(&sim);
	}
}

static void
test_an_upload_in_every_frame_gives_its_bytes(void **state)
{
	for (unsigned int depth = 0; depth <= 1; depth++) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .depth = depth });
		sim_run(&sim, 200,
			(struct sim_frame){ .cpu_ms = 1,
					    .upload_ms = 25,
					    .upload_bytes = 8388608,
					    .call = "glTexSubImage2D" });
		surface = sim_analyse(&sim, defaults);
		assert_int_equal(surface->pacing,
				 depth ? PACING_UNLOCKED : PACING_DIVIDED);
		assert_cause(surface->verdict.cause, "upload");
		assert_holds(sim_verdict(&sim), "8388608 bytes");
		assert_holds(sim_verdict(&sim), "9.4 ms a frame must go");
		sim_finish(&sim);
	}
}

static void
test_a_gpu_that_was_not_read_is_not_measured(void **state)
{
	struct not_measured_list list;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ 0 });
	sim_run(&sim, 100, light);
	sim_analyse(&sim, defaults);
	assert_true(isnan(sim.analysis->gpu.busy_percent));
	list = prose_not_measured(sim.analysis);
	assert_string_equal(list.entries[0].what, "GPU load");
	not_measured_finish(&list);
	sim_finish(&sim);
}

static void
test_a_swap_that_never_returns(void **state)
{
	struct vpd_table *event;
	struct sim sim;

	sim_init(&sim, (struct sim_setup){ 0 });
	sim_run(&sim, 100, light);
	sim.now_ms += 4000;
	event = sim_event(&sim, VPD_EVENT_HUNG_SWAP);
	vpd_table_set(event, VPD_STREAM, sim.surface->id);
	vpd_table_set(event, VPD_FRAME, 100);
	vpd_table_set(event, VPD_ELAPSED, 4 * NS_PER_S);
	assert_int_equal(sim_analyse(&sim, defaults)->all.frames, 100);
	assert_cause(sim.analysis->verdict.cause, "unknown");
	assert_holds(sim_verdict(&sim), "froze after frame 99");
	assert_holds(sim_verdict(&sim), "swap never returned");
	sim_finish(&sim);
}

static void
test_a_blinking_cursor_is_idle(void **state)
{
	const struct sim_frame blinks[] = { { .idle_ms = 500, .cpu_ms = 2 },
					    { .timer_ms = 500, .cpu_ms = 2 } };

	for (unsigned int i = 0; i < 6; i++) {
		const struct surface_analysis *surface;
		struct sim sim;

		sim_init(&sim, (struct sim_setup){ .depth = i / 2,
						   .jitter_ms = 0.1 });
		sim_run(&sim, 10, blinks[i % 2]);
		sim_run(&sim, 100, light);
		sim_run(&sim, 1,
			(struct sim_frame){ .cpu_ms = 20 +
						      16.7 * sim.setup.depth });
		sim_run(&sim, 100, light);
		surface = sim_analyse(&sim, defaults);
		assert_int_equal(surface->missed_vblanks, 1);
		assert_int_equal(surface->pacing, PACING_ON_DEMAND);
		assert_float_equal(surface->active.low1_fps, 60, 1);
		assert_true(surface->all.low1_fps < 2.1);
		sim_finish(&sim);
	}
}

static void
test_short_bursts_do_not_outrun_the_display(void **state)
{
	const struct surface_analysis *surface;
	struct sim sim;

	sim_init(&sim,
		 (struct sim_setup){ .depth = 2, .sources = SIM_FEEDBACK });
	for (int i = 0; i < 20; i++) {
		sim_run(&sim, 1,
			(struct sim_frame){ .idle_ms = 500, .cpu_ms = 2 });
		sim_run(&sim, 5, light);
	}
	surface = sim_analyse(&sim, defaults);
	assert_int_equal(surface->missed_vblanks, 0);
	assert_float_equal(surface->active.fps, 60, 1);
	sim_finish(&sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_cpu_then_gpu_is_serialised_by_two_buffers),
		cmocka_unit_test(
			test_a_wait_for_the_flip_outside_the_swap_is_no_work),
		cmocka_unit_test(test_two_waits_a_frame_are_paced),
		cmocka_unit_test(
			test_a_late_compositor_is_not_the_clients_fault),
		cmocka_unit_test(test_only_frames_past_the_target_are_misses),
		cmocka_unit_test(test_swap_interval_two),
		cmocka_unit_test(
			test_a_changed_swap_interval_is_a_phase_and_no_miss),
		cmocka_unit_test(test_one_framebuffer_means_vsync_is_off),
		cmocka_unit_test(test_the_real_rate_wins_over_the_mode),
		cmocka_unit_test(test_a_timer_beats_against_the_display),
		cmocka_unit_test(test_a_throttled_gpu_is_thermal),
		cmocka_unit_test(test_a_shader_build_names_its_call),
		cmocka_unit_test(test_an_upload_in_every_frame_gives_its_bytes),
		cmocka_unit_test(test_a_gpu_that_was_not_read_is_not_measured),
		cmocka_unit_test(test_a_swap_that_never_returns),
		cmocka_unit_test(test_a_blinking_cursor_is_idle),
		cmocka_unit_test(test_short_bursts_do_not_outrun_the_display),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
