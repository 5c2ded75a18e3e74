/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The value of a cell that was not measured. */
#define VPD_NONE INT64_MIN

#define VPD_CHUNK_ROWS 2048U

/*
 * A full run of cells, packed as base + step * n with n in `width` bytes. A
 * day of frames has some 25 columns, most of them small or constant, and must
 * fit in memory several times over. n = 0 is VPD_NONE.
 */
struct vpd_chunk {
	int64_t base;
	void *cells;
	uint16_t step;
	uint8_t width; /* 0: every cell is `base`; 8: plain values */
};

struct vpd_column {
	uint32_t id;
	size_t count;
	struct vpd_chunk *chunks;
	size_t chunk_count;
	int64_t *tail; /* the cells after the last chunk */
	size_t tail_capacity;
};

void vpd_column_finish(struct vpd_column *column);

/** Sets the last row or a later one. Rows in between become VPD_NONE. */
void vpd_column_set(struct vpd_column *column, size_t row, int64_t value);

/** The same for `count` rows in a run. */
void vpd_column_set_many(struct vpd_column *column, size_t first_row,
			 const int64_t *values, size_t count);

/** VPD_NONE for a NULL column or a row past its end. */
static inline int64_t
vpd_column_get(const struct vpd_column *column, size_t row)
{
	const size_t at = row % VPD_CHUNK_ROWS;
	const struct vpd_chunk *chunk;
	uint32_t packed;

	if (!column || row >= column->count)
		return VPD_NONE;
	if (row / VPD_CHUNK_ROWS >= column->chunk_count)
		return column->tail[at];

	chunk = &column->chunks[row / VPD_CHUNK_ROWS];
	switch (chunk->width) {
	case 0:
		return chunk->base;
	case 1:
		packed = ((const uint8_t *)chunk->cells)[at];
		break;
	case 2:
		packed = ((const uint16_t *)chunk->cells)[at];
		break;
	case 4:
		packed = ((const uint32_t *)chunk->cells)[at];
		break;
	default:
		return ((const int64_t *)chunk->cells)[at];
	}
	return packed ? chunk->base + (int64_t)(packed - 1) * chunk->step
		      : VPD_NONE;
}

/** The cell, or `fallback` where it was not measured. */
static inline int64_t
vpd_column_get_or(const struct vpd_column *column, size_t row, int64_t fallback)
{
	const int64_t value = vpd_column_get(column, row);

	return value == VPD_NONE ? fallback : value;
}

/** In an ascending column, the first row that holds `value` or more. */
size_t vpd_column_search(const struct vpd_column *column, int64_t value);

/** Of the cells that were measured. With none, only `count` means anything. */
struct vpd_column_summary {
	size_t count;
	double sum;
	int64_t lowest, highest;
	size_t highest_row; /* the first */
};

/** From `row` up to `end`. A run of equal cells costs as little as one. */
struct vpd_column_summary vpd_column_summarise(const struct vpd_column *column,
					       size_t row, size_t end);

/** Whether no cell is further than `limit` from zero. */
bool vpd_column_within(const struct vpd_column *column, int64_t limit);
