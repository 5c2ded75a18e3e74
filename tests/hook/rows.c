/* SPDX-License-Identifier: MIT */
/* Prints every stream of a recording as JSON, for the tests to look into. */
#include <jansson.h>

#include "vpd/format.h"

static json_t *
row_to_json(const struct vpd_recording *recording,
	    const struct vpd_table *table, size_t row)
{
	json_t *cells = json_object();

	for (size_t i = 0; i < table->column_count; i++) {
		const struct vpd_counter *counter =
			vpd_counter_by_id(table->columns[i]->id);
		int64_t cell = vpd_column_get(table->columns[i], row);

		if (counter && cell != VPD_NONE)
			json_object_set_new(
				cells, counter->name,
				counter->unit == VPD_UNIT_TEXT
					? json_string(vpd_recording_text(
						  recording, cell))
					: json_integer(cell));
	}
	return cells;
}

static json_t *
stream_to_json(const struct vpd_recording *recording,
	       const struct vpd_stream *stream)
{
	json_t *properties = json_object();
	json_t *tables = json_object();

	for (size_t i = 0; i < stream->property_count; i++)
		json_object_set_new(properties, stream->properties[i].key,
				    json_string(stream->properties[i].value));
	for (size_t i = 0; i < stream->table_count; i++) {
		const struct vpd_table *table = stream->tables[i];
		json_t *rows = json_array();

		for (size_t row = 0; row < table->row_count; row++)
			json_array_append_new(
				rows, row_to_json(recording, table, row));
		json_object_set_new(tables, vpd_table_name(table->kind), rows);
	}
	return json_pack("{s:i, s:o, s:o}", "kind", stream->kind, "properties",
			 properties, "tables", tables);
}

int
main(int argc, char **argv)
{
	struct vpd_error error = { "usage: rows FILE" };
	struct vpd_recording *recording =
		argc == 2 ? vpd_load(argv[1], &error) : NULL;
	json_t *streams;

	if (!recording) {
		fprintf(stderr, "%s\n", error.message);
		return 2;
	}
	streams = json_array();
	for (size_t i = 0; i < recording->stream_count; i++)
		json_array_append_new(
			streams,
			stream_to_json(recording, recording->streams[i]));
	return json_dumpf(streams, stdout, JSON_COMPACT) == 0 ? 0 : 2;
}
