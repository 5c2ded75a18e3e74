/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/apis/gles/khronos.h"
#include "capture/hook/core/thread.h"

#define DRAW_MODE_COUNT (GL_TRIANGLE_STRIP_ADJACENCY + 1)
#define RECIPROCAL_BITS 31

/* How a mode makes primitives. All 0 for a number that is no mode. */
struct draw_mode {
	enum primitive_kind kind;
	int32_t fewest_vertices;
	uint32_t shared_vertices;
	/* Of the vertices that each one adds: a Cortex-A9 cannot divide. */
	uint32_t reciprocal;
};

extern const struct draw_mode draw_modes[DRAW_MODE_COUNT]
	__attribute__((visibility("hidden")));

/** Adds what a draw makes to this thread's work, with no branch. */
__attribute__((always_inline)) static inline void
count_primitives(const struct draw_mode *mode, GLsizei vertices,
		 uint32_t instances)
{
	const uint32_t rest = (uint32_t)vertices - mode->shared_vertices;
	const uint64_t new_vertices =
		vertices < mode->fewest_vertices ? 0 : rest;

	hook_thread.work.primitives[mode->kind] +=
		(new_vertices * mode->reciprocal >> RECIPROCAL_BITS) *
		instances;
}
