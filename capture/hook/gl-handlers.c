/* SPDX-License-Identifier: MIT */
#include "capture/hook/context.h"
#include "capture/hook/gl.h"
#include "capture/hook/primitives.h"

#define KEEP_VOID(result)
#define KEEP_VALUE(result) result outcome =
#define KEPT_VOID
#define KEPT_VALUE outcome

#define CALL(name, yields, result, arguments, begin, watch)                    \
	struct gl_call call;                                                   \
	__typeof__(&hooked_##name) next = begin(&call);                        \
                                                                               \
	watch;                                                                 \
	KEEP_##yields(result) next arguments;                                  \
	gl_call_end(&call);                                                    \
	return KEPT_##yields

#define GL_WATCHED(name, yields, result, parameters, arguments, watch)         \
	result hooked_##name parameters                                        \
	{                                                                      \
		CALL(name, yields, result, arguments, gl_call_begin,           \
		     if (call.is_recorded) watch);                             \
	}

/* With the slow way apart, the usual one saves no argument and just jumps. */
#define JUMP_IF(counted, name, yields, result, parameters, arguments)          \
	result hooked_##name parameters                                        \
	{                                                                      \
		__typeof__(&hooked_##name) next =                              \
			entry_target_at(hook_thread.entry_slot);               \
                                                                               \
		if (__builtin_expect(!(next && (counted)), 0))                 \
			next = slow_##name;                                    \
		RETURN_##yields next arguments;                                \
	}

__attribute__((always_inline)) static inline bool
count_plain_call(void)
{
	if (!hook_thread.only_count)
		return false;
	hook_thread.work.gl_calls++;
	return true;
}

#define GL_SHAPE(name, yields, result, parameters, arguments)                  \
	__attribute__((noinline, cold)) static result slow_##name parameters   \
	{                                                                      \
		CALL(name, yields, result, arguments, gl_call_begin_slowly,    \
		     (void)0);                                                 \
	}                                                                      \
	JUMP_IF(count_plain_call(), name, yields, result, parameters, arguments)

/* False unless it draws triangles and is not a program's first draw. */
__attribute__((always_inline)) static inline bool
count_plain_draw(GLenum mode, GLsizei count)
{
	const struct gl_context *context = hook_thread.context;

	if (!hook_thread.only_count ||
	    (context && context_is_fresh(context, context->program)))
		return false;
	/* With the mode constant, there is no jump table to mispredict. */
	if (__builtin_expect(mode == GL_TRIANGLES, 1))
		count_primitives(GL_TRIANGLES, count, 1);
	else if (mode == GL_TRIANGLE_STRIP || mode == GL_TRIANGLE_FAN)
		count_primitives(GL_TRIANGLE_STRIP, count, 1);
	else
		return false;
	hook_thread.work.gl_calls++;
	hook_thread.work.draw_calls++;
	return true;
}

/* The commonest draws just jump too. */
#define GL_DRAW(name, yields, result, parameters, arguments, watch)            \
	__attribute__((noinline)) static result slow_##name parameters         \
	{                                                                      \
		CALL(name, yields, result, arguments, gl_call_begin,           \
		     if (call.is_recorded) watch);                             \
	}                                                                      \
	JUMP_IF(count_plain_draw(mode, count), name, yields, result,           \
		parameters, arguments)

#define GL_COUNTED(...)
#include "capture/hook/gl.def"
