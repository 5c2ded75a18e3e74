/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/format.h"
#include "vpd/host/log.h"

#define MAX_TITLE_ROWS 256U
#define MAX_SYSTEM_FIELDS 16U
#define MAX_NAME_BYTES 1024U /* of a process or a surface */
#define SHOWN_BYTES "40"
#define GROUP_DIGITS 3U

struct surface_name {
	char *texts[LOG_TEXT_COUNT];
	size_t index;
};

struct reader {
	struct vpd_recording *recording;
	enum sheet_step (*visit)(const struct log_row *row, void *data);
	void *data;
	struct vpd_error *error;

	bool has_header;
	size_t title_rows;
	/* MangoHud names some facts of the system, and gives them a row later.
	 */
	char *system_keys[MAX_SYSTEM_FIELDS];
	bool system_is_next;
	struct log_header header;
	size_t needed_cells;
	struct sheet_numbers numbers;
	void *surfaces; /* a tree of struct surface_name */
	size_t surface_count;
	uint64_t row_count;
	struct log_row row;
};

static void
keep_fact(struct reader *reader, const char *name, const char *value)
{
	char *key = xasprintf("log.%.64s", name);

	if (name[0] && value[0])
		vpd_stream_set(vpd_recording_system(reader->recording), key,
			       "%.256s", value);
	free(key);
}

static void
read_title(struct reader *reader, const struct sheet_row *row)
{
	const size_t count = MIN(row->count, MAX_SYSTEM_FIELDS);
	char *equals = strchr(row->cells[0], '=');

	if (reader->system_is_next) {
		for (size_t i = 0; i < count && reader->system_keys[i]; i++)
			keep_fact(reader, reader->system_keys[i],
				  row->cells[i]);
		reader->system_is_next = false;
	} else if (!reader->system_keys[0] &&
		   strcasecmp(row->cells[0], "os") == 0) {
		for (size_t i = 0; i < count; i++)
			reader->system_keys[i] = xstrdup(row->cells[i]);
		reader->system_is_next = true;
	} else if (equals && strncmp(row->cells[0], "//", 2) == 0) {
		/* CapFrameX */
		*equals = '\0';
		keep_fact(reader, row->cells[0] + 2, equals + 1);
	}
}

/* MangoHud 0.4 goes from the system straight to four unnamed columns. */
static bool
assume_header(struct reader *reader, const struct sheet_row *row)
{
	char fps[] = "fps";
	char cpu_load[] = "cpu_load";
	char gpu_load[] = "gpu_load";
	char elapsed[] = "elapsed";
	char *const names[] = { fps, cpu_load, gpu_load, elapsed };
	struct sheet_numbers numbers = { 0 };
	int64_t value;

	if (!reader->system_keys[0] || reader->system_is_next ||
	    row->count < ARRAY_LENGTH(names))
		return false;
	for (size_t i = 0; i < row->count; i++) {
		if (sheet_number(&numbers, row->cells[i], 0, &value) !=
		    (i < ARRAY_LENGTH(names) ? SHEET_NUMBER : SHEET_EMPTY))
			return false;
	}
	return log_header_init(&reader->header, names, ARRAY_LENGTH(names));
}

static bool
read_number(struct reader *reader, const char *cell, const char *name,
	    int decimals, int64_t *value)
{
	switch (sheet_number(&reader->numbers, cell, decimals, value)) {
	case SHEET_NUMBER:
		if (llabs(*value) <= VPD_MAX_TIME_NS / 4)
			return true;
		break;
	case SHEET_EMPTY:
		*value = VPD_NONE;
		return true;
	case SHEET_TWO_MARKS:
		return vpd_fail(
			reader->error,
			"line %" PRIu64 ": %s is \"%." SHOWN_BYTES
			"s\", and a point or comma in this file may group thousands; save it with one decimal mark and no thousands separators",
			reader->row.line, name, cell);
	case SHEET_NO_NUMBER:
		break;
	}
	return vpd_fail(reader->error,
			"line %" PRIu64 ": %s is \"%." SHOWN_BYTES
			"s\", which is not a plain number in range",
			reader->row.line, name, cell);
}

static char *
cell_at(const struct sheet_row *row, size_t cell)
{
	static char empty[] = "";

	return cell < row->count ? row->cells[cell] : empty;
}

/* "1268.0" and "1268,00" have decimals; in "12.000" the mark groups. */
static void
drop_zero_decimals(char *text)
{
	size_t length = strlen(text);
	size_t zeros = 0;

	for (; length > 0 && text[length - 1] == '0'; length--)
		zeros++;
	if (length > 0 && strchr(".,", text[length - 1]) &&
	    (zeros != GROUP_DIGITS ||
	     strspn(text, "0123456789") > GROUP_DIGITS))
		text[length - 1] = '\0';
}

