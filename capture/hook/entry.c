/* SPDX-License-Identifier: MIT */
#include "capture/hook/entry.h"

#include <stdatomic.h>
#include <string.h>

#include "capture/hook/gl.h"
#include "capture/hook/objects.h"
#include "capture/hook/thread.h"

_Atomic(void *) entry_targets[ENTRY_COUNT * ENTRY_ROUTES];

static inline void *
through(unsigned int slot, void *handler)
{
	hook_thread.entry_slot = slot;
	return handler;
}

/* Makes no call, so that an entry point saves no argument and just jumps. */
static inline void *
counted(unsigned int slot, void *handler)
{
	void *target = entry_target_at(slot);

	if (__builtin_expect(!hook_thread.only_count || !target, 0))
		return through(slot, handler);
	hook_thread.work.gl_calls++;
	return target;
}

#define RETURN_VOID
#define RETURN_VALUE return
#define KEEP_VOID(result)
#define KEEP_VALUE(result) result outcome =
#define KEPT_VOID
#define KEPT_VALUE outcome

#define ENTRY_POINT(shape, result, name, parameters, arguments, way, route)    \
	static result route##_##name parameters                                \
	{                                                                      \
		__typeof__(&hooked_##name) next = way(                         \
			ENTRY_##name * ENTRY_ROUTES + (route), hooked_##name); \
                                                                               \
		RETURN_##shape next arguments;                                 \
	}

#define ENTRY_POINTS(shape, result, name, parameters, arguments, way)          \
	ENTRY_POINT(shape, result, name, parameters, arguments, way,           \
		    ENTRY_LINKED)                                              \
	ENTRY_POINT(shape, result, name, parameters, arguments, way,           \
		    ENTRY_LOOKED_UP)                                           \
	HOOK_EXPORT result name parameters                                     \
		__attribute__((alias("ENTRY_LINKED_" #name)));

#define GL_HANDLER(shape, result, name, parameters, arguments, watch, begin)   \
	__attribute__((noinline)) static result hooked_##name parameters       \
	{                                                                      \
		struct gl_call call;                                           \
		__typeof__(&hooked_##name) next = begin(&call);                \
                                                                               \
		watch;                                                         \
		KEEP_##shape(result) next arguments;                           \
		gl_call_end(&call);                                            \
		return KEPT_##shape;                                           \
	}

#define EGL_HOOKED(result, name, parameters, arguments)                        \
	ENTRY_POINTS(VALUE, result, name, parameters, arguments, through)
#define GL_COUNTED(shape, result, name, parameters, arguments, opens_frame)    \
	GL_HANDLER(shape, result, name, parameters, arguments, (void)0,        \
		   gl_call_begin_slowly)                                       \
	ENTRY_POINTS(shape, result, name, parameters, arguments, counted)
#define GL_WATCHED(shape, result, name, parameters, arguments, watch)          \
	GL_HANDLER(shape, result, name, parameters, arguments,                 \
		   if (call.is_recorded) watch, gl_call_begin)                 \
	ENTRY_POINTS(shape, result, name, parameters, arguments, through)
#include "capture/hook/egl.def"
#include "capture/hook/gl.def"
#undef EGL_HOOKED
#undef GL_COUNTED
#undef GL_WATCHED

static const struct {
	const char *name;
	void *points[ENTRY_ROUTES];
	bool opens_frame;
} entries[ENTRY_COUNT] = {
#define ENTRY(name, opens_frame)                                               \
	{ #name, { ENTRY_LINKED_##name, ENTRY_LOOKED_UP_##name }, opens_frame },
#define EGL_HOOKED(result, name, ...) ENTRY(name, false)
#define GL_COUNTED(shape, result, name, parameters, arguments, opens_frame)    \
	ENTRY(name, opens_frame)
#define GL_WATCHED(shape, result, name, ...) ENTRY(name, true)
#include "capture/hook/egl.def"
#include "capture/hook/gl.def"
};

enum entry_id
entry_find(const char *name)
{
	if (!name ||
	    (strncmp(name, "gl", 2) != 0 && strncmp(name, "egl", 3) != 0))
		return ENTRY_COUNT;
	for (enum entry_id id = 0; id < ENTRY_COUNT; id++)
		if (strcmp(entries[id].name, name) == 0)
			return id;
	return ENTRY_COUNT;
}

const char *
entry_name(enum entry_id id)
{
	return entries[id].name;
}

bool
entry_opens_frame(enum entry_id id)
{
	return entries[id].opens_frame;
}

enum entry_id
entry_current(void)
{
	return hook_thread.entry_slot / ENTRY_ROUTES;
}

bool
entry_is_exported(enum entry_id id, const void *function)
{
	return function == entries[id].points[ENTRY_LINKED];
}

/* Stands for a function that no library has: EGL_FALSE, NULL or nothing. */
static void *
missing_function(void)
{
	return NULL;
}

void *
entry_target(void)
{
	unsigned int slot = hook_thread.entry_slot;
	void *target = entry_target_at(slot);

	if (__builtin_expect(target != NULL, 1))
		return target;
	target = hook_next_symbol(entries[slot / ENTRY_ROUTES].name);
	if (!target)
		target = hook_gl_symbol(entries[slot / ENTRY_ROUTES].name);
	if (!target)
		return missing_function;
	entry_targets[slot] = target;
	return target;
}

static bool
claim(enum entry_id id, enum entry_route route, void *found)
{
	void *target = NULL;

	if (!atomic_compare_exchange_strong(
		    &entry_targets[id * ENTRY_ROUTES + route], &target, found))
		return target == found;
	objects_keep(found);
	return true;
}

void *
entry_substitute(enum entry_id id, void *found)
{
	void *const *points = entries[id].points;

	if (!found || found == points[ENTRY_LINKED] ||
	    found == points[ENTRY_LOOKED_UP])
		return found;
	if (claim(id, ENTRY_LOOKED_UP, found))
		return points[ENTRY_LOOKED_UP];
	if (found == objects_next_symbol(entries[id].name) &&
	    claim(id, ENTRY_LINKED, found))
		return points[ENTRY_LINKED];
	return found;
}
