/* SPDX-License-Identifier: MIT */
#include "report/prose/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

#define MAX_NOTES 100

void
words_add(struct words *words, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words->text + words->length, WORDS_BYTES - words->length,
		  format, arguments);
	va_end(arguments);
	words->length += strlen(words->text + words->length);
}

char *
printable_copy(const char *text)
{
	return vpd_printable(xstrdup(text), false);
}

void
notes_add(struct notes *notes, const char *format, ...)
{
	va_list arguments;
	char *note;

	if (notes->count > MAX_NOTES)
		return;
	va_start(arguments, format);
	note = notes->count == MAX_NOTES
		       ? xstrdup("Further notes are left out; 'vivscope dump' shows every event.")
		       : vpd_printable(xvasprintf(format, arguments), false);
	va_end(arguments);

	for (size_t i = 0; i < notes->count; i++) {
		if (strcmp(notes->texts[i], note) == 0) {
			free(note);
			return;
		}
	}
	ARRAY_APPEND(notes->texts, notes->count) = note;
}

void
notes_finish(struct notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->texts[i]);
	free((void *)notes->texts);
}
