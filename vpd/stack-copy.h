/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A stack copy as a recording holds it: only the words that point into code or
 * into the stack. Each is written as the count of words left out before it,
 * and then "=ADDRESS," or, for a pointer up the stack, "+DISTANCE,". Numbers
 * are hexadecimal, and a count of 0 is left out.
 *
 *   sp -> | data | data | 0x4011d3 | sp + 0x40 |     "2=4011d3,+28,"
 */

#define STACK_COPY_MAX_WORDS 8192U
/* The longest text of one word. */
#define STACK_COPY_WORD_CHARS 24U

struct stack_copy {
	uint64_t sp;
	uint32_t word_bytes;
	uint32_t count;
	uint64_t words[STACK_COPY_MAX_WORDS]; /* 0 where one was left out */
};

/** Writes one word's text at `at`, unterminated, and returns its end. */
char *stack_copy_put(char *at, uint32_t left_out, bool is_distance,
		     uint64_t value);

/**
 * Fills the words of a copy whose other fields are set. False if the text is
 * garbled or does not fit; the words before that are good.
 */
bool stack_copy_parse(struct stack_copy *copy, const char *text);

/** False if `address` is no word of the copy. */
bool stack_copy_read(const struct stack_copy *copy, uint64_t address,
		     uint64_t *word);
