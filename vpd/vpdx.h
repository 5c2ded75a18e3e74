/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/format.h"

/* The native file. docs/internals/vpdx.md gives its layout. */

#define VPDX_VERSION 1U
#define VPDX_SIGNATURE_BYTES 8U

extern const uint8_t vpdx_signature[VPDX_SIGNATURE_BYTES];

enum vpdx_block_flag {
	/* The first of a file, so that a reader misses none before it. */
	VPDX_BLOCK_FIRST = 1 << 0,
	/* The last of a whole file. */
	VPDX_BLOCK_LAST = 1 << 1,
};

/** Turns batches of rows into blocks. */
struct vpdx_encoder;

/**
 * With `round_to_us`, times are stored to the microsecond, except those of
 * single GL calls and draws. Without, nothing is lost.
 */
struct vpdx_encoder *vpdx_encoder_create(bool round_to_us);
void vpdx_encoder_destroy(struct vpdx_encoder *encoder);

/** Has vpdx_encode() call `function` after each column, or with NULL, not. */
void vpdx_encoder_call_between_steps(struct vpdx_encoder *encoder,
				     void (*function)(void *data), void *data);

/**
 * Encodes every row of `batch`, as one block unless they need more. The bytes
 * belong to the encoder until its next call. A file is vpdx_signature, then
 * blocks. A first block, and every 32nd, holds all properties and repeats
 * what is not measured.
 */
const uint8_t *vpdx_encode(struct vpdx_encoder *encoder,
			   struct vpd_recording *batch, unsigned int flags,
			   size_t *size);

/**
 * Gives encoded blocks new numbers, from `*next_sequence` on, so that a
 * stretch of a run can be saved as a file of its own.
 */
void vpdx_renumber(uint8_t *blocks, size_t size, uint32_t *next_sequence);

/** Writes a whole file. False with errno set if a write failed. */
bool vpdx_write(struct vpd_recording *recording, FILE *file);

/** Where a block lies, for `vivscope dump`. */
struct vpdx_block_info {
	uint64_t offset;
	uint64_t size;
	uint32_t sequence;
	unsigned int flags;
	bool damaged; /* these bytes hold no whole block */
};

/**
 * Reads as vpd_load() does, and calls `on_block` after each block has been
 * added to `recording`, or each damaged stretch skipped. It may clear the
 * rows.
 */
bool vpdx_read_blocks(gzFile file, struct vpd_recording *recording,
		      void (*on_block)(const struct vpdx_block_info *block,
				       struct vpd_recording *recording,
				       void *data),
		      void *data, struct vpd_error *error);
