/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "capture/ring.h"

/* How a process finds its recorder. These calls may change errno. */

/** Reads the environment. False if this process is never to be recorded. */
bool attach_process(unsigned int *modes);

/** False if no recorder listens. */
bool attach_greet(void);

/** Whether the one that was greeted has ended, or given way to another. */
bool attach_recorder_is_gone(void);
void attach_forget_recorder(void);

/** In the child of a fork, which the recorder must see as a new process. */
void attach_after_fork(void);

/** Maps a new ring and hands it to the recorder. NULL on failure. */
struct ring_header *attach_ring(uint32_t *capacity);

void attach_release(struct ring_header *header, uint32_t capacity);

/** Puts private memory in the place of a ring that is still being written. */
void attach_disown(struct ring_header *header, uint32_t capacity);

/**
 * Whether the programs that this process starts, and theirs, look for no
 * recorder. The kernel hands that down, whatever their environment.
 */
void attach_bar_descendants(bool is_barred);
