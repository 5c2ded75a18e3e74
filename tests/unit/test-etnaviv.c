/* SPDX-License-Identifier: MIT */
/* What the virtual board cannot show: other kernels, and rarer power states. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <libdrm/drm.h>
#include <linux/sync_file.h>
#include <stdio.h>

#include "capture/etnaviv/meter.h"
#include "capture/etnaviv/units.h"

#define MS NS_PER_MS
#define CYCLES_PER_MS 528000

static struct etnaviv_meter meter;

static int
set_up(void **state)
{
	meter = (struct etnaviv_meter){ .batch = vpd_recording_create(),
					.autosuspend_ns = 200 * MS };
	meter.stream = vpd_recording_add_stream(meter.batch, VPD_STREAM_GPU);
	return 0;
}

static int
tear_down(void **state)
{
	vpd_recording_destroy(meter.batch);
	return 0;
}

/** The counters show this much time, less the times that they wrapped. */
static void
sample(int64_t time_ms, int64_t total_ms, int64_t idle_ms)
{
	const struct etnaviv_sample taken = {
		.submitted_ns = (time_ms - 1) * MS,
		.time_ns = time_ms * MS,
		.values = { (uint32_t)(total_ms * CYCLES_PER_MS),
			    (uint32_t)(idle_ms * CYCLES_PER_MS) },
	};

	etnaviv_meter_add_sample(&meter, &taken);
}

static size_t
rows(void)
{
	return vpd_table_rows(
		vpd_stream_table(meter.stream, VPD_TABLE_GPU_INTERVALS));
}

static int64_t
last(uint32_t id)
{
	return vpd_table_get(
		vpd_stream_table(meter.stream, VPD_TABLE_GPU_INTERVALS), id,
		rows() - 1);
}

static void
assert_last_row(int64_t start_ms, int64_t end_ms, int64_t busy_ms)
{
	assert_int_equal(last(VPD_TIME), end_ms * MS);
	assert_int_equal(last(VPD_ELAPSED), (end_ms - start_ms) * MS);
	assert_int_equal(last(VPD_GPU_BUSY), busy_ms * MS);
	assert_int_equal(last(VPD_FLAGS), VPD_NONE);
}

static void
busy_is_right_across_a_wrap(void **state)
{
	sample(1000, 8100, 4000);
	sample(1100, 8200, 4060);
	assert_last_row(1000, 1100, 40);
}

static void
samples_too_far_apart_give_no_row(void **state)
{
	sample(1000, 0, 0);
	sample(10000, 9000, 1000);
	assert_int_equal(rows(), 0);
}

static void
impossible_readings_are_flagged(void **state)
{
	static const struct {
		int64_t total_ms;
		int64_t idle_ms;
	} readings[] = { { 0, 0 }, { 100, 0 }, { 100, 150 }, { 4000, 10 } };

	for (size_t i = 0; i < ARRAY_LENGTH(readings); i++) {
		etnaviv_meter_restart(&meter);
		sample(1000, 0, 0);
		sample(1100, readings[i].total_ms, readings[i].idle_ms);
		assert_int_equal(rows(), i + 1);
		assert_int_equal(last(VPD_FLAGS), VPD_READING_IMPOSSIBLE);
	}
}

static void
sleep_from_1300_to_2000(void)
{
	sample(1000, 500, 300);
	sample(1100, 600, 390);
	etnaviv_meter_power_off(&meter, 1300 * MS);
	etnaviv_meter_power_on(&meter, 2000 * MS);
	assert_last_row(1100, 2000, 0);
}

static void
counters_that_start_again_after_power_off(void **state)
{
	sleep_from_1300_to_2000();
	sample(2080, 80, 50);
	assert_last_row(2000, 2080, 30);
}

static void
counters_that_go_on_after_power_off(void **state)
{
	sleep_from_1300_to_2000();
	sample(2080, 600 + 200 + 80, 390 + 200 + 50);
	assert_last_row(2000, 2080, 30);
}

static void
counters_that_fit_neither_give_no_row(void **state)
{
	sleep_from_1300_to_2000();
	sample(2080, 3000, 50);
	assert_last_row(1100, 2000, 0);
	sample(2180, 3100, 140);
	assert_last_row(2080, 2180, 10);
}

