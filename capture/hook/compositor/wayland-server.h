/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "capture/hook/display/wayland-protocol.h"

/* The part of libwayland-server's stable ABI that the hook uses. */

struct wl_client;
struct wl_display;
struct wl_resource;
struct wl_shm_buffer;

struct wl_listener;
typedef void (*wl_notify)(struct wl_listener *listener, void *data);

struct wl_listener {
	void *link[2];
	wl_notify notify;
};

#define WL_LOGGED_REQUEST 0

struct wl_logged_message {
	struct wl_resource *resource;
	int opcode;
	const struct wl_message *message;
	int argument_count;
	const union wl_argument *arguments;
};

typedef void (*wl_logger)(void *data, int direction,
			  const struct wl_logged_message *message);

#define WL_SERVER_FUNCTIONS(X)                                                 \
	X(void *, display_add_protocol_logger,                                 \
	  (struct wl_display *, wl_logger, void *))                            \
	X(void, client_add_destroy_listener,                                   \
	  (struct wl_client *, struct wl_listener *))                          \
	X(struct wl_listener *, client_get_destroy_listener,                   \
	  (struct wl_client *, wl_notify))                                     \
	X(void, client_get_credentials,                                        \
	  (struct wl_client *, pid_t *, uid_t *, gid_t *))                     \
	X(struct wl_resource *, client_get_object,                             \
	  (struct wl_client *, uint32_t))                                      \
	X(const char *, resource_get_class, (struct wl_resource *))            \
	X(struct wl_client *, resource_get_client, (struct wl_resource *))     \
	X(uint32_t, resource_get_id, (struct wl_resource *))                   \
	X(void, resource_add_destroy_listener,                                 \
	  (struct wl_resource *, struct wl_listener *))                        \
	X(struct wl_listener *, resource_get_destroy_listener,                 \
	  (struct wl_resource *, wl_notify))                                   \
	X(struct wl_shm_buffer *, shm_buffer_get, (struct wl_resource *))      \
	X(int32_t, shm_buffer_get_width, (struct wl_shm_buffer *))             \
	X(int32_t, shm_buffer_get_height, (struct wl_shm_buffer *))            \
	X(int32_t, shm_buffer_get_stride, (struct wl_shm_buffer *))            \
	X(void, list_remove, (void *))

struct wl_server {
#define DECLARE(result, name, parameters) result(*name) parameters;
	WL_SERVER_FUNCTIONS(DECLARE)
#undef DECLARE
};
