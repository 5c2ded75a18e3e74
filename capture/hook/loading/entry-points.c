/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/thread.h"
#include "capture/hook/loading/entry.h"

#define RETURN_VOID
#define RETURN_VALUE return

/* Each says which it is, and goes on to its handler. */
#define ENTRY_POINT(route, name, yields, result, parameters, arguments)        \
	static result route##_##name parameters                                \
	{                                                                      \
		hook_thread.entry_slot =                                       \
			ENTRY_##name * ENTRY_ROUTES + (route);                 \
		RETURN_##yields hooked_##name arguments;                       \
	}

#define FUNCTION(name, yields, result, parameters, arguments, opens_frame)     \
	ENTRY_POINT(ENTRY_LINKED, name, yields, result, parameters, arguments) \
	ENTRY_POINT(ENTRY_LOOKED_UP, name, yields, result, parameters,         \
		    arguments)                                                 \
	HOOK_EXPORT result name parameters                                     \
		__attribute__((alias("ENTRY_LINKED_" #name)));
#include "capture/hook/loading/functions.def"

const struct entry entries[ENTRY_COUNT] = {
#define FUNCTION(name, yields, result, parameters, arguments, opens_frame)     \
	{ #name, { ENTRY_LINKED_##name, ENTRY_LOOKED_UP_##name }, opens_frame },
#include "capture/hook/loading/functions.def"
};
