/* SPDX-License-Identifier: MIT */
#include "capture/recorder/move-rows.h"

static void
copy_rows(struct vpd_recording *to, struct vpd_table *copy,
	  const struct vpd_recording *from, const struct vpd_table *table)
{
	const size_t first = copy->row_count;

	copy->row_count += table->row_count;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct vpd_column *column = table->columns[i];
		const struct vpd_counter *counter =
			vpd_counter_by_id(column->id);
		const bool is_text = counter && counter->unit == VPD_UNIT_TEXT;
		struct vpd_column *cells =
			vpd_table_ensure_column(copy, column->id);

		for (size_t row = 0; row < table->row_count; row++) {
			int64_t value = vpd_column_get(column, row);

			if (is_text && value != VPD_NONE)
				value = vpd_recording_intern(
					to, vpd_recording_text(from, value));
			vpd_column_set(cells, first + row, value);
		}
	}
}

void
copy_stream(struct vpd_recording *to, struct vpd_stream *copy,
	    const struct vpd_recording *from, struct vpd_stream *stream)
{
	for (size_t i = 0;
	     stream->properties_changed && i < stream->property_count; i++)
		vpd_stream_set(copy, stream->properties[i].key, "%s",
			       stream->properties[i].value);
	stream->properties_changed = false;
	copy->ended = stream->ended;
	copy->properties_changed |= copy->ended;
	for (size_t i = 0; i < stream->table_count; i++) {
		const struct vpd_table *table = stream->tables[i];

		if (table->row_count > 0)
			copy_rows(to,
				  vpd_stream_ensure_table(copy, table->kind),
				  from, table);
	}
}

void
move_rows(struct vpd_recording *to, struct vpd_recording *from)
{
	for (size_t i = 0; i < from->stream_count; i++) {
		struct vpd_stream *stream = from->streams[i];

		copy_stream(to,
			    vpd_recording_ensure_stream(to, stream->id,
							stream->kind),
			    from, stream);
	}
	vpd_recording_clear_rows(from);
}
