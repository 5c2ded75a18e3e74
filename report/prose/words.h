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

void words_add(struct words *words, const char *format, ...) PRINTF_LIKE(2, 3);

struct notes {
	char **texts;
	size_t count;
	size_t routine_count; /* the last ones, which bear on no finding */
};

/** Appends a printable sentence, unless it is there already. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
void notes_finish(struct notes *notes);

/** A printable copy of text from a recording. */
char *printable_copy(const char *text);

static inline const char *
plural(int64_t count)
{
	return count == 1 ? "" : "s";
}
