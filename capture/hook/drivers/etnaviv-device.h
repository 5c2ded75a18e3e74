/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/etnaviv/abi.h"

#define NOT_ETNAVIV (-1)

/**
 * The minor version of etnaviv if `request` is one of a frame's calls to it,
 * else NOT_ETNAVIV. It must be shown every DRM call of the process.
 */
int etnaviv_identify(ioctl_call call, int fd, uint32_t request);

/** Older programs pass a shorter structure. */
bool etnaviv_is_submit(uint32_t request);
