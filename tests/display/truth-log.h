/* SPDX-License-Identifier: MIT */
#pragma once

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

/** A CSV file that stays in memory until exit, so that it stalls no frame. */
static inline FILE *
open_truth_log(const char *path, const char *header)
{
	const size_t buffer_bytes = 16 << 20;
	FILE *log = fopen(path, "we");

	if (!log)
		err(EXIT_FAILURE, "%s", path);
	setvbuf(log, malloc(buffer_bytes), _IOFBF, buffer_bytes);
	fprintf(log, "%s\n", header);
	return log;
}
