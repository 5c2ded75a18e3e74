/* SPDX-License-Identifier: MIT */
#include "capture/hook/entry.h"
#include "capture/hook/thread.h"

/* Each says which it is, and jumps to its handler. */
#define ENTRY_POINT(route, name, yields, result, parameters, arguments,        \
		    handler)                                                   \
	static result route##_##name parameters                                \
	{                                                                      \
		hook_thread.entry_slot =                                       \
			ENTRY_##name * ENTRY_ROUTES + (route);                 \
		RETURN_##yields hooked_##handler arguments;                    \
	}

#define FUNCTION(name, yields, result, parameters, arguments, handler, opens)  \
	ENTRY_POINT(ENTRY_LINKED, name, yields, result, parameters, arguments, \
		    handler)                                                   \
	ENTRY_POINT(ENTRY_LOOKED_UP, name, yields, result, parameters,         \
		    arguments, handler)                                        \
	HOOK_EXPORT result name parameters                                     \
		__attribute__((alias("ENTRY_LINKED_" #name)));
#include "capture/hook/functions.def"

const struct entry entries[ENTRY_COUNT] = {
#define FUNCTION(name, yields, result, parameters, arguments, handler, opens)  \
	{ #name, { ENTRY_LINKED_##name, ENTRY_LOOKED_UP_##name }, opens },
#include "capture/hook/functions.def"
};
