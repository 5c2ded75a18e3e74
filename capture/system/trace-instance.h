/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "capture/janitor.h"

/*
 * A tracefs instance of our own, which leaves other users of tracing alone.
 * A small process removes it if ours dies, and the next run removes it if
 * both were killed.
 */
struct trace_instance {
	char *path;
	int pipe_fd; /* trace_pipe, which never blocks */
	struct janitor janitor;
};

/** With times from CLOCK_MONOTONIC. On failure errno says why. */
bool trace_instance_init(struct trace_instance *instance, const char *tracefs);

/** On failure errno says why. */
bool trace_instance_enable(const struct trace_instance *instance,
			   const char *system, const char *event);

void trace_instance_finish(struct trace_instance *instance);
