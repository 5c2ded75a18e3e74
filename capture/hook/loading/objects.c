/* SPDX-License-Identifier: MIT */
#include "capture/hook/loading/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/hook/loading/elf-object.h"
#include "vpd/util.h"

#define KEPT_OBJECTS_MAX 32

struct search {
	const char *name;
	const char *soname;
	unsigned int position;
	bool past_hook;
	void *found;
};

struct place {
	uintptr_t address;
	const char *name;
	const char *path;
	unsigned int position;
};

/* Objects up to here came with the program, so they are global and stay. */
static unsigned int startup_objects = UINT32_MAX;
static _Atomic(const char *) kept_paths[KEPT_OBJECTS_MAX];
static atomic_bool pinned[KEPT_OBJECTS_MAX];

/* Sanitizers and unwinders wrap dl_iterate_phdr(), with the help of dlsym(). */
static void
visit_objects(int (*visit)(struct dl_phdr_info *info, size_t size, void *data),
	      void *data)
{
	static _Atomic(__typeof__(&dl_iterate_phdr)) iterate;

#ifdef __GLIBC__
	for (const struct link_map *map = _r_debug.r_map; !iterate && map;
	     map = map->l_next) {
		struct elf_object object =
			elf_from_dynamic(map->l_addr, map->l_name, map->l_ld);

		if (same_text(object.name, "libc.so.6"))
			iterate = elf_find_symbol(&object, "dl_iterate_phdr");
	}
#endif
	if (!iterate)
		iterate = dl_iterate_phdr;
	iterate(visit, data);
}

static bool
holds(const struct dl_phdr_info *info, uintptr_t address)
{
	for (unsigned int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD &&
		    address - start < segment->p_memsz)
			return true;
	}
	return false;
}

/*
 * Of the libraries loaded later, a plugin is linked with the system's, and
 * not with a bundled ANGLE that exports the same names.
 */
static bool
is_system_library(const char *soname)
{
	return same_text(soname, "libEGL.so.1") ||
	       same_text(soname, "libGLESv2.so.2");
}

static int
visit_for_next(struct dl_phdr_info *info, size_t size, void *data)
{
	struct search *search = data;
	struct elf_object object;
	void *symbol;
	bool is_final;

	(void)size;
	search->position++;
	if (!search->past_hook) {
		search->past_hook = holds(info, (uintptr_t)&startup_objects);
		return 0;
	}
	object = elf_from_headers(info);
	symbol = elf_find_symbol(&object, search->name);
	if (!symbol)
		return 0;
	is_final = search->position <= startup_objects ||
		   is_system_library(object.name);
	if (is_final || !search->found)
		search->found = symbol;
	return is_final;
}

void *
objects_next_symbol(const char *name)
{
	struct search search = { .name = name };

	visit_objects(visit_for_next, &search);
	return search.found;
}

static int
visit_for_library(struct dl_phdr_info *info, size_t size, void *data)
{
	struct search *search = data;
	struct elf_object object = elf_from_headers(info);

	(void)size;
	if (same_text(object.name, search->soname))
		search->found = elf_find_symbol(&object, search->name);
	return search->found != NULL;
}

void *
objects_symbol_in(const char *soname, const char *name)
{
	struct search search = { .name = name, .soname = soname };

	visit_objects(visit_for_library, &search);
	return search.found;
}

static int
visit_for_address(struct dl_phdr_info *info, size_t size, void *data)
{
	struct place *place = data;

	(void)size;
	place->position++;
	if (!holds(info, place->address))
		return 0;
	place->name = elf_from_headers(info).name;
	place->path = info->dlpi_name;
	return 1;
}

static struct place
place_of(const void *address)
{
	struct place place = { .address = (uintptr_t)address };

	visit_objects(visit_for_address, &place);
	return place;
}

const char *
objects_name_at(const void *address)
{
	return place_of(address).name;
}

bool
objects_came_with_program(const void *address)
{
	return place_of(address).position <= startup_objects;
}

void
objects_keep(const void *address)
{
	const char *path = address ? place_of(address).path : NULL;

	if (!path || !*path)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(kept_paths); i++) {
		const char *kept = NULL;

		if (atomic_compare_exchange_strong(&kept_paths[i], &kept,
						   path) ||
		    kept == path)
			return;
	}
}

void
objects_pin_kept(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(kept_paths) && kept_paths[i]; i++)
		if (!pinned[i])
			pinned[i] = dlopen(kept_paths[i],
					   RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

static int
visit_to_count(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)info;
	(void)size;
	++*(unsigned int *)data;
	return 0;
}

__attribute__((constructor)) static void
count_startup_objects(void)
{
	unsigned int count = 0;

	visit_objects(visit_to_count, &count);
	startup_objects = count;
}
