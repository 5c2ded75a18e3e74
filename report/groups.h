/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/prose/prose.h"
#include "report/stacks/culprits.h"

/** A surface's stalls with one culprit, or its slow phases with one. */
struct stall_group {
	enum cause cause;
	char owner[NAME_BYTES];        /* empty for the render thread */
	const struct culprit *culprit; /* NULL where no stack names the code */
	size_t count;
	int64_t missed;
	double length_ms;            /* of its stalls */
	const struct stall *worst;   /* of stalls */
	const struct phase *slowest; /* of phases */
};

/** "cpu", or "gpu-contention by player". */
struct words culprit_name(const struct stall_group *group);

/** Across runs, whose code may have changed, only cause and owner count. */
bool same_culprit(const struct stall_group *a, const struct stall_group *b);

/** Costliest first. The caller frees them. */
struct stall_group *group_stalls(const struct surface_analysis *surface,
				 size_t *count);
