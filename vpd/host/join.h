/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/stream.h"

/** Another table of a surface, arranged by the rows of its frames table. */
struct frame_join {
	const struct vpd_table *table; /* NULL if the surface has none */
	uint32_t *first;               /* for each frame */
	uint32_t *next;                /* for each row of `table` */
};

/** A row number that no table has, so that each of its cells is VPD_NONE. */
#define JOIN_NO_ROW UINT32_MAX

void frame_join_init(struct frame_join *join, const struct vpd_stream *surface,
		     enum vpd_table_kind kind);
void frame_join_finish(struct frame_join *join);

/** The frame's first row in the other table; `next` leads to the rest. */
static inline uint32_t
frame_join_row(const struct frame_join *join, size_t frame_row)
{
	return join->table ? join->first[frame_row] : JOIN_NO_ROW;
}
