/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/stretch.h"

#include "report/analysis/tuning.h"

struct stretch
stretch_next(enum vote (*vote)(const void *voter, size_t row),
	     const void *voter, size_t first_row, size_t rows)
{
	const int64_t against = 3;
	struct stretch stretch = { first_row, rows, 0 };
	int64_t score = 0;
	int64_t best = 0;
	size_t frames = 0;

	while (stretch.first_row < rows &&
	       vote(voter, stretch.first_row) != VOTE_FOR)
		stretch.first_row++;
	for (size_t row = stretch.first_row;
	     row < rows && score >= 0 && score > best - BREAK_FRAMES * against;
	     row++) {
		const enum vote cast = vote(voter, row);

		if (cast == VOTE_NEITHER)
			continue;
		frames++;
		score += cast == VOTE_FOR ? 1 : -against;
		if (score >= best) {
			best = score;
			stretch.frames = frames;
			stretch.end_row = row + 1;
		}
	}
	return stretch;
}
