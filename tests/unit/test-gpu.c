/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "report/prose/prose.h"
#include "tests/unit/seeded.h"

#define MS NS_PER_MS
#define OWN 10
#define OTHER 20
#define ESTIMATE VPD_READING_ESTIMATE

#define assert_near(value, expected, within)                                   \
	do {                                                                   \
		if (!(fabs((double)(value) - (double)(expected)) <= (within))) \
			fail_msg("%s is %g, not %g", #value, (double)(value),  \
				 (double)(expected));                          \
	} while (0)

static struct vpd_recording *recording;
static struct vpd_stream *core;
static struct vpd_stream *surface;
static struct gpu_analysis gpu;

static int
tear_down(void **state)
{
	gpu_analysis_finish(&gpu);
	vpd_recording_destroy(recording);
	recording = NULL;
	return 0;
}

static int
set_up(void **state)
{
	if (recording)
		tear_down(state);
	recording = vpd_recording_create();
	core = vpd_recording_add_stream(recording, VPD_STREAM_GPU);
	surface = vpd_recording_add_stream(recording, VPD_STREAM_SURFACE);
	vpd_stream_set(surface, VPD_KEY_WIDTH, "100");
	vpd_stream_set(surface, VPD_KEY_HEIGHT, "50");
	return 0;
}

static void
analyse(void)
{
	vpd_recording_sort(recording);
	gpu_analysis_init(&gpu, recording);
}

static double
figure(uint32_t id)
{
	for (size_t i = 0; i < gpu.figure_count; i++) {
		if (gpu.figures[i].counter->id == id)
			return gpu.figures[i].value;
	}
	return NAN;
}

static bool
has_note(const char *words)
{
	struct notes notes = prose_gpu_notes(&gpu);
	bool found = false;

	for (size_t i = 0; i < notes.count; i++)
		found |= strstr(notes.texts[i], words) != NULL;
	notes_finish(&notes);
	return found;
}

static struct gpu_work
work_between(int64_t start_ms, int64_t end_ms)
{
	struct gpu_work work;

	assert_true(
		gpu_work_between(&gpu, start_ms * MS, end_ms * MS, OWN, &work));
	return work;
}

static struct vpd_table *
add_interval(int64_t start_ms, int64_t end_ms, int64_t busy_ms)
{
	struct vpd_table *table =
		vpd_stream_add_row(core, VPD_TABLE_GPU_INTERVALS, end_ms * MS);

	vpd_table_set(table, VPD_ELAPSED, (end_ms - start_ms) * MS);
	vpd_table_set(table, VPD_GPU_BUSY, busy_ms * MS);
	return table;
}

static void
add_poll(int64_t time_ns, int64_t units)
{
	vpd_table_set(vpd_stream_add_row(core, VPD_TABLE_GPU_POLLS, time_ns),
		      VPD_GPU_UNITS, units);
}

static void
add_job(int64_t pid, int64_t start_ms, int64_t end_ms, int64_t flags)
{
	struct vpd_table *table = vpd_recording_add_row(
		recording, VPD_TABLE_GPU_JOBS, end_ms * MS);

	vpd_table_set(table, VPD_ELAPSED, (end_ms - start_ms) * MS);
	vpd_table_set(table, VPD_PID, pid);
	vpd_table_set(table, VPD_FLAGS, flags);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(recording,
					   pid == OWN ? "own" : "oth\033er"));
}

/* Ten frames of 20 ms, from pairs of an id and a value that end with 0. */
static void
add_frames(const int64_t *cells)
{
	for (int64_t frame = 1; frame <= 10; frame++) {
		struct vpd_table *table = vpd_stream_add_row(
			surface, VPD_TABLE_FRAME_COUNTERS, frame * 20 * MS);

		for (const int64_t *cell = cells; *cell; cell += 2)
			vpd_table_set(table, (uint32_t)cell[0], cell[1]);
	}
}

#define ADD_FRAMES(...) add_frames((const int64_t[]){ __VA_ARGS__, 0 })

static void
no_readings_give_no_figure_and_never_zero(void **state)
{
	struct gpu_work work;

	vpd_stream_add_row(surface, VPD_TABLE_FRAMES, 0);
	vpd_stream_add_row(surface, VPD_TABLE_FRAMES, 100 * MS);
	analyse();
	assert_true(isnan(gpu.busy_percent));
	assert_null(gpu.method);
	assert_int_equal(gpu.figure_count, 0);
	assert_false(gpu_work_between(&gpu, 0, 100 * MS, OWN, &work));
}

