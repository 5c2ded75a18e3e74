/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/module.h"

/* Ways to learn when the GPU finished a frame, without waiting for it. */

#define MARK_PENDING 0
#define MARK_LOST (-1)

/** A point in the GPU's work. */
struct mark {
	int64_t handle;
	int64_t clock_offset_ns; /* the method's own */
};

/* The thread has the surface and its context current for every call. */
struct completion_method {
	bool (*is_offered)(const struct hook_surface *surface);
	/** Marks the end of the work so far. */
	bool (*place)(const struct hook_surface *surface, struct mark *mark);
	/** When the GPU passed the mark, or MARK_PENDING or MARK_LOST. */
	int64_t (*read)(const struct mark *mark);
	void (*release)(const struct mark *mark);
	/** Whether read and release work without that context too. */
	bool outlives_context;
};

extern const struct completion_method native_fence_method;
extern const struct completion_method timer_query_method;

/** Whether a list of extensions, which may be NULL, has this one. */
bool has_extension(const char *list, const char *name);
