/* SPDX-License-Identifier: MIT */
#include "capture/hook/loading/entry.h"

#include <stdatomic.h>
#include <string.h>

#include "capture/hook/core/thread.h"
#include "capture/hook/loading/objects.h"

/* By slot: id * ENTRY_ROUTES + route. NULL until first needed. */
static _Atomic(void *) entry_targets[ENTRY_COUNT * ENTRY_ROUTES];

/* With no call, since every dlsym() of the process comes this way. */
bool
entry_is_gl_name(const char *name)
{
	const char *stem = name && name[0] == 'e' ? name + 1 : name;

	return stem && stem[0] == 'g' && stem[1] == 'l' && stem[2] >= 'A' &&
	       stem[2] <= 'Z';
}

enum entry_id
entry_find(const char *name)
{
	if (!entry_is_gl_name(name))
		return ENTRY_COUNT;
	for (enum entry_id id = 0; id < ENTRY_COUNT; id++)
		if (strcmp(entries[id].name, name) == 0)
			return id;
	return ENTRY_COUNT;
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
	void *target = atomic_load_explicit(&entry_targets[slot],
					    memory_order_relaxed);

	if (target)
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
	if (found == hook_next_symbol(entries[id].name) &&
	    claim(id, ENTRY_LINKED, found))
		return points[ENTRY_LINKED];
	return found;
}
