/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/host/page/chart.h"

/** Makes the folder and its parents, and checks that a page may go there. */
bool folder_prepare(const char *directory, struct vpd_error *error);

/**
 * Saves a page and its drawn charts, all of them or none. An earlier page's
 * charts would pass for this one's, so they go. No other file is touched.
 */
bool folder_save(const char *directory, const void *page, size_t page_size,
		 const struct chart_set *charts, struct vpd_error *error);
