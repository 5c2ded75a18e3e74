/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/core/surface.h"

/* The hook's account of a frame. All but the last leave errno alone. */

struct swap {
	struct surface *surface; /* NULL if the call ends no frame */
	struct instant start;
};

/** This thread makes its first GL call since a swap. */
void frame_open(void);

/** This thread now draws to `surface`, which may be NULL. */
void frame_bind(struct surface *surface);

void frame_begin_swap(struct swap *swap, struct surface *surface);
void frame_end_swap(const struct swap *swap, bool succeeded);

/** The hook's own glFinish, counted as a GPU wait. Returns when it ended. */
int64_t frame_wait_for_gpu(int64_t start_ns);
