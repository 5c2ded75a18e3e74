/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "report/stacks/culprits.h"

/** The function, file and line that stand for this code. */
json_t *lead_json(const struct blamed_code *code);

/** Gives a stall or a phase its `culprit` and `stack`. `code` may be NULL. */
void add_code(json_t *object, const struct blamed_code *code);

/** A stack as the page's panel shows it. */
json_t *page_stack_json(const struct blamed_code *code);

/** A surface's `culprits`, which are null if the recording has no stacks. */
json_t *culprits_json(const struct surface_analysis *surface);

/** A surface's `marks`. */
json_t *marks_json(const struct surface_analysis *surface);
