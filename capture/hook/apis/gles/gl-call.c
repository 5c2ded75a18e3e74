/* SPDX-License-Identifier: MIT */
#include "capture/clock.h"
#include "capture/hook/apis/gles/gl.h"
#include "capture/hook/apis/gles/profile.h"
#include "capture/hook/apis/gles/programs.h"
#include "capture/hook/compositor/compositor.h"

#define SLOW_CALL_NS (500 * NS_PER_US)

void
gl_call_time(struct gl_call *call, enum gl_call_kind kind, GLuint object)
{
	call->kind = kind;
	call->object = object;
	call->image.bytes = 0;
	hook_thread.in_timed_call = true;
	call->start_ns = clock_now_ns();
}

void *
gl_call_begin(struct gl_call *call)
{
	void *target;

	call->id = hook_thread.entry_slot / ENTRY_ROUTES;
	call->kind = GL_CALL_UNTIMED;
	target = entry_target();
	/* GL calls inside another call are the driver's or a preload's. */
	call->is_recorded = !hook_thread.in_swap &&
			    !hook_thread.in_timed_call && hook_is_recording();
	if (!call->is_recorded)
		return target;
	if (call->id >= ENTRY_FIRST_GL)
		hook_thread.work.gl_calls++;
	if (hook_thread.work.first_call.wall_ns == 0 &&
	    entries[call->id].opens_frame) {
		hook_thread.in_timed_call = true;
		HOOK_VISIT(frame_open());
		hook_thread.in_timed_call = false;
	}
	if (hook_modes() & HOOK_MODE_CALLS)
		gl_call_time(call, GL_CALL_PLAIN, 0);
	return target;
}

static void
account_stall(const struct gl_call *call, int64_t length_ns)
{
	enum thread_total total = call->kind == GL_CALL_UPLOAD ? TOTAL_UPLOAD
				  : call->kind == GL_CALL_SYNC ? TOTAL_GPU_SYNC
							       : TOTAL_COMPILE;
	struct slow_call slow = {
		.name = entries[call->id].name,
		.length_ns = length_ns,
		.program = call->kind >= GL_CALL_LINK ? call->object : 0,
	};

	hook_thread.totals[total] += length_ns;
	if (length_ns >= SLOW_CALL_NS && hook_thread.serial != 0)
		surfaces_note_call(&slow);
}

static void
account_program(const struct gl_call *call, int64_t length_ns)
{
	switch (call->kind) {
	case GL_CALL_SHADER:
	case GL_CALL_SHADER_QUERY:
		programs_add_compile(call->object, length_ns,
				     call->kind == GL_CALL_SHADER);
		break;
	case GL_CALL_LINK:
		*context_fresh_flag(hook_thread.context, call->object) = true;
		programs_add_link(call->object, length_ns);
		break;
	case GL_CALL_PROGRAM_QUERY:
		programs_add_wait(call->object, length_ns);
		break;
	case GL_CALL_LINK_STATUS:
		programs_add_wait(call->object, length_ns);
		programs_describe(call->object);
		break;
	case GL_CALL_FIRST_DRAW:
		*context_fresh_flag(hook_thread.context, call->object) = false;
		programs_describe(call->object);
		break;
	default:
		break;
	}
}

/* The GPU was idle before the draw, so the wait is this draw's alone. */
static void
measure_draw(GLuint program, int64_t issued_ns)
{
	const int64_t done_ns =
		hook_modes() & HOOK_MODE_PER_DRAW
			? frame_wait_for_gpu(&egl_api, issued_ns)
			: 0;

	if (done_ns != 0)
		profile_add_draw(program, done_ns - issued_ns);
}

static void
account(const struct gl_call *call)
{
	int64_t now_ns = clock_now_ns();
	int64_t length_ns = now_ns - call->start_ns;

	if (hook_modes() & HOOK_MODE_CALLS)
		profile_add_call(call->id, length_ns);
	if (call->kind == GL_CALL_DRAW || call->kind == GL_CALL_FIRST_DRAW)
		measure_draw(call->object, now_ns);
	if (call->kind >= GL_CALL_UPLOAD)
		account_stall(call, length_ns);
	if (call->image.bytes > 0)
		compositor_charge_upload(&call->image, now_ns, length_ns);
	if (hook_thread.context)
		account_program(call, length_ns);
}

void
gl_call_end(struct gl_call *call)
{
	if (call->kind == GL_CALL_UNTIMED)
		return;
	HOOK_VISIT(account(call));
	hook_thread.in_timed_call = false;
	if (call->kind == GL_CALL_FRAME_END)
		frame_end_swap(&call->swap, true);
}
