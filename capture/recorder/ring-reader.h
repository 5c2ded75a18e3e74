/* SPDX-License-Identifier: MIT */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "capture/hook/core/emit.h"
#include "capture/ring.h"

/*
 * The recorder's end of a ring. The application can write anything there at
 * any moment, so each record is copied out before it is checked. One thread
 * reads all rings.
 */

struct ring_reader {
	struct ring_header *header;
	uint32_t capacity;
	uint32_t head; /* as last seen */
	uint32_t tail;
	uint32_t dropped;
	bool garbled; /* bytes were skipped; the caller clears this */
	volatile sig_atomic_t truncated;
};

struct ring_phase {
	enum hook_phase phase;
	uint32_t key;
	int64_t since_ns;
};

/** Maps the ring in `fd`, which stays the caller's. */
bool ring_reader_init(struct ring_reader *reader, int fd, uint32_t capacity);
void ring_reader_finish(struct ring_reader *reader);

/** Looks for new records, and returns how many bytes wait. */
uint32_t ring_reader_refresh(struct ring_reader *reader);

/**
 * The next record up to the last refresh, with RING_PROPERTY as the table of a
 * property. Its texts last until the next call. Only its shape is checked.
 */
bool ring_reader_next(struct ring_reader *reader, struct hook_row *row);

/** How many records the writer has dropped since the last call. */
uint32_t ring_reader_take_dropped(struct ring_reader *reader);

/** Whether nothing can follow the records that the next refresh finds. */
bool ring_reader_is_closed(struct ring_reader *reader);

/** False if the writer has set no phase, or is changing it. */
bool ring_reader_phase(struct ring_reader *reader, struct ring_phase *phase);