/* Whatever else is in a process id can only group its thousands. */
static void
keep_digits(char *text)
{
	char *to = text;

	drop_zero_decimals(text);
	for (const char *from = text; *from; from++) {
		if (isdigit((uint8_t)*from))
			*to++ = *from;
	}
	*to = '\0';
}

static bool
read_fields(struct reader *reader, const struct sheet_row *row)
{
	for (size_t i = 0; i < LOG_TEXT_COUNT; i++)
		reader->row.texts[i] = sheet_unguard(
			cell_at(row, reader->header.fields[i].cell));
	keep_digits(reader->row.texts[LOG_PID]);
	for (size_t i = LOG_TEXT_COUNT; i < LOG_FIELD_COUNT; i++) {
		const struct log_column *column = &reader->header.fields[i];

		reader->row.values[i] = VPD_NONE;
		/* MangoHud divides by a frame time of 0. */
		if (i == LOG_FPS &&
		    strcmp(cell_at(row, column->cell), "inf") == 0)
			continue;
		if (column->cell < row->count &&
		    !read_number(reader, row->cells[column->cell], column->name,
				 column->decimals, &reader->row.values[i]))
			return false;
	}
	return true;
}

static bool
read_counters(struct reader *reader, const struct sheet_row *row)
{
	for (size_t i = 0; i < reader->header.counter_count; i++) {
		const struct log_counter *counter = &reader->header.counters[i];
		char *cell = cell_at(row, counter->cell);
		int64_t *value = &reader->row.counters[i];

		if (!cell[0])
			*value = VPD_NONE;
		else if (!counter->is_text) {
			if (!read_number(reader, cell, counter->name,
					 counter->decimals, value))
				return false;
		} else if (strlen(cell) > VPD_MAX_TEXT_BYTES) {
			return vpd_fail(
				reader->error,
				"line %" PRIu64
				": a text is past the limit of %u bytes",
				row->line, VPD_MAX_TEXT_BYTES);
		} else {
			*value = vpd_recording_intern(reader->recording,
						      sheet_unguard(cell));
		}
	}
	return true;
}

static int
compare_names(const void *one, const void *other)
{
	const struct surface_name *first = one;
	const struct surface_name *second = other;
	int order = 0;

	for (size_t i = 0; order == 0 && i < LOG_TEXT_COUNT; i++) {
		/* Our stream number, compared first, says more than a name. */
		if (i != LOG_PROCESS || !first->texts[LOG_STREAM][0])
			order = strcasecmp(first->texts[i], second->texts[i]);
	}
	return order;
}

static void
destroy_name(void *node)
{
	struct surface_name *name = node;

	for (size_t i = 0; i < LOG_TEXT_COUNT; i++)
		free(name->texts[i]);
	free(name);
}

static bool
check_not_summary(const struct reader *reader)
{
	static const char *const labels[] = { "total", "totals",  "grand total",
					      "sum",   "average", "mean" };

	for (size_t i = 0; i < LOG_TEXT_COUNT; i++) {
		const char *cell = reader->row.texts[i];

		/* A program may have such a name, and then it has a surface. */
		if (i == LOG_PROCESS && reader->row.texts[LOG_SURFACE][0])
			continue;
		for (size_t l = 0; l < ARRAY_LENGTH(labels); l++) {
			if (strcasecmp(cell, labels[l]) == 0)
				return vpd_fail(
					reader->error,
					"line %" PRIu64
					" is a spreadsheet's \"%s\" row and no frame; remove it",
					reader->row.line, cell);
		}
	}
	return true;
}

static bool
find_surface(struct reader *reader)
{
	struct surface_name wanted;
	struct surface_name *const *found;
	struct surface_name *name;

	for (size_t i = 0; i < LOG_TEXT_COUNT; i++) {
		wanted.texts[i] = reader->row.texts[i];
		if (strlen(wanted.texts[i]) > MAX_NAME_BYTES)
			wanted.texts[i][MAX_NAME_BYTES] = '\0';
	}
	found = tfind(&wanted, &reader->surfaces, compare_names);
	if (found) {
		reader->row.surface = (*found)->index;
		return true;
	}
	if (!check_not_summary(reader))
		return false;
	if (reader->surface_count + 1 == LOG_MAX_STREAMS)
		return vpd_fail(reader->error,
				"line %" PRIu64
				": more surfaces than the limit of %u",
				reader->row.line, LOG_MAX_STREAMS - 1);

	name = xcalloc(1, sizeof(*name));
	for (size_t i = 0; i < LOG_TEXT_COUNT; i++)
		name->texts[i] = xstrdup(wanted.texts[i]);
	name->index = reader->surface_count++;
	reader->row.surface = name->index;
	if (!tsearch(name, &reader->surfaces, compare_names))
		out_of_memory();
	return true;
}

