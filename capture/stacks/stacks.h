/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "capture/stacks/stretches.h"
#include "vpd/recording.h"

/*
 * Samples the frame threads all the time, since a frame is not known to be late
 * while it computes. Samples wait in memory for a moment. Those in a late
 * stretch are then kept, with a few ordinary frames to compare them with.
 */

#define STACKS_MAX_THREADS 16U

struct stacks;

/**
 * NULL if the kernel gives no samples; `batch` then says why. The others take
 * NULL too. With `forgetful`, no block of rows relies on an earlier one.
 */
struct stacks *stacks_create(struct vpd_recording *batch, bool forgetful);
void stacks_destroy(struct stacks *stacks);

/** Samples this thread, until a few seconds pass without this call. */
void stacks_follow(struct stacks *stacks, pid_t pid, pid_t tid, int64_t now_ns);

/** Keeps the samples of this piece, which must have begun lately. */
void stacks_keep(struct stacks *stacks, const struct late_piece *piece);

/**
 * Call it every few tens of milliseconds. `frames` have been drawn in all.
 * Unless `may_store`, the wanted samples wait, for as long as memory allows.
 */
void stacks_run(struct stacks *stacks, uint64_t frames, int64_t last_frame_ns,
		bool may_store, int64_t now_ns);

/** Adds every sample that is known to be wanted, before a file is ended. */
void stacks_hurry(struct stacks *stacks, int64_t now_ns);

/** The batch's rows have been taken away. */
void stacks_start_block(struct stacks *stacks);
