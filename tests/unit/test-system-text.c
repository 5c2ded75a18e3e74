/* SPDX-License-Identifier: MIT */
/* The kernel's text in DRM fdinfo. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "capture/system/fdinfo-text.h"
#include "vpd/column.h"

static void
fdinfo_of_etnaviv_has_memory_and_no_time(void **state)
{
	struct drm_usage usage;

	assert_true(drm_usage_parse(
		"pos:\t0\ndrm-driver:\tetnaviv\ndrm-client-id:\t4\n"
		"drm-total-memory:\t12 MiB\ndrm-shared-memory:\t4 MiB\n"
		"drm-resident-memory:\t9000 KiB",
		&usage));
	assert_int_equal(usage.client_id, 4);
	assert_int_equal(usage.memory_bytes, 9000 * 1024);
	assert_true(usage.engine_ns == VPD_NONE);
	assert_false(drm_usage_parse("pos:\t0\nflags:\t02\n", &usage));
}

static void
fdinfo_counts_the_3d_engine_and_every_region(void **state)
{
	struct drm_usage usage;

	assert_true(drm_usage_parse(
		"drm-client-id:\t7\ndrm-engine-video:\t999 ns\n"
		"drm-engine-render:\t25662044495 ns\n"
		"drm-engine-capacity-video:\t2\ndrm-total-cycles-rcs:\t55555\n"
		"drm-total-system0:\t4096\ndrm-total-local0:\t1 KiB\n"
		"drm-total-stolen:\t99999999999999999999 MiB\n",
		&usage));
	assert_int_equal(usage.engine_ns, INT64_C(25662044495));
	assert_int_equal(usage.memory_bytes, 5120);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fdinfo_of_etnaviv_has_memory_and_no_time),
		cmocka_unit_test(fdinfo_counts_the_3d_engine_and_every_region),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
