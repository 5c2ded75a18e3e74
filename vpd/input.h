/* SPDX-License-Identifier: MIT */
#pragma once

#include <zlib.h>

#include "vpd/recording.h"

/* A gzipped file may inflate to this much, or this many times its size. */
#define VPD_FREE_INFLATED_BYTES (16U << 20)
#define VPD_MAX_INFLATION 256

#define VPD_INPUT_BYTES 65536U

/** Reads a file from its start, a piece at a time, within those limits. */
struct vpd_input {
	gzFile file;
	uint8_t bytes[VPD_INPUT_BYTES];
	size_t size;
	uint64_t offset; /* of bytes[0] */
	bool cut;        /* the gzip data ended early */
	bool damaged;    /* the gzip data is; `failed` is set too */
	bool failed;     /* `error` says why */
	struct vpd_error error;
};

/** Rewinds `file`. Release the result with free(). */
struct vpd_input *vpd_input_create(gzFile file);

/** Replaces the bytes by the next ones. False at the end, or on failure. */
bool vpd_input_next(struct vpd_input *input);

/** Marks the recording of a text file that ends early, in this line. */
void vpd_note_cut(struct vpd_recording *recording, uint64_t line);

/** Whether the head of a file holds `text`. */
bool vpd_head_has(const uint8_t *head, size_t size, const char *text);

/** The first byte after any byte order mark and white space, or 0. */
uint8_t vpd_head_first(const uint8_t *head, size_t size);
