/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum vote {
	VOTE_NEITHER,
	VOTE_FOR,
	VOTE_AGAINST,
};

struct stretch {
	size_t first_row;
	size_t end_row;
	size_t frames; /* that voted */
};

/**
 * The next stretch from `first_row` on in which three votes in four are for.
 * It begins and ends with such a vote. It has no frames if there is none.
 *
 *   - - + + + - + + + + - - + - -
 *       |-------------|
 */
struct stretch stretch_next(enum vote (*vote)(const void *voter, size_t row),
			    const void *voter, size_t first_row, size_t rows);
