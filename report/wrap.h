/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/util.h"

/**
 * Prints text in lines that fit 80 columns, each after `indent` spaces, and
 * with control characters made harmless. A newline in it starts a new line.
 */
void wrap_print(FILE *out, int indent, const char *format, ...)
	PRINTF_LIKE(3, 4);

/** The same for an item of a list, whose later lines are set in. */
void wrap_print_item(FILE *out, int indent, const char *text);
