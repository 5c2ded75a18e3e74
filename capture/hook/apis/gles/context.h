/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "capture/hook/apis/gles/khronos.h"

/* Drivers number programs and shaders from 1; higher names share a place. */
#define GL_NAME_PLACES 1024

/* Contexts that share their programs. */
struct gl_group {
	unsigned int context_count;
	/* Linked, and not drawn with yet: the driver may still compile. */
	atomic_bool is_fresh[GL_NAME_PLACES];
	struct {
		GLuint name;
		int64_t compile_ns;
	} shaders[GL_NAME_PLACES];
	struct linked_program *undescribed;
};

struct gl_context {
	struct gl_context *next;
	void *egl_display;
	void *handle;
	struct gl_group *group;
	GLuint program;
	unsigned int holders; /* EGL, and the thread where it is current */
};

void context_add(void *egl_display, void *handle, const void *share);

/** Ends one context, or with a NULL handle all those of the display. */
void contexts_end(const void *egl_display, const void *handle);

/** Sets this thread's context; NULL for none. */
void context_bind(void *egl_display, void *handle);

static inline atomic_bool *
context_fresh_flag(const struct gl_context *context, GLuint program)
{
	return &context->group->is_fresh[program % GL_NAME_PLACES];
}

static inline bool
context_is_fresh(const struct gl_context *context, GLuint program)
{
	return context &&
	       atomic_load_explicit(context_fresh_flag(context, program),
				    memory_order_relaxed);
}
