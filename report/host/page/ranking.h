/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

struct ranked {
	double score;
	size_t index;
};

/** The highest scores of a long run, in little memory. Ties go to the first. */
struct ranking {
	struct ranked *entries;
	size_t count;
	size_t capacity;
};

void ranking_init(struct ranking *ranking, size_t capacity);
void ranking_finish(struct ranking *ranking);
void ranking_offer(struct ranking *ranking, double score, size_t index);

/** Puts the highest first. Nothing more may be offered. */
void ranking_sort(struct ranking *ranking);
