/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * An EGL that draws with Mesa off-screen and shows its frames on a display
 * whose vblanks come from the clock. Link it before libEGL. It is set up by
 * the variables in settings.c. A program needs none of these calls to use it.
 */

/** The native window of a second display, of 50 Hz, which logs nothing. */
#define STANDIN_OTHER_DISPLAY 0x50

/** Calls that can be made as slow as they are on a board. */
enum standin_call {
	STANDIN_LINK,
	STANDIN_LINK_STATUS,
	STANDIN_DRAW,
	STANDIN_TEXTURE_UPLOAD,
	STANDIN_BUFFER_UPLOAD,
	STANDIN_CALL_COUNT,
};

/** The next such call computes for `cpu_ns` more. */
void standin_charge(enum standin_call call, int64_t cpu_ns);

/** Adds GPU work to the frame being drawn. */
void standin_add_gpu_work(int64_t busy_ns);

/** See standin_gpu.plant. */
bool standin_plant_gpu(const char *cause, int64_t delay_ns);

/** Descriptors that take the ioctls of /dev/fb0 and of a DRM card. */
int standin_framebuffer(void);
int standin_card(void);
