/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/module.h"

/** Takes a call to etnaviv that may wait for the GPU. False for any other. */
bool etnaviv_wait_begin(struct hook_ioctl *call);
void etnaviv_wait_end(struct hook_ioctl *call);
