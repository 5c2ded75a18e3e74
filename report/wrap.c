/* SPDX-License-Identifier: MIT */
#include "report/wrap.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

#define LAST_COLUMN 79
#define ITEM_HANG 2

/** The bytes of the next word, with its unit if it is a number that has one. */
static size_t
word_length(const char *text)
{
	static const char *const units[] = { " ms", " s", " fps", " Hz",
					     " MB" };
	const size_t length = strcspn(text, " \n");

	for (size_t i = 0;
	     length > 0 && isdigit((unsigned char)text[length - 1]) &&
	     i < ARRAY_LENGTH(units);
	     i++) {
		const size_t unit = strlen(units[i]);

		if (strncmp(text + length, units[i], unit) == 0 &&
		    !isalpha((unsigned char)text[length + unit]))
			return length + 1 + strcspn(text + length + 1, " \n");
	}
	return length;
}

/** The bytes that go on this line. A word that is too long stays whole. */
static size_t
line_length(const char *text, size_t width)
{
	size_t length = word_length(text);

	while (text[length] == ' ') {
		const size_t longer =
			length + 1 + word_length(text + length + 1);

		if (longer > width)
			break;
		length = longer;
	}
	return length;
}

/** Takes `text`. */
static void
print_lines(FILE *out, int indent, int later_indent, char *text)
{
	for (const char *line = vpd_printable(text, true); *line;) {
		const size_t length =
			line_length(line, (size_t)(LAST_COLUMN - indent));

		fprintf(out, "%*s%.*s\n", indent, "", (int)length, line);
		line += length + (line[length] != '\0');
		indent = later_indent;
	}
	free(text);
}

void
wrap_print(FILE *out, int indent, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_lines(out, indent, indent, xvasprintf(format, arguments));
	va_end(arguments);
}

void
wrap_print_item(FILE *out, int indent, const char *text)
{
	print_lines(out, indent, indent + ITEM_HANG, xstrdup(text));
}
