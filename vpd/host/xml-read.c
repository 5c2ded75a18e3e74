/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/format.h"
#include "vpd/host/xml-feed.h"
#include "vpd/host/xml.h"
#include "vpd/input.h"

#define XML_ORDER 10
#define AMPERSAND "&#38;"
#define NAME_CACHE_SLOTS 1021U

enum depth {
	DEPTH_ROOT,
	DEPTH_STREAM,
	DEPTH_TABLE,
	DEPTH_ROW
};

struct reader {
	struct vpd_recording *recording;
	struct vpd_error *error;
	struct vpd_stream *stream;
	struct vpd_table *table;
	struct known_name {
		const char *name;
		uint32_t id;
		bool is_text;
	} names[NAME_CACHE_SLOTS];
	char text[VPD_MAX_TEXT_BYTES + 1];
};

/* Takes one byte of text from `from`, and returns how many stood for it. */
static size_t
unescape(const char *from, size_t size, char *byte)
{
	*byte = from[0];
	if (from[0] == '&' && size >= strlen(AMPERSAND) &&
	    memcmp(from, AMPERSAND, strlen(AMPERSAND)) == 0)
		return strlen(AMPERSAND);
	if (from[0] != '\\' || size < 2)
		return 1;
	if (from[1] == 'x' && size >= 4 && isxdigit((uint8_t)from[2]) &&
	    isxdigit((uint8_t)from[3])) {
		*byte = (char)strtol((char[]){ from[2], from[3], '\0' }, NULL,
				     16);
		return 4;
	}
	return from[1] == '\\' ? 2 : 1;
}

/* The result lasts until the next call. NULL with the error set. */
static const char *
text_of(struct reader *reader, const struct xml_attribute *attribute)
{
	size_t size = 0;

	for (size_t at = 0; at < attribute->size; size++) {
		if (size == VPD_MAX_TEXT_BYTES) {
			vpd_fail(reader->error,
				 "a text is past the limit of %u bytes",
				 VPD_MAX_TEXT_BYTES);
			return NULL;
		}
		at += unescape(attribute->value + at, attribute->size - at,
			       &reader->text[size]);
	}
	reader->text[size] = '\0';
	return reader->text;
}

static const char *
required(struct reader *reader, const struct xml_element *element,
	 const char *name)
{
	for (size_t i = 0; i < element->attribute_count; i++) {
		if (strcmp(element->attributes[i].name, name) == 0)
			return text_of(reader, &element->attributes[i]);
	}
	vpd_fail(reader->error, "<%s> lacks the attribute %s", element->name,
		 name);
	return NULL;
}

/* `text` may be NULL after an error. */
static bool
whole_number(struct reader *reader, const char *name, const char *text,
	     int64_t *number)
{
	char *end;

	if (!text)
		return false;
	errno = 0;
	*number = strtoll(text, &end, 10);
	return (end != text && *end == '\0' && errno == 0) ||
	       vpd_fail(reader->error,
			"%.64s is \"%.40s\", which is not a whole number", name,
			text);
}

static bool
read_root(struct reader *reader, const struct xml_element *element)
{
	int64_t version;
	const char *complete;

	if (!whole_number(reader, "version",
			  required(reader, element, "version"), &version))
		return false;
	if (version != XML_LAYOUT_VERSION)
		return vpd_fail(
			reader->error,
			"its version is not %d; a later vivscope reads it",
			XML_LAYOUT_VERSION);
	complete = required(reader, element, "complete");
	reader->recording->complete =
		complete && strcasecmp(complete, "true") == 0;
	return complete != NULL;
}

static bool
read_stream(struct reader *reader, const struct xml_element *element)
{
	const char *name;
	int64_t kind = 0;
	int64_t id;

	if (!whole_number(reader, "id", required(reader, element, "id"), &id))
		return false;
	name = required(reader, element, "kind");
	if (!name)
		return false;
	while (xml_stream_kind_name((uint8_t)kind) &&
	       strcmp(name, xml_stream_kind_name((uint8_t)kind)) != 0)
		kind++;
	if (!xml_stream_kind_name((uint8_t)kind) &&
	    !whole_number(reader, "kind", name, &kind))
		return false;
	if ((uint64_t)id > UINT32_MAX || (uint64_t)kind > UINT8_MAX)
		return vpd_fail(reader->error,
				"the stream's id or kind is out of range");

	reader->table = NULL;
	reader->stream = vpd_recording_ensure_stream(
		reader->recording, (uint32_t)id, (uint8_t)kind);
	return reader->stream ||
	       vpd_fail(reader->error,
			"more surfaces and devices than the limit of %u",
			VPD_MAX_STREAMS);
}

