/* SPDX-License-Identifier: MIT */
#include "vpd/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void
out_of_memory(void)
{
	fputs("vivscope: out of memory\n", stderr);
	exit(2);
}

static void *
checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *
xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *
xreallocarray(void *old, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		out_of_memory();
	return checked(realloc(old, MAX(bytes, 1)));
}

char *
xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *
xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *
xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void *
xgrow(void *array, size_t count, size_t size)
{
	/* The capacity is the next power of two, so it needs no field. */
	if (array && (count & (count - 1)) != 0)
		return array;
	return xreallocarray(array, MAX(count * 2, 1), size);
}
