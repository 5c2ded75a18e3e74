/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "capture/hook/display/wayland-protocol.h"

/* The application's own libwayland-client, and the protocol that we speak. */

struct wl_event_queue;

/* How it has begun in every version. The rest is not known. */
struct wl_proxy {
	struct wl_object object;
	void *display;
};

enum wayland_opcode {
	WL_DISPLAY_SYNC = 0,
	WL_DISPLAY_GET_REGISTRY = 1,
	WL_REGISTRY_BIND = 0,
	WL_SURFACE_FRAME = 3,
	WP_PRESENTATION_DESTROY = 0,
	WP_PRESENTATION_FEEDBACK = 1,
};

struct wayland_library {
	const struct wl_interface *callback_interface;
	const struct wl_interface *registry_interface;
	int (*display_get_fd)(void *display);
	struct wl_event_queue *(*display_create_queue)(void *display);
	int (*display_dispatch_queue_pending)(void *display,
					      struct wl_event_queue *queue);
	void (*event_queue_destroy)(struct wl_event_queue *queue);
	struct wl_proxy *(*proxy_create_wrapper)(void *proxy);
	void (*proxy_wrapper_destroy)(struct wl_proxy *wrapper);
	void (*proxy_set_queue)(struct wl_proxy *proxy,
				struct wl_event_queue *queue);
	int (*proxy_add_listener)(struct wl_proxy *proxy, const void *listener,
				  void *data);
	void (*proxy_marshal)(struct wl_proxy *proxy, uint32_t opcode, ...);
	struct wl_proxy *(*proxy_marshal_constructor)(
		struct wl_proxy *proxy, uint32_t opcode,
		const struct wl_interface *interface, ...);
	void (*proxy_destroy)(struct wl_proxy *proxy);
};

extern struct wayland_library libwayland;
extern const struct wl_interface presentation_interface;
extern const struct wl_interface feedback_interface;

/** Fills in `libwayland`. False if the library is absent or older than 1.11. */
bool wayland_library_load(void);

/** Whether this address, which may be a bad one, holds such a proxy. */
bool wayland_is(const void *proxy, const char wanted[sizeof("wl_surface")]);

/** The wl_surface of a wl_egl_window, or NULL if its layout is unknown. */
struct wl_proxy *wayland_window_surface(const void *window);

/** Names a stream after its wl_surface, as WAYLAND_DEBUG does. */
void wayland_describe_surface(uint32_t key, uint32_t id);

/** Writes the compositor's name and pid as properties of a stream. */
void wayland_describe_compositor(uint32_t key, int fd);

/** Says why there are no display times. */
void wayland_give_up(const char *why, const char *fix);

/** Destroys the proxy, if there is one, and clears the pointer. */
void wayland_destroy(struct wl_proxy **proxy);

/** Returns the proxy, which may be NULL. */
struct wl_proxy *wayland_listen(struct wl_proxy *proxy, const void *listener,
				void *data);

/** A wrapper whose new objects get their events on `queue`, or NULL. */
struct wl_proxy *wayland_wrap(void *proxy, struct wl_event_queue *queue);

void wayland_ignore_event(void);
