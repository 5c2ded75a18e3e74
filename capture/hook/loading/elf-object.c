/* SPDX-License-Identifier: MIT */
#include "capture/hook/loading/elf-object.h"

#define VERSION_HIDDEN 0x8000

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

struct elf_object
elf_from_dynamic(uintptr_t base, const char *path, const ElfW(Dyn) * dynamic)
{
	struct elf_object object = { .base = base, .name = file_name(path) };
	const ElfW(Dyn) *soname = NULL;

	for (const ElfW(Dyn) *entry = dynamic; entry && entry->d_tag != DT_NULL;
	     entry++) {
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

struct elf_object
elf_from_headers(const struct dl_phdr_info *info)
{
	return elf_from_dynamic(info->dlpi_addr, info->dlpi_name,
				dynamic_section(info));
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

void *
elf_find_symbol(const struct elf_object *object, const char *name)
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
