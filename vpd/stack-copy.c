/* SPDX-License-Identifier: MIT */
#include "vpd/stack-copy.h"

#include <stdlib.h>
#include <string.h>

/* A stall has thousands of these, and snprintf() takes ten times as long. */
static char *
put_hex(char *at, uint64_t number)
{
	const int digits = number ? (67 - __builtin_clzll(number)) / 4 : 0;

	for (int i = digits; i-- > 0; number >>= 4)
		at[i] = "0123456789abcdef"[number & 0xf];
	return at + digits;
}

char *
stack_copy_put(char *at, uint32_t left_out, bool is_distance, uint64_t value)
{
	at = put_hex(at, left_out);
	*at++ = is_distance ? '+' : '=';
	at = put_hex(at, value);
	*at++ = ',';
	return at;
}

/* strtoull() alone would take the '+' for a sign. */
static uint64_t
take_hex(const char **text)
{
	const size_t digits = strspn(*text, "0123456789abcdef");
	const uint64_t number = digits ? strtoull(*text, NULL, 16) : 0;

	*text += digits;
	return number;
}

bool
stack_copy_parse(struct stack_copy *copy, const char *text)
{
	memset(copy->words, 0, copy->count * sizeof(*copy->words));
	for (uint64_t index = 0; *text; index++) {
		const uint64_t left_out = take_hex(&text);
		const char sign = *text++;
		uint64_t value;

		if ((sign != '=' && sign != '+') ||
		    left_out >= copy->count - index)
			return false;
		index += left_out;
		value = take_hex(&text);
		if (*text++ != ',')
			return false;
		copy->words[index] =
			sign == '='
				? value
				: copy->sp + index * copy->word_bytes + value;
	}
	return true;
}

bool
stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	const uint64_t offset = address - copy->sp;

	if (offset % copy->word_bytes != 0 ||
	    offset / copy->word_bytes >= copy->count)
		return false;
	*word = copy->words[offset / copy->word_bytes];
	return true;
}
