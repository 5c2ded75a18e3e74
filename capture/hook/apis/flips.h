/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/apis/api.h"
#include "capture/hook/display/planes.h"

/** An ioctl that may put a new picture on a display. */
struct flip {
	bool is_swap;
	struct swap swap;
	struct plane_changes changes;
};

/* These make visits of their own, since the program's call lies between. */

/** False for any other call, which needs no end. */
bool flip_begin(struct flip *flip, const struct hook_ioctl *call);
void flip_end(const struct flip *flip, struct hook_ioctl *call);

/** From now on, this process's pans and flips show the frames of EGL. */
void flips_leave_to_egl(void);
