/* SPDX-License-Identifier: MIT */
#include "vpd/host/join.h"

#include <stdlib.h>

#include "vpd/alloc.h"

void
frame_join_init(struct frame_join *join, const struct vpd_stream *surface,
		enum vpd_table_kind kind)
{
	const struct vpd_table *frames =
		vpd_stream_table(surface, VPD_TABLE_FRAMES);
	const struct vpd_column *numbers = vpd_table_column(frames, VPD_FRAME);
	const struct vpd_table *table = vpd_stream_table(surface, kind);
	const struct vpd_column *keys = vpd_table_column(table, VPD_FRAME);

	*join = (struct frame_join){ 0 };
	if (!numbers || !keys)
		return;
	join->table = table;
	join->first = xcalloc(frames->row_count, sizeof(*join->first));
	join->next = xcalloc(table->row_count, sizeof(*join->next));
	for (size_t row = 0; row < frames->row_count; row++)
		join->first[row] = JOIN_NO_ROW;

	for (size_t row = table->row_count; row-- > 0;) {
		const int64_t key = vpd_column_get(keys, row);
		const size_t frame = vpd_column_search(numbers, key);

		if (key == VPD_NONE || vpd_column_get(numbers, frame) != key)
			continue;
		join->next[row] = join->first[frame];
		join->first[frame] = (uint32_t)row;
	}
}

void
frame_join_finish(struct frame_join *join)
{
	free(join->first);
	free(join->next);
}
