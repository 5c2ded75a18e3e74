/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The binary pages of trace_pipe_raw, from a little-endian kernel. */

/** Where a `format` file, or events/header_page, puts a field. */
struct trace_field {
	uint32_t offset;
	uint32_t size; /* 0 if there is no such field */
};

struct trace_record {
	int64_t time_ns;
	const uint8_t *bytes;
	size_t size;
};

struct trace_page {
	bool follows_loss; /* its CPU lost records before this page */
	uint64_t time_ns;
	const uint8_t *rest;
	size_t rest_size; /* not 0 after the last record if it is damaged */
};

struct trace_field trace_format_field(const char *format, const char *name);

/** `data` is header_page's field of that name. False if it is no page. */
bool trace_page_init(struct trace_page *page, struct trace_field data,
		     const uint8_t *bytes, size_t size);

/** False after the last. */
bool trace_page_next(struct trace_page *page, struct trace_record *record);

/** A field that does not exist is 0. False if the record cannot hold it. */
bool trace_record_get(const struct trace_record *record,
		      struct trace_field field, uint64_t *value);
