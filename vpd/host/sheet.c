/* SPDX-License-Identifier: MIT */
#include "vpd/host/sheet.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_EXPONENT 400

struct reader {
	enum sheet_step (*visit)(const struct sheet_row *row, void *data);
	void *data;
	struct vpd_error *error;
	enum sheet_step step;

	struct sheet_row row;
	bool blank;
	uint64_t quoted_lines; /* line ends inside the row's cells */
	int last_line_end;
	char *cells[SHEET_MAX_CELLS];
	char bytes[SHEET_MAX_ROW_BYTES];
	size_t size;
};

static void
refuse_long_row(struct reader *reader)
{
	reader->step = SHEET_FAIL;
	vpd_fail(
		reader->error,
		"line %" PRIu64
		" is past the limit of %u cells or %u MiB; is a quote left open?",
		reader->row.line, SHEET_MAX_CELLS, SHEET_MAX_ROW_BYTES >> 20);
}

static void
take_cell(void *cell, size_t size, void *data)
{
	struct reader *reader = data;
	const char *text = size ? cell : "";
	char *copy = reader->bytes + reader->size;

	if (reader->step != SHEET_CONTINUE)
		return;
	if (reader->row.count == SHEET_MAX_CELLS ||
	    size >= SHEET_MAX_ROW_BYTES - reader->size) {
		refuse_long_row(reader);
		return;
	}
	/* A power cut leaves zeros at the end of a file. */
	size = strnlen(text, size);
	for (size_t i = 0; i < size; i++) {
		copy[i] = text[i];
		reader->quoted_lines += text[i] == '\n';
	}
	while (size > 0 && copy[size - 1] == ' ')
		size--;
	copy[size] = '\0';
	reader->cells[reader->row.count++] = copy + strspn(copy, " ");
	reader->size += size + 1;
	reader->blank = reader->blank && size == 0;
}

static void
take_row(int line_end, void *data)
{
	struct reader *reader = data;
	const bool second_of_pair = line_end == '\n' &&
				    reader->last_line_end == '\r' &&
				    reader->row.count == 0;

	reader->row.unfinished = line_end < 0;
	if (reader->step == SHEET_CONTINUE && !reader->blank)
		reader->step = reader->visit(&reader->row, reader->data);
	reader->row.line += reader->quoted_lines + !second_of_pair;
	reader->row.count = 0;
	reader->size = 0;
	reader->quoted_lines = 0;
	reader->blank = true;
	reader->last_line_end = line_end;
}

/* libcsv's own test takes a tab for a space, even where it separates. */
static int
is_space(unsigned char byte)
{
	return byte == ' ';
}

static void
parse(struct reader *reader, struct vpd_input *input, struct csv_parser *parser)
{
	while (reader->step == SHEET_CONTINUE && vpd_input_next(input)) {
		size_t skipped = 0;

		if (input->offset == 0 && input->size >= 3 &&
		    memcmp(input->bytes, BYTE_ORDER_MARK, 3) == 0)
			skipped = 3;
		csv_parse(parser, input->bytes + skipped, input->size - skipped,
			  take_cell, take_row, reader);
		if (csv_error(parser) != CSV_SUCCESS)
			out_of_memory();
		if (csv_get_buffer_size(parser) > SHEET_MAX_ROW_BYTES)
			refuse_long_row(reader);
	}
	if (input->failed) {
		reader->step = SHEET_FAIL;
		*reader->error = input->error;
	}
	csv_fini(parser, take_cell, take_row, reader);
}

bool
sheet_read(struct vpd_input *input, char separator,
	   enum sheet_step (*visit)(const struct sheet_row *row, void *data),
	   void *data, struct vpd_error *error)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct csv_parser parser;
	bool read;

	reader->visit = visit;
	reader->data = data;
	reader->error = error;
	reader->row = (struct sheet_row){ .cells = reader->cells, .line = 1 };
	reader->blank = true;
	csv_init(&parser, CSV_REPALL_NL);
	csv_set_delim(&parser, (unsigned char)separator);
	csv_set_space_func(&parser, is_space);
	csv_set_blk_size(&parser, VPD_INPUT_BYTES);

	parse(reader, input, &parser);

	read = reader->step != SHEET_FAIL;
	csv_free(&parser);
	free(reader);
	return read;
}

