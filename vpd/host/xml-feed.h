/* SPDX-License-Identifier: MIT */
#pragma once

#include <zlib.h>

#include "vpd/recording.h"

/* Streams the elements of an XML file, with no DTD, entity or network. */

#define XML_MAX_TAG_BYTES (8U << 20)

struct xml_attribute {
	/* Equal names are the same pointer throughout a file. */
	const char *name;
	const char *value; /* not terminated, and '&' stands as "&#38;" */
	size_t size;
};

struct xml_element {
	const char *name;
	unsigned int depth; /* 0 for the root */
	const struct xml_attribute *attributes;
	size_t attribute_count;
};

/** `visit` sets `error` to fail, and this adds the line. */
bool xml_feed(gzFile file,
	      bool (*visit)(const struct xml_element *element, void *data),
	      void *data, struct vpd_error *error);
