/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "capture/hook/module.h"

/*
 * Presentation feedback for one Wayland surface, on an event queue of its own.
 * Nothing here writes to the socket or reads from it: requests leave with the
 * swap's commit, and events come in when the application reads its own. The
 * caller keeps to one thread at a time.
 */
struct feedback;

/** NULL if there can be none, and the recording then says why. */
struct feedback *feedback_create(const struct hook_surface *surface);
void feedback_destroy(struct feedback *feedback);

/** Asks when the next commit, that of `frame`, is shown. */
void feedback_request(struct feedback *feedback, int64_t frame, int64_t now_ns);

/**
 * Handles the events that have come in. `woke_ns` is the end of a sleep that a
 * frame callback among them has ended, or 0.
 */
void feedback_dispatch(struct feedback *feedback, int64_t woke_ns);

/** The connection's descriptor while a frame callback is due, or -1. */
int feedback_awaited_fd(const struct feedback *feedback);
