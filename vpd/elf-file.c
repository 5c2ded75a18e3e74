/* SPDX-License-Identifier: MIT */
#include "vpd/elf-file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "vpd/alloc.h"

#define MAX_SEGMENTS 64U
#define MAX_NOTE_BYTES 1024U
#define MAX_NAME_BYTES 1024U
#define CHECKSUM_BYTES 8192U
/* The code may begin with the file's header, which stripping changes. */
#define HEADER_BYTES sizeof(Elf64_Ehdr)
#define SYMBOLS_AT_ONCE 512U

#define EITHER_CLASS(type)                                                     \
	union {                                                                \
		Elf32_##type narrow;                                           \
		Elf64_##type wide;                                             \
	}
#define FIELD(file, entry, name)                                               \
	((file)->is_64_bit ? (entry).wide.name : (entry).narrow.name)
#define SIZE_OF(file, entry)                                                   \
	((file)->is_64_bit ? sizeof((entry).wide) : sizeof((entry).narrow))

/* Returns how many bytes there were. */
static size_t
read_at(const struct elf_file *file, uint64_t offset, void *data, size_t size)
{
	const ssize_t got = pread(file->fd, data, size, (off_t)offset);

	return got < 0 ? 0 : (size_t)got;
}

#define READ_ENTRY(file, table, index, entry)                                  \
	(read_at(file, (table) + (index)*SIZE_OF(file, entry), &(entry),       \
		 SIZE_OF(file, entry)) == SIZE_OF(file, entry))

static uint64_t
padded(uint64_t size)
{
	return (size + 3) / 4 * 4;
}

static void
find_build_id(struct elf_file *file, const struct elf_segment *segment)
{
	uint8_t notes[MAX_NOTE_BYTES];
	const size_t size = read_at(file, segment->offset, notes,
				    (size_t)MIN(segment->size, sizeof(notes)));
	Elf32_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		const uint8_t *name = notes + at + sizeof(note);

		memcpy(&note, notes + at, sizeof(note));
		at += sizeof(note) + padded(note.n_namesz) +
		      padded(note.n_descsz);
		if (at > size || note.n_type != NT_GNU_BUILD_ID ||
		    note.n_namesz != 4 || memcmp(name, "GNU", 4) != 0)
			continue;
		for (size_t i = 0; i < MIN(note.n_descsz, ELF_MAX_ID_BYTES);
		     i++)
			snprintf(file->id + 2 * i, 3, "%02x", name[4 + i]);
	}
}

static bool
make_up_id(struct elf_file *file)
{
	const struct elf_segment *code = &file->code[0];
	uint8_t bytes[CHECKSUM_BYTES];
	size_t size;

	if (code->size <= HEADER_BYTES)
		return false;
	size = (size_t)MIN(code->size - HEADER_BYTES, sizeof(bytes));
	if (read_at(file, code->offset + code->size - size, bytes, size) !=
	    size)
		return false;
	snprintf(file->id, sizeof(file->id), "code-%" PRIx64 "-%08lx",
		 code->size, crc32(0, bytes, (uInt)size));
	return true;
}

static bool
read_segments(struct elf_file *file, uint64_t table, size_t count)
{
	for (size_t i = 0; i < MIN(count, MAX_SEGMENTS); i++) {
		EITHER_CLASS(Phdr) header;
		struct elf_segment segment;

		if (!READ_ENTRY(file, table, i, header))
			return false;
		segment = (struct elf_segment){ FIELD(file, header, p_offset),
						FIELD(file, header, p_vaddr),
						FIELD(file, header, p_filesz) };
		if (FIELD(file, header, p_type) == PT_NOTE)
			find_build_id(file, &segment);
		else if (FIELD(file, header, p_type) == PT_LOAD &&
			 (FIELD(file, header, p_flags) & PF_X) &&
			 file->code_count < ELF_MAX_CODE_SEGMENTS)
			file->code[file->code_count++] = segment;
	}
	return file->id[0] || make_up_id(file);
}

static bool
read_headers(struct elf_file *file, struct vpd_error *error)
{
	EITHER_CLASS(Ehdr) header;

	if (read_at(file, 0, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
		return vpd_fail(error, "it is no little-endian ELF file");
	file->is_64_bit = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	file->machine = header.wide.e_machine;
	file->sections_offset = FIELD(file, header, e_shoff);
	file->section_count = FIELD(file, header, e_shnum);
	return read_segments(file, FIELD(file, header, e_phoff),
			     FIELD(file, header, e_phnum)) ||
	       vpd_fail(error, "it is cut short or garbled");
}

bool
elf_file_open(struct elf_file *file, const char *path, struct vpd_error *error)
{
	struct stat status;

	/* A recording chooses the path, and to open a device may do harm. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return vpd_fail(error, "it is no regular file");
	*file = (struct elf_file){
		.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
	};
	if (file->fd < 0)
		return vpd_fail(error, "%s", strerror(errno));
	if (read_headers(file, error))
		return true;
	elf_file_close(file);
	return false;
}

void
elf_file_close(struct elf_file *file)
{
	close(file->fd);
	file->fd = -1;
}

/* Returns the offset of the function's name in the table's strings, or 0. */
static uint32_t
search_symbols(const struct elf_file *file, uint64_t offset, uint64_t size,
	       uint64_t address)
{
	EITHER_CLASS(Sym) symbol;
	const size_t step = SIZE_OF(file, symbol);
	/* The lowest bit of an ARM function's address says that it is Thumb. */
	const uint64_t mode_bit = file->machine == EM_ARM;
	uint8_t chunk[SYMBOLS_AT_ONCE * sizeof(symbol)];
	size_t got;

	for (uint64_t done = 0;
	     (got = read_at(file, offset + done, chunk,
			    (size_t)MIN(size - done, SYMBOLS_AT_ONCE * step)));
	     done += got) {
		for (size_t at = 0; at + step <= got; at += step) {
			memcpy(&symbol, chunk + at, step);
			if (ELF32_ST_TYPE(FIELD(file, symbol, st_info)) ==
				    STT_FUNC &&
			    address - (FIELD(file, symbol, st_value) &
				       ~mode_bit) <
				    FIELD(file, symbol, st_size))
				return FIELD(file, symbol, st_name);
		}
	}
	return 0;
}

static char *
function_in_table(const struct elf_file *file, uint32_t type, uint64_t address)
{
	char name[MAX_NAME_BYTES] = "";
	EITHER_CLASS(Shdr) section;
	uint32_t name_at;
	size_t index = 0;

	do {
		if (index == file->section_count ||
		    !READ_ENTRY(file, file->sections_offset, index, section))
			return NULL;
		index++;
	} while (FIELD(file, section, sh_type) != type);
	name_at = search_symbols(file, FIELD(file, section, sh_offset),
				 FIELD(file, section, sh_size), address);
	index = FIELD(file, section, sh_link);
	if (name_at != 0 &&
	    READ_ENTRY(file, file->sections_offset, index, section))
		read_at(file, FIELD(file, section, sh_offset) + name_at, name,
			sizeof(name) - 1);
	return name[0] ? xstrdup(name) : NULL;
}

char *
elf_file_function(const struct elf_file *file, uint64_t address)
{
	char *name = function_in_table(file, SHT_SYMTAB, address);

	return name ? name : function_in_table(file, SHT_DYNSYM, address);
}
