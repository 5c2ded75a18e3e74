/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/module.h"

/* What the application's KMS calls put on each plane. All run in a visit. */

#define PLANE_CHANGES_MAX 16

struct plane_change {
	uint32_t plane;  /* for a page flip, which names none, its CRTC */
	uint32_t output; /* the CRTC, or a plane that is set by itself */
	uint32_t buffer; /* 0 takes the plane off */
	bool is_new_picture;
};

struct plane_changes {
	struct plane_change list[PLANE_CHANGES_MAX];
	size_t count;
};

/** What a page flip, a SETPLANE or an atomic commit asks for, less cursors. */
void planes_read_call(const struct hook_ioctl *call,
		      struct plane_changes *changes);

/** The kernel has accepted them. */
void planes_apply(int fd, const struct plane_changes *changes);

/** The output that is left with no picture once this buffer is gone, or 0. */
uint32_t planes_remove_buffer(int fd, uint32_t buffer);
