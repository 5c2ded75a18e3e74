/* SPDX-License-Identifier: MIT */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The dynamic symbols of a loaded object. Its name is its soname or its file's.
 */
struct elf_object {
	uintptr_t base;
	const char *name;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint16_t *versions;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
};

struct elf_object elf_from_dynamic(uintptr_t base, const char *path,
				   const ElfW(Dyn) * dynamic);
struct elf_object elf_from_headers(const struct dl_phdr_info *info);

/** The default version of a symbol that the object defines, or NULL. */
void *elf_find_symbol(const struct elf_object *object, const char *name);

/*
 * A sanitizer calls dlsym() to set up its strcmp(), and so neither that nor
 * any other string function can be used on the way to the real dlsym().
 */
static inline bool
same_text(const char *first, const char *second)
{
	for (; *first && *first == *second; first++)
		second++;
	return *first == *second;
}
