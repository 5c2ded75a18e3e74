/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "vpd/error.h"

/** A new file that only its owner can read. These calls wait for the disk. */
struct output {
	int fd;
	const char *path;
	char *earlier_path; /* where the file that had this name went, or NULL
			     */
	bool is_regular;    /* not a pipe or a device */
	uint64_t size;
};

/** Whether output_open() is likely to work. Changes nothing. */
bool output_check(const char *path, struct vpd_error *error);

/** Moves an earlier file aside. Never follows a symbolic link at `path`. */
bool output_open(struct output *output, const char *path,
		 struct vpd_error *error);

/** Appends all of the bytes or none. On failure errno says why. */
bool output_append(struct output *output, const void *bytes, size_t size);

/** Waits until the bytes are on the medium. On failure errno says why. */
bool output_sync(const struct output *output);

void output_close(struct output *output);

/** Removes the new file, and puts the earlier one back. */
void output_undo(struct output *output);
