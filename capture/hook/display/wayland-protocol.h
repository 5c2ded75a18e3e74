/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* The types that libwayland's client and server have in common. */

struct wl_message {
	const char *name;
	const char *signature;
	const struct wl_interface *const *types;
};

struct wl_interface {
	const char *name;
	int version;
	int request_count;
	const struct wl_message *requests;
	int event_count;
	const struct wl_message *events;
};

/* A proxy starts with this, and so does a resource. */
struct wl_object {
	const struct wl_interface *interface;
	const void *implementation;
	uint32_t id;
};

union wl_argument {
	int32_t number;
	uint32_t new_id;
	void *object; /* or a string, or an array */
};

/** 0 for NULL. */
static inline uint32_t
wayland_id(const void *object)
{
	return object ? ((const struct wl_object *)object)->id : 0;
}
