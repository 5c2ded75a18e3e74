/* SPDX-License-Identifier: MIT */
#include "capture/hook/loading/elf-object.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VERSION_HIDDEN 0x8000

/* The dynamic symbols of a loaded object. */
struct elf_object {
	uintptr_t base;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint16_t *versions;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
};

/* A sanitizer calls dlsym() to set up its strcmp(). */
static bool
same_text(const char *first, const char *second)
{
	for (; *first && *first == *second; first++)
		second++;
	return *first == *second;
}

static void *
pointer_at(uintptr_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static struct elf_object
read_object(const struct link_map *map)
{
	struct elf_object object = { .base = map->l_addr };

	for (const ElfW(Dyn) *entry = map->l_ld;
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
	}
	return object;
}

static bool
defines(const struct elf_object *object, uint32_t index, const char *name)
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
find_by_gnu_hash(const struct elf_object *object, const char *name)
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
find_by_sysv_hash(const struct elf_object *object, const char *name)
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
find_symbol(const struct elf_object *object, const char *name)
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

#ifndef __GLIBC__
extern ElfW(Dyn) _DYNAMIC[];
extern struct r_debug *_dl_debug_addr;
#endif

/* Both C libraries keep this list for debuggers. */
static const struct link_map *
first_object(void)
{
#ifdef __GLIBC__
	return _r_debug.r_map;
#else
	return _dl_debug_addr->r_map;
#endif
}

/* What is sought came with the program, so the walk meets no dlclose(). */
void *
elf_next_symbol(const char *name, const char *companion)
{
	bool is_past_hook = false;

	for (const struct link_map *map = first_object(); map;
	     map = map->l_next) {
		const struct elf_object object = read_object(map);
		void *symbol = is_past_hook && find_symbol(&object, companion)
				       ? find_symbol(&object, name)
				       : NULL;

		if (symbol)
			return symbol;
		is_past_hook = is_past_hook || map->l_ld == _DYNAMIC;
	}
	return NULL;
}
