/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/** splitmix64: the same numbers on every machine. */
static inline uint64_t
seeded_next(uint64_t *state)
{
	uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

/** From 0 up to, but not including, `limit`. */
static inline int64_t
seeded_below(uint64_t *state, int64_t limit)
{
	return limit > 0 ? (int64_t)(seeded_next(state) % (uint64_t)limit) : 0;
}
