/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/table.h"
#include "vpd/util.h"

#define VPD_MAX_PROPERTIES 256U /* of one stream */

struct vpd_property {
	char *key;
	char *value;
};

/** A surface, display, GPU core or the system, with its tables. */
struct vpd_stream {
	uint32_t id;
	enum vpd_stream_kind kind;
	struct vpd_property *properties;
	size_t property_count;
	bool properties_changed; /* since they were last written */
	bool ended; /* it goes with its rows, when they are next cleared */
	struct vpd_table **tables;
	size_t table_count;
};

void vpd_stream_destroy(struct vpd_stream *stream);

/** Starts a row at `time_ns` in the table of this kind, and returns that. */
struct vpd_table *vpd_stream_add_row(struct vpd_stream *stream,
				     enum vpd_table_kind kind, int64_t time_ns);

/** The table of this kind, made if need be. */
struct vpd_table *vpd_stream_ensure_table(struct vpd_stream *stream,
					  enum vpd_table_kind kind);

/** NULL if the stream is NULL or has no such rows. */
const struct vpd_table *vpd_stream_table(const struct vpd_stream *stream,
					 enum vpd_table_kind kind);

/** Sets a property, less any arguments. False past VPD_MAX_PROPERTIES. */
bool vpd_stream_set(struct vpd_stream *stream, const char *key,
		    const char *format, ...) PRINTF_LIKE(3, 4);

/** A property, or `fallback` if the stream is NULL or lacks it. */
const char *vpd_stream_get(const struct vpd_stream *stream, const char *key,
			   const char *fallback);

/** A property as a finite number, or `fallback`. */
double vpd_stream_number(const struct vpd_stream *stream, const char *key,
			 double fallback);
