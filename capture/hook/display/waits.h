/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/*
 * A rendering thread waits for the display when it sleeps, outside the swap,
 * on a descriptor from which a flip event or a frame callback is due. However
 * often other events wake it meanwhile, that is one wait.
 */

/**
 * The awaited event is in: adds the wait to the frame. `event_ns` is when it
 * happened, or 0 if it does not say. Returns when the wait ended, or 0 if this
 * thread has not waited.
 */
int64_t display_wait_finish(int64_t event_ns);
