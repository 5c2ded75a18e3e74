/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/primitives.h"
#include "capture/hook/loading/entry.h"

#define SLOT(name, route) (ENTRY_##name * ENTRY_ROUTES + (route))

/* Each says which it is, and jumps to its handler. */
#define ENTRY_POINT(route, name, yields, result, parameters, arguments,        \
		    handler)                                                   \
	static result route##_##name parameters                                \
	{                                                                      \
		hook_thread.entry_slot = SLOT(name, route);                    \
		RETURN_##yields hooked_##handler arguments;                    \
	}

/* A draw that needs no more than counting goes past the handler. */
#define DRAW_POINT(route, name, yields, result, parameters, arguments,         \
		   handler)                                                    \
	static void route##_##name parameters                                  \
	{                                                                      \
		__typeof__(&hooked_##handler) next =                           \
			entry_target_at(SLOT(name, route));                    \
                                                                               \
		if (__builtin_expect(                                          \
			    next && mode < hook_thread.only_count_modes, 1)) { \
			count_primitives(&draw_modes[mode], count, 1);         \
			hook_thread.work.gl_calls++;                           \
			hook_thread.work.draw_calls++;                         \
		} else {                                                       \
			hook_thread.entry_slot = SLOT(name, route);            \
			next = hooked_##handler;                               \
		}                                                              \
		next arguments;                                                \
	}

#define BOTH_ROUTES(POINT, name, yields, result, parameters, arguments,        \
		    handler, opens)                                            \
	POINT(ENTRY_LINKED, name, yields, result, parameters, arguments,       \
	      handler)                                                         \
	POINT(ENTRY_LOOKED_UP, name, yields, result, parameters, arguments,    \
	      handler)                                                         \
	HOOK_EXPORT result name parameters                                     \
		__attribute__((alias("ENTRY_LINKED_" #name)));

#define FUNCTION(...) BOTH_ROUTES(ENTRY_POINT, __VA_ARGS__)
#define DRAW(...) BOTH_ROUTES(DRAW_POINT, __VA_ARGS__)
#include "capture/hook/loading/functions.def"

const struct entry entries[ENTRY_COUNT] = {
#define FUNCTION(name, yields, result, parameters, arguments, handler, opens)  \
	{ #name, { ENTRY_LINKED_##name, ENTRY_LOOKED_UP_##name }, opens },
#include "capture/hook/loading/functions.def"
};
