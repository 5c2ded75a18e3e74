/* SPDX-License-Identifier: MIT */
#include "capture/hook/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>

#include "vpd/util.h"

#define VERSION_HIDDEN 0x8000
#define KEPT_OBJECTS_MAX 32

struct object {
	uintptr_t base;
	const char *name;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint16_t *versions;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
};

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
};

/* Objects up to here came with the program, so they are global and stay. */
static unsigned int startup_objects = UINT32_MAX;
static _Atomic(const char *) kept_paths[KEPT_OBJECTS_MAX];
static atomic_bool pinned[KEPT_OBJECTS_MAX];

/*
 * A sanitizer calls dlsym() to set up its strcmp(), and so neither that nor
 * any other string function can be used on the way to the real dlsym().
 */
static bool
same_text(const char *first, const char *second)
{
	for (; *first && *first == *second; first++)
		second++;
	return *first == *second;
}

static const char *
file_name(const char *path)
{
	const char *name = path ? path : "";

	for (const char *letter = name; *letter; letter++)
		if (*letter == '/')
			name = letter + 1;
	return name;
}

static void *
pointer_at(uintptr_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *info)
{
	for (unsigned int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return pointer_at(info->dlpi_addr +
					  info->dlpi_phdr[i].p_vaddr);
	return NULL;
}

static struct object
read_object(const struct dl_phdr_info *info)
{
	struct object object = { .base = info->dlpi_addr,
				 .name = file_name(info->dlpi_name) };
	const ElfW(Dyn) *soname = NULL;

	for (const ElfW(Dyn) *entry = dynamic_section(info);
	     entry && entry->d_tag != DT_NULL; entry++) {
		/* glibc relocates these addresses in place; musl does not. */
		uintptr_t value = entry->d_un.d_ptr;
		const void *table = pointer_at(
			value < object.base ? object.base + value : value);

		if (entry->d_tag == DT_SYMTAB)
			object.symbols = table;
		else if (entry->d_tag == DT_STRTAB)
			object.strings = table;
		else if (entry->d_tag == DT_VERSYM)
			object.versions = table;
		else if (entry->d_tag == DT_GNU_HASH)
			object.gnu_hash = table;
		else if (entry->d_tag == DT_HASH)
			object.sysv_hash = table;
		else if (entry->d_tag == DT_SONAME)
			soname = entry;
	}
	if (soname && object.strings)
		object.name = object.strings + soname->d_un.d_val;
	return object;
}

static bool
defines(const struct object *object, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &object->symbols[index];

	if (symbol->st_shndx == SHN_UNDEF ||
	    ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return false;
	if (object->versions && (object->versions[index] & VERSION_HIDDEN))
		return false;
	return same_text(object->strings + symbol->st_name, name);
}

static uint32_t
find_by_gnu_hash(const struct object *object, const char *name)
{
	const uint32_t *header = object->gnu_hash;
	uint32_t bucket_count = header[0];
	uint32_t first_symbol = header[1];
	size_t bloom_words = header[2] * (sizeof(ElfW(Addr)) / sizeof(*header));
	const uint32_t *buckets = header + 4 + bloom_words;
	const uint32_t *chains = buckets + bucket_count;
	uint32_t hash = 5381;

	if (bucket_count == 0)
		return STN_UNDEF;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (unsigned char)*letter;
	for (uint32_t i = buckets[hash % bucket_count]; i != STN_UNDEF; i++) {
		uint32_t link = chains[i - first_symbol];

		if ((link | 1) == (hash | 1) && defines(object, i, name))
			return i;
		if (link & 1)
			break;
	}
	return STN_UNDEF;
}

static uint32_t
find_by_sysv_hash(const struct object *object, const char *name)
{
	uint32_t bucket_count = object->sysv_hash[0];
	const uint32_t *buckets = object->sysv_hash + 2;
	const uint32_t *chains = buckets + bucket_count;
	uint32_t hash = 0;
	uint32_t index;

	if (bucket_count == 0)
		return STN_UNDEF;
	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (unsigned char)*letter;
		hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
	}
	index = buckets[hash % bucket_count];
	while (index != STN_UNDEF && !defines(object, index, name))
		index = chains[index];
	return index;
}

static void *
find_symbol(const struct object *object, const char *name)
{
	uint32_t index = STN_UNDEF;

	if (!object->symbols || !object->strings)
		return NULL;
	if (object->gnu_hash)
		index = find_by_gnu_hash(object, name);
	else if (object->sysv_hash)
		index = find_by_sysv_hash(object, name);
	if (index == STN_UNDEF)
		return NULL;
	return pointer_at(object->base + object->symbols[index].st_value);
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
	struct object object;
	void *symbol;
	bool is_final;

	(void)size;
	search->position++;
	if (!search->past_hook) {
		search->past_hook = holds(info, (uintptr_t)&startup_objects);
		return 0;
	}
	object = read_object(info);
	symbol = find_symbol(&object, search->name);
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

	dl_iterate_phdr(visit_for_next, &search);
	return search.found;
}

static int
visit_for_library(struct dl_phdr_info *info, size_t size, void *data)
{
	struct search *search = data;
	struct object object = read_object(info);

	(void)size;
	if (same_text(object.name, search->soname))
		search->found = find_symbol(&object, search->name);
	return search->found != NULL;
}

void *
objects_symbol_in(const char *soname, const char *name)
{
	struct search search = { .name = name, .soname = soname };

	dl_iterate_phdr(visit_for_library, &search);
	return search.found;
}

static int
visit_for_address(struct dl_phdr_info *info, size_t size, void *data)
{
	struct place *place = data;

	(void)size;
	if (!holds(info, place->address))
		return 0;
	place->name = read_object(info).name;
	place->path = info->dlpi_name;
	return 1;
}

static struct place
place_of(const void *address)
{
	struct place place = { .address = (uintptr_t)address };

	dl_iterate_phdr(visit_for_address, &place);
	return place;
}

const char *
objects_name_at(const void *address)
{
	return place_of(address).name;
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

	dl_iterate_phdr(visit_to_count, &count);
	startup_objects = count;
}
