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
