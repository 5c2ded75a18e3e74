/* SPDX-License-Identifier: MIT */
#pragma once

/**
 * Looks at the events that have come in. Returns the connection from which
 * this thread's frame callback is still due, or -1.
 */
int wayland_awaited_fd(void);
