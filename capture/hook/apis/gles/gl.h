/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/core/frame.h"
#include "capture/hook/loading/entry.h"

/* Declares `target`, the function that the application meant to call. */
#define TARGET_OF(name) __typeof__(&hooked_##name) target = entry_target()

/* Runs the hook's own part of a call, if a recorder listens. */
#define RECORD(statement)                                                      \
	do {                                                                   \
		if (!hook_thread.in_swap)                                      \
			HOOK_VISIT(statement);                                 \
	} while (0)

/* Defines an extension's function as the one that it equals. */
#define SAME_AS(name, original)                                                \
	__typeof__(hooked_##original) hooked_##name                            \
		__attribute__((alias("hooked_" #original)))

extern const struct drawing_api egl_api;

static inline struct surface_name
egl_surface(void *display, void *handle)
{
	return (struct surface_name){ &egl_api, display, handle };
}

/*
 * A GL call of the application's. Its handler runs gl_call_begin(),
 * any gl_watch_ function that gl.def names, the call, and gl_call_end().
 */

enum gl_call_kind {
	GL_CALL_UNTIMED,
	GL_CALL_PLAIN, /* timed for --calls alone */
	GL_CALL_DRAW,  /* timed for --calls or --per-draw */
	GL_CALL_FRAME_END,
	/* The rest can stall. */
	GL_CALL_UPLOAD,
	GL_CALL_SYNC,
	GL_CALL_COMPILE,
	GL_CALL_SHADER,
	GL_CALL_SHADER_QUERY,
	GL_CALL_LINK,
	GL_CALL_PROGRAM_QUERY,
	GL_CALL_LINK_STATUS,
	GL_CALL_FIRST_DRAW,
};

struct gl_call {
	enum entry_id id;
	bool is_recorded; /* the application's own, and a recorder listens */
	enum gl_call_kind kind;
	int64_t start_ns;
	GLuint object; /* the shader or program */
	struct gl_image {
		const void *pixels;
		GLsizei width;
		GLsizei height;
		int64_t bytes;
	} image;
	struct swap swap;
};

/** Counts the call, and returns the function that it goes on to. */
void *gl_call_begin(struct gl_call *call);
void gl_call_end(struct gl_call *call);

void gl_call_time(struct gl_call *call, enum gl_call_kind kind, GLuint object);

int gl_pixel_bytes(GLenum format, GLenum type);

void gl_watch_draw(struct gl_call *call, GLenum mode, GLsizei count,
		   GLsizei instances);
void gl_watch_draws(struct gl_call *call, GLenum mode, const GLsizei *counts,
		    GLsizei draws);
void gl_watch_image(struct gl_call *call, const void *pixels, GLsizei width,
		    GLsizei height, int pixel_bytes, GLsizei depth);
void gl_watch_upload(struct gl_call *call, int64_t bytes);
void gl_watch_map(struct gl_call *call, GLsizeiptr bytes, GLbitfield access);
void gl_watch_sync(struct gl_call *call);
void gl_watch_fence(struct gl_call *call, uint64_t timeout_ns);
void gl_watch_finish(struct gl_call *call);
void gl_watch_compile(struct gl_call *call);
void gl_watch_shader(struct gl_call *call, GLuint shader, bool compiles);
void gl_watch_link(struct gl_call *call, GLuint program);
void gl_watch_query(struct gl_call *call, GLuint program, bool is_status);
void gl_watch_use(struct gl_call *call, GLuint program);
