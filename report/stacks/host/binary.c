/* SPDX-License-Identifier: MIT */
#include "report/stacks/host/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "report/stacks/host/demangle.h"
#include "vpd/alloc.h"
#include "vpd/elf-file.h"

struct symbol {
	uint64_t address;
	uint64_t size;
	const char *name;
};

static int
open_found(const char *path, char **name)
{
	*name = xstrdup(path);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* libdw's own search asks a debuginfod server if DEBUGINFOD_URLS names one. */
static int
find_code(Dwfl_Module *module, void **data, const char *module_name,
	  Dwarf_Addr base, char **name, Elf **elf)
{
	struct binary *binary = *data;
	int fd;

	if (binary->files.code) {
		binary->has_code = true;
		return open_found(binary->files.code, name);
	}
	if (binary->files.debug)
		return open_found(binary->files.debug, name);
	fd = dwfl_build_id_find_elf(module, data, module_name, base, name, elf);
	binary->has_code = fd >= 0;
	return fd;
}

/* dwz moves what several debug files share into one more, named by build id. */
static int
find_shared_debug(struct binary *binary, Dwarf *dwarf, char **name)
{
	char id[2 * ELF_MAX_ID_BYTES + 1] = "";
	struct found_files found;
	const void *bytes;
	const char *path;
	const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &bytes);
	int fd;

	if (size <= 0)
		return -1;
	for (ssize_t i = 0; i < MIN(size, (ssize_t)ELF_MAX_ID_BYTES); i++)
		snprintf(id + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	found = finder_find(binary->finder, path, id);
	fd = found.debug ? open_found(found.debug, name) : -1;
	free(found.code);
	free(found.debug);
	return fd;
}

static int
find_debug(Dwfl_Module *module, void **data, const char *module_name,
	   Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
	   char **name)
{
	struct binary *binary = *data;
	Dwarf_Addr bias;
	int fd = -1;

	/* libdw knows this bias once it has the debug file, and wants the
	 * other. */
	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	if (bias != (Dwarf_Addr)-1)
		fd = find_shared_debug(
			binary, dwfl_module_getdwarf(module, &bias), name);
	else if (binary->files.debug)
		fd = open_found(binary->files.debug, name);
	return fd >= 0 ? fd
		       : dwfl_standard_find_debuginfo(module, data, module_name,
						      base, file, link, crc,
						      name);
}

/* Of several names for one function, the one with fewest underscores is last.
 */
static int
compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return strspn(a->name, "_") > strspn(b->name, "_") ? -1 : 1;
	return strcmp(b->name, a->name);
}

/* dwfl_module_addrname() would read the whole table for each address. */
static void
index_symbols(struct binary *binary)
{
	const int count = dwfl_module_getsymtab(binary->module);

	for (int i = 1; i < count; i++) {
		GElf_Addr address;
		Dwarf_Addr bias;
		GElf_Sym symbol;
		const char *name =
			dwfl_module_getsym_info(binary->module, i, &symbol,
						&address, NULL, NULL, &bias);

		if (name && symbol.st_size > 0 &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			ARRAY_APPEND(binary->symbols, binary->symbol_count) =
				(struct symbol){ address - bias, symbol.st_size,
						 name };
	}
	if (binary->symbols)
		qsort(binary->symbols, binary->symbol_count,
		      sizeof(*binary->symbols), compare_symbols);
}

static void
report_build_id(const struct binary *binary)
{
	uint8_t bytes[ELF_MAX_ID_BYTES];
	size_t size = 0;

	if (binary->id[strspn(binary->id, "0123456789abcdef")] != '\0')
		return;
	for (const char *at = binary->id;
	     at[0] && at[1] && size < sizeof(bytes); at += 2)
		bytes[size++] = (uint8_t)strtoul((char[]){ at[0], at[1], '\0' },
						 NULL, 16);
	if (size > 0)
		dwfl_module_report_build_id(binary->module, bytes, size, 0);
}

struct binary *
binary_create(struct finder *finder, const struct module *module)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = find_code,
						  .find_debuginfo =
							  find_debug };
	struct binary *binary = xcalloc(1, sizeof(*binary));
	Dwarf_Addr bias;
	void **data;

	binary->id = module->id;
	binary->finder = finder;
	binary->files = finder_find(finder, module->path, module->id);
	binary->dwfl = dwfl_begin(&callbacks);
	binary->module =
		dwfl_report_module(binary->dwfl, module->name, 0, INT64_MAX);
	if (!binary->module)
		out_of_memory();
	report_build_id(binary);
	dwfl_report_end(binary->dwfl, NULL, NULL);
	dwfl_module_info(binary->module, &data, NULL, NULL, NULL, NULL, NULL,
			 NULL);
	*data = binary;

	binary->elf = dwfl_module_getelf(binary->module, &bias);
	if (!binary->elf) {
		binary->has_code = false;
		binary->state = binary->files.code || binary->files.debug
					? MODULE_GARBLED
					: binary->files.otherwise;
		return binary;
	}
	binary->dwarf = dwfl_module_getdwarf(binary->module, &bias);
	if (!binary->dwarf)
		binary->state =
			binary->files.debug || binary->files.otherwise ==
						       MODULE_GARBLED
				? MODULE_GARBLED
				: MODULE_NO_DEBUG_FILE;
	index_symbols(binary);
	return binary;
}

