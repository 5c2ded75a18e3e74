/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "capture/hook/khronos.h"

/*
 * The EGL and GL functions that the hook stands in for. Each has two entry
 * points, and each of those goes on to the very function that the application
 * would have called. So two libraries with the same names stay apart, and no
 * chain of preloads can form a loop.
 */

enum entry_id {
#define EGL_HOOKED(result, name, ...) ENTRY_##name,
#define GL_COUNTED(shape, result, name, ...) ENTRY_##name,
#define GL_WATCHED GL_COUNTED
#include "capture/hook/egl.def"
#include "capture/hook/gl.def"
#undef EGL_HOOKED
#undef GL_COUNTED
#undef GL_WATCHED
	ENTRY_COUNT,
	ENTRY_FIRST_GL = ENTRY_glActiveShaderProgram
};

enum entry_route {
	ENTRY_LINKED,    /* the exported symbol */
	ENTRY_LOOKED_UP, /* handed out by dlsym or eglGetProcAddress */
	ENTRY_ROUTES
};

#define EGL_HOOKED(result, name, parameters, arguments)                        \
	result hooked_##name parameters;
#include "capture/hook/egl.def"
#undef EGL_HOOKED

/** By slot: id * ENTRY_ROUTES + route. NULL until first needed. */
extern _Atomic(void *) entry_targets[ENTRY_COUNT * ENTRY_ROUTES]
	__attribute__((visibility("hidden")));

static inline void *
entry_target_at(unsigned int slot)
{
	return atomic_load_explicit(&entry_targets[slot], memory_order_relaxed);
}

/** ENTRY_COUNT if the hook does not stand in for `name`. */
enum entry_id entry_find(const char *name);

const char *entry_name(enum entry_id id);

/** Whether a call of it means that the application has begun to draw. */
bool entry_opens_frame(enum entry_id id);

/** The function that this thread has just entered. */
enum entry_id entry_current(void);

/** Where that call goes on to. Ask before making any other EGL or GL call. */
void *entry_target(void);

bool entry_is_exported(enum entry_id id, const void *function);

/** What to give an application whose look-up of `id` gave `found`. */
void *entry_substitute(enum entry_id id, void *found);
