/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/core/surface.h"

/* The hook's account of a frame. api.h has the calls that make one. */

/** If this thread is in a swap, that will never end. */
void frame_abandon_swap(void);

/**
 * Waits for the GPU, and counts that as a wait from `start_ns`. Returns when
 * it ended, or 0 if the API cannot wait.
 */
int64_t frame_wait_for_gpu(const struct drawing_api *api, int64_t start_ns);