/* Logs that were joined, or printed in pages, have the header again. */
static bool
repeats_header(const struct log_header *header, const struct sheet_row *row)
{
	for (size_t i = 0; i < LOG_FIELD_COUNT; i++) {
		if (log_has(header, i) &&
		    strcasecmp(cell_at(row, header->fields[i].cell),
			       header->fields[i].name) != 0)
			return false;
	}
	return true;
}

static bool
check_width(const struct reader *reader, const struct sheet_row *row)
{
	size_t filled = row->count;

	while (!row->cells[filled - 1][0])
		filled--;
	if (row->count >= reader->needed_cells &&
	    filled <= reader->header.cell_count)
		return true;
	return vpd_fail(
		reader->error,
		"line %" PRIu64
		" ends at cell %zu and the header at cell %zu; %s",
		row->line, filled, reader->header.cell_count,
		filled > reader->header.cell_count
			? "with decimal commas, separate the cells by semicolons"
			: "remove what is not a frame");
}

static enum sheet_step
read_frame(struct reader *reader, const struct sheet_row *row)
{
	if (repeats_header(&reader->header, row))
		return SHEET_CONTINUE;
	if (row->unfinished && row->count < reader->header.cell_count) {
		vpd_note_cut(reader->recording, row->line);
		return SHEET_CONTINUE;
	}
	if (++reader->row_count > VPD_MAX_ROWS) {
		vpd_fail(reader->error, "more rows than the limit of %u",
			 VPD_MAX_ROWS);
		return SHEET_FAIL;
	}
	reader->row.line = row->line;
	reader->row.unfinished = row->unfinished;
	if (!check_width(reader, row) || !read_fields(reader, row) ||
	    !read_counters(reader, row) || !find_surface(reader))
		return SHEET_FAIL;
	return reader->visit(&reader->row, reader->data);
}

static void
accept_header(struct reader *reader)
{
	reader->has_header = true;
	for (size_t i = 0; i < LOG_FIELD_COUNT; i++) {
		if (log_has(&reader->header, i))
			reader->needed_cells =
				MAX(reader->needed_cells,
				    reader->header.fields[i].cell + 1);
	}
}

static enum sheet_step
read_row(const struct sheet_row *row, void *data)
{
	struct reader *reader = data;

	if (reader->has_header)
		return read_frame(reader, row);
	if (log_header_init(&reader->header, row->cells, row->count)) {
		accept_header(reader);
		if (!reader->header.repeated)
			return SHEET_CONTINUE;
		vpd_fail(reader->error,
			 "line %" PRIu64
			 " has two columns called %s; remove one",
			 row->line, reader->header.repeated);
		return SHEET_FAIL;
	}
	if (assume_header(reader, row)) {
		accept_header(reader);
		return read_frame(reader, row);
	}
	read_title(reader, row);
	return ++reader->title_rows < MAX_TITLE_ROWS ? SHEET_CONTINUE
						     : SHEET_STOP;
}

static bool
read_sheet(gzFile file, struct reader *reader)
{
	struct vpd_input *input = vpd_input_create(file);
	char separator;
	bool read;

	vpd_input_next(input);
	separator = log_find_separator(input->bytes,
				       MIN(input->size, VPD_SNIFF_BYTES));
	free(input);

	input = vpd_input_create(file);
	read = sheet_read(input, separator ? separator : ',', read_row, reader,
			  reader->error);
	if (input->cut && reader->recording->complete)
		vpd_note_cut(reader->recording, reader->row.line + 1);
	free(input);
	return read;
}

bool
log_read_rows(gzFile file, struct vpd_recording *recording,
	      enum sheet_step (*visit)(const struct log_row *row, void *data),
	      void *data, struct vpd_error *error)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	bool read;

	reader->recording = recording;
	reader->visit = visit;
	reader->data = data;
	reader->error = error;
	reader->row.header = &reader->header;

	read = read_sheet(file, reader);
	if (read && !reader->has_header)
		read = vpd_fail(
			error,
			"not a recording or a frame log: no row names a column of frame times (frame_ms, MsBetweenPresents, FrameTime beside Application, or frametime beside fps)");
	else if (read && reader->row_count == 0)
		read = vpd_fail(error, "the log has a header and no frames");

	for (size_t i = 0; i < MAX_SYSTEM_FIELDS; i++)
		free(reader->system_keys[i]);
	tdestroy(reader->surfaces, destroy_name);
	free(reader);
	return read;
}
