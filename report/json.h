/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "report/where.h"

/** The JSON of docs/reference/json.md. `where` may be NULL. Errors of writing
 * stay in `out`. */
bool report_print_json(FILE *out, const struct analysis *analysis,
		       const struct where *where, struct vpd_error *error);
