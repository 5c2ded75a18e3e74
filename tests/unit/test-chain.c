/* SPDX-License-Identifier: MIT */
/* The recording's verdict, with the simulated application as a compositor. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/sim.h"

#define CLIENT_PID 700
#define PERIOD_MS (1000.0 / 60)

static const struct analysis_options defaults = { 0 };
static const struct sim_frame light = { .cpu_ms = 1, .gpu_ms = 1 };

struct desktop {
	struct sim sim;
	struct vpd_stream *client;
	double commit_ms; /* of the client's last frame */
};

/* What the client does with each frame callback. */
struct answer {
	double after_ms, cpu_ms, upload_ms;
};

static void
desktop_init(struct desktop *desktop)
{
	struct sim *sim = &desktop->sim;

	sim_init(sim,
		 (struct sim_setup){ .wait = SIM_WAIT_BEFORE_GL,
				     .sources = SIM_FLIPS | SIM_GPU_JOBS });
	vpd_stream_set(sim->surface, VPD_KEY_PROCESS, "weston");
	desktop->commit_ms = 0;
	desktop->client =
		vpd_recording_add_stream(sim->recording, VPD_STREAM_CLIENT);
	vpd_stream_set(desktop->client, VPD_KEY_PROCESS, "clock");
	vpd_stream_set(desktop->client, VPD_KEY_PID, "%d", CLIENT_PID);
	vpd_stream_set(desktop->client, VPD_KEY_COMPOSITOR_PID, "%d", SIM_PID);
}

static struct vpd_table *
add_event(struct desktop *desktop, enum vpd_client_event kind, double time_ms)
{
	struct vpd_table *table = vpd_stream_add_row(
		desktop->client, VPD_TABLE_CLIENT_EVENTS, sim_ns(time_ms));

	vpd_table_set(table, VPD_KIND, kind);
	return table;
}

static void
call_back(struct desktop *desktop, struct answer answer)
{
	const double now_ms = desktop->sim.now_ms;

	if (answer.upload_ms > 0) {
		struct vpd_table *upload =
			add_event(desktop, VPD_CLIENT_UPLOAD, now_ms - 0.5);

		vpd_table_set(upload, VPD_ELAPSED,
			      llround(answer.upload_ms * NS_PER_MS));
		vpd_table_set(upload, VPD_UPLOAD_BYTES, 8000000);
	}
	add_event(desktop, VPD_CLIENT_CALLBACK, now_ms);
	desktop->commit_ms = now_ms + answer.after_ms;
	vpd_table_set(add_event(desktop, VPD_CLIENT_COMMIT, desktop->commit_ms),
		      VPD_CPU, llround(answer.cpu_ms * NS_PER_MS));
}

/* The compositor draws at every vblank that it can, for an animation of its
 * own. */
static void
run_animated(struct desktop *desktop, size_t count, struct sim_frame frame,
	     struct answer answer)
{
	for (size_t i = 0; i < count; i++) {
		sim_run(&desktop->sim, 1, frame);
		if (desktop->commit_ms < desktop->sim.now_ms)
			call_back(desktop, answer);
	}
}

static const struct verdict *
verdict_of(struct desktop *desktop)
{
	sim_analyse(&desktop->sim, defaults);
	return &desktop->sim.analysis->verdict;
}

static const struct answer prompt = { 2, 1.5, 0 };

static void
test_a_slow_shm_client_is_named(void **state)
{
	const struct verdict *verdict;
	struct desktop desktop;

	desktop_init(&desktop);
	run_animated(&desktop, 200, light, prompt);
	assert_cause(verdict_of(&desktop)->cause, "none");

	run_animated(&desktop, 200, light, (struct answer){ 21, 20, 0 });
	verdict = verdict_of(&desktop);
	assert_cause(verdict->cause, "cpu");
	assert_int_equal(verdict->at_fault.pid, CLIENT_PID);
	assert_holds(sim_verdict(&desktop.sim), "went from 1.5 to 20.0 ms");
	assert_holds(sim_verdict(&desktop.sim), "5.4 ms a frame must go");
	sim_finish(&desktop.sim);
}

