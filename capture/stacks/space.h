/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/stacks/perf.h"

/*
 * A process's address space. It tells a stack's pointers from its data, and so
 * is the one way by which a stack gets into a recording.
 */

struct space;

/** What the spaces of one recording share. Start it zeroed. */
struct stack_book {
	struct vpd_recording *batch;
	int64_t space_count;
	int64_t stack_count;
	/* Raise it to have every stack and module written again when used. */
	uint32_t edition;
};

struct space *space_create(struct stack_book *book, pid_t pid);
void space_destroy(struct space *space);

/** The process has mapped code since its mappings were read. */
void space_outdate(struct space *space);

/** Reads outdated mappings. Call it while the process is sure to be there. */
void space_refresh(struct space *space, int64_t now_ns);

/** Does one piece of what a stack needs first. True once there is none left. */
bool space_prepare(struct space *space, const struct raw_stack *stack,
		   int64_t now_ns);

/** Adds the stack without its data, and its modules. Returns its number. */
int64_t space_add_stack(struct space *space, const struct raw_stack *stack);
