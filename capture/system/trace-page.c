/* SPDX-License-Identifier: MIT */
/*
 * A page is a 64-bit time, a word with its length and flags, and entries. An
 * entry starts with 5 bits of kind and 27 of time since the one before:
 *
 *   1 to 28      that many words of record follow
 *   0            a length in bytes, which counts itself, and then the record
 *   padding      the same, with a record that was dropped
 *   time         a word with the upper bits of a longer step, or of a new time
 */
#include "capture/system/trace-page.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORD_BYTES 4U
#define KIND_BITS 5
#define STEP_BITS 27
#define COMMIT_OFFSET 8U
#define COMMIT_LOST_EVENTS (UINT32_C(1) << 31)
#define COMMIT_LENGTH ((UINT32_C(1) << 30) - 1)

enum entry_kind {
	ENTRY_LONG = 0,
	ENTRY_PADDING = 29,
	ENTRY_TIME_STEP = 30,
	ENTRY_NEW_TIME = 31,
};

static uint32_t
number_after(const char *text, const char *key)
{
	const char *start = strstr(text, key);

	return start ? (uint32_t)strtoul(start + strlen(key), NULL, 10) : 0;
}

/* "\tfield:struct dma_fence * fence;\toffset:12;\tsize:4;\tsigned:0;" */
struct trace_field
trace_format_field(const char *format, const char *name)
{
	char key[64];
	const char *line;

	snprintf(key, sizeof(key), " %s;\toffset:", name);
	line = strstr(format, key);
	if (!line)
		return (struct trace_field){ 0 };
	return (struct trace_field){ number_after(line, "\toffset:"),
				     number_after(line, "\tsize:") };
}

static uint32_t
word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

bool
trace_page_init(struct trace_page *page, struct trace_field data,
		const uint8_t *bytes, size_t size)
{
	uint32_t commit;

	if (data.offset < COMMIT_OFFSET + WORD_BYTES || size < data.offset)
		return false;
	commit = word_at(bytes + COMMIT_OFFSET);
	*page = (struct trace_page){
		.follows_loss = commit & COMMIT_LOST_EVENTS,
		.rest = bytes + data.offset,
		.rest_size = commit & COMMIT_LENGTH,
	};
	memcpy(&page->time_ns, bytes, sizeof(page->time_ns));
	return page->rest_size <= size - data.offset;
}

bool
trace_page_next(struct trace_page *page, struct trace_record *record)
{
	while (page->rest_size >= 2 * WORD_BYTES) {
		const uint8_t *entry = page->rest;
		const uint32_t kind = word_at(entry) % (1U << KIND_BITS);
		const uint32_t second_word = word_at(entry + WORD_BYTES);
		const size_t skipped = kind == ENTRY_LONG ? WORD_BYTES : 0;
		uint64_t step_ns = word_at(entry) >> KIND_BITS;
		size_t size = kind * WORD_BYTES;

		if (kind == ENTRY_LONG || kind == ENTRY_PADDING) {
			size = second_word;
		} else if (kind > ENTRY_PADDING) {
			size = WORD_BYTES;
			step_ns |= (uint64_t)second_word << STEP_BITS;
		}
		if (size < WORD_BYTES || size > page->rest_size - WORD_BYTES)
			return false;
		page->time_ns =
			(kind == ENTRY_NEW_TIME ? 0 : page->time_ns) + step_ns;
		page->rest += WORD_BYTES + size;
		page->rest_size -= WORD_BYTES + size;
		if (kind >= ENTRY_PADDING)
			continue;
		*record = (struct trace_record){
			.time_ns = (int64_t)(page->time_ns & INT64_MAX),
			.bytes = entry + WORD_BYTES + skipped,
			.size = size - skipped,
		};
		return true;
	}
	return false;
}

bool
trace_record_get(const struct trace_record *record, struct trace_field field,
		 uint64_t *value)
{
	*value = 0;
	if (field.size > sizeof(*value) ||
	    (uint64_t)field.offset + field.size > record->size)
		return false;
	memcpy(value, record->bytes + field.offset, field.size);
	return true;
}
