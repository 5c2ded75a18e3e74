/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/apis/gles/context.h"

/*
 * Rows of VPD_TABLE_PROGRAMS. Asking about a program makes the driver finish
 * linking it, so a program is described only once the application has asked
 * for its status or drawn with it. All act on this thread's context.
 */

/** `is_new` for the compile itself, and not a later wait for it. */
void programs_add_compile(GLuint shader, int64_t length_ns, bool is_new);

void programs_add_link(GLuint program, int64_t length_ns);

/** Adds a wait to the link time. */
void programs_add_wait(GLuint program, int64_t length_ns);

/** Writes the program's row, once for each link. */
void programs_describe(GLuint program);

void programs_discard(struct gl_group *group);
