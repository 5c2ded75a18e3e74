/* SPDX-License-Identifier: MIT */
/* The hook changes etnaviv's calls, so it must never mistake another's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <libdrm/drm.h>
#include <stdio.h>

#include "capture/hook/drivers/etnaviv-device.h"

#define GPU_FD 5
#define DISPLAY_FD 6
#define MINOR 3

static const char *gpu_driver;
static int questions;

static int
answer(int fd, uint32_t request, void *argument)
{
	struct drm_version *version = argument;

	assert_int_equal(request, DRM_IOCTL_VERSION);
	questions++;
	version->version_minor = MINOR;
	snprintf(version->name, version->name_len, "%s",
		 fd == GPU_FD ? gpu_driver : "imx-drm");
	return 0;
}

static int
identify(int fd, uint32_t request)
{
	return etnaviv_identify(answer, fd, request);
}

static int
set_up(void **state)
{
	gpu_driver = "etnaviv";
	identify(GPU_FD, DRM_IOCTL_VERSION);
	questions = 0;
	assert_int_equal(identify(GPU_FD, ETNAVIV_SUBMIT), MINOR);
	return 0;
}

static void
test_steady_frames_ask_once(void **state)
{
	for (int frame = 0; frame < 10; frame++) {
		assert_int_equal(identify(GPU_FD, ETNAVIV_PREPARE), MINOR);
		identify(GPU_FD, ETNAVIV_FINISH);
		assert_int_equal(identify(GPU_FD, ETNAVIV_SUBMIT), MINOR);
		assert_int_equal(identify(GPU_FD, ETNAVIV_WAIT_FENCE), MINOR);
		identify(DISPLAY_FD, DRM_IOCTL_MODE_PAGE_FLIP);
	}
	assert_int_equal(questions, 1);
}

static void
test_another_descriptor_is_another_driver(void **state)
{
	assert_int_equal(identify(DISPLAY_FD, ETNAVIV_SUBMIT), NOT_ETNAVIV);
	assert_int_equal(identify(GPU_FD, ETNAVIV_SUBMIT), MINOR);
}

static void
test_a_new_owner_that_makes_a_buffer(void **state)
{
	gpu_driver = "msm";
	identify(GPU_FD, DRM_IOCTL_PRIME_FD_TO_HANDLE);
	assert_int_equal(identify(GPU_FD, ETNAVIV_PREPARE), NOT_ETNAVIV);
}

/* Mesa asks on one descriptor, and then works with a duplicate. */
static void
test_a_new_owner_that_asks_the_name_elsewhere(void **state)
{
	gpu_driver = "msm";
	identify(DISPLAY_FD, DRM_IOCTL_VERSION);
	assert_int_equal(identify(GPU_FD, ETNAVIV_SUBMIT), NOT_ETNAVIV);
}

static void
test_a_bad_descriptor(void **state)
{
	identify(GPU_FD, DRM_IOCTL_VERSION);
	assert_int_equal(identify(-1, ETNAVIV_SUBMIT), NOT_ETNAVIV);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_steady_frames_ask_once, set_up),
		cmocka_unit_test_setup(
			test_another_descriptor_is_another_driver, set_up),
		cmocka_unit_test_setup(test_a_new_owner_that_makes_a_buffer,
				       set_up),
		cmocka_unit_test_setup(
			test_a_new_owner_that_asks_the_name_elsewhere, set_up),
		cmocka_unit_test_setup(test_a_bad_descriptor, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
