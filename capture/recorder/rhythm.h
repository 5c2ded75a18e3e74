/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"
#include "capture/recorder/thread-roles.h"

#define USUAL_PERIOD_NS (NS_PER_S / 60)
/* A surface slower than this draws on demand, and has no rhythm to go by. */
#define LONGEST_PERIOD_NS (120 * NS_PER_MS)

/** How a process's frames are coming. */
struct rhythm {
	/* Of the surface that swapped last. */
	int64_t last_swap_ns;
	int64_t period_ns;
	bool is_sparse; /* it draws on demand, or has only just begun */
	/* From when some thread's next frame is overdue. */
	int64_t overdue_ns;
	struct ended_frames frames;
};

struct rhythm rhythm_of(const struct recorded_process *process);