static bool
read_property(struct reader *reader, const struct xml_element *element)
{
	const char *text = required(reader, element, "name");
	char *key = text ? xstrdup(text) : NULL;
	bool read;

	text = key ? required(reader, element, "value") : NULL;
	read = text &&
	       (vpd_stream_set(reader->stream, key, "%s", text) ||
		vpd_fail(reader->error, "more properties than the limit of %u",
			 VPD_MAX_PROPERTIES));
	reader->table = NULL;
	free(key);
	return read;
}

static bool
read_table(struct reader *reader, const struct xml_element *element)
{
	const char *name = required(reader, element, "name");

	if (!name)
		return false;
	for (enum vpd_table_kind kind = VPD_TABLE_FRAMES; vpd_table_name(kind);
	     kind++) {
		if (strcmp(name, vpd_table_name(kind)) == 0) {
			reader->table =
				vpd_stream_ensure_table(reader->stream, kind);
			return true;
		}
	}
	return vpd_fail(reader->error, "no table is called \"%.64s\"", name);
}

static const struct known_name *
look_up(struct reader *reader, const char *name)
{
	const size_t prefix = strlen(XML_NUMBERED_COLUMN);
	struct known_name *known =
		&reader->names[(uintptr_t)name % NAME_CACHE_SLOTS];
	const struct vpd_counter *counter;
	char *end;

	if (known->name == name)
		return known;
	counter = vpd_counter_by_name(name);
	if (counter) {
		known->id = counter->id;
	} else if (strncmp(name, XML_NUMBERED_COLUMN, prefix) == 0) {
		known->id = (uint32_t)strtoul(name + prefix, &end, 16);
		counter = vpd_counter_by_id(known->id);
		if (*end != '\0')
			return NULL;
	} else {
		return NULL;
	}
	known->name = name;
	known->is_text = counter && counter->unit == VPD_UNIT_TEXT;
	return known;
}

static bool
read_cell(struct reader *reader, const struct xml_attribute *attribute)
{
	const struct known_name *known = look_up(reader, attribute->name);
	const char *text = text_of(reader, attribute);
	int64_t value;

	if (!known)
		return vpd_fail(reader->error, "no counter is called \"%.64s\"",
				attribute->name);
	if (text && known->is_text)
		value = vpd_recording_intern(reader->recording, text);
	else if (!whole_number(reader, attribute->name, text, &value))
		return false;
	vpd_table_set(reader->table, known->id, value);
	return true;
}

static bool
read_row(struct reader *reader, const struct xml_element *element)
{
	vpd_table_add_row(reader->table);
	for (size_t i = 0; i < element->attribute_count; i++) {
		if (!read_cell(reader, &element->attributes[i]))
			return false;
	}
	return (reader->table->column_count <= VPD_MAX_COLUMNS &&
		reader->table->row_count <= VPD_MAX_ROWS) ||
	       vpd_fail(reader->error,
			"a table is past the limit of %u columns or %u rows",
			VPD_MAX_COLUMNS, VPD_MAX_ROWS);
}

static bool
read_element(const struct xml_element *element, void *data)
{
	static const struct {
		const char *name;
		enum depth depth;
		bool (*read)(struct reader *reader,
			     const struct xml_element *element);
	} grammar[] = {
		{ "row", DEPTH_ROW, read_row },
		{ "table", DEPTH_TABLE, read_table },
		{ "property", DEPTH_TABLE, read_property },
		{ "stream", DEPTH_STREAM, read_stream },
		{ "vivscope", DEPTH_ROOT, read_root },
	};
	struct reader *reader = data;

	for (size_t i = 0; i < ARRAY_LENGTH(grammar); i++) {
		if (grammar[i].depth == element->depth &&
		    strcmp(grammar[i].name, element->name) == 0 &&
		    (element->depth != DEPTH_ROW || reader->table))
			return grammar[i].read(reader, element);
	}
	return vpd_fail(
		reader->error,
		"<%.64s> does not belong here; the nesting limit is vivscope, stream, table, row",
		element->name);
}

static bool
read_xml(gzFile file, struct vpd_recording *recording, struct vpd_error *error)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	bool read;

	reader->recording = recording;
	reader->error = error;
	read = xml_feed(file, read_element, reader, error);
	free(reader);
	return read;
}

static bool
recognise(const uint8_t *head, size_t size)
{
	return vpd_head_first(head, size) == '<' &&
	       vpd_head_has(head, size, "<vivscope");
}

static const struct vpd_format xml = {
	.name = "xml",
	.order = XML_ORDER,
	.recognise = recognise,
	.read = read_xml,
};

VPD_FORMAT(xml);
