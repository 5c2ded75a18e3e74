/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/stacks/frame.h"

/*
 * The code behind each stall and slow phase. This stage comes after the
 * analysis, and unlike it reads files: the programs and their debug files.
 * Every text is printable. Each function takes NULL for "no stacks".
 */

enum known_work {
	KNOWN_NONE,
#define KNOWN(id, ...) KNOWN_##id,
#include "report/stacks/known.def"
#undef KNOWN
	KNOWN_COUNT,
};

struct blamed_code {
	struct call_stack stack; /* from the innermost function that grew */
	/* The application's innermost; else `known`; else the innermost named.
	 */
	const struct stack_frame *lead;
	const struct stack_frame *known; /* that shows the `work`, or NULL */
	enum known_work work;
	bool is_module; /* only the lead's module grew, and no one function */
	double ms;      /* in the stall, or in each frame of the phase */
};

/** The stalls and slow phases of one surface that have the same code. */
struct culprit {
	enum cause cause;
	struct blamed_code code;         /* of the worst */
	const struct stall *worst_stall; /* or NULL */
	const struct phase *worst_phase; /* or NULL */
	size_t stall_count;
	int64_t missed;
	double stall_ms; /* the mean of its stalls' `code.ms` */
};

struct culprit_list {
	const struct culprit *list; /* the costliest first */
	size_t count;
};

/** NULL if the recording has no stacks. `analysis` outlives the result. */
struct culprits *culprits_create(const struct analysis *analysis,
				 const struct sysroots *sysroots);
void culprits_destroy(struct culprits *culprits);

struct culprit_list surface_culprits(const struct surface_analysis *surface);

/** NULL where the samples do not tell, as for a cause outside the application.
 */
const struct blamed_code *stall_code(const struct surface_analysis *surface,
				     const struct stall *stall);
const struct blamed_code *phase_code(const struct surface_analysis *surface,
				     const struct phase *phase);
const struct culprit *culprit_of(const struct surface_analysis *surface,
				 enum cause cause,
				 const struct blamed_code *code);

/** Modules on a blamed stack for which this PC lacks a file. */
struct missing_files {
	const struct stack_frame **frames; /* one of each module */
	size_t count;
	size_t garbled_stacks;
};

struct missing_files culprits_missing(const struct culprits *culprits);

/** Calls `take` with each sample of a surface's blamed threads, as profile.h.
 */
void surface_each_stack(const struct surface_analysis *surface,
			void (*take)(void *data, const struct call_stack *stack,
				     double late_ms, double usual_ms),
			void *data);

/** The stack that VPD_TABLE_STACK_SAMPLES calls `number`, or NULL. */
const struct call_stack *culprits_stack(struct culprits *culprits,
					int64_t number);
