/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "report/where.h"

/**
 * The JSON of docs/json.md. `where` may be NULL.
 *
 * The board build lacks this function: its address is then NULL.
 */
void report_print_json(FILE *out, const struct analysis *analysis,
		       const struct where *where) __attribute__((weak));
