/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <libxml/xmlwriter.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/host/xml.h"
#include "vpd/printable.h"

const char *
xml_stream_kind_name(enum vpd_stream_kind kind)
{
	static const char *const names[] = {
		[VPD_STREAM_SYSTEM] = "system",
		[VPD_STREAM_SURFACE] = "surface",
		[VPD_STREAM_DISPLAY] = "display",
		[VPD_STREAM_GPU] = "gpu",
		[VPD_STREAM_CLIENT] = "client",
	};

	return (size_t)kind < ARRAY_LENGTH(names) ? names[kind] : NULL;
}

static const xmlChar *
xml(const char *text)
{
	return (const xmlChar *)text;
}

static void
write_text(xmlTextWriter *writer, const char *name, const char *text)
{
	const size_t length = strlen(text);
	char *plain = vpd_printable(xstrdup(text), true);
	char *escaped = xcalloc(length + 1, strlen("\\xNN"));
	char *end = escaped;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\\')
			end = stpcpy(end, "\\\\");
		else if (plain[i] != text[i])
			end += sprintf(end, "\\x%02x", (uint8_t)text[i]);
		else
			*end++ = text[i];
	}
	xmlTextWriterWriteAttribute(writer, xml(name), xml(escaped));
	free(escaped);
	free(plain);
}

static void
write_number(xmlTextWriter *writer, const char *name, int64_t number)
{
	char digits[sizeof("-9223372036854775807")];

	snprintf(digits, sizeof(digits), "%" PRId64, number);
	xmlTextWriterWriteAttribute(writer, xml(name), xml(digits));
}

static void
write_cell(xmlTextWriter *writer, const struct vpd_recording *recording,
	   uint32_t id, int64_t value)
{
	const struct vpd_counter *counter = vpd_counter_by_id(id);
	char name[sizeof(XML_NUMBERED_COLUMN "12345678")];

	if (!counter) {
		snprintf(name, sizeof(name), XML_NUMBERED_COLUMN "%06x", id);
		write_number(writer, name, value);
	} else if (counter->unit != VPD_UNIT_TEXT) {
		write_number(writer, counter->name, value);
	} else if (vpd_recording_text(recording, value)) {
		write_text(writer, counter->name,
			   vpd_recording_text(recording, value));
	}
}

static void
write_table(xmlTextWriter *writer, const struct vpd_recording *recording,
	    const struct vpd_table *table)
{
	xmlTextWriterStartElement(writer, xml("table"));
	write_text(writer, "name", vpd_table_name(table->kind));
	for (size_t row = 0; row < table->row_count; row++) {
		xmlTextWriterStartElement(writer, xml("row"));
		for (size_t i = 0; i < table->column_count; i++) {
			const struct vpd_column *column = table->columns[i];
			const int64_t value = vpd_column_get(column, row);

			if (value != VPD_NONE)
				write_cell(writer, recording, column->id,
					   value);
		}
		xmlTextWriterEndElement(writer);
	}
	xmlTextWriterEndElement(writer);
}

static void
write_stream(xmlTextWriter *writer, const struct vpd_recording *recording,
	     const struct vpd_stream *stream)
{
	const char *kind = xml_stream_kind_name(stream->kind);

	xmlTextWriterStartElement(writer, xml("stream"));
	write_number(writer, "id", stream->id);
	if (kind)
		write_text(writer, "kind", kind);
	else
		write_number(writer, "kind", stream->kind);
	for (size_t i = 0; i < stream->property_count; i++) {
		xmlTextWriterStartElement(writer, xml("property"));
		write_text(writer, "name", stream->properties[i].key);
		write_text(writer, "value", stream->properties[i].value);
		xmlTextWriterEndElement(writer);
	}
	for (size_t i = 0; i < stream->table_count; i++) {
		if (stream->tables[i]->row_count > 0)
			write_table(writer, recording, stream->tables[i]);
	}
	xmlTextWriterEndElement(writer);
}

/* Never fails, since libxml2 would print a message of its own. */
static int
write_bytes(void *file, const char *bytes, int size)
{
	fwrite(bytes, 1, (size_t)size, file);
	return size;
}

void
xml_write(const struct vpd_recording *recording, FILE *file)
{
	xmlTextWriter *writer = xmlNewTextWriter(
		xmlOutputBufferCreateIO(write_bytes, NULL, file, NULL));

	if (!writer)
		out_of_memory();
	xmlTextWriterSetIndent(writer, 1);
	xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL);
	xmlTextWriterStartElement(writer, xml("vivscope"));
	write_number(writer, "version", XML_LAYOUT_VERSION);
	write_text(writer, "complete", recording->complete ? "true" : "false");
	for (size_t i = 0; i < recording->stream_count; i++)
		write_stream(writer, recording, recording->streams[i]);
	xmlTextWriterEndDocument(writer);
	xmlFreeTextWriter(writer);
}
