/* SPDX-License-Identifier: MIT */
/* The board has no libdw, and names the innermost function from its symbols. */
#include "report/stacks/unwind.h"

#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/elf-file.h"

struct unwinder {
	const struct copies *copies;
	char **names;
	size_t name_count;
};

struct unwinder *
unwinder_create(const struct copies *copies, const struct sysroots *sysroots)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	(void)sysroots;
	unwinder->copies = copies;
	return unwinder;
}

void
unwinder_destroy(struct unwinder *unwinder)
{
	for (size_t i = 0; i < unwinder->name_count; i++)
		free(unwinder->names[i]);
	free(unwinder->names);
	free(unwinder);
}

size_t
unwinder_run(struct unwinder *unwinder, const struct copied_stack *stack,
	     struct stack_frame frames[MAX_STACK_FRAMES])
{
	const uint64_t pc = stack->registers.pc;
	const struct module *module =
		copies_module(unwinder->copies, stack->space, pc);
	struct vpd_error ignored;
	struct elf_file file;

	frames[0] = (struct stack_frame){ .address = pc };
	if (!module)
		return 1;
	frames[0].module = module->name;
	frames[0].address = pc - module->bias;
	frames[0].is_own = module->is_own;
	if (!module->id || !elf_file_open(&file, module->path, &ignored))
		return 1;
	if (strcmp(file.id, module->id) == 0)
		frames[0].function =
			ARRAY_APPEND(unwinder->names, unwinder->name_count) =
				elf_file_function(&file, frames[0].address);
	elf_file_close(&file);
	return 1;
}
