/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/source.h"

/** Runs every source that works here, on the caller's thread. */
struct source_runner;

/**
 * Opens the sources. `context` needs its batch and must outlive the runner; a
 * NULL sysroot is filled in from the environment.
 */
struct source_runner *source_runner_create(struct source_context *context);

/** Closes the sources, which may add last rows. */
void source_runner_destroy(struct source_runner *runner);

/** Whether this entry of `capture_sources` could be opened. */
bool source_runner_has(const struct source_runner *runner,
		       const struct source *source);

/**
 * Samples each source as it falls due, until `until_ns`. Returns false early
 * if a signal is caught or `stop_fd` (-1 for none) becomes readable.
 */
bool source_runner_run(struct source_runner *runner, int64_t until_ns,
		       int stop_fd);

/** The first half of one round: sleeps until a source is due. */
bool source_runner_wait(struct source_runner *runner, int64_t until_ns,
			int stop_fd);

/** The second half. Returns the time of the last sample. */
int64_t source_runner_sample(struct source_runner *runner);

/** "", or $VIVSCOPE_SYSROOT. */
const char *source_sysroot(void);
