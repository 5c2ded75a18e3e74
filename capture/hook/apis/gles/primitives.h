/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/apis/gles/khronos.h"

/** Adds the points, lines or triangles of a draw to this thread's work. */
void count_primitives(GLenum mode, GLsizei vertices, GLsizei instances);
