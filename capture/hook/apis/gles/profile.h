/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/loading/entry.h"
#include "capture/hook/module.h"

/* What --calls and --per-draw gather on a thread during one frame. */

void profile_add_call(enum entry_id id, int64_t length_ns);
void profile_add_draw(GLuint program, int64_t gpu_ns);

/** Writes the rows of the surface's current frame, and starts afresh. */
void profile_emit(const struct hook_surface *surface, int64_t now_ns);

/** Frees what this thread has gathered. */
void profile_discard(void);