static void
a_part_of_an_interval_has_the_error_that_it_must(void **state)
{
	add_interval(0, 100, 30);
	add_interval(100, 200, 100);
	analyse();
	assert_near(gpu.busy_percent, 65, 1e-9);
	assert_near(gpu.busy_error_percent, 0, 1e-9);
	assert_int_equal(work_between(20, 40).busy_ns, 6 * MS);
	assert_int_equal(work_between(20, 40).error_ns, 14 * MS);
	assert_int_equal(work_between(120, 140).busy_ns, 20 * MS);
	assert_int_equal(work_between(120, 140).error_ns, 0);
	assert_int_equal(work_between(0, 200).own_ns, VPD_NONE);
}

static void
impossible_readings_are_counted_and_left_out(void **state)
{
	add_interval(0, 100, 40);
	add_interval(100, 200, 150);
	vpd_table_set(add_interval(200, 300, 90), VPD_FLAGS,
		      VPD_READING_IMPOSSIBLE);
	ADD_FRAMES(VPD_RA_QUADS, 10, VPD_RA_QUADS_AFTER_EARLY_Z, 30);
	analyse();
	assert_near(gpu.busy_percent, 40, 1e-9);
	assert_true(
		isnan(gpu_figure_between(&gpu, VPD_BUSY, 100 * MS, 300 * MS)));
	assert_true(has_note("2 of the GPU's readings cannot be true"));
	assert_true(isnan(figure(VPD_EARLY_Z_PASS_RATE)));
	assert_true(has_note("300% for early_z_pass_rate"));
}

static void
polls_fill_holes_but_not_a_long_silence(void **state)
{
	add_interval(0, 100, 0);
	for (int64_t time_ms = 100; time_ms <= 400; time_ms += 4)
		add_poll(time_ms * MS, VPD_GPU_WORKING | VPD_GPU_SH);
	add_poll(2000 * MS, 0);
	analyse();
	assert_near(gpu.busy_percent, 75, 1e-9);
	assert_string_equal(gpu.method, "idle-polling");
	assert_true(has_note("the 20% of the recording"));
	assert_string_equal(gpu.limiting_stage, "vertex");
}

static void
an_unclocked_core_in_a_recording_of_0_1_0_is_idle(void **state)
{
	vpd_stream_set(core, VPD_KEY_DRIVER, "galcore");
	for (int64_t time_ms = 0; time_ms <= 100; time_ms++)
		add_poll(time_ms * MS,
			 time_ms > 20 && time_ms <= 50 ? 0xfd : 0xff);
	analyse();
	assert_near(gpu.busy_percent, 30, 1e-9);
	assert_near(figure(VPD_LOAD_SH), 30, 1e-9);
	gpu_analysis_finish(&gpu);
	vpd_stream_set(core, VPD_KEY_UNIT_BITS, "0xfe");
	analyse();
	assert_near(gpu.busy_percent, 100, 1e-9);
}

static void
the_stated_error_of_polls_holds_95_times_in_100(void **state)
{
	const int64_t period_ns = 16666667;
	const int64_t frames = 120;
	const int runs = 200;
	uint64_t seed = 3;
	int within = 0;
	int frames_within = 0;

	for (int run = 0; run < runs; run++) {
		const int64_t busy_ns = MS + seeded_below(&seed, 15 * MS);
		const double truth =
			100.0 * (double)busy_ns / (double)period_ns;
		struct gpu_work work;

		set_up(state);
		for (int64_t time_ns = 0; time_ns < frames * period_ns;
		     time_ns += 1800000 + seeded_below(&seed, 3600000))
			add_poll(time_ns, time_ns % period_ns < busy_ns);
		analyse();
		within += fabs(gpu.busy_percent - truth) <=
			  gpu.busy_error_percent;
		assert_near(gpu.busy_percent, truth, 3.5);
		assert_true(gpu.busy_error_percent < 5);
		gpu_work_between(&gpu, 7 * period_ns, 9 * period_ns, OWN,
				 &work);
		frames_within +=
			llabs(work.busy_ns - 2 * busy_ns) <= work.error_ns;
	}
	assert_true(within >= runs * 95 / 100);
	assert_true(frames_within >= runs * 90 / 100);
}

