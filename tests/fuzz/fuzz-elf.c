/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "vpd/elf-file.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct vpd_error error;
	struct elf_file file;

	if (!elf_file_open(&file, fuzz_file(bytes, size), &error))
		return 0;
	for (size_t i = 0; i < file.code_count; i++)
		free(elf_file_function(&file, file.code[i].address +
						      file.code[i].size / 2));
	elf_file_close(&file);
	return 0;
}
