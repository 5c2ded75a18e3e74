/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/output.h"

/** Does all disk work on a thread of its own, so a slow disk stalls no ring. */
struct writer;

struct writer_status {
	uint64_t losses; /* pieces that were refused or could not be written */
	struct vpd_error last_error;
};

/** Appends each piece to `output`, which it takes over. NULL on failure. */
struct writer *writer_create_appending(struct output *output);

/**
 * Makes each piece a file of its own at `path`, moving the one before aside.
 * Unless `max_bytes` is 0, the oldest saves of that name go to stay within it.
 */
struct writer *writer_create_saving(const char *path, uint64_t max_bytes);

/** Sends each piece into `fd` as a message of link.h, for the PC's writer. */
struct writer *writer_create_relaying(const char *path, int fd);

/**
 * Queues a copy of some blocks. When too much waits already, they are lost
 * unless they are the last.
 */
void writer_submit(struct writer *writer, const uint8_t *blocks, size_t size,
		   bool is_last);

void writer_get_status(struct writer *writer, struct writer_status *status);

/**
 * Waits until everything is on the medium. Returns the descriptor of the file
 * that the last piece went to, or -1 if there is none to read back.
 */
int writer_destroy(struct writer *writer, struct writer_status *status);
