/* SPDX-License-Identifier: MIT */
#include "capture/clock.h"
#include "capture/hook/apis/gles/context.h"
#include "capture/hook/apis/gles/gl.h"
#include "capture/hook/apis/gles/primitives.h"

/* Past any GL's limits; keeps the sums of a wrong call from overflowing. */
#define IMAGE_SIDE_MAX 65536

static void
time_draw(struct gl_call *call, GLuint program, bool is_first)
{
	bool per_draw = hook_modes() & HOOK_MODE_PER_DRAW;

	if (per_draw) {
		hook_thread.in_timed_call = true;
		HOOK_VISIT(frame_wait_for_gpu(&egl_api, clock_now_ns()));
	}
	if (is_first || per_draw)
		gl_call_time(call, is_first ? GL_CALL_FIRST_DRAW : GL_CALL_DRAW,
			     program);
}

void
gl_watch_draw(struct gl_call *call, GLenum mode, GLsizei count,
	      GLsizei instances)
{
	const struct gl_context *context = hook_thread.context;
	GLuint program = context ? context->program : 0;

	hook_thread.work.draw_calls++;
	count_primitives(mode, count, instances);
	time_draw(call, program, context_is_fresh(context, program));
}

void
gl_watch_draws(struct gl_call *call, GLenum mode, const GLsizei *counts,
	       GLsizei draws)
{
	for (GLsizei i = 0; counts && i < draws; i++)
		count_primitives(mode, counts[i], 1);
	gl_watch_draw(call, mode, 0, 0);
}

static int
component_count(GLenum format)
{
	switch (format) {
	case GL_RGBA:
	case GL_RGBA_INTEGER:
	case GL_BGRA_EXT:
	case GL_SRGB_ALPHA_EXT:
		return 4;
	case GL_RGB:
	case GL_RGB_INTEGER:
	case GL_SRGB_EXT:
		return 3;
	case GL_RG:
	case GL_RG_INTEGER:
	case GL_LUMINANCE_ALPHA:
		return 2;
	default:
		return 1;
	}
}

int
gl_pixel_bytes(GLenum format, GLenum type)
{
	switch (type) {
	case GL_BYTE:
	case GL_UNSIGNED_BYTE:
		return component_count(format);
	case GL_SHORT:
	case GL_UNSIGNED_SHORT:
	case GL_HALF_FLOAT:
	case GL_HALF_FLOAT_OES:
		return 2 * component_count(format);
	case GL_INT:
	case GL_UNSIGNED_INT:
	case GL_FLOAT:
		return 4 * component_count(format);
	case GL_UNSIGNED_SHORT_4_4_4_4:
	case GL_UNSIGNED_SHORT_5_5_5_1:
	case GL_UNSIGNED_SHORT_5_6_5:
		return 2;
	case GL_FLOAT_32_UNSIGNED_INT_24_8_REV:
		return 8;
	default: /* the types that pack a pixel into 32 bits */
		return 4;
	}
}

void
gl_watch_upload(struct gl_call *call, int64_t bytes)
{
	if (bytes > 0)
		hook_thread.totals[TOTAL_UPLOAD_BYTES] += bytes;
	gl_call_time(call, GL_CALL_UPLOAD, 0);
}

static bool
is_side(GLsizei length)
{
	return length > 0 && length <= IMAGE_SIDE_MAX;
}

void
gl_watch_image(struct gl_call *call, const void *pixels, GLsizei width,
	       GLsizei height, int pixel_bytes, GLsizei depth)
{
	int64_t bytes = is_side(width) && is_side(height) && is_side(depth)
				? (int64_t)width * height * depth * pixel_bytes
				: 0;

	gl_watch_upload(call, bytes);
	call->image = (struct gl_image){ pixels, width, height, bytes };
}

void
gl_watch_map(struct gl_call *call, GLsizeiptr bytes, GLbitfield access)
{
	if (access & GL_MAP_READ_BIT)
		gl_watch_sync(call);
	else
		gl_watch_upload(call, bytes);
}

void
gl_watch_sync(struct gl_call *call)
{
	gl_call_time(call, GL_CALL_SYNC, 0);
}

void
gl_watch_fence(struct gl_call *call, uint64_t timeout_ns)
{
	if (timeout_ns > 0)
		gl_watch_sync(call);
}

void
gl_watch_finish(struct gl_call *call)
{
	const struct gl_context *context = hook_thread.context;
	const struct surface *bound = hook_thread.bound;

	if (!(hook_modes() & HOOK_MODE_FINISH_FRAMES) || !context)
		gl_watch_sync(call);
	else if (frame_begin_swap(&call->swap,
				  egl_surface(context->egl_display,
					      bound ? bound->public.handle
						    : context->handle),
				  SURFACE_CONTEXT))
		gl_call_time(call, GL_CALL_FRAME_END, 0);
}

void
gl_watch_compile(struct gl_call *call)
{
	gl_call_time(call, GL_CALL_COMPILE, 0);
}

void
gl_watch_shader(struct gl_call *call, GLuint shader, bool compiles)
{
	gl_call_time(call, compiles ? GL_CALL_SHADER : GL_CALL_SHADER_QUERY,
		     shader);
}

void
gl_watch_link(struct gl_call *call, GLuint program)
{
	gl_call_time(call, GL_CALL_LINK, program);
}

/* Once a program has drawn, nothing is left to wait for. */
void
gl_watch_query(struct gl_call *call, GLuint program, bool is_status)
{
	if (!hook_thread.context ||
	    context_is_fresh(hook_thread.context, program))
		gl_call_time(call,
			     is_status ? GL_CALL_LINK_STATUS
				       : GL_CALL_PROGRAM_QUERY,
			     program);
}

void
gl_watch_use(struct gl_call *call, GLuint program)
{
	struct gl_context *context = hook_thread.context;

	if (!context)
		return;
	context->program = program;
	if (context_is_fresh(context, program))
		gl_call_time(call, GL_CALL_PROGRAM_QUERY, program);
}
