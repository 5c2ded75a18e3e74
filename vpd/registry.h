/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Lists that the linker assembles, so that a new source, format, command or
 * hook module is one new file, and a build that leaves a file out needs no
 * #ifdef. Entries come in link order.
 */

#if __has_attribute(retain)
#define REGISTRY_KEEP used, retain
#else
#define REGISTRY_KEEP used
#endif

#define REGISTRY_DECLARE(list, type)                                           \
	extern const type *const __start_##list[]                              \
		__attribute__((weak, visibility("hidden")));                   \
	extern const type *const __stop_##list[]                               \
		__attribute__((weak, visibility("hidden")))

#define REGISTRY_ADD(list, type, object)                                       \
	static const type *const list##_##object                               \
		__attribute__((REGISTRY_KEEP, section(#list))) = &(object)

/** `entry` becomes a pointer to each entry's pointer in turn. */
#define registry_for_each(entry, list)                                         \
	for (__typeof__(&__start_##list[0]) entry = __start_##list;            \
	     (entry) != __stop_##list; (entry)++)
