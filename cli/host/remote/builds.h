/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* The board builds on this PC, and which of them a board can run. */

/** A C library on the board, known by its dynamic loader. */
struct loader {
	char *path;
	int glibc_minor; /* 28 for glibc 2.28; 0 if not known */
	bool runs_shell; /* and so most likely the application too */
};

struct board {
	char *machine; /* as uname -m has it */
	struct loader *loaders;
	size_t loader_count;
};

enum board_file {
	BOARD_PROGRAM,
	BOARD_HOOK,
	BOARD_FILES,
};

extern const char *const board_file_names[BOARD_FILES];

struct build {
	char *folder;
	struct {
		char *bytes;
		size_t size;
	} files[BOARD_FILES];
	char *loader;
	int glibc_minor; /* the oldest that will do; 0 for another C library */
	time_t made;
	const struct loader *match; /* the board's, or NULL */
};

/** Finds them all, the best for this board first. */
struct build *builds_find(const struct board *board, size_t *count);
void builds_free(struct build *builds, size_t count);

/** As far as can be told without running it. */
bool build_fits(const struct build *build);

/** A name that changes with the files. To be freed. */
char *build_name(const struct build *build);

/** What the board is, and how to make a build for it. To be freed. */
char *builds_explain_lack(const struct board *board);
