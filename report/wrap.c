/* SPDX-License-Identifier: MIT */
#include "report/wrap.h"

#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

#define LAST_COLUMN 79

/** The bytes that go on this line. A word that is too long stays whole. */
static size_t
line_length(const char *text, size_t width)
{
	size_t length = strcspn(text, " \n");

	while (text[length] == ' ') {
		const size_t longer =
			length + 1 + strcspn(text + length + 1, " \n");

		if (longer > width)
			break;
		length = longer;
	}
	return length;
}

void
wrap_print(FILE *out, int indent, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = vpd_printable(xvasprintf(format, arguments), true);
	va_end(arguments);
	for (const char *line = text; *line;) {
		const size_t length =
			line_length(line, (size_t)(LAST_COLUMN - indent));

		fprintf(out, "%*s%.*s\n", indent, "", (int)length, line);
		line += length + (line[length] != '\0');
	}
	free(text);
}
