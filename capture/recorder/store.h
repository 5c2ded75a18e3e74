/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/writer.h"
#include "vpd/vpdx.h"

/*
 * Where batches go: to one growing file, or, for the flight recorder, to a
 * bounded history from which files are saved on demand.
 */

#define STORE_MIN_BYTES (16U << 10)

struct store_options {
	const char *path;
	int64_t last_ns;    /* the length of the history; 0 for one file */
	uint64_t max_bytes; /* 0 for no limit */
	int relay_fd;       /* towards the PC, which has the files; else 0 */
};

struct held_blocks;

struct store {
	struct store_options options;
	struct output output;
	struct writer *writer;
	struct vpdx_encoder *encoder;
	uint32_t next_sequence;
	uint64_t bytes;       /* in the file or the history */
	size_t ended_streams; /* in the history */
	bool full;            /* the file has been ended at its limit */
	uint64_t known_losses;
	int64_t loss_noted_ns;
	struct held_blocks *oldest;
	int64_t drawn_ns; /* the end of the newest blocks that hold a frame */
	int64_t forgotten_ns; /* the end of the newest that were let go */
	int64_t squeezed_ns; /* the same, of those that went for want of room */
};

/** Opens or checks the file, and starts no thread. */
bool store_init(struct store *store, const struct store_options *options,
		struct vpd_error *error);

/** Takes back store_init(), for a recording that never began. */
void store_undo(struct store *store);

bool store_start(struct store *store);

/** Takes the rows of `batch`, and clears them. */
void store_add(struct store *store, struct vpd_recording *batch,
	       int64_t now_ns);

/** Flight recorder: adds `batch`, and saves the history as a whole file. */
void store_save(struct store *store, struct vpd_recording *batch,
		const char *reason, int64_t now_ns);

/** Adds the last rows, ends the file, and closes. */
int store_finish(struct store *store, struct vpd_recording *batch,
		 const char *reason, int64_t now_ns,
		 struct writer_status *status);

/** Takes back store_start(), and returns as writer_destroy() does. */
int store_close(struct store *store, struct writer_status *status);