static void
each_formula_gives_its_value(void **state)
{
	ADD_FRAMES(VPD_GPU_READ, 1000, VPD_GPU_WRITE, 500, VPD_GPU_TOTAL_CYCLES,
		   1000, VPD_GPU_IDLE_CYCLES, 600, VPD_AXI_READ_STALLS, 10,
		   VPD_AXI_WRITE_STALLS, 40, VPD_AXI_DATA_STALLS, 20,
		   VPD_PE_COLOR_DRAWN, 12500, VPD_RA_QUADS, 200,
		   VPD_RA_QUADS_AFTER_EARLY_Z, 150, VPD_PE_DEPTH_DRAWN, 90,
		   VPD_PE_DEPTH_KILLED, 10, VPD_PA_PRIMITIVES_IN, 70,
		   VPD_PA_PRIMITIVES_OUT, 35, VPD_VS_INSTRUCTIONS, 600,
		   VPD_VS_VERTICES, 20, VPD_PS_INSTRUCTIONS, 900, VPD_PS_PIXELS,
		   100, VPD_PS_TEXTURE_LOADS, 100, VPD_PS_BRANCHES, 50,
		   VPD_TX_HIT_TEXELS, 95, VPD_TX_MISSED_TEXELS, 5);
	analyse();
	assert_near(figure(VPD_READ_BANDWIDTH), 400000, 1e-6);
	assert_near(figure(VPD_WRITE_BANDWIDTH), 200000, 1e-6);
	assert_near(figure(VPD_AXI_STALL_SHARE), 10, 1e-9);
	assert_near(figure(VPD_OVERDRAW), 2.5, 1e-9);
	assert_near(figure(VPD_EARLY_Z_PASS_RATE), 75, 1e-9);
	assert_near(figure(VPD_DEPTH_PASS_RATE), 90, 1e-9);
	assert_near(figure(VPD_PRIMITIVES_IN), 70, 1e-9);
	assert_near(figure(VPD_PRIMITIVES_OUT), 35, 1e-9);
	assert_near(figure(VPD_INSTRUCTIONS_PER_VERTEX), 30, 1e-9);
	assert_near(figure(VPD_INSTRUCTIONS_PER_PIXEL), 9, 1e-9);
	assert_near(figure(VPD_ALU_TEXTURE_RATIO), 7.5, 1e-9);
	assert_near(figure(VPD_TEXTURE_HIT_RATE), 95, 1e-9);
	assert_near(gpu_figure_between(&gpu, VPD_OVERDRAW, 45 * MS, 47 * MS),
		    2.5, 1e-9);
	assert_null(gpu.limiting_stage);
}

