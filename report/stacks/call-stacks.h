/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/stacks/unwind.h"

/** A recording's stacks, each unwound when it is first asked for. */
struct call_stacks {
	struct copies copies;
	struct unwinder *unwinder;
	struct call_stack *unwound; /* as the copies */
	struct copied_stack *scratch;
	void *frames; /* trees, in which each is kept once */
	void *names;
	uint32_t id_count;
	size_t garbled_count;
};

/** Both outlive `stacks`, which must not be moved. */
void call_stacks_init(struct call_stacks *stacks,
		      const struct vpd_recording *recording,
		      const struct sysroots *sysroots);
void call_stacks_finish(struct call_stacks *stacks);

/** Its texts are printable. NULL if the recording has lost that copy. */
const struct call_stack *call_stacks_get(struct call_stacks *stacks,
					 int64_t number);
