/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vpd/util.h"

/* Small files of /sys and /proc. On failure errno says why. */

/** Opens the file with this formatted path for reading. -1 on failure. */
int sysfs_open(const char *format, ...) PRINTF_LIKE(1, 2);

/** Reads an open file from its start, without the last newline. */
bool sysfs_reread(int fd, char *text, size_t size);

/** The same, for a file that starts with a decimal number. */
bool sysfs_reread_number(int fd, int64_t *number);

/** Opens, reads and closes. */
bool sysfs_read(char *text, size_t size, const char *format, ...)
	PRINTF_LIKE(3, 4);
bool sysfs_read_number(int64_t *number, const char *format, ...)
	PRINTF_LIKE(2, 3);
