/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/etnaviv/abi.h"

/** etnaviv's first 3D core, through its render node. */
struct etnaviv_core {
	int fd;
	uint32_t index;
	struct drm_driver driver;
};

/** On success the caller closes `fd`. */
bool etnaviv_core_open(struct etnaviv_core *core, const char *sysroot);

/** Whether throttling lowers its clock's rate, or skips pulses inside it. */
bool etnaviv_core_scales_clock(const char *sysroot);
