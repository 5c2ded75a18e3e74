/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "vpd/error.h"

/** A new file that only its owner can read. These calls wait for the disk. */
struct output {
	int fd;
	const char *path;
	char *earlier_path; /* where the last file of this name went, or NULL */
	bool is_regular;    /* made by us, so it can be read back */
	uint64_t size;
};

/** The path that stands for standard output. */
#define OUTPUT_STANDARD "-"

/** Whether output_open() is likely to work. Changes nothing. */
bool output_check(const char *path, struct vpd_error *error);

/**
 * Moves an earlier recording aside, and refuses any other file. Never follows
 * a symbolic link at `path`. Once it has taken standard output, whatever else
 * is written there goes to standard error.
 */
bool output_open(struct output *output, const char *path,
		 struct vpd_error *error);

/** Appends all of the bytes or none. On failure errno says why. */
bool output_append(struct output *output, const void *bytes, size_t size);

/** Waits until the bytes are on the medium. On failure errno says why. */
bool output_sync(const struct output *output);

void output_close(struct output *output);

/** Removes the new file, and puts the earlier one back. */
void output_undo(struct output *output);

/**
 * Where a file that was opened as `path` is now, since another recorder may
 * have moved it aside. To be freed; NULL if it has been deleted.
 */
char *output_find(int fd, const char *path);

/** The numbers of the files that were moved aside from `path`, oldest first. */
uint32_t *output_list_earlier(const char *path, size_t *count);

/** run.7.vpdx for run.vpdx and 7. To be freed. */
char *output_earlier_path(const char *path, uint32_t number);
