/* SPDX-License-Identifier: MIT */
#include "capture/hook/loading/objects.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "capture/hook/loading/elf-object.h"
#include "capture/hook/module.h"

#define ERROR_BYTES_MAX 512

/* An object, found by an address in it or else by its position from 1. */
struct place {
	uintptr_t address;
	unsigned int position;
	unsigned int visited;
	const char *name;
	char *path; /* if set, gets a copy that outlives the object */
};

static struct {
	_Atomic(void *(*)(void *, const char *)) dlsym;
	_Atomic(void *(*)(const char *, int)) dlopen;
	_Atomic(int (*)(void *)) dlclose;
	_Atomic(__typeof__(&dl_iterate_phdr)) iterate;
	_Atomic(char *(*)(void)) dlerror;
} libc;

static _Thread_local struct {
	bool is_unread;
	char text[ERROR_BYTES_MAX];
} taken_error __attribute__((tls_model("initial-exec")));

/* Objects up to here came with the program, so they are global and stay. */
static unsigned int startup_objects = UINT_MAX;

/* Preloads wrap these, and apitrace's dlopen() gives itself for libEGL. */
static void
find_libc(void)
{
	static const char unwrapped[] = "dladdr";
	/* Links libdl, which a program may lack before glibc 2.34. */
	static __typeof__(&dladdr) volatile in_libdl = dladdr;

	if (libc.dlerror || !in_libdl)
		return;
	libc.iterate = elf_next_symbol("dl_iterate_phdr", "__libc_start_main");
	libc.dlsym = elf_next_symbol(DLSYM_SYMBOL, unwrapped);
	libc.dlopen = elf_next_symbol("dlopen", unwrapped);
	libc.dlclose = elf_next_symbol("dlclose", unwrapped);
	libc.dlerror = elf_next_symbol("dlerror", unwrapped);
}

/* A look-up clears an error that the application may be about to read. */
static int
begin_look_up(void)
{
	const int saved_errno = errno;
	const char *error;

	find_libc();
	error = libc.dlerror();
	if (error) {
		snprintf(taken_error.text, sizeof(taken_error.text), "%s",
			 error);
		taken_error.is_unread = true;
	}
	return saved_errno;
}

static void
end_look_up(int saved_errno)
{
	libc.dlerror();
	errno = saved_errno;
}

char *
objects_take_error(void)
{
	const bool is_unread = taken_error.is_unread;

	taken_error.is_unread = false;
	return is_unread ? taken_error.text : NULL;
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

static int
visit_for_place(struct dl_phdr_info *info, size_t size, void *data)
{
	struct place *place = data;
	const char *path = info->dlpi_name ? info->dlpi_name : "";
	const char *slash;

	(void)size;
	if (++place->visited != place->position &&
	    !(place->address && holds(info, place->address)))
		return 0;
	if (place->path) {
		snprintf(place->path, PATH_MAX, "%s", path);
		path = place->path;
	}
	slash = strrchr(path, '/');
	place->name = slash ? slash + 1 : path;
	return 1;
}

/* dladdr() would search the whole symbol table as well. */
static struct place
find_place(struct place place)
{
	find_libc();
	libc.iterate(visit_for_place, &place);
	return place;
}

const char *
objects_name_at(const void *address)
{
	return find_place((struct place){ .address = (uintptr_t)address }).name;
}

bool
objects_came_with_program(const void *address)
{
	return find_place((struct place){ .address = (uintptr_t)address })
		       .visited <= startup_objects;
}

void
objects_keep(const void *address)
{
	char path[PATH_MAX];
	const struct place place = find_place(
		(struct place){ .address = (uintptr_t)address, .path = path });
	const int saved_errno = begin_look_up();

	if (place.name && place.visited > 1)
		libc.dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	end_look_up(saved_errno);
}

void *
objects_global_symbol(const char *name)
{
	const int saved_errno = begin_look_up();
	void *symbol = libc.dlsym(RTLD_NEXT, name);

	end_look_up(saved_errno);
	if (symbol && startup_objects != UINT_MAX &&
	    !objects_came_with_program(symbol))
		objects_keep(symbol);
	return symbol;
}

void *
hook_loaded_symbol(const char *soname, const char *name)
{
	const int saved_errno = begin_look_up();
	void *library = libc.dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
	void *symbol = library ? libc.dlsym(library, name) : NULL;

	if (library && !symbol)
		libc.dlclose(library);
	end_look_up(saved_errno);
	return symbol;
}

void *
objects_symbol_among(const char *prefix, const char *name)
{
	void *symbol = objects_global_symbol(name);
	char path[PATH_MAX];
	struct place place =
		find_place((struct place){ .address = (uintptr_t)&libc });

	while (!symbol && place.name) {
		place = find_place((struct place){
			.position = place.visited + 1, .path = path });
		if (place.name && place.name != path &&
		    strncmp(place.name, prefix, strlen(prefix)) == 0)
			symbol = hook_loaded_symbol(path, name);
	}
	return symbol;
}

__attribute__((constructor)) static void
count_startup_objects(void)
{
	startup_objects = find_place((struct place){ 0 }).visited;
}
