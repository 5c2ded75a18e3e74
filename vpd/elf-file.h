/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/error.h"
#include "vpd/util.h"

#include <stddef.h>

/* As much of a little-endian ELF file as the board needs, which has no libelf.
 */

#define ELF_MAX_ID_BYTES 32U
#define ELF_MAX_CODE_SEGMENTS 8U

struct elf_segment {
	uint64_t offset;
	uint64_t address;
	uint64_t size;
};

struct elf_file {
	int fd;
	bool is_64_bit;
	uint16_t machine;
	uint64_t sections_offset;
	uint16_t section_count;
	struct elf_segment code[ELF_MAX_CODE_SEGMENTS];
	size_t code_count;
	/*
	 * The build id in hexadecimal. Buildroot links with none, and there
	 * "code-" and a checksum that stripping leaves alone stand in for it.
	 */
	char id[2 * ELF_MAX_ID_BYTES + 1];
};

/** Opens regular files only. After a failure there is nothing to close. */
bool elf_file_open(struct elf_file *file, const char *path,
		   struct vpd_error *error);
void elf_file_close(struct elf_file *file);

/** The name of the function at this address of the file, or NULL. Free it. */
char *elf_file_function(const struct elf_file *file, uint64_t address);
