/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/*
 * Reads the symbol tables of the loaded ELF objects. Unlike dlsym(), this
 * sees libraries loaded RTLD_LOCAL, leaves dlerror() alone, allocates nothing
 * and works the same on glibc and musl.
 */

/** The definition that the application would reach without the hook. */
void *objects_next_symbol(const char *name);

void *objects_symbol_in(const char *soname, const char *name);

/** The soname, else the file name, of the object at `address`; or NULL. */
const char *objects_name_at(const void *address);

/** Notes that the hook keeps a pointer to `address`. */
void objects_keep(const void *address);

/** Makes the objects of all kept pointers outlive any dlclose(). */
void objects_pin_kept(void);

/** False for a plugin, which sees its own libraries besides the global ones. */
bool objects_came_with_program(const void *address);
