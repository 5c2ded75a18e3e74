/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/prose/prose.h"

/*
 * Conditions on a frame's metrics, such as
 *
 *   frame_ms > 20 and upload_bytes >= 1MB or cause = shader-compile
 *
 * "and" binds tighter than "or". A value that was not measured meets none.
 */
struct where;

#define WHERE_MAX_CONDITIONS 64U

/** NULL on failure. */
struct where *where_parse(const char *text, struct vpd_error *error);
void where_destroy(struct where *where);

/** The text that it was parsed from. */
const char *where_text(const struct where *where);

/** Fails if a condition names something that no surface has a value for. */
bool where_check(const struct where *where, const struct analysis *analysis,
		 struct vpd_error *error);

/** Takes constant time when asked for a surface's rows in rising order. */
bool where_matches(const struct where *where, const struct analysis *analysis,
		   const struct surface_analysis *surface, size_t row);
