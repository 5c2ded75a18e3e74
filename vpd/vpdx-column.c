/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/vpdx-layout.h"

#define MAX_VARINT_BYTES 10U

uint8_t *
vpdx_reserve(struct vpdx_bytes *bytes, size_t size)
{
	if (!bytes->data || size > bytes->capacity - bytes->size) {
		bytes->capacity = (bytes->size + size) * 2;
		bytes->data = xreallocarray(bytes->data, bytes->capacity, 1);
	}
	return bytes->data + bytes->size;
}

void
vpdx_put(struct vpdx_bytes *bytes, const void *data, size_t size)
{
	if (size > 0)
		memcpy(vpdx_reserve(bytes, size), data, size);
	bytes->size += size;
}

void
vpdx_put_varint(struct vpdx_bytes *bytes, uint64_t value)
{
	uint8_t *at = vpdx_reserve(bytes, MAX_VARINT_BYTES);

	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	bytes->size = (size_t)(at - bytes->data);
}

struct column {
	const int64_t *cells; /* in microseconds, if `microseconds` */
	size_t count;
	const int64_t *times_ns;
	bool microseconds;
};

struct residuals {
	size_t bits;  /* roughly what they would compress to */
	size_t bytes; /* up to the last that is not zero */
};

/* Measures the column under one predictor, and writes it if `out` is given. */
static struct residuals
code_cells(const struct column *column, enum vpdx_predictor predictor,
	   struct vpdx_bytes *out)
{
	struct vpdx_prediction state = { .predictor = predictor };
	struct residuals total = { 0 };
	size_t bytes = 0;

	for (size_t row = 0; row < column->count; row++) {
		const int64_t value = column->cells[row];
		const int64_t step =
			predictor == VPDX_PREDICT_TIME_STEP
				? vpdx_time_step(column->times_ns, row,
						 column->microseconds)
				: 0;
		uint64_t cell;
		uint64_t zigzag;
		size_t bits;

		if (value == VPD_NONE)
			continue;
		cell = (uint64_t)value;
		zigzag = cell - vpdx_predict(&state, step);
		zigzag = zigzag << 1 ^ (0 - (zigzag >> 63));
		vpdx_learn(&state, cell);

		bits = zigzag ? 64 - (size_t)__builtin_clzll(zigzag) : 0;
		bytes += MAX((bits + 6) / 7, 1);
		total.bits += bits;
		if (zigzag)
			total.bytes = bytes;
		if (out)
			vpdx_put_varint(out, zigzag);
	}
	return total;
}

static void
put_presence(struct vpdx_bytes *bytes, const struct column *column)
{
	const size_t size = (column->count + 7) / 8;
	uint8_t *bitmap = memset(vpdx_reserve(bytes, size), 0, size);

	for (size_t row = 0; row < column->count; row++) {
		if (column->cells[row] != VPD_NONE)
			bitmap[row / 8] |= (uint8_t)(1U << row % 8);
	}
	bytes->size += size;
}

/* Divides once for all passes: a Cortex-A9 has no instruction for it. */
static bool
to_microseconds(const int64_t *cells, size_t count, int64_t *cells_us)
{
	for (size_t row = 0; row < count; row++) {
		const int64_t cell = cells[row];

		if (cell == VPD_NONE || cell == 0) {
			cells_us[row] = cell;
			continue;
		}
		cells_us[row] = cell / NS_PER_US;
		if (cells_us[row] * NS_PER_US != cell)
			return false;
	}
	return true;
}

void
vpdx_put_column(struct vpdx_bytes *bytes, const int64_t *cells, size_t count,
		const int64_t *times_ns, bool text)
{
	int64_t *cells_us = xreallocarray(NULL, count, sizeof(*cells_us));
	const bool microseconds =
		!text && to_microseconds(cells, count, cells_us);
	const struct column column = { microseconds ? cells_us : cells, count,
				       times_ns, microseconds };
	enum vpdx_predictor chosen = VPDX_PREDICT_ZERO;
	struct residuals best = { SIZE_MAX, 0 };
	bool gaps = false;
	size_t end;

	for (size_t row = 0; row < count && !gaps; row++)
		gaps = cells[row] == VPD_NONE;
	for (enum vpdx_predictor predictor = VPDX_PREDICT_ZERO;
	     predictor <= VPDX_PREDICT_TIME_STEP && best.bits > 16;
	     predictor++) {
		const struct residuals cost =
			code_cells(&column, predictor, NULL);

		if (cost.bits < best.bits) {
			best = cost;
			chosen = predictor;
		}
	}

	vpdx_put_varint(
		bytes,
		chosen | (gaps ? VPDX_CODING_GAPS : 0) |
			(text ? VPDX_CODING_TEXT : 0) |
			(column.microseconds ? VPDX_CODING_MICROSECONDS : 0));
	vpdx_put_varint(bytes, (gaps ? (count + 7) / 8 : 0) + best.bytes);
	if (gaps)
		put_presence(bytes, &column);
	end = bytes->size + best.bytes;
	code_cells(&column, chosen, bytes);
	bytes->size = end;
	free(cells_us);
}
