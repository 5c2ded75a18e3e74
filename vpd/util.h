/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(format_at, first_at)                                       \
	__attribute__((format(printf, format_at, first_at)))

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline double
ms_from_ns(int64_t time_ns)
{
	return (double)time_ns / (double)NS_PER_MS;
}

static inline double
s_from_ns(int64_t time_ns)
{
	return (double)time_ns / (double)NS_PER_S;
}
