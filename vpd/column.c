/* SPDX-License-Identifier: MIT */
#include "vpd/column.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

void
vpd_column_finish(struct vpd_column *column)
{
	for (size_t i = 0; i < column->chunk_count; i++)
		free(column->chunks[i].cells);
	free(column->chunks);
	free(column->tail);
}

static struct vpd_chunk
choose_packing(const int64_t *values)
{
	struct vpd_chunk chunk = { .base = INT64_MAX, .step = NS_PER_US };
	int64_t highest = VPD_NONE;
	uint64_t range;

	if (memcmp(values, values + 1,
		   (VPD_CHUNK_ROWS - 1) * sizeof(*values)) == 0)
		return (struct vpd_chunk){ .base = values[0] };
	for (size_t i = 0; i < VPD_CHUNK_ROWS; i++) {
		if (values[i] == VPD_NONE)
			continue;
		chunk.base = MIN(chunk.base, values[i]);
		highest = MAX(highest, values[i]);
		if (chunk.step != 1 && values[i] % NS_PER_US != 0)
			chunk.step = 1;
	}
	range = ((uint64_t)highest - (uint64_t)chunk.base) / chunk.step;
	if (range < UINT8_MAX)
		chunk.width = 1;
	else if (range < UINT16_MAX)
		chunk.width = 2;
	else
		chunk.width = range < UINT32_MAX ? 4 : 8;
	return chunk;
}

static struct vpd_chunk
pack(const int64_t *values)
{
	struct vpd_chunk chunk = choose_packing(values);

	if (chunk.width == 0)
		return chunk;
	chunk.cells = xreallocarray(NULL, VPD_CHUNK_ROWS, chunk.width);
	if (chunk.width == sizeof(*values)) {
		memcpy(chunk.cells, values, VPD_CHUNK_ROWS * sizeof(*values));
		return chunk;
	}
	for (size_t i = 0; i < VPD_CHUNK_ROWS; i++) {
		int64_t packed = 0;

		if (values[i] != VPD_NONE) {
			packed = values[i] - chunk.base;
			packed = 1 + (chunk.step == 1 ? packed
						      : packed / NS_PER_US);
		}
		if (chunk.width == 1)
			((uint8_t *)chunk.cells)[i] = (uint8_t)packed;
		else if (chunk.width == 2)
			((uint16_t *)chunk.cells)[i] = (uint16_t)packed;
		else
			((uint32_t *)chunk.cells)[i] = (uint32_t)packed;
	}
	return chunk;
}

static void
append(struct vpd_column *column, int64_t value)
{
	size_t at = column->count - column->chunk_count * VPD_CHUNK_ROWS;

	if (at == VPD_CHUNK_ROWS) {
		ARRAY_APPEND(column->chunks, column->chunk_count) =
			pack(column->tail);
		at = 0;
	}
	if (at == column->tail_capacity) {
		column->tail_capacity = MAX(at * 2, 8);
		column->tail =
			xreallocarray(column->tail, column->tail_capacity,
				      sizeof(*column->tail));
	}
	column->tail[at] = value;
	column->count++;
}

void
vpd_column_set(struct vpd_column *column, size_t row, int64_t value)
{
	assert(row + 1 >= column->count);

	if (row < column->count) {
		column->tail[row % VPD_CHUNK_ROWS] = value;
		return;
	}
	while (column->count < row) {
		const size_t packed_rows = column->chunk_count * VPD_CHUNK_ROWS;

		if (column->count == packed_rows + VPD_CHUNK_ROWS) {
			ARRAY_APPEND(column->chunks, column->chunk_count) =
				pack(column->tail);
		} else if (column->count == packed_rows &&
			   row - column->count >= VPD_CHUNK_ROWS) {
			/* A rare column in a long table costs next to nothing.
			 */
			ARRAY_APPEND(column->chunks, column->chunk_count) =
				(struct vpd_chunk){ .base = VPD_NONE };
			column->count += VPD_CHUNK_ROWS;
		} else {
			append(column, VPD_NONE);
		}
	}
	append(column, value);
}

void
vpd_column_set_many(struct vpd_column *column, size_t first_row,
		    const int64_t *values, size_t count)
{
	for (size_t done = 0; done < count;) {
		const size_t at = (first_row + done) % VPD_CHUNK_ROWS + 1;
		size_t run;

		vpd_column_set(column, first_row + done, values[done]);
		done++;
		run = MIN(count - done, column->tail_capacity - at);
		memcpy(column->tail + at, values + done, run * sizeof(*values));
		column->count += run;
		done += run;
	}
}

size_t
vpd_column_search(const struct vpd_column *column, int64_t value)
{
	size_t low = 0;
	size_t high = column ? column->count : 0;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (vpd_column_get(column, middle) < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct vpd_column_summary
vpd_column_summarise(const struct vpd_column *column, size_t row, size_t end)
{
	struct vpd_column_summary summary = { .lowest = INT64_MAX,
					      .highest = VPD_NONE };

	while (row < MIN(end, column->count)) {
		const size_t index = row / VPD_CHUNK_ROWS;
		const int64_t value = vpd_column_get(column, row);
		const size_t run =
			index < column->chunk_count &&
					column->chunks[index].width == 0
				? MIN(end, (index + 1) * VPD_CHUNK_ROWS) - row
				: 1;

		if (value != VPD_NONE) {
			summary.count += run;
			summary.sum += (double)value * (double)(int64_t)run;
			summary.lowest = MIN(summary.lowest, value);
			if (value > summary.highest)
				summary.highest_row = row;
			summary.highest = MAX(summary.highest, value);
		}
		row += run;
	}
	return summary;
}

bool
vpd_column_within(const struct vpd_column *column, int64_t limit)
{
	const int64_t chunk_reach = UINT32_MAX * NS_PER_US;

	for (size_t row = 0; row < column->count; row++) {
		const size_t index = row / VPD_CHUNK_ROWS;
		const int64_t value = vpd_column_get(column, row);

		if (value == VPD_NONE)
			continue;
		if (value < -limit || value > limit)
			return false;
		/* One cell well inside vouches for a whole packed chunk. */
		if (index < column->chunk_count &&
		    column->chunks[index].width < sizeof(value) &&
		    llabs(value) < limit - chunk_reach)
			row = (index + 1) * VPD_CHUNK_ROWS - 1;
	}
	return true;
}
