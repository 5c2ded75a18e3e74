/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/khronos.h"
#include "capture/hook/thread.h"

/** Adds what a draw makes to this thread's work. */
__attribute__((always_inline)) static inline void
count_primitives(GLenum mode, int64_t vertices, int64_t instances)
{
	struct work *work = &hook_thread.work;

	if (vertices <= 0 || instances <= 0)
		return;
	switch (mode) {
	case GL_POINTS:
		work->points += vertices * instances;
		break;
	case GL_LINES:
		work->lines += vertices / 2 * instances;
		break;
	case GL_LINE_LOOP:
		work->lines += vertices > 1 ? vertices * instances : 0;
		break;
	case GL_LINE_STRIP:
		work->lines += (vertices - 1) * instances;
		break;
	case GL_LINES_ADJACENCY:
		work->lines += vertices / 4 * instances;
		break;
	case GL_LINE_STRIP_ADJACENCY:
		work->lines += vertices > 3 ? (vertices - 3) * instances : 0;
		break;
	case GL_TRIANGLES:
		work->triangles += (uint32_t)vertices / 3 * instances;
		break;
	case GL_TRIANGLE_STRIP:
	case GL_TRIANGLE_FAN:
		work->triangles +=
			vertices > 2 ? (vertices - 2) * instances : 0;
		break;
	case GL_TRIANGLES_ADJACENCY:
		work->triangles += (uint32_t)vertices / 6 * instances;
		break;
	case GL_TRIANGLE_STRIP_ADJACENCY:
		work->triangles +=
			vertices > 4 ? (vertices - 4) / 2 * instances : 0;
		break;
	default:
		break;
	}
}
