/* SPDX-License-Identifier: MIT */
#pragma once

#include <elfutils/libdwfl.h>

#include "report/stacks/copies.h"
#include "report/stacks/host/finder.h"

/* One build of a program or library. Addresses are those of its file. */

struct symbol;

struct binary {
	const char *id;
	enum module_state state;
	struct finder *finder;
	struct found_files files;
	Dwfl *dwfl;
	Dwfl_Module *module;
	Elf *elf;     /* NULL if no file was found */
	Dwarf *dwarf; /* NULL without a debug file */
	bool has_code;
	struct symbol *symbols;
	size_t symbol_count;
};

/** Never fails: `state` says what there is. */
struct binary *binary_create(struct finder *finder,
			     const struct module *module);
void binary_destroy(struct binary *binary);

/** The `size` bytes of code at `address`, or NULL. */
const uint8_t *binary_code(const struct binary *binary, uint64_t address,
			   size_t size);

/** The unwind table's row for this address, or NULL. The caller frees it. */
Dwarf_Frame *binary_unwind_row(const struct binary *binary, uint64_t address);

struct source_place {
	char *function; /* NULL if not known; the caller frees it */
	const char *path;
	int line;
};

#define MAX_INLINED 16U

/** The function at `address`, after those inlined there. Returns 1 or more. */
size_t binary_places(const struct binary *binary, uint64_t address,
		     struct source_place places[MAX_INLINED]);
