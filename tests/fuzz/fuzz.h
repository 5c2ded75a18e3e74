/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/recording.h"

/* Each tests/fuzz/fuzz-NAME.c defines this, and becomes the target NAME. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/** The path of a file in memory that holds these bytes, until the next call. */
const char *fuzz_file(const uint8_t *bytes, size_t size);

/**
 * The bytes as vpd_load() reads them, or NULL. With a `format`, bytes that
 * look like another one are left to that format's target.
 */
struct vpd_recording *fuzz_load(const char *format, const uint8_t *bytes,
				size_t size);

/** A stream that keeps nothing. */
FILE *fuzz_sink(void);
