/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"

/* The pages and actions that `vivscope mark` and vivscope_mark() named. */

struct marked {
	int64_t time_ns;
	size_t name; /* in `names` */
};

struct marks {
	struct marked
		*list; /* in order of time; no two in a row are the same */
	size_t count;
	char **names; /* printable; the first is NULL, for "no mark" */
	size_t name_count;
};

/** NULL if the recording has none. The other functions take that too. */
struct marks *marks_create(const struct vpd_recording *recording);
void marks_destroy(struct marks *marks);

/** NULL where there is none. */
const char *stall_mark(const struct surface_analysis *surface,
		       const struct stall *stall);

/** A surface under one mark. They add up to the surface's own figures. */
struct mark_total {
	const char *name; /* NULL for what had no mark */
	size_t frames;
	size_t stalls;
	int64_t missed;
	int64_t longest_ns; /* without idle time */
};

/** In the order that they first came, for the caller to free. */
struct mark_total *surface_mark_totals(const struct surface_analysis *surface,
				       size_t *count);
