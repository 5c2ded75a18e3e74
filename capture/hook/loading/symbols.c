/* SPDX-License-Identifier: MIT */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "capture/hook/loading/entry.h"
#include "capture/hook/loading/interpose.h"
#include "capture/hook/loading/objects.h"
#include "vpd/util.h"

/*
 * dlsym() tells RTLD_NEXT and RTLD_DEFAULT from its return address, so the
 * hook must jump to it, whatever the build's optimisation.
 */
#if __has_attribute(musttail)
#define JUMPS
#define JUMP __attribute__((musttail)) return
#else
#define JUMPS __attribute__((optimize("O2", "optimize-sibling-calls")))
#define JUMP return
#endif

static const char *
system_library_of(const char *name)
{
	return name[0] == 'e' ? "libEGL.so.1" : "libGLESv2.so.2";
}

/*
 * Of the libraries loaded RTLD_LOCAL, a plugin is linked with the system's,
 * and not with a bundled ANGLE that exports the same names.
 */
void *
hook_next_symbol(const char *name)
{
	void *symbol = objects_global_symbol(name);

	if (!symbol && entry_is_gl_name(name))
		symbol = hook_loaded_symbol(system_library_of(name), name);
	return symbol ? symbol : objects_symbol_among("", name);
}

static void *
exported_gl_symbol(const char *name)
{
	void *symbol = hook_loaded_symbol(system_library_of(name), name);

	return symbol ? symbol : hook_next_symbol(name);
}

void *
hook_gl_symbol(const char *name)
{
	int saved_errno = errno;
	void *symbol = exported_gl_symbol(name);
	void *(*get_address)(const char *name);
	enum entry_id id;

	if (symbol)
		return symbol;
	get_address = exported_gl_symbol("eglGetProcAddress");
	symbol = get_address ? get_address(name) : NULL;
	errno = saved_errno;
	id = entry_find(name);
	if (id != ENTRY_COUNT && entry_is_exported(id, symbol))
		return NULL;
	if (symbol)
		objects_keep(symbol);
	return symbol;
}

/* A driver looks up its own parts, and must get them. */
static bool
is_driver(const void *address)
{
	static const char *const prefixes[] = {
		"libEGL", "libGL.", "libGLES",  "libGLX",    "libGLdispatch",
		"libGAL", "libgbm", "libglapi", "libOpenGL", "libgallium",
	};
	const char *name = objects_name_at(address);

	if (!name)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return strstr(name, "_dri.so") != NULL;
}

/* Programs probe for a library this way: our name alone is no yes. */
static bool
exists_past_hook(void *(*next)(void *, const char *), const void *handle,
		 const char *name, const void *caller)
{
	bool sees_local =
		handle == RTLD_DEFAULT && !objects_came_with_program(caller);

	return (sees_local && hook_next_symbol(name)) || next(RTLD_NEXT, name);
}

__attribute__((noinline)) static void *
look_up(void *(*next)(void *, const char *), void *handle, const char *name,
	const void *caller)
{
	enum entry_id id = entry_find(name);
	void *found = next(handle, name);
	int saved_errno = errno;

	if (entry_is_exported(id, found))
		return exists_past_hook(next, handle, name, caller) ? found
								    : NULL;
	if (found && hook_is_following() && !is_driver(caller))
		found = entry_substitute(id, found);
	errno = saved_errno;
	return found;
}

/* With no call for other names, as in entry_is_gl_name(). */
static void *
find_stand_in(const char *name)
{
	if (!name || name[0] != 'w' || name[1] != 'l' || name[2] != '_')
		return NULL;
	registry_for_each(entry, stand_ins)
		if (strcmp((*entry)->symbol, name) == 0)
			return (*entry)->function;
	return NULL;
}

/* A stand-in goes on to one library, so a second copy keeps its own. */
__attribute__((noinline)) static void *
look_up_wayland(void *(*next)(void *, const char *), void *handle,
		const char *name, const void *caller)
{
	void *found = next(handle, name);
	void *ours = find_stand_in(name);

	if (found == ours)
		return exists_past_hook(next, handle, name, caller) ? found
								    : NULL;
	return found && hook_is_following() && found == hook_next_symbol(name)
		       ? ours
		       : found;
}

HOOK_EXPORT JUMPS void *hooked_dlsym(void *handle,
				     const char *name) __asm__(DLSYM_SYMBOL);
INTERPOSE_EARLY(DLSYM_SYMBOL, void *, hooked_dlsym,
		(void *handle, const char *name))
{
	void *(*next)(void *, const char *) = next_hooked_dlsym();

	objects_take_error();
	if (handle != RTLD_NEXT && entry_find(name) != ENTRY_COUNT)
		return look_up(next, handle, name, __builtin_return_address(0));
	if (handle != RTLD_NEXT && find_stand_in(name))
		return look_up_wayland(next, handle, name,
				       __builtin_return_address(0));
	JUMP next(handle, name);
}

INTERPOSE_EARLY("dlerror", char *, hooked_dlerror, (void))
{
	char *earlier = objects_take_error();
	char *latest = next_hooked_dlerror()();

	return latest ? latest : earlier;
}
