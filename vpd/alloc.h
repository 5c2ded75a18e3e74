/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "vpd/util.h"

/*
 * Allocation for the command, never for the hook. These do not return NULL:
 * with no memory left they say so and exit with status 2.
 */

void out_of_memory(void) __attribute__((noreturn));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size)
	__attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/**
 * Makes room for element number `count` in an array that has only ever grown
 * through this function, one element at a time.
 */
void *xgrow(void *array, size_t count, size_t size)
	__attribute__((returns_nonnull));

/** Appends one element to `array`, which holds `count`, and names it. */
#define ARRAY_APPEND(array, count)                                             \
	(*((array) = xgrow(array, count, sizeof(*(array))),                    \
	   &(array)[(count)++]))
