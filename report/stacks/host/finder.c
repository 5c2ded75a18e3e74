/* SPDX-License-Identifier: MIT */
#include "report/stacks/host/finder.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fts.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vpd/alloc.h"
#include "vpd/elf-file.h"
#include "vpd/path.h"

#define CACHE_FOLDER "vivscope/binaries"

struct known_file {
	char *path;
	char id[2 * ELF_MAX_ID_BYTES + 1];
	bool has_code;
	bool has_dwarf;
};

/* False if the file ends before its sections do. */
static bool
read_sections(Elf *elf, uint64_t file_size, struct known_file *file)
{
	size_t names, count;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || elf_getshdrnum(elf, &count) != 0 ||
	    elf_getshdrstrndx(elf, &names) != 0 || count < header.e_shnum)
		return false;
	file->has_code = count == 0;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));) {
		GElf_Shdr section;
		const char *name;

		if (!gelf_getshdr(at, &section))
			return false;
		if (section.sh_type == SHT_NOBITS)
			continue;
		name = elf_strptr(elf, names, section.sh_name);
		if (!name || section.sh_offset > file_size ||
		    section.sh_size > file_size - section.sh_offset)
			return false;
		file->has_code |= (section.sh_flags & SHF_EXECINSTR) != 0;
		file->has_dwarf |=
			strstr(name, "debug_line") || strstr(name, "debug_str");
	}
	return true;
}

/* A debug file's program headers may not lead to its build id, so libdw looks.
 */
static enum module_state
examine(const char *path, struct known_file *file)
{
	enum module_state state = MODULE_GARBLED;
	struct vpd_error ignored;
	struct elf_file plain;
	struct stat status;
	const void *id;
	ssize_t size;
	FILE *stream;
	Elf *elf;

	*file = (struct known_file){ 0 };
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !(stream = fopen(path, "re")))
		return MODULE_NOT_FOUND;
	elf_version(EV_CURRENT);
	elf = elf_begin(fileno(stream), ELF_C_READ, NULL);
	if (elf && read_sections(elf, (uint64_t)status.st_size, file)) {
		state = MODULE_COMPLETE;
		size = dwelf_elf_gnu_build_id(elf, &id);
		for (ssize_t i = 0; i < MIN(size, (ssize_t)ELF_MAX_ID_BYTES);
		     i++)
			snprintf(file->id + 2 * i, 3, "%02x",
				 ((const uint8_t *)id)[i]);
		if (size <= 0 && elf_file_open(&plain, path, &ignored)) {
			memcpy(file->id, plain.id, sizeof(file->id));
			elf_file_close(&plain);
		}
	}
	elf_end(elf);
	fclose(stream);
	return state;
}

static void
take(struct found_files *found, const struct known_file *file, const char *path)
{
	if (file->has_code && !found->code)
		found->code = xstrdup(path);
	if (file->has_dwarf && !found->debug)
		found->debug = xstrdup(path);
}

/* Takes over `path`. */
static void
try_path(struct found_files *found, const char *id, char *path)
{
	struct known_file file;
	enum module_state state = examine(path, &file);

	if (state == MODULE_COMPLETE && strcmp(file.id, id) != 0)
		state = MODULE_DIFFERS;
	if (state == MODULE_COMPLETE)
		take(found, &file, path);
	found->otherwise = MAX(found->otherwise, state);
	free(path);
}

bool
finder_is_of_build(const char *path, const char *id)
{
	struct known_file file;

	return examine(path, &file) == MODULE_COMPLETE &&
	       strcmp(file.id, id) == 0;
}

char *
finder_debug_path(enum debug_place place, const char *root, const char *path,
		  const char *id)
{
	const char *name = path_file_name(path);

	if (place == DEBUG_BY_BUILD_ID)
		return xasprintf("%s/usr/lib/debug/.build-id/%.2s/%s.debug",
				 root, id, id + strnlen(id, 2));
	return xasprintf("%s/%.*s.debug/%s", root, (int)(name - path), path,
			 name);
}

char *
finder_cache_folder(void)
{
	const char *cache = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");

	if (cache && cache[0] == '/')
		return xasprintf("%s/" CACHE_FOLDER, cache);
	return home && home[0] ? xasprintf("%s/.cache/" CACHE_FOLDER, home)
			       : NULL;
}

/* The id comes from a recording, so it must not be able to name another folder.
 */
char *
finder_cache_path(const char *id, bool is_debug_file)
{
	const size_t length = strspn(id, "0123456789abcdef-o");
	char *folder = finder_cache_folder();
	char *path = NULL;

	if (folder && length > 0 && length <= 2 * (size_t)ELF_MAX_ID_BYTES &&
	    !id[length])
		path = xasprintf("%s/%s%s", folder, id,
				 is_debug_file ? ".debug" : "");
	free(folder);
	return path;
}

static void
try_root(struct found_files *found, const char *root, const char *path,
	 const char *id)
{
	try_path(found, id, xasprintf("%s/%s", root, path));
	for (enum debug_place place = 0; place < DEBUG_PLACES; place++)
		try_path(found, id, finder_debug_path(place, root, path, id));
}

static void
try_cache(struct found_files *found, const char *id, bool is_debug_file)
{
	char *path = finder_cache_path(id, is_debug_file);

	if (path)
		try_path(found, id, path);
}

static bool
may_be_binary(const FTSENT *entry)
{
	return (entry->fts_statp->st_mode & S_IXUSR) ||
	       strstr(entry->fts_name, ".so") ||
	       strstr(entry->fts_name, ".dbg") ||
	       strstr(entry->fts_path, "debug");
}

static void
walk(struct finder *finder, const char *root)
{
	char *roots[] = { xstrdup(root), NULL };
	FTS *tree = fts_open(
		roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV,
		NULL);
	const FTSENT *entry;

	while (tree && (entry = fts_read(tree))) {
		struct known_file file;

		if (entry->fts_info != FTS_F || !may_be_binary(entry) ||
		    examine(entry->fts_path, &file) != MODULE_COMPLETE)
			continue;
		file.path = xstrdup(entry->fts_path);
		ARRAY_APPEND(finder->files, finder->count) = file;
	}
	if (tree)
		fts_close(tree);
	free(roots[0]);
}

struct found_files
finder_find(struct finder *finder, const char *path, const char *id)
{
	const struct sysroots *sysroots = finder->sysroots;
	struct found_files found = { .otherwise = MODULE_NOT_FOUND };

	for (size_t i = 0; i < sysroots->count; i++)
		try_root(&found, sysroots->folders[i], path, id);
	try_cache(&found, id, false);
	try_cache(&found, id, true);
	try_root(&found, "", path, id);
	if (found.code && found.debug)
		return found;
	/* A build folder keeps its files anywhere. */
	for (size_t i = 0; !finder->has_walked && i < sysroots->count; i++)
		walk(finder, sysroots->folders[i]);
	finder->has_walked = true;
	for (size_t i = 0; i < finder->count; i++) {
		if (strcmp(finder->files[i].id, id) == 0)
			take(&found, &finder->files[i], finder->files[i].path);
	}
	return found;
}

void
finder_finish(struct finder *finder)
{
	for (size_t i = 0; i < finder->count; i++)
		free(finder->files[i].path);
	free(finder->files);
}