void
binary_destroy(struct binary *binary)
{
	dwfl_end(binary->dwfl);
	free(binary->files.code);
	free(binary->files.debug);
	free(binary->symbols);
	free(binary);
}

const uint8_t *
binary_code(const struct binary *binary, uint64_t address, size_t size)
{
	size_t file_size = 0;
	const char *file =
		binary->has_code ? elf_rawfile(binary->elf, &file_size) : NULL;
	GElf_Phdr segment;

	for (int i = 0; file && gelf_getphdr(binary->elf, i, &segment); i++) {
		const uint64_t within = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    segment.p_offset <= file_size &&
		    segment.p_filesz <= file_size - segment.p_offset &&
		    within < segment.p_filesz &&
		    size <= segment.p_filesz - within)
			return (const uint8_t *)file + segment.p_offset +
			       within;
	}
	return NULL;
}

Dwarf_Frame *
binary_unwind_row(const struct binary *binary, uint64_t address)
{
	Dwarf_Frame *row;
	Dwarf_Addr bias;

	if (binary->has_code &&
	    dwarf_cfi_addrframe(dwfl_module_eh_cfi(binary->module, &bias),
				address, &row) == 0)
		return row;
	if (binary->dwarf &&
	    dwarf_cfi_addrframe(dwfl_module_dwarf_cfi(binary->module, &bias),
				address, &row) == 0)
		return row;
	return NULL;
}

static const char *
symbol_at(const struct binary *binary, uint64_t address)
{
	const struct symbol *before;
	size_t low = 0;

	for (size_t high = binary->symbol_count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (binary->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	before = low > 0 ? &binary->symbols[low - 1] : NULL;
	return before && address - before->address < before->size ? before->name
								  : NULL;
}

/* clang writes no index of addresses. */
static bool
find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_CU *at = NULL;

	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	while (dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0) {
		if (dwarf_haspc(unit, address) > 0)
			return true;
	}
	return false;
}

static Dwarf_Word
number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
	return number;
}

static char *
name_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	return demangle(name ? name : dwarf_diename(function));
}

/* Each inlined function takes the place so far, and gives that of its call. */
static size_t
add_inlined(Dwarf_Die *unit, uint64_t address, struct source_place *places)
{
	Dwarf_Die *innermost = NULL, *scopes = NULL;
	Dwarf_Files *files = NULL;
	size_t count = 0;
	int depth = 0;

	if (dwarf_getscopes(unit, address, &innermost) > 0)
		depth = dwarf_getscopes_die(innermost, &scopes);
	dwarf_getsrcfiles(unit, &files, NULL);
	for (int i = 0; i < depth && dwarf_tag(&scopes[i]) != DW_TAG_subprogram;
	     i++) {
		if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
			continue;
		if (count + 1 < MAX_INLINED)
			places[count++].function = name_of(&scopes[i]);
		places[count] = (struct source_place){
			.path = dwarf_filesrc(
				files, number_of(&scopes[i], DW_AT_call_file),
				NULL, NULL),
			.line = (int)number_of(&scopes[i], DW_AT_call_line),
		};
	}
	free(innermost);
	free(scopes);
	return count;
}

size_t
binary_places(const struct binary *binary, uint64_t address,
	      struct source_place places[MAX_INLINED])
{
	size_t inlined = 0;
	Dwarf_Die unit;

	places[0] = (struct source_place){ 0 };
	if (binary->dwarf && find_unit(binary->dwarf, address, &unit)) {
		Dwarf_Line *line = dwarf_getsrc_die(&unit, address);

		places[0].path = dwarf_linesrc(line, NULL, NULL);
		dwarf_lineno(line, &places[0].line);
		inlined = add_inlined(&unit, address, places);
	}
	places[inlined].function = demangle(symbol_at(binary, address));
	return inlined + 1;
}
