/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/module.h"

/* Which frame a pan or a page flip shows. Any thread may make those calls. */

#define SCANOUT_NO_FRAME INT64_C(-1)

struct scanout_frame {
	uint32_t key; /* 0 before the first swap */
	int64_t frame;
};

/** The window swapped last by this thread, or else by any, and no frame. */
struct scanout_frame scanout_surface(void);

/** The newest frame, unless it was taken before. */
struct scanout_frame scanout_take_newest(void);

/** The oldest frame not yet taken, of a queue at most `depth` deep. */
struct scanout_frame scanout_take_oldest(uint32_t depth);

/** Undoes a take, for a flip that failed and may be tried again. */
void scanout_give_back(struct scanout_frame taken);

/** Writes a row of display calls. `start_ns` is 0 if it was not read. */
void scanout_emit_call(struct scanout_frame shown, enum vpd_display_call kind,
		       int64_t start_ns, int64_t end_ns);
