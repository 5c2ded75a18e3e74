/* SPDX-License-Identifier: MIT */
#include "cli/host/remote/builds.h"

#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "capture/recorder/child.h"
#include "vpd/alloc.h"

#define GLIBC_VERSION "GLIBC_2."
#define OLDEST_GLIBC_MINOR 18

const char *const board_file_names[] = { "vivscope", HOOK_NAME };

static bool
map_file(struct build *build, enum board_file which)
{
	char *path = xasprintf("%s/%s", build->folder, board_file_names[which]);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	void *bytes = MAP_FAILED;
	struct stat file;

	free(path);
	if (fd >= 0 && fstat(fd, &file) == 0)
		bytes = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE, fd, 0);
	if (fd >= 0)
		close(fd);
	if (bytes == MAP_FAILED)
		return false;
	build->files[which].bytes = bytes;
	build->files[which].size = (size_t)file.st_size;
	build->made = MAX(build->made, file.st_mtime);
	return true;
}

/* .dynstr has the names of the versions that the file needs. */
static void
read_needs(struct build *build, enum board_file which)
{
	Elf *elf =
		elf_memory(build->files[which].bytes, build->files[which].size);
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));) {
		const char *name = NULL;
		const char *text;
		GElf_Shdr section;
		Elf_Data *data;

		if (gelf_getshdr(at, &section))
			name = elf_strptr(elf, names, section.sh_name);
		if (name && strcmp(name, ".interp") == 0 && !build->loader &&
		    (data = elf_getdata(at, NULL)) && data->d_buf)
			build->loader = strndup(data->d_buf, data->d_size);
		for (size_t offset = 0;
		     name && strcmp(name, ".dynstr") == 0 &&
		     (text = elf_strptr(elf, elf_ndxscn(at), offset));
		     offset += strlen(text) + 1) {
			const size_t length = strlen(GLIBC_VERSION);

			if (strncmp(text, GLIBC_VERSION, length) == 0)
				build->glibc_minor = MAX(
					build->glibc_minor,
					(int)strtol(text + length, NULL, 10));
		}
	}
	elf_end(elf);
}

static void
build_finish(struct build *build)
{
	for (size_t i = 0; i < BOARD_FILES; i++) {
		if (build->files[i].bytes)
			munmap(build->files[i].bytes, build->files[i].size);
	}
	free(build->folder);
	free(build->loader);
}

static bool
build_init(struct build *build, const char *folder, const struct board *board)
{
	*build = (struct build){ .folder = realpath(folder, NULL) };
	if (build->folder && map_file(build, BOARD_PROGRAM) &&
	    map_file(build, BOARD_HOOK)) {
		read_needs(build, BOARD_PROGRAM);
		read_needs(build, BOARD_HOOK);
	}
	if (!build->loader) {
		build_finish(build);
		return false;
	}
	for (size_t i = 0; i < board->loader_count; i++) {
		if (strcmp(board->loaders[i].path, build->loader) == 0)
			build->match = &board->loaders[i];
	}
	return true;
}

bool
build_fits(const struct build *build)
{
	return build->match &&
	       (build->match->glibc_minor == 0 ||
		build->match->glibc_minor >= build->glibc_minor);
}

static int
rank(const struct build *build)
{
	return build_fits(build) ? 1 + build->match->runs_shell : 0;
}

static int
compare_builds(const void *left, const void *right)
{
	const struct build *a = left, *b = right;

	if (rank(a) != rank(b))
		return rank(b) - rank(a);
	return (a->made < b->made) - (a->made > b->made);
}

/* Where `make install`, `make bundle` and `make board` put them. */
static void
list_folders(glob_t *folders)
{
	static const char *const patterns[] = { "../lib*/vivscope/boards/*",
						"../cross/*/board",
						"../board" };
	const char *chosen = getenv("VIVSCOPE_BOARD_BUILD");
	char *program = realpath("/proc/self/exe", NULL);
	char *escaped = xcalloc(program ? strlen(program) + 1 : 1, 2);

	for (size_t i = 0; program && strchr(program + i, '/'); i++) {
		escaped[2 * i] = program[i] == '/' ? '/' : '\\';
		escaped[2 * i + 1] = program[i];
	}
	if (chosen && chosen[0])
		glob(chosen, GLOB_NOCHECK, NULL, folders);
	for (size_t i = 0; !(chosen && chosen[0]) && i < ARRAY_LENGTH(patterns);
	     i++) {
		char *pattern = xasprintf("%s%s", escaped, patterns[i]);

		glob(pattern, i > 0 ? GLOB_APPEND : 0, NULL, folders);
		free(pattern);
	}
	free(escaped);
	free(program);
}

struct build *
builds_find(const struct board *board, size_t *count)
{
	glob_t folders = { 0 };
	struct build *builds;

	elf_version(EV_CURRENT);
	list_folders(&folders);
	builds = xcalloc(folders.gl_pathc, sizeof(*builds));
	*count = 0;
	for (size_t i = 0; i < folders.gl_pathc; i++)
		*count +=
			build_init(&builds[*count], folders.gl_pathv[i], board);
	globfree(&folders);
	qsort(builds, *count, sizeof(*builds), compare_builds);
	return builds;
}

void
builds_free(struct build *builds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		build_finish(&builds[i]);
	free(builds);
}

char *
build_name(const struct build *build)
{
	uLong sums[BOARD_FILES];

	for (size_t i = 0; i < BOARD_FILES; i++)
		sums[i] = crc32(0, (const Bytef *)build->files[i].bytes,
				(uInt)build->files[i].size);
	return xasprintf("%08lx%08lx", sums[BOARD_PROGRAM], sums[BOARD_HOOK]);
}

static const char *
bundle_for(const struct loader *loader)
{
	if (!loader ||
	    (!strstr(loader->path, "/ld-linux-armhf.") &&
	     !strstr(loader->path, "/ld-linux-aarch64.")) ||
	    (loader->glibc_minor > 0 &&
	     loader->glibc_minor < OLDEST_GLIBC_MINOR))
		return "";
	return "'make bundle' (with zig on PATH it needs only glibc 2.18), or ";
}

char *
builds_explain_lack(const struct board *board)
{
	const struct loader *loader = board->loaders;
	char *library, *text;

	for (size_t i = 0; i < board->loader_count; i++) {
		if (board->loaders[i].runs_shell)
			loader = &board->loaders[i];
	}
	if (!loader)
		library = xstrdup("no dynamic loader that vivscope knows");
	else if (loader->glibc_minor > 0)
		library = xasprintf("glibc 2.%d (%s)", loader->glibc_minor,
				    loader->path);
	else
		library = xstrdup(loader->path);
	text = xasprintf(
		"It is %s with %s. In vivscope's source, run %s'make board' with the board's compiler as CC; then 'make install', or name the two files' folder in VIVSCOPE_BOARD_BUILD",
		board->machine, library, bundle_for(loader));
	free(library);
	return text;
}
