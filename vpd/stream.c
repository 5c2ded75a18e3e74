/* SPDX-License-Identifier: MIT */
#include "vpd/stream.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

void
vpd_stream_destroy(struct vpd_stream *stream)
{
	if (!stream)
		return;
	for (size_t i = 0; i < stream->property_count; i++) {
		free(stream->properties[i].key);
		free(stream->properties[i].value);
	}
	for (size_t i = 0; i < stream->table_count; i++)
		vpd_table_destroy(stream->tables[i]);
	free(stream->properties);
	free(stream->tables);
	free(stream);
}

static struct vpd_table *
find_table(const struct vpd_stream *stream, enum vpd_table_kind kind)
{
	for (size_t i = 0; stream && i < stream->table_count; i++) {
		if (stream->tables[i]->kind == kind)
			return stream->tables[i];
	}
	return NULL;
}

struct vpd_table *
vpd_stream_ensure_table(struct vpd_stream *stream, enum vpd_table_kind kind)
{
	struct vpd_table *table = find_table(stream, kind);

	if (!table) {
		table = vpd_table_create(kind);
		ARRAY_APPEND(stream->tables, stream->table_count) = table;
	}
	return table;
}

const struct vpd_table *
vpd_stream_table(const struct vpd_stream *stream, enum vpd_table_kind kind)
{
	const struct vpd_table *table = find_table(stream, kind);

	return vpd_table_rows(table) > 0 ? table : NULL;
}

struct vpd_table *
vpd_stream_add_row(struct vpd_stream *stream, enum vpd_table_kind kind,
		   int64_t time_ns)
{
	struct vpd_table *table = vpd_stream_ensure_table(stream, kind);

	vpd_table_add_row(table);
	vpd_table_set(table, VPD_TIME, time_ns);
	return table;
}

static struct vpd_property *
find_property(const struct vpd_stream *stream, const char *key)
{
	for (size_t i = 0; stream && i < stream->property_count; i++) {
		if (strcmp(stream->properties[i].key, key) == 0)
			return &stream->properties[i];
	}
	return NULL;
}

/*
 * Files of 0.1.0 hold the whole command line, and that of a compositor's
 * client which joined its arguments to its name. Every reader comes by here.
 */
static void
cut_arguments(const struct vpd_stream *stream, const char *key, char *value)
{
	char *end = NULL;

	if (strcmp(key, VPD_KEY_COMMAND) == 0) {
		end = strchr(value, ' ');
		while (end && end > value && end[-1] == '\\')
			end = strchr(end + 1, ' ');
	} else if (stream->kind == VPD_STREAM_CLIENT &&
		   strcmp(key, VPD_KEY_PROCESS) == 0) {
		end = strstr(value, " -");
	}
	if (end)
		*end = '\0';
}

bool
vpd_stream_set(struct vpd_stream *stream, const char *key, const char *format,
	       ...)
{
	struct vpd_property *property = find_property(stream, key);
	va_list arguments;
	char *value;

	if (!property && stream->property_count == VPD_MAX_PROPERTIES)
		return false;
	va_start(arguments, format);
	value = xvasprintf(format, arguments);
	va_end(arguments);
	cut_arguments(stream, key, value);

	if (!property) {
		property = &ARRAY_APPEND(stream->properties,
					 stream->property_count);
		*property = (struct vpd_property){ .key = xstrdup(key) };
	}
	if (!property->value || strcmp(property->value, value) != 0)
		stream->properties_changed = true;
	free(property->value);
	property->value = value;
	return true;
}

const char *
vpd_stream_get(const struct vpd_stream *stream, const char *key,
	       const char *fallback)
{
	const struct vpd_property *property = find_property(stream, key);

	return property ? property->value : fallback;
}

double
vpd_stream_number(const struct vpd_stream *stream, const char *key,
		  double fallback)
{
	const char *text = vpd_stream_get(stream, key, "");
	char *end;
	const double number = strtod(text, &end);

	return end != text && *end == '\0' && isfinite(number) ? number
							       : fallback;
}
