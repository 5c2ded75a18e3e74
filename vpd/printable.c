/* SPDX-License-Identifier: MIT */
#include "vpd/printable.h"

#include <stddef.h>
#include <stdint.h>

/*
 * The length of the printable character at `bytes`, or 0. A board has no
 * UTF-8 locale and no iconv tables to ask.
 */
static size_t
character_length(const uint8_t *bytes)
{
	static const uint32_t lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t length = 0;
	uint32_t code;

	if (bytes[0] < 0x80)
		return bytes[0] >= ' ' && bytes[0] != 0x7f;
	while (bytes[0] & (0x80U >> length))
		length++;
	if (length < 2 || length > 4)
		return 0;

	code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < lowest[length] || code > 0x10ffff ||
	    (code >= 0xd800 && code <= 0xdfff) || (code | 1) == 0xffff)
		return 0;
	return length;
}

char *
vpd_printable(char *text, bool keep_lines)
{
	for (char *at = text; *at;) {
		const size_t length = character_length((const uint8_t *)at);

		if (length == 0 &&
		    !(keep_lines && (*at == '\n' || *at == '\t')))
			*at = '?';
		at += length ? length : 1;
	}
	return text;
}
