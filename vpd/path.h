/* SPDX-License-Identifier: MIT */
#pragma once

#include <string.h>

/** GNU's basename(), which musl lacks. */
static inline const char *
path_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
