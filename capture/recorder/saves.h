/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* Every save of every release ends with a note that starts so. */
#define SAVE_NOTE "The flight recorder saved this because "
/* Room for the signature, and for a last block with a note or two. */
#define ENDING_BYTES 1024U

/**
 * Deletes the oldest saves that were moved aside from `path`, whichever run
 * made them, until all of that name and `coming_bytes` fit in `max_bytes`.
 * Other files, and ordinary recordings, are neither counted nor touched.
 */
void saves_make_room(const char *path, uint64_t coming_bytes,
		     uint64_t max_bytes);
