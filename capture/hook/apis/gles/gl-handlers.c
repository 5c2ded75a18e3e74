/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/gl.h"

#define KEEP_VOID(result)
#define KEEP_VALUE(result) result outcome =
#define KEPT_VOID
#define KEPT_VALUE outcome
#define UNWATCHED (void)0

/* With `call` out of scope, an untimed call ends in a jump to the driver. */
#define GL_HOOKED(name, yields, result, parameters, arguments, opens_frame,    \
		  watch)                                                       \
	result hooked_##name parameters                                        \
	{                                                                      \
		__typeof__(&hooked_##name) next;                               \
                                                                               \
		{                                                              \
			struct gl_call call;                                   \
                                                                               \
			next = gl_call_begin(&call);                           \
			if (call.is_recorded)                                  \
				(watch);                                       \
			if (call.kind != GL_CALL_UNTIMED) {                    \
				KEEP_##yields(result) next arguments;          \
				gl_call_end(&call);                            \
				return KEPT_##yields;                          \
			}                                                      \
		}                                                              \
		return next arguments;                                         \
	}
#include "capture/hook/apis/gles/gl.def"
