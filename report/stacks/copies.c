/* SPDX-License-Identifier: MIT */
#include "report/stacks/copies.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/path.h"

struct copy_key {
	int64_t number;
	size_t row;
};

static uint64_t
address_in(const struct vpd_table *table, uint32_t id, size_t row)
{
	const int64_t cell = vpd_table_get(table, id, row);

	return cell == VPD_NONE ? 0 : (uint64_t)cell;
}

static bool
is_system_library(const char *path, const char *name)
{
	return strncmp(path, "/lib", 4) == 0 ||
	       strncmp(path, "/usr/lib", 8) == 0 ||
	       strncmp(name, "libQt", 5) == 0 || strstr(name, "vivscope-hook");
}

static void
read_module(struct copies *copies, const struct vpd_table *table, size_t row)
{
	const char *path = vpd_recording_cell_text(copies->recording, table,
						   VPD_PATH, row);
	const char *id = vpd_recording_cell_text(copies->recording, table,
						 VPD_BUILD_ID, row);
	const char *name;

	if (!path)
		return;
	name = path_file_name(path);
	if (path[0] == '\0' || strncmp(path, "/memfd:", 7) == 0)
		name = "[generated code]";
	ARRAY_APPEND(copies->modules, copies->module_count) = (struct module){
		.space = address_in(table, VPD_SPACE, row),
		.address = address_in(table, VPD_ADDRESS, row),
		.size = address_in(table, VPD_SIZE, row),
		.bias = address_in(table, VPD_BIAS, row),
		.path = path,
		.name = name,
		.id = id,
		.is_own = vpd_table_get(table, VPD_KIND, row) ==
				  VPD_MODULE_PROGRAM ||
			  (id && !is_system_library(path, name)),
	};
}

static int
compare_modules(const void *left, const void *right)
{
	const struct module *a = left, *b = right;

	if (a->space != b->space)
		return a->space < b->space ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

static int
compare_keys(const void *left, const void *right)
{
	const struct copy_key *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

void
copies_init(struct copies *copies, const struct vpd_recording *recording)
{
	const struct vpd_stream *system = vpd_recording_system(recording);
	const struct vpd_table *modules =
		vpd_stream_table(system, VPD_TABLE_MODULES);

	*copies = (struct copies){
		.recording = recording,
		.table = vpd_stream_table(system, VPD_TABLE_STACKS),
	};
	copies->count = vpd_table_rows(copies->table);
	copies->keys = xcalloc(copies->count, sizeof(*copies->keys));
	for (size_t row = 0; row < copies->count; row++)
		copies->keys[row] = (struct copy_key){
			vpd_table_get(copies->table, VPD_STACK, row), row
		};
	qsort(copies->keys, copies->count, sizeof(*copies->keys), compare_keys);
	for (size_t row = 0; row < vpd_table_rows(modules); row++)
		read_module(copies, modules, row);
	if (copies->modules)
		qsort(copies->modules, copies->module_count,
		      sizeof(*copies->modules), compare_modules);
}

void
copies_finish(struct copies *copies)
{
	free(copies->keys);
	free(copies->modules);
}

size_t
copies_find(const struct copies *copies, int64_t number)
{
	const struct copy_key *key =
		bsearch(&(struct copy_key){ .number = number }, copies->keys,
			copies->count, sizeof(*key), compare_keys);

	return key ? (size_t)(key - copies->keys) : SIZE_MAX;
}

void
copies_read(const struct copies *copies, size_t index,
	    struct copied_stack *stack)
{
	const struct vpd_table *table = copies->table;
	const size_t row = copies->keys[index].row;
	const char *text = vpd_recording_cell_text(copies->recording, table,
						   VPD_WORDS, row);
	struct stack_copy *copy = &stack->copy;
	uint64_t count;

	stack->space = address_in(table, VPD_SPACE, row);
	stack->machine = (uint16_t)address_in(table, VPD_MACHINE, row);
	stack->registers = (struct registers){
		.pc = address_in(table, VPD_PC, row),
		.sp = address_in(table, VPD_SP, row),
		.lr = address_in(table, VPD_LR, row),
		.fp = address_in(table, VPD_FP, row),
		.thumb_fp = address_in(table, VPD_THUMB_FP, row),
	};
	copy->sp = stack->registers.sp;
	copy->word_bytes = stack->machine == EM_ARM ? 4 : 8;
	count = address_in(table, VPD_SIZE, row) / copy->word_bytes;
	copy->count = (uint32_t)MIN(count, STACK_COPY_MAX_WORDS);
	stack->is_garbled = !stack_copy_parse(copy, text ? text : "") ||
			    count > STACK_COPY_MAX_WORDS;
}

const struct module *
copies_module(const struct copies *copies, uint64_t space, uint64_t address)
{
	const struct module key = { .space = space, .address = address };
	const struct module *before;
	size_t low = 0;

	for (size_t high = copies->module_count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (compare_modules(&copies->modules[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return NULL;
	before = &copies->modules[low - 1];
	return before->space == space &&
			       address - before->address < before->size
		       ? before
		       : NULL;
}
