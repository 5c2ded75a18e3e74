/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/source.h"

/** Runs the sources on a thread of their own, so a slow one stalls no ring. */
struct source_thread;

/** Opens the sources, and samples none yet. */
struct source_thread *source_thread_create(const struct source_options *options,
					   bool system_wide);
bool source_thread_start(struct source_thread *thread);

/** Publishes when a recorded surface last swapped. */
void source_thread_set_last_frame(struct source_thread *thread,
				  int64_t time_ns);

/** Moves the rows handed over so far to `batch`. Never waits for a source. */
void source_thread_collect(struct source_thread *thread,
			   struct vpd_recording *batch);

/** Closes the sources, and moves their last rows to `batch`. */
void source_thread_destroy(struct source_thread *thread,
			   struct vpd_recording *batch);
