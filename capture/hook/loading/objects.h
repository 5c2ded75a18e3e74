/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/*
 * Look-ups among the loaded objects, by the C library's own dlsym(), past any
 * preload that wraps it. They leave errno and dlerror() as they were, and keep
 * the object of what they find loaded for good.
 */

#if defined(_REDIR_TIME64) && _REDIR_TIME64
#define DLSYM_SYMBOL "__dlsym_time64" /* 32-bit musl */
#else
#define DLSYM_SYMBOL "dlsym"
#endif

/** The next definition after the hook's that every object can see. */
void *objects_global_symbol(const char *name);

/** That, or else one in a library whose file's name starts with `prefix`. */
void *objects_symbol_among(const char *prefix, const char *name);

/** The file name, with no folder, of the object at `address`; or NULL. */
const char *objects_name_at(const void *address);

/** Makes the object at `address` outlive any dlclose(). */
void objects_keep(const void *address);

/** False for a plugin, which sees its own libraries besides the global ones. */
bool objects_came_with_program(const void *address);

/** The error that a look-up took from this thread's dlerror(), once; or NULL.
 */
char *objects_take_error(void);
