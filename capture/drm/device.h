/* SPDX-License-Identifier: MIT */
#pragma once

#include <errno.h>

#include "capture/drm/abi.h"

/** An ioctl_call for the recorder, which goes on after a signal. */
static inline int
device_ioctl(int fd, uint32_t request, void *argument)
{
	int result;

	do {
		result = ioctl(fd, request, argument);
	} while (result < 0 && errno == EINTR);
	return result;
}