static void
test_a_client_that_chooses_30_fps_is_no_fault(void **state)
{
	static const double decoding_ms[] = { 2, 18 };

	for (size_t i = 0; i < ARRAY_LENGTH(decoding_ms); i++) {
		struct desktop desktop;

		desktop_init(&desktop);
		run_animated(&desktop, 300, light,
			     (struct answer){ 28, decoding_ms[i], 0 });
		assert_cause(verdict_of(&desktop)->cause, "none");
		sim_finish(&desktop.sim);
	}
}

static void
test_a_compositor_with_nothing_to_show_misses_nothing(void **state)
{
	const struct sim_frame waiting = { .idle_ms = PERIOD_MS + 1,
					   .cpu_ms = 1,
					   .gpu_ms = 1 };
	struct desktop desktop;

	desktop_init(&desktop);
	run_animated(&desktop, 100, light, prompt);
	run_animated(&desktop, 1, light, (struct answer){ 28, 2, 0 });
	run_animated(&desktop, 100, waiting, (struct answer){ 28, 2, 0 });
	assert_cause(verdict_of(&desktop)->cause, "none");
	assert_int_equal(desktop.sim.analysis->surfaces->missed_vblanks, 0);

	/* The same frames are late once a commit waits for each. */
	run_animated(&desktop, 100, waiting, prompt);
	verdict_of(&desktop);
	assert_in_range(desktop.sim.analysis->surfaces->missed_vblanks, 98,
			100);
	sim_finish(&desktop.sim);
}

static void
test_composing_past_the_repaint_window(void **state)
{
	const struct verdict *verdict;
	struct desktop desktop;

	desktop_init(&desktop);
	run_animated(&desktop, 200,
		     (struct sim_frame){ .idle_ms = PERIOD_MS - 7,
					 .cpu_ms = 2,
					 .gpu_ms = 1 },
		     prompt);
	run_animated(&desktop, 200,
		     (struct sim_frame){ .idle_ms = PERIOD_MS - 7,
					 .cpu_ms = 2,
					 .gpu_ms = 8 },
		     prompt);
	verdict = verdict_of(&desktop);
	assert_holds(sim_verdict(&desktop.sim), "7.0 ms before a vblank");
	assert_holds(sim_verdict(&desktop.sim), "3.1 ms a frame must go");
	assert_holds(sim_verdict(&desktop.sim), "repaint-window");
	assert_cause(verdict->cause, "compositor");
	assert_int_equal(verdict->at_fault.pid, SIM_PID);
	sim_finish(&desktop.sim);
}

static void
test_an_upload_is_charged_to_its_client(void **state)
{
	const struct sim_frame uploading = { .cpu_ms = 1,
					     .upload_ms = 19,
					     .gpu_ms = 1 };

	for (int of_client = 0; of_client <= 1; of_client++) {
		const struct verdict *verdict;
		struct desktop desktop;

		desktop_init(&desktop);
		run_animated(&desktop, 200, light, prompt);
		run_animated(&desktop, 200, uploading,
			     (struct answer){ 2, 1.5, of_client ? 19 : 0.2 });
		verdict = verdict_of(&desktop);
		assert_cause(verdict->cause,
			     of_client ? "upload" : "compositor");
		assert_int_equal(verdict->at_fault.pid,
				 of_client ? CLIENT_PID : SIM_PID);
		sim_finish(&desktop.sim);
	}
}

static void
test_a_process_that_holds_the_gpu_is_named(void **state)
{
	const struct verdict *verdict;
	struct desktop desktop;

	desktop_init(&desktop);
	run_animated(&desktop, 200, light, prompt);
	run_animated(&desktop, 200,
		     (struct sim_frame){
			     .cpu_ms = 1, .gpu_ms = 1, .rival_gpu_ms = 22 },
		     prompt);
	verdict = verdict_of(&desktop);
	assert_cause(verdict->cause, "gpu-contention");
	assert_string_equal(verdict->at_fault.process, "browser");
	assert_int_equal(verdict->at_fault.pid, SIM_RIVAL_PID);
	sim_finish(&desktop.sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_slow_shm_client_is_named),
		cmocka_unit_test(test_a_client_that_chooses_30_fps_is_no_fault),
		cmocka_unit_test(
			test_a_compositor_with_nothing_to_show_misses_nothing),
		cmocka_unit_test(test_composing_past_the_repaint_window),
		cmocka_unit_test(test_an_upload_is_charged_to_its_client),
		cmocka_unit_test(test_a_process_that_holds_the_gpu_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