static void
the_limiting_stage_follows_the_counters(void **state)
{
	static const struct {
		const char *stage;
		int64_t vertex, loads, missed_texels, stalls;
	} cases[] = {
		{ "vertex", 5000, 100, 0, 0 },  { "pixel", 100, 100, 50, 0 },
		{ "texture", 100, 300, 50, 0 }, { "texture", 100, 600, 0, 0 },
		{ "memory", 100, 100, 0, 400 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		set_up(state);
		ADD_FRAMES(VPD_VS_INSTRUCTIONS, cases[i].vertex,
			   VPD_PS_INSTRUCTIONS, 1000, VPD_PS_BRANCHES, 0,
			   VPD_PS_TEXTURE_LOADS, cases[i].loads,
			   VPD_TX_HIT_TEXELS, 50, VPD_TX_MISSED_TEXELS,
			   cases[i].missed_texels, VPD_GPU_TOTAL_CYCLES, 1000,
			   VPD_GPU_IDLE_CYCLES, 0, VPD_AXI_READ_STALLS,
			   cases[i].stalls, VPD_AXI_WRITE_STALLS, 0,
			   VPD_AXI_DATA_STALLS, 0);
		analyse();
		assert_string_equal(gpu.limiting_stage, cases[i].stage);
	}
}

static void
a_vendors_file_from_a_gc600_gives_no_busy_figure(void **state)
{
	vpd_stream_set(vpd_recording_system(recording), VPD_KEY_SOURCE_FORMAT,
		       "vpd");
	vpd_stream_set(core, VPD_KEY_MODEL, "GC600");
	ADD_FRAMES(VPD_GPU_TOTAL_CYCLES, 10000, VPD_GPU_IDLE_CYCLES, 0);
	analyse();
	assert_true(isnan(gpu.busy_percent));
	assert_true(has_note("GC600"));
}

static void
a_vendors_cycles_are_repaired_only_where_they_are_wrong(void **state)
{
	static const struct {
		const char *model;
		int64_t total, idle;
		double busy, vendor;
	} cases[] = {
		{ NULL, 7000, 0, 30, 100 },
		{ NULL, 7000, 7000, 30, 0 },
		{ "GC2000", 9950, 0, 0.5, 100 },
		{ "GC2000", 10000, 0, 0, 100 },
		{ "GC2000", 10000, 7000, 30, NAN },
		{ "GC3000", 9999, 0, 100, NAN },
		{ "GC3000", 10000, 10000, 0, NAN },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		set_up(state);
		vpd_stream_set(vpd_recording_system(recording),
			       VPD_KEY_SOURCE_FORMAT, "vpd");
		if (cases[i].model)
			vpd_stream_set(core, VPD_KEY_MODEL, "%s",
				       cases[i].model);
		ADD_FRAMES(VPD_GPU_CYCLES, 10000, VPD_GPU_TOTAL_CYCLES,
			   cases[i].total, VPD_GPU_IDLE_CYCLES, cases[i].idle);
		analyse();
		assert_near(gpu.busy_percent, cases[i].busy, 1e-6);
		assert_int_equal(has_note("upper bound"), cases[i].busy == 100);
		if (isnan(cases[i].vendor))
			assert_true(isnan(gpu.vendor_busy_percent));
		else
			assert_near(gpu.vendor_busy_percent, cases[i].vendor,
				    0);
	}
}

static void
processes_share_time_and_traffic(void **state)
{
	struct vpd_table *memory =
		vpd_recording_add_row(recording, VPD_TABLE_PROCESSES, 50 * MS);

	vpd_table_set(memory, VPD_PID, OWN);
	vpd_table_set(memory, VPD_GPU_MEMORY, 4096);
	vpd_table_set(add_interval(0, 100, 20), VPD_GPU_READ, 9000);
	vpd_table_set(add_interval(100, 200, 60), VPD_GPU_READ, 1000);
	add_job(OWN, 10, 30, 0);
	add_job(OTHER, 110, 170, 0);
	analyse();
	assert_int_equal(gpu.process_count, 2);
	assert_string_equal(gpu.processes[0].name, "oth?er");
	assert_near(gpu.processes[0].busy_percent, 30, 1e-9);
	assert_near(gpu.processes[0].figures[0].value, 40000, 1e-6);
	assert_near(gpu.processes[1].figures[0].value, 360000, 1e-6);
	assert_int_equal(gpu.processes[1].memory_bytes, 4096);
	assert_int_equal(work_between(20, 120).own_ns, 10 * MS);
	assert_int_equal(work_between(20, 120).others_ns, 10 * MS);
	assert_int_equal(work_between(20, 120).error_ns, 0);
	assert_ptr_equal(work_between(20, 120).other, &gpu.processes[0]);
}

static void
a_job_that_is_traced_and_estimated_counts_once(void **state)
{
	add_interval(0, 100, 30);
	add_job(OWN, 5, 30, ESTIMATE);
	add_job(OWN, 20, 30, 0);
	add_job(OTHER, 40, 60, 0);
	add_job(OTHER, 35, 61, ESTIMATE);
	analyse();
	assert_int_equal(vpd_table_rows(gpu_jobs(&gpu)), 2);
	assert_int_equal(work_between(0, 100).own_ns, 10 * MS);
	assert_int_equal(work_between(0, 100).others_ns, 20 * MS);
	assert_false(work_between(0, 100).estimated);
	assert_false(gpu.processes[0].estimated);
}

static void
estimates_that_end_together_ran_as_submitted(void **state)
{
	add_interval(0, 100, 60);
	add_job(OTHER, 25, 40, ESTIMATE);
	add_job(OWN, 10, 40, ESTIMATE);
	/* Both of these wait, and the scheduler may choose the later. */
	add_job(OWN, 35, 70, ESTIMATE);
	add_job(OTHER, 30, 70, ESTIMATE);
	analyse();
	assert_int_equal(work_between(0, 100).own_ns, 60 * MS);
	assert_int_equal(work_between(0, 100).others_ns, 0);
}

/* Soon after boot, the trace cannot yet tell one job from another. */
static void
estimates_stand_in_until_the_trace_begins(void **state)
{
	add_interval(0, 100, 30);
	add_job(OTHER, 0, 10, ESTIMATE);
	add_job(OWN, 40, 60, 0);
	analyse();
	assert_true(work_between(0, 20).estimated);
	assert_int_equal(work_between(30, 100).own_ns, 20 * MS);
	assert_false(work_between(30, 100).estimated);
}

static void
add_polls_working(int64_t start_ms, int64_t end_ms)
{
	for (int64_t time_ms = 0; time_ms <= 100; time_ms++)
		add_poll(time_ms * MS, time_ms >= start_ms && time_ms < end_ms);
}

static void
a_job_that_queued_behind_another_is_not_charged_for_it(void **state)
{
	add_polls_working(10, 55);
	add_job(OTHER, 10, 50, ESTIMATE);
	add_job(OWN, 12, 55, ESTIMATE);
	analyse();
	assert_near(work_between(0, 100).own_ns, 5 * MS, MS);
	assert_near(work_between(0, 100).others_ns, 40 * MS, MS);
	assert_true(work_between(0, 100).estimated);
}

static void
work_outside_every_job_is_an_unrecorded_processes(void **state)
{
	add_polls_working(10, 55);
	add_job(OWN, 50, 55, ESTIMATE);
	analyse();
	assert_near(work_between(0, 100).others_ns, 40 * MS, MS);
	assert_null(work_between(0, 100).other);
	assert_true(has_note("a process that was not recorded"));
}

static void
overlapping_jobs_with_unknown_ends_are_not_split(void **state)
{
	add_polls_working(10, 55);
	add_job(OWN, 10, 60, ESTIMATE | VPD_READING_UPPER_BOUND);
	add_job(OTHER, 12, 70, ESTIMATE | VPD_READING_UPPER_BOUND);
	analyse();
	assert_int_equal(work_between(0, 100).own_ns, VPD_NONE);
}

static int64_t
wild_number(uint64_t *seed)
{
	static const int64_t edges[] = { VPD_NONE, 0, -1, VPD_MAX_TIME_NS,
					 -VPD_MAX_TIME_NS };

	return seeded_below(seed, 4) ? seeded_below(seed, 100 * MS)
				     : edges[seeded_below(seed, 5)];
}

static void
any_cells_give_figures_in_range(void **state)
{
	static const uint32_t ids[] = { VPD_ELAPSED,
					VPD_GPU_BUSY,
					VPD_GPU_UNITS,
					VPD_FLAGS,
					VPD_GPU_READ,
					VPD_GPU_CYCLES,
					VPD_GPU_TOTAL_CYCLES,
					VPD_GPU_IDLE_CYCLES,
					VPD_PID,
					VPD_GPU_MEMORY };
	static const enum vpd_table_kind kinds[] = { VPD_TABLE_GPU_INTERVALS,
						     VPD_TABLE_GPU_POLLS,
						     VPD_TABLE_GPU_JOBS,
						     VPD_TABLE_PROCESSES,
						     VPD_TABLE_FRAME_COUNTERS };
	uint64_t seed = 4;

	for (int run = 0; run < 2000; run++) {
		struct gpu_work work;

		set_up(state);
		vpd_stream_set(recording->streams[0], VPD_KEY_SOURCE_FORMAT,
			       "x");
		for (int row = 0; row < 12; row++) {
			struct vpd_table *table = vpd_stream_add_row(
				recording->streams[seeded_below(&seed, 3)],
				kinds[seeded_below(&seed, 5)],
				wild_number(&seed));

			for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
				if (seeded_below(&seed, 4))
					vpd_table_set(table, ids[i],
						      wild_number(&seed));
			}
		}
		analyse();
		assert_false(gpu.busy_percent < 0 || gpu.busy_percent > 100);
		if (gpu_work_between(&gpu, 10 * MS, 60 * MS, 0, &work))
			assert_in_range(work.busy_ns, 0, 50 * MS);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(no_readings_give_no_figure_and_never_zero),
		TEST(a_part_of_an_interval_has_the_error_that_it_must),
		TEST(impossible_readings_are_counted_and_left_out),
		TEST(polls_fill_holes_but_not_a_long_silence),
		TEST(an_unclocked_core_in_a_recording_of_0_1_0_is_idle),
		TEST(the_stated_error_of_polls_holds_95_times_in_100),
		TEST(each_formula_gives_its_value),
		TEST(the_limiting_stage_follows_the_counters),
		TEST(a_vendors_file_from_a_gc600_gives_no_busy_figure),
		TEST(a_vendors_cycles_are_repaired_only_where_they_are_wrong),
		TEST(processes_share_time_and_traffic),
		TEST(a_job_that_is_traced_and_estimated_counts_once),
		TEST(estimates_that_end_together_ran_as_submitted),
		TEST(estimates_stand_in_until_the_trace_begins),
		TEST(a_job_that_queued_behind_another_is_not_charged_for_it),
		TEST(work_outside_every_job_is_an_unrecorded_processes),
		TEST(overlapping_jobs_with_unknown_ends_are_not_split),
		TEST(any_cells_give_figures_in_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
