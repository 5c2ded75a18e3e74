/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/** The connection from which this thread's frame callback was due, or -1. */
int wayland_awaited_fd(void);

/** Looks at the events that have come in, and says whether it is still due. */
bool wayland_still_awaits_callback(void);