/* Linux 5.10 has no byte counters, so its cycles come first. */
static int
linux_5_10(int fd, uint32_t request, void *argument)
{
	static const char *const names[] = { "TOTAL_CYCLES", "IDLE_CYCLES" };
	struct etnaviv_query_signal *signal = argument;

	(void)fd;
	if (request == ETNAVIV_QUERY_DOMAIN) {
		*(struct etnaviv_query_domain *)argument =
			(struct etnaviv_query_domain){ .next = UINT8_MAX,
						       .signal_count = 2,
						       .name = "HI" };
		return 0;
	}
	signal->id = signal->next++;
	snprintf(signal->name, sizeof(signal->name), "%s", names[signal->id]);
	return 0;
}

static void
signals_are_found_by_name(void **state)
{
	struct perfmon_signal signals[] = { { .name = "HI.TOTAL_READ_BYTES8" },
					    { .name = "HI.IDLE_CYCLES" },
					    { .name = "HIX.TOTAL_CYCLES" } };

	perfmon_find(linux_5_10, -1, 0, signals, ARRAY_LENGTH(signals));
	assert_false(signals[0].found);
	assert_true(signals[1].found);
	assert_int_equal(signals[1].id, 1);
	assert_false(signals[2].found);
}

/* A request's number holds the size of its structure. */
static void
requests_are_the_kernels(void **state)
{
	static const uint32_t pairs[][2] = {
		{ ABI_DRM_VERSION, DRM_IOCTL_VERSION },
		{ ABI_DRM_GEM_CLOSE, DRM_IOCTL_GEM_CLOSE },
		{ ABI_DRM_GET_CAPABILITY, DRM_IOCTL_GET_CAP },
		{ ABI_DRM_AUTHENTICATE, DRM_IOCTL_AUTH_MAGIC },
		{ ABI_DRM_DROP_MASTER, DRM_IOCTL_DROP_MASTER },
		{ ABI_DRM_WAIT_VBLANK, DRM_IOCTL_WAIT_VBLANK },
		{ ABI_DRM_GET_RESOURCES, DRM_IOCTL_MODE_GETRESOURCES },
		{ ABI_DRM_GET_CRTC, DRM_IOCTL_MODE_GETCRTC },
		{ ABI_SYNC_FILE_INFO, SYNC_IOC_FILE_INFO },
		{ ETNAVIV_GET_PARAMETER, 0xc0106440 },
		{ ETNAVIV_PREPARE, 0x40186444 },
		{ ETNAVIV_SUBMIT, 0xc0486446 },
		{ ETNAVIV_WAIT_FENCE, 0x40206447 },
		{ ETNAVIV_WAIT_BUFFER, 0x40206449 },
		{ ETNAVIV_QUERY_DOMAIN, 0xc048644a },
		{ ETNAVIV_QUERY_SIGNAL, 0xc04c644b },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++)
		assert_int_equal(pairs[i][0], pairs[i][1]);
}

/* The virtual board has one core, and an i.MX6 two. */
static void
units_are_those_of_the_named_core(void **state)
{
	static const char text[] =
		"134000.gpu Status:\n\taxi: 0x00000000\n\tidle: 0x7ffffffc\n"
		"\t FE is not idle\n\t DE is not idle\n"
		"130000.gpu Status:\n\taxi: 0x00000000\n\tidle: 0xffffbff6\n"
		"38000000.gpu Status:\n\tidle: 0x7ffffffe\n"
		"38008000.gpu Status:\n\tidle: 0x7ff";

	assert_int_equal(etnaviv_units_parse(text, "130000.gpu Status:"),
			 VPD_GPU_WORKING | VPD_GPU_SH);
	assert_int_equal(etnaviv_units_parse(text, "38000000.gpu Status:"), 0);
	assert_int_equal(etnaviv_units_parse(text, "38008000.gpu Status:"),
			 VPD_NONE);
	assert_int_equal(etnaviv_units_parse(text, "2204000.gpu Status:"),
			 VPD_NONE);
}

#define METER_TEST(test)                                                       \
	cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		METER_TEST(busy_is_right_across_a_wrap),
		METER_TEST(samples_too_far_apart_give_no_row),
		METER_TEST(impossible_readings_are_flagged),
		METER_TEST(counters_that_start_again_after_power_off),
		METER_TEST(counters_that_go_on_after_power_off),
		METER_TEST(counters_that_fit_neither_give_no_row),
		cmocka_unit_test(signals_are_found_by_name),
		cmocka_unit_test(units_are_those_of_the_named_core),
		cmocka_unit_test(requests_are_the_kernels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
