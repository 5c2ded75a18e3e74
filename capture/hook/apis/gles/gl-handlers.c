/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/gl.h"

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
#define GL_SHAPE(name, yields, result, parameters, arguments)                  \
	__attribute__((noinline, cold)) static result slow_##name parameters   \
	{                                                                      \
		CALL(name, yields, result, arguments, gl_call_begin_slowly,    \
		     (void)0);                                                 \
	}                                                                      \
	result hooked_##name parameters                                        \
	{                                                                      \
		__typeof__(&hooked_##name) next =                              \
			entry_target_at(hook_thread.entry_slot);               \
                                                                               \
		if (__builtin_expect(next && hook_thread.only_count, 1))       \
			hook_thread.work.gl_calls++;                           \
		else                                                           \
			next = slow_##name;                                    \
		RETURN_##yields next arguments;                                \
	}

#define GL_DRAW GL_WATCHED
#define GL_COUNTED(...)
#include "capture/hook/apis/gles/gl.def"
