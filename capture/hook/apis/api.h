/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/core/thread.h"

/*
 * A drawing API is a way in which a program puts new pictures on their way to
 * the display. It stands in for the program's calls, and tells the core:
 *
 *   a surface is made        surface_add()
 *   a thread turns to one    frame_bind()
 *   drawing begins           frame_open()
 *   a picture is handed on   frame_begin_swap(), the call, frame_end_swap()
 *   a surface is destroyed   surfaces_end()
 *
 * Only the swap and the end are needed. A swap inside another, as when EGL
 * commits or pans, is no frame of its own.
 */

enum surface_type {
	SURFACE_UNSEEN, /* made before or past the hook */
	SURFACE_WINDOW,
	SURFACE_PBUFFER,
	SURFACE_PIXMAP,
	SURFACE_CONTEXT, /* stands for a context that draws to no surface */
};

struct surface;

/* What the core asks of it. Each is optional, and runs in a visit. */
struct drawing_api {
	/** Its handles are EGL's, and the hook sees all its drawing calls. */
	bool is_egl;
	/** Fills in the platform and the native display of a new surface. */
	void (*locate)(struct hook_surface *surface);
	/** Writes its own properties, before the surface's first swap. */
	void (*describe)(const struct surface *surface);
	/** Leaves the sizes alone if it does not know them. Before a swap. */
	void (*measure)(const struct surface *surface, int *width, int *height);
	/** Waits for this thread's GPU work. False if it cannot. */
	bool (*finish)(void);
	/** Writes its own rows, after that of the frame. */
	void (*frame_ended)(const struct hook_surface *surface, int64_t now_ns);
};

/* Two handles of an API name a surface. */
struct surface_name {
	const struct drawing_api *api;
	void *display;
	void *handle;
};

struct swap {
	struct surface *surface; /* NULL if the call ends no frame */
	struct instant start;
};

/* These are for use in a visit. */

/** Replaces any surface of that name. NULL past the limit of 256. */
struct surface *surface_add(struct surface_name name, enum surface_type type,
			    void *config, void *native_window);

/** Adds the surface, as `type`, if it is new. NULL for a NULL handle. */
struct surface *surface_get(struct surface_name name, enum surface_type type);

/** Ends one surface, or with a NULL handle all those of the display. */
void surfaces_end(struct surface_name name);

/** This thread now draws to `surface`, which may be NULL. */
void frame_bind(struct surface *surface);

/** This thread makes its first drawing call since a swap. */
void frame_open(void);

/* These make visits of their own, since the program's call lies between. */

/**
 * False if the swap is not recorded, and needs no end. With a NULL handle it
 * is timed, and ends no frame.
 */
bool frame_begin_swap(struct swap *swap, struct surface_name name,
		      enum surface_type type);
void frame_end_swap(const struct swap *swap, bool succeeded);
