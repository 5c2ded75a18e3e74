/* SPDX-License-Identifier: MIT */
/*
 * Writers and the reader of small rings, racing in one process. Every row must
 * arrive intact and in order, or be counted as dropped. ThreadSanitizer knows
 * memory by its address, so the writers and the reader share one mapping.
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/hook/core/attach.h"
#include "capture/recorder/ring-reader.h"
#include "vpd/util.h"

#define WRITERS 3
#define ROWS 40000
#define BURST_ROWS 300

static struct ring {
	struct ring_header header;
	uint8_t padding[RING_HEADER_BYTES - sizeof(struct ring_header)];
	uint8_t data[RING_MIN_BYTES];
} rings[WRITERS];
static __thread struct ring *own_ring;

bool
attach_process(unsigned int *modes)
{
	*modes = 0;
	return true;
}

bool
attach_greet(void)
{
	return true;
}

void
attach_after_fork(void)
{
}

struct ring_header *
attach_ring(uint32_t *capacity)
{
	*capacity = RING_MIN_BYTES;
	return &own_ring->header;
}

void
attach_release(struct ring_header *header, uint32_t capacity)
{
	(void)header;
	(void)capacity;
}

void
attach_disown(struct ring_header *header, uint32_t capacity)
{
	attach_release(header, capacity);
}

static const char *
text_for(int64_t number)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz";

	return letters + number % (int64_t)sizeof(letters);
}

/* Both halves differ each time, so a torn time cannot pass. */
static int64_t
time_for(uint32_t number)
{
	return (int64_t)number << 32 | number;
}

static void *
write_rows(void *ring)
{
	own_ring = ring;
	for (uint32_t i = 1; i <= ROWS; i++) {
		struct hook_row row;

		hook_set_phase(i, HOOK_PHASE_IN_SWAP, time_for(i));
		hook_row_init(&row, VPD_TABLE_FRAMES, 1, i);
		hook_row_add_text(&row, VPD_NAME, text_for(i));
		hook_emit_row(&row);
		if (i % BURST_ROWS == 0)
			sched_yield();
	}
	return NULL;
}

struct tally {
	struct ring_reader reader;
	int64_t last;
	int64_t rows;
	int64_t dropped;
};

/* False once the ring is closed and empty. */
static bool
read_rows(struct tally *tally)
{
	const bool closed = ring_reader_is_closed(&tally->reader);
	struct ring_phase phase;
	struct hook_row row;

	ring_reader_refresh(&tally->reader);
	while (ring_reader_next(&tally->reader, &row)) {
		if (row.count != 2 || row.cells[0].number <= tally->last ||
		    strcmp(row.cells[1].text, text_for(row.cells[0].number)) !=
			    0)
			errx(1, "the row after %" PRId64 " is wrong",
			     tally->last);
		tally->last = row.cells[0].number;
		tally->rows++;
	}
	tally->dropped += ring_reader_take_dropped(&tally->reader);
	if (ring_reader_phase(&tally->reader, &phase) &&
	    phase.since_ns != time_for(phase.key))
		errx(1, "a phase was torn");
	return !closed;
}

int
main(void)
{
	struct tally tallies[WRITERS];
	pthread_t threads[WRITERS];

	for (size_t i = 0; i < WRITERS; i++) {
		tallies[i] = (struct tally){
			.reader = { .header = &rings[i].header,
				    .capacity = RING_MIN_BYTES },
		};
		pthread_create(&threads[i], NULL, write_rows, &rings[i]);
	}
	for (bool open = true; open; sched_yield()) {
		open = false;
		for (size_t i = 0; i < WRITERS; i++)
			open |= read_rows(&tallies[i]);
	}
	for (size_t i = 0; i < WRITERS; i++) {
		const struct tally *tally = &tallies[i];

		pthread_join(threads[i], NULL);
		printf("%" PRId64 " rows read, %" PRId64 " dropped\n",
		       tally->rows, tally->dropped);
		if (tally->reader.garbled ||
		    tally->rows + tally->dropped != ROWS)
			errx(1, "rows were lost without being counted");
	}
	return 0;
}
