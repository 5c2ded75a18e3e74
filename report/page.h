/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/prose/prose.h"
#include "report/where.h"

/**
 * Writes index.html and the PNG charts into `directory`, which is made if need
 * be. `where` may be NULL; the page lists the frames that meet it.
 */
bool report_write_page(const struct analysis *analysis, const char *source_name,
		       const char *directory, const struct where *where,
		       struct vpd_error *error);
