/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "capture/janitor.h"

/*
 * A tracefs instance of our own, which leaves other users of tracing alone.
 * A small process removes it if ours dies, and the next run removes it if
 * both were killed.
 */
struct trace_instance {
	char *path;
	/*
	 * Each CPU's trace_pipe_raw, which never blocks. The text is not safe:
	 * printing the GPU scheduler's events makes Linux 5.13 to 5.18 WARN.
	 */
	int *pipe_fds;
	size_t pipe_count;
	struct janitor janitor;
};

/** With times from CLOCK_MONOTONIC. On failure errno says why. */
bool trace_instance_init(struct trace_instance *instance, const char *tracefs);

/** The kernel keeps what passes `filter`, if any. On failure errno says why. */
bool trace_instance_enable(const struct trace_instance *instance,
			   const char *system, const char *event,
			   const char *filter);

void trace_instance_finish(struct trace_instance *instance);
