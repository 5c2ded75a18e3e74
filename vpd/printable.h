/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/**
 * Makes text from a file or a process safe to show, in place: each control
 * character, and each byte that is not part of valid UTF-8, becomes '?'.
 * With `keep_lines`, newlines and tabs stay. Returns `text`.
 */
char *vpd_printable(char *text, bool keep_lines);
