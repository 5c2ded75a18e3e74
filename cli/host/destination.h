/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/**
 * A file that takes its place only once it is whole, so that a failure or a
 * signal leaves what was there. "-", a pipe or a device is written directly.
 */
struct destination {
	FILE *file;
	const char *name; /* as the user gave it */
	char *target;     /* NULL when writing directly */
};

/* On failure these have printed why. Only one output is open at a time. */

bool destination_open(struct destination *output, const char *name,
		      const char *input_path);
bool destination_close(struct destination *output);
