/* SPDX-License-Identifier: MIT */
/*
 * "CPU PC SP LR FP WORDS", unwound through zlib's real code and unwind tables.
 * Read as ARM's, that code is as garbled as any.
 */
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "report/stacks/unwind.h"
#include "tests/fuzz/fuzz.h"
#include "vpd/elf-file.h"

static struct unwinder *
zlib_unwinder(void)
{
	static struct unwinder *unwinder;
	static struct sysroots none;
	static struct elf_file file;
	static struct module module;
	static struct copies copies = { .modules = &module, .module_count = 1 };
	struct vpd_error error;
	Dl_info zlib;

	if (unwinder)
		return unwinder;
	unsetenv("DEBUGINFOD_URLS");
	if (!dladdr(dlsym(RTLD_DEFAULT, "deflateBound"), &zlib) ||
	    !elf_file_open(&file, zlib.dli_fname, &error))
		abort();
	module = (struct module){ .size = 1 << 20,
				  .path = zlib.dli_fname,
				  .name = "zlib",
				  .id = file.id };
	return unwinder = unwinder_create(&copies, &none);
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const uint16_t machines[] = { EM_X86_64, EM_ARM, EM_AARCH64 };
	static struct stack_frame frames[MAX_STACK_FRAMES];
	static struct copied_stack stack;
	char *text = strndup((const char *)bytes, size);
	char *rest = text;

	stack.machine =
		machines[strtoul(rest, &rest, 16) % ARRAY_LENGTH(machines)];
	stack.registers.pc = strtoull(rest, &rest, 16);
	stack.copy.sp = stack.registers.sp = strtoull(rest, &rest, 16);
	stack.registers.lr = strtoull(rest, &rest, 16);
	stack.registers.thumb_fp = stack.registers.fp =
		strtoull(rest, &rest, 16);
	stack.copy.word_bytes = stack.machine == EM_ARM ? 4 : 8;
	stack.copy.count = 64;
	stack_copy_parse(&stack.copy, rest + strspn(rest, " "));
	free(text);
	if (unwinder_run(zlib_unwinder(), &stack, frames) == 0)
		abort();
	return 0;
}
