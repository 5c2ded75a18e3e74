/* SPDX-License-Identifier: MIT */
#pragma once

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

/** The caller's one CSV file. It stays in memory, so it stalls no frame. */
static inline FILE *
open_truth_log(const char *path, const char *header)
{
	static char buffer[16 << 20];
	FILE *log = fopen(path, "we");

	if (!log)
		err(EXIT_FAILURE, "%s", path);
	setvbuf(log, buffer, _IOFBF, sizeof(buffer));
	fprintf(log, "%s\n", header);
	return log;
}
