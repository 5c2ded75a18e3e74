/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "capture/hook/apis/gles/gl.h"
#include "capture/hook/compositor/wayland-server.h"

/* Qt releases and uploads on its render thread, so hook_lock() guards these. */

struct client_frame {
	uint32_t key; /* 0 for none */
	int64_t number;
};

struct client_buffer {
	struct wl_listener on_destroy;
	struct client_buffer *next;
	struct client_frame held; /* committed and not yet released */
	struct client_frame latest;
	struct wl_shm_buffer *shm;
	int32_t width;
	int32_t height;
	size_t size;
	const void *pixels;
	/* The order in which the compositor took the pixels; 0 once charged. */
	uint64_t fetch_order;
};

extern struct wl_server wl;
extern atomic_bool compositor_is_observed;

/** Zeroed state that starts with a listener for the resource's end, or NULL. */
void *wl_attach_state(struct wl_resource *resource, size_t size,
		      wl_notify forget);

struct client_buffer *client_buffer_of(struct wl_resource *resource);
void client_buffer_release(struct wl_resource *resource);

void client_init_event(struct hook_row *row, struct client_frame frame,
		       enum vpd_client_event kind, int64_t time_ns);
void client_emit_event(struct client_frame frame, enum vpd_client_event kind,
		       bool is_for_picture);

/** Charges a texture upload to the wl_shm client whose pixels it took. */
void compositor_charge_upload(const struct gl_image *image, int64_t end_ns,
			      int64_t length_ns);
