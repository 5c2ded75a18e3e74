/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/module.h"

/** Handles the events that have come in for this surface. */
void wayland_dispatch(struct hook_surface *surface);

/** Before a wl_display or a wl_egl_window is destroyed. */
void wayland_object_ending(const void *object);

/**
 * Looks at the events that have come in. Returns the connection from which
 * this thread's frame callback is still due, or -1.
 */
int wayland_awaited_fd(void);
