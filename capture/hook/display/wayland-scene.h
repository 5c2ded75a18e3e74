/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "capture/hook/display/wayland-protocol.h"

/*
 * Which commits put a new picture on the screen. It reads a connection's
 * requests, at either end of it. All but scene_rule_for() need hook_lock().
 *
 *   window      attach commit          commit          commit
 *   subsurface                                attach commit
 *   cursor                    attach commit
 *   pictures           ^                                 ^
 *
 * A synchronized subsurface, as most decorations are, is shown by its parent's
 * next commit. Any other has pictures of its own, as a video does.
 */

struct scene_request {
	const void *connection;
	uint32_t id;
	const union wl_argument *arguments;
	uint32_t new_id; /* of the object that it makes */
};

struct scene_change {
	enum scene_change_kind {
		SCENE_SAME,
		SCENE_PICTURE,
		SCENE_CURSOR, /* the surface has turned out to be one */
		SCENE_SURFACE_GONE,
	} kind;
	uint32_t surface_id;
};

struct scene_rule {
	const char *interface;
	const char *request;
	struct scene_change (*apply)(const struct scene_request *request);
	bool makes_object;
};

/** NULL for a request that has no bearing on pictures. */
const struct scene_rule *scene_rule_for(const struct wl_interface *interface,
					const struct wl_message *message);

/** EGL draws to this surface, and its swaps are the frames. */
void scene_add_egl_window(const void *connection, uint32_t id,
			  const void *window);
void scene_end_egl_window(const void *window);

struct scene_buffer {
	int32_t width;
	int32_t height;
	bool is_shm;
};

/** The last that was attached to the surface. Zeroes if it is not known. */
struct scene_buffer scene_buffer_of(const void *connection,
				    uint32_t surface_id);

void scene_end_connection(const void *connection);
