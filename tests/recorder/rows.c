/* SPDX-License-Identifier: MIT */
/* Prints a recording as JSON, row by row, with no analysis in between. */
#include <err.h>
#include <jansson.h>

#include "vpd/format.h"

static json_t *
text_of(const char *text)
{
	json_t *valid = json_string(text);

	return valid ? valid : json_string("?");
}

static json_t *
row_of(const struct vpd_recording *recording, const struct vpd_table *table,
       size_t row)
{
	json_t *cells = json_object();

	for (size_t i = 0; i < table->column_count; i++) {
		const struct vpd_column *column = table->columns[i];
		const struct vpd_counter *counter =
			vpd_counter_by_id(column->id);
		const int64_t value = vpd_column_get(column, row);

		if (counter && value != VPD_NONE)
			json_object_set_new(
				cells, counter->name,
				counter->unit == VPD_UNIT_TEXT
					? text_of(vpd_recording_text(recording,
								     value))
					: json_integer(value));
	}
	return cells;
}

static json_t *
stream_of(const struct vpd_recording *recording,
	  const struct vpd_stream *stream)
{
	json_t *properties = json_object();
	json_t *tables = json_object();

	for (size_t i = 0; i < stream->property_count; i++)
		json_object_set_new(properties, stream->properties[i].key,
				    text_of(stream->properties[i].value));
	for (size_t i = 0; i < stream->table_count; i++) {
		const struct vpd_table *table = stream->tables[i];
		json_t *rows = json_array();

		for (size_t row = 0; row < table->row_count; row++)
			json_array_append_new(rows,
					      row_of(recording, table, row));
		json_object_set_new(tables, vpd_table_name(table->kind), rows);
	}
	return json_pack("{sisisoso}", "id", stream->id, "kind", stream->kind,
			 "properties", properties, "tables", tables);
}

int
main(int argc, char **argv)
{
	struct vpd_error error = { "usage: rows FILE" };
	struct vpd_recording *recording =
		argc == 2 ? vpd_load(argv[1], &error) : NULL;
	json_t *streams = json_array();

	if (!recording)
		errx(2, "%s", error.message);
	for (size_t i = 0; i < recording->stream_count; i++)
		json_array_append_new(
			streams, stream_of(recording, recording->streams[i]));
	return json_dumpf(json_pack("{sbso}", "complete", recording->complete,
				    "streams", streams),
			  stdout, JSON_COMPACT) != 0;
}
