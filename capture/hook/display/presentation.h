/* SPDX-License-Identifier: MIT */
#pragma once

#include <time.h>

#include "capture/hook/display/wayland-library.h"

/*
 * A connection's wp_presentation, which all its windows share. Finding it takes
 * a wl_registry, and the protocol has no way to destroy one. Under hook_lock().
 */
struct presentation {
	struct presentation *next;
	void *display;
	struct wl_event_queue *queue;
	struct wl_proxy *registry;
	struct wl_proxy *end_of_globals;
	struct wl_proxy *global;
	bool has_clock;
	clockid_t clock;
};

/** Starts to look for it, if this connection is new. NULL without memory. */
struct presentation *presentation_of(void *display);

/** Handles the answers that have come in. True once it can be used. */
bool presentation_is_ready(struct presentation *presentation);

/** After the feedback of all its windows has ended. */
void presentation_end(const void *display);

void presentations_forget(void);
