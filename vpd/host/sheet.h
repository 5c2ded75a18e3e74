/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/input.h"

/* CSV as spreadsheets read and save it. */

#define SHEET_MAX_CELLS 2048U
#define SHEET_MAX_ROW_BYTES (1U << 20)

struct sheet_row {
	char **cells; /* trimmed; they last until the next row */
	size_t count;
	uint64_t line;
	bool unfinished; /* the file ends in it, with no line end */
};

enum sheet_step {
	SHEET_CONTINUE,
	SHEET_STOP,
	SHEET_FAIL,
};

/** Calls `visit` for each row that is not blank. It sets `error` to fail. */
bool sheet_read(struct vpd_input *input, char separator,
		enum sheet_step (*visit)(const struct sheet_row *row,
					 void *data),
		void *data, struct vpd_error *error);

/** The marks that a file's numbers have had so far. Start it at 0. */
struct sheet_numbers {
	bool has_point;
	bool has_comma;
	bool may_group; /* one was like 12,345 */
};

enum sheet_number {
	SHEET_NUMBER,
	SHEET_EMPTY, /* or NA */
	SHEET_NO_NUMBER,
	SHEET_TWO_MARKS, /* one of them groups thousands, but which? */
};

/**
 * The cell times 10 to the power `decimals`, rounded. It is exact where a
 * double would not be, as for nanoseconds since boot.
 */
enum sheet_number sheet_number(struct sheet_numbers *numbers, const char *cell,
			       int decimals, int64_t *value);

/** Writes a cell that no spreadsheet takes for a formula. */
void sheet_write_text(FILE *file, const char *text);

/** Undoes what sheet_write_text() added, in place. */
char *sheet_unguard(char *text);
