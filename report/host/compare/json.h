/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/host/compare/compare.h"
#include "report/host/json-values.h"

/* What the JSON of compare and of tune have in common. */

json_t *json_run_names(const struct runs *runs);
json_t *json_notes(const struct notes *notes);

/** Prints `root` and releases it. */
void json_print(json_t *root, FILE *out);
