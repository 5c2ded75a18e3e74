/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "capture/hook/apis/gles/khronos.h"

/*
 * The EGL and GL functions that the hook stands in for. Each has two entry
 * points, and each of those goes on to the very function that the application
 * would have called. So two libraries with the same names stay apart, and no
 * chain of preloads can form a loop.
 */

enum entry_id {
#define FUNCTION(name, ...) ENTRY_##name,
#include "capture/hook/loading/functions.def"
	ENTRY_COUNT,
	ENTRY_FIRST_GL = ENTRY_glActiveShaderProgram
};

enum entry_route {
	ENTRY_LINKED,    /* the exported symbol */
	ENTRY_LOOKED_UP, /* handed out by dlsym or eglGetProcAddress */
	ENTRY_ROUTES
};

#define FUNCTION(name, yields, result, parameters, ...)                        \
	__attribute__((visibility("hidden"))) result hooked_##name parameters;
#include "capture/hook/loading/functions.def"

struct entry {
	const char *name;
	void *points[ENTRY_ROUTES];
	/* Whether a call means that the application has begun to draw. */
	bool opens_frame;
};

extern const struct entry entries[ENTRY_COUNT];

/** Whether `name` is like that of an EGL or GL function. */
bool entry_is_gl_name(const char *name);

/** ENTRY_COUNT if the hook does not stand in for `name`. */
enum entry_id entry_find(const char *name);

/** Where the call just entered goes on to. Ask before making any other EGL or
 * GL call. */
void *entry_target(void);

bool entry_is_exported(enum entry_id id, const void *function);

/** What to give an application whose look-up of `id` gave `found`. */
void *entry_substitute(enum entry_id id, void *found);
