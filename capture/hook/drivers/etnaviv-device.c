/* SPDX-License-Identifier: MIT */
/*
 * Other drivers use etnaviv's request numbers, and a descriptor can change
 * hands. Asking for the driver's name takes a system call, so the answer is
 * kept while the descriptor gets only a frame's calls. A new owner begins with
 * others: it asks for the name itself, or makes its buffers.
 */
#include "capture/hook/drivers/etnaviv-device.h"

#include <linux/ioctl.h>
#include <stdatomic.h>
#include <string.h>

#define SIZE_FIELD ((uint32_t)_IOC_SIZEMASK << _IOC_SIZESHIFT)
#define NO_DESCRIPTOR (-1)

static atomic_int known_fd = NO_DESCRIPTOR;
/* A kernel has one etnaviv, whatever the descriptor. */
static atomic_int known_minor;

bool
etnaviv_is_submit(uint32_t request)
{
	return (request & ~SIZE_FIELD) == (ETNAVIV_SUBMIT & ~SIZE_FIELD) &&
	       _IOC_SIZE(request) >=
		       offsetof(struct etnaviv_submit, requests) &&
	       _IOC_SIZE(request) <= sizeof(struct etnaviv_submit);
}

static bool
is_frame_call(uint32_t request)
{
	return etnaviv_is_submit(request) || request == ETNAVIV_PREPARE ||
	       request == ETNAVIV_WAIT_FENCE || request == ETNAVIV_WAIT_BUFFER;
}

int
etnaviv_identify(ioctl_call call, int fd, uint32_t request)
{
	struct drm_driver driver;

	if (fd < 0 || request == ETNAVIV_FINISH)
		return NOT_ETNAVIV;
	if (!is_frame_call(request)) {
		if (fd == known_fd || request == ABI_DRM_VERSION)
			known_fd = NO_DESCRIPTOR;
		return NOT_ETNAVIV;
	}
	if (fd == known_fd)
		return known_minor;
	if (!drm_read_driver(call, fd, &driver) ||
	    strcmp(driver.name, ETNAVIV_DRIVER) != 0)
		return NOT_ETNAVIV;
	known_minor = driver.minor;
	known_fd = fd;
	return driver.minor;
}
