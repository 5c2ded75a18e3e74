/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/vpdx.h"

/* What the .vpdx writer and reader share. docs/internals/vpdx.md explains it.
 */

#define VPDX_MARKER_BYTES 4U
#define VPDX_HEADER_BYTES 34U
#define VPDX_MAX_BLOCK_BYTES (16U << 20) /* stored or inflated */
#define VPDX_MAX_BLOCK_CELLS (4U << 20)
#define VPDX_MAX_SECTION_ROWS 4096U
/* Constant cells cost next to no bytes, so a file's size bounds their number.
 */
#define VPDX_FREE_ROWS (1U << 20)
#define VPDX_MAX_ROWS_PER_BYTE 64U
#define VPDX_MAX_CELLS_PER_BYTE 1024U
#define VPDX_FIRST_OWN_ID 0x1000000U

extern const uint8_t vpdx_marker[VPDX_MARKER_BYTES];

struct vpdx_header {
	uint8_t version;
	uint8_t flags;
	uint32_t sequence;
	uint32_t stored_bytes;
	uint32_t inflated_bytes;
	uint32_t stored_crc;
	int64_t base_ns;
};

enum vpdx_section {
	VPDX_SECTION_TEXT = 1,
	VPDX_SECTION_STREAM = 2,
	VPDX_SECTION_TABLE = 3,
};

/* A cell is stored as its difference from a prediction. */
enum vpdx_predictor {
	VPDX_PREDICT_ZERO = 0,
	VPDX_PREDICT_PREVIOUS = 1,
	VPDX_PREDICT_TREND = 2,
	VPDX_PREDICT_TIME_STEP = 3,
};

enum vpdx_coding {
	VPDX_CODING_PREDICTOR = 3,
	VPDX_CODING_GAPS = 1 << 2,
	VPDX_CODING_MICROSECONDS = 1 << 3,
	VPDX_CODING_TEXT = 1 << 4,
	VPDX_CODING_KNOWN = (1 << 5) - 1,
};

/** Follows one column's present cells. All of its sums wrap at 2^64. */
struct vpdx_prediction {
	enum vpdx_predictor predictor;
	uint64_t previous;
	uint64_t trend;
	bool started;
};

/** `time_step` is this row's TIME minus the last row's, in the cells' unit. */
static inline uint64_t
vpdx_predict(const struct vpdx_prediction *state, int64_t time_step)
{
	switch (state->predictor) {
	case VPDX_PREDICT_PREVIOUS:
		return state->previous;
	case VPDX_PREDICT_TREND:
		return state->previous + state->trend;
	case VPDX_PREDICT_TIME_STEP:
		return (uint64_t)time_step;
	default:
		return 0;
	}
}

static inline void
vpdx_learn(struct vpdx_prediction *state, uint64_t cell)
{
	state->trend = state->started ? cell - state->previous : 0;
	state->previous = cell;
	state->started = true;
}

/** `times_ns` may be NULL. 0 unless this row and the last have a time. */
static inline int64_t
vpdx_time_step(const int64_t *times_ns, size_t row, bool microseconds)
{
	int64_t step_ns;

	if (!times_ns || row == 0 || times_ns[row] == VPD_NONE ||
	    times_ns[row - 1] == VPD_NONE)
		return 0;
	step_ns = (int64_t)((uint64_t)times_ns[row] -
			    (uint64_t)times_ns[row - 1]);
	return microseconds ? step_ns / NS_PER_US : step_ns;
}

void vpdx_header_pack(const struct vpdx_header *header,
		      uint8_t bytes[VPDX_HEADER_BYTES]);

/** False unless the marker and the header's own CRC are right. */
bool vpdx_header_unpack(struct vpdx_header *header,
			const uint8_t bytes[VPDX_HEADER_BYTES]);

struct vpdx_totals {
	uint64_t inflated_bytes;
	uint64_t rows;
	uint64_t cells;
};

/** Adds a block's inflated sections to the recording, and to `totals`. */
bool vpdx_decode(const uint8_t *bytes, const struct vpdx_header *header,
		 struct vpd_recording *recording, struct vpdx_totals *totals,
		 struct vpd_error *error);

struct vpdx_bytes {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

/** Makes room for `size` more bytes, and returns where they start. */
uint8_t *vpdx_reserve(struct vpdx_bytes *bytes, size_t size);
void vpdx_put(struct vpdx_bytes *bytes, const void *data, size_t size);
void vpdx_put_varint(struct vpdx_bytes *bytes, uint64_t value);

/**
 * Appends a column's coding, length and cells. `times_ns` is the section's
 * TIME column, or NULL for that column itself.
 */
void vpdx_put_column(struct vpdx_bytes *bytes, const int64_t *cells,
		     size_t count, const int64_t *times_ns, bool text);
