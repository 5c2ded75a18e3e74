/* SPDX-License-Identifier: MIT */
#pragma once

#include <inttypes.h>
#include <stddef.h>

#include "vpd/util.h"

#define WORDS_BYTES 1200

/** Sentences being put together. What does not fit is left out. */
struct words {
	char text[WORDS_BYTES];
	size_t length;
};

/** Does nothing if `words` is NULL: most findings are never read. */
void words_add(struct words *words, const char *format, ...) PRINTF_LIKE(2, 3);

/** A printable copy for the caller to free, or NULL if there are none. */
char *words_copy(const struct words *words);

/** Appends a printable sentence to a list, unless it is there already. */
void notes_add(char ***notes, size_t *count, const char *format, ...)
	PRINTF_LIKE(3, 4);

void notes_free(char **notes, size_t count);

/** A printable copy of text from a recording. */
char *printable_copy(const char *text);

static inline const char *
plural(int64_t count)
{
	return count == 1 ? "" : "s";
}
