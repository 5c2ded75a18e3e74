/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/stacks/frame.h"

/* Finds the files of a build, and never those of another. */

struct known_file;

struct finder {
	const struct sysroots *sysroots;
	bool has_walked;
	struct known_file *files;
	size_t count;
};

struct found_files {
	char *code;  /* the program or library; NULL if there is none */
	char *debug; /* with its DWARF; it may be the same file */
	enum module_state otherwise; /* why, if there is neither */
};

/** `path` is the file's on the recorded system. The caller frees both results.
 */
struct found_files finder_find(struct finder *finder, const char *path,
			       const char *id);
void finder_finish(struct finder *finder);

/** Whether this is a whole binary or debug file with that build id. */
bool finder_is_of_build(const char *path, const char *id);

enum debug_place {
	DEBUG_BY_BUILD_ID, /* Debian and Buildroot */
	DEBUG_BESIDE,      /* Yocto */
	DEBUG_PLACES,
};

/** Where a system under `root` may keep a file's debug file. To be freed. */
char *finder_debug_path(enum debug_place place, const char *root,
			const char *path, const char *id);

/** The folder of the files that came from boards, or NULL. To be freed. */
char *finder_cache_folder(void);

/** A build's file there, or NULL if `id` is no build id. To be freed. */
char *finder_cache_path(const char *id, bool is_debug_file);
