/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/stacks/copies.h"
#include "report/stacks/frame.h"

/* Turns stack copies into functions. The board finds the innermost alone. */

#define MAX_STACK_FRAMES 256U

struct unwinder;

/** Both outlive the result, which owns the texts of every frame. */
struct unwinder *unwinder_create(const struct copies *copies,
				 const struct sysroots *sysroots);
void unwinder_destroy(struct unwinder *unwinder);

/**
 * Returns how many frames it gave, the innermost first; at least one. They have
 * no ids yet, and their texts may hold any bytes.
 */
size_t unwinder_run(struct unwinder *unwinder, const struct copied_stack *stack,
		    struct stack_frame frames[MAX_STACK_FRAMES]);