/* A number as digits * 10^exponent. */
struct decimal {
	uint64_t digits;
	int exponent;
	size_t digit_count;
	char mark;
	bool two_marks;
};

static const char *
read_digits(const char *text, struct decimal *number)
{
	for (;; text++) {
		if (*text == '.' || *text == ',') {
			number->two_marks = number->two_marks || number->mark;
			number->mark = *text;
		} else if (*text < '0' || *text > '9') {
			return text;
		} else if (number->digits < UINT64_MAX / 10) {
			number->digits =
				number->digits * 10 + (uint64_t)(*text - '0');
			number->exponent -= number->mark != 0;
			number->digit_count++;
		} else {
			number->exponent += !number->mark;
		}
	}
}

static bool
scale(const struct decimal *number, int exponent, int64_t *value)
{
	uint64_t digits = number->digits;

	for (; exponent > 0 && digits > 0; exponent--) {
		if (digits > INT64_MAX / 10)
			return false;
		digits *= 10;
	}
	for (; exponent < 0 && digits > 0; exponent++)
		digits = digits / 10 + (exponent == -1 && digits % 10 >= 5);
	*value = (int64_t)digits;
	return digits <= INT64_MAX;
}

static bool
is_empty(const char *cell)
{
	static const char *const words[] = { "", "NA", "N/A", "#N/A" };

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
		if (strcasecmp(cell, words[i]) == 0)
			return true;
	}
	return false;
}

static bool
marks_are_clear(struct sheet_numbers *numbers, const struct decimal *number)
{
	if (number->mark == '.')
		numbers->has_point = true;
	if (number->mark == ',')
		numbers->has_comma = true;
	if (number->exponent == -3 && number->digits >= 1000 &&
	    number->digits < 1000000)
		numbers->may_group = true;
	return !number->two_marks &&
	       !(numbers->has_point && numbers->has_comma &&
		 numbers->may_group);
}

enum sheet_number
sheet_number(struct sheet_numbers *numbers, const char *cell, int decimals,
	     int64_t *value)
{
	struct decimal number = { 0 };
	const char *end =
		read_digits(cell + (*cell == '-' || *cell == '+'), &number);
	long exponent = 0;

	if (number.digit_count == 0)
		return is_empty(cell) ? SHEET_EMPTY : SHEET_NO_NUMBER;
	if ((*end == 'e' || *end == 'E') && end[1]) {
		char *after;

		exponent = strtol(end + 1, &after, 10);
		end = after;
	}
	if (*end || exponent < -MAX_EXPONENT || exponent > MAX_EXPONENT)
		return SHEET_NO_NUMBER;
	if (!marks_are_clear(numbers, &number))
		return SHEET_TWO_MARKS;
	if (!scale(&number, number.exponent + (int)exponent + decimals, value))
		return SHEET_NO_NUMBER;
	if (*cell == '-')
		*value = -*value;
	return SHEET_NUMBER;
}

/*
 * A spreadsheet that expects another separator ignores our quotes, so a cell
 * may also begin after any of these.
 */
static bool
may_end_cell(char byte)
{
	return byte == ';' || byte == ',' || byte == '\t' || byte == '\n';
}

/* The apostrophe is here so that the guard can be undone. */
static bool
needs_guard(const char *text)
{
	const char first = text[strspn(text, " \"")];

	return first != '\0' && strchr("=+-@\t'", first);
}

void
sheet_write_text(FILE *file, const char *text)
{
	char *plain = vpd_printable(xstrdup(text), true);
	char *guarded = xcalloc(strlen(plain) + 1, 2);
	size_t size = 0;

	for (size_t i = 0; plain[i]; i++) {
		if ((i == 0 || may_end_cell(plain[i - 1])) &&
		    needs_guard(plain + i))
			guarded[size++] = '\'';
		guarded[size++] = plain[i];
	}
	if (strpbrk(guarded, "\",;\t\n"))
		csv_fwrite(file, guarded, size);
	else
		fputs(guarded, file);
	free(guarded);
	free(plain);
}

char *
sheet_unguard(char *text)
{
	bool starts_cell = true;
	char *to = text;

	for (const char *from = text; *from; from++) {
		const bool is_guard =
			starts_cell && *from == '\'' && needs_guard(from + 1);

		starts_cell = may_end_cell(*from);
		if (!is_guard)
			*to++ = *from;
	}
	*to = '\0';
	return text;
}
