/* SPDX-License-Identifier: MIT */
#include "report/analysis/words.h"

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

	if (!words)
		return;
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

char *
words_copy(const struct words *words)
{
	return words->length ? printable_copy(words->text) : NULL;
}

void
notes_add(char ***notes, size_t *count, const char *format, ...)
{
	va_list arguments;
	char *note;

	if (*count > MAX_NOTES)
		return;
	va_start(arguments, format);
	note = *count == MAX_NOTES
		       ? xstrdup("Further notes are left out; 'vivscope dump' shows every event.")
		       : vpd_printable(xvasprintf(format, arguments), false);
	va_end(arguments);

	for (size_t i = 0; i < *count; i++) {
		if (strcmp((*notes)[i], note) == 0) {
			free(note);
			return;
		}
	}
	ARRAY_APPEND(*notes, *count) = note;
}

void
notes_free(char **notes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(notes[i]);
	free((void *)notes);
}
