/* SPDX-License-Identifier: MIT */
#include "vpd/host/xml-feed.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/input.h"

/* libxml2 gives each attribute as five pointers. */
enum attribute_part {
	PART_NAME,
	PART_VALUE = 3,
	PART_END,
	PART_COUNT
};

struct feed {
	bool (*visit)(const struct xml_element *element, void *data);
	void *data;
	struct vpd_error *error;
	xmlParserCtxt *parser;
	bool failed;
	unsigned int depth;
	struct xml_attribute attributes[VPD_MAX_COLUMNS];

	/* Since the last '<'. */
	size_t tag_bytes;
	size_t tag_values;
	uint8_t quote;
};

static void
stop(struct feed *feed, const char *why)
{
	struct vpd_error cause;

	if (feed->failed)
		return;
	vpd_fail(&cause, "%.*s", (int)strcspn(why, "\n"), why);
	vpd_fail(feed->error, "line %d: %s", xmlSAX2GetLineNumber(feed->parser),
		 cause.message);
	feed->failed = true;
}

static void
start_element(void *data, const xmlChar *name, const xmlChar *prefix,
	      const xmlChar *uri, int namespace_count,
	      const xmlChar **namespaces, int attribute_count,
	      int defaulted_count, const xmlChar **attributes)
{
	struct feed *feed = data;
	const struct xml_element element = {
		.name = (const char *)name,
		.depth = feed->depth++,
		.attributes = feed->attributes,
		.attribute_count =
			MIN((size_t)attribute_count, VPD_MAX_COLUMNS),
	};

	(void)prefix;
	(void)uri;
	(void)namespace_count;
	(void)namespaces;
	(void)defaulted_count;
	for (size_t i = 0; i < element.attribute_count; i++) {
		const xmlChar **parts = attributes + i * PART_COUNT;

		feed->attributes[i] = (struct xml_attribute){
			.name = (const char *)parts[PART_NAME],
			.value = (const char *)parts[PART_VALUE],
			.size = (size_t)(parts[PART_END] - parts[PART_VALUE]),
		};
	}
	if (!feed->failed && !feed->visit(&element, feed->data))
		stop(feed, feed->error->message);
}

static void
end_element(void *data, const xmlChar *name, const xmlChar *prefix,
	    const xmlChar *uri)
{
	(void)name;
	(void)prefix;
	(void)uri;
	((struct feed *)data)->depth--;
}

static void
refuse_doctype(void *data, const xmlChar *name, const xmlChar *public_id,
	       const xmlChar *system_id)
{
	struct feed *feed = data;

	(void)name;
	(void)public_id;
	(void)system_id;
	stop(feed, "a DOCTYPE is not allowed, since it could load entities");
	xmlStopParser(feed->parser);
}

/* libxml2 2.12 made the second parameter const, so it is cast when set. */
static void
take_error(void *data, const xmlError *error)
{
	if (error->level != XML_ERR_WARNING)
		stop(data, error->code == XML_ERR_DOCUMENT_END &&
					   ((struct feed *)data)->depth > 0
				   ? "the XML is cut short"
			   : error->message ? error->message
					    : "the XML is damaged");
}

/*
 * libxml2 holds a whole tag in memory, and compares each of its attributes
 * with every other, before any callback could object.
 */
static void
check_tags(struct feed *feed, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<') {
			feed->tag_bytes = 0;
			feed->tag_values = 0;
			feed->quote = 0;
		} else if (feed->quote) {
			feed->quote = bytes[i] == feed->quote ? 0 : feed->quote;
		} else if (bytes[i] == '"' || bytes[i] == '\'') {
			feed->quote = bytes[i];
			feed->tag_values++;
		}
		if (++feed->tag_bytes > XML_MAX_TAG_BYTES ||
		    feed->tag_values > VPD_MAX_COLUMNS) {
			stop(feed,
			     "an element is past the limit of 1024 attributes or 8 MiB");
			return;
		}
	}
}

bool
xml_feed(gzFile file,
	 bool (*visit)(const struct xml_element *element, void *data),
	 void *data, struct vpd_error *error)
{
	xmlSAXHandler handler = {
		.initialized = XML_SAX2_MAGIC,
		.internalSubset = refuse_doctype,
		.startElementNs = start_element,
		.endElementNs = end_element,
		.serror = (xmlStructuredErrorFunc)take_error,
	};
	struct feed feed = { .visit = visit, .data = data, .error = error };
	struct vpd_input *input = vpd_input_create(file);

	feed.parser = xmlCreatePushParserCtxt(&handler, &feed, NULL, 0, NULL);
	if (!feed.parser)
		out_of_memory();
	xmlCtxtUseOptions(feed.parser, XML_PARSE_NONET | XML_PARSE_IGNORE_ENC);
	while (!feed.failed && vpd_input_next(input)) {
		check_tags(&feed, input->bytes, input->size);
		if (!feed.failed)
			xmlParseChunk(feed.parser, (const char *)input->bytes,
				      (int)input->size, false);
	}
	if (input->failed)
		stop(&feed, input->error.message);
	if (!feed.failed && xmlParseChunk(feed.parser, NULL, 0, true) != 0)
		stop(&feed, "the XML is damaged");
	xmlFreeParserCtxt(feed.parser);
	free(input);
	return !feed.failed;
}
