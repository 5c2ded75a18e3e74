/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/*
 * Whoever opens a DRM card that has no master becomes it, and no flag says no.
 * Until it gives that up, the kernel fails every pan of the card's framebuffer
 * with EBUSY, which ends some programs. So a card may be opened only if one of
 * these holds. `card` is a name such as "card0".
 */

/** It has no framebuffer, or another program is its master already. */
bool framebuffer_cannot_pan(const char *sysroot, const char *card);

/** Every process can be seen, and none has its framebuffer open. Slow. */
bool framebuffer_is_unused(const char *sysroot, const char *card);
