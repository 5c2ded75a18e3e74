/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "vpd/error.h"

/* Off-screen GPU work of a known length, through the system's EGL. */

struct known_load {
	char renderer[64];
	unsigned int draws;  /* in a burst */
	int64_t burst_ns;    /* from its flush to its end, at best */
	int64_t overhead_ns; /* the same for a draw of one pixel */
};

/** A stretch of time, and between which bounds the GPU worked in it. */
struct known_spell {
	int64_t start_ns;
	int64_t end_ns;
	int64_t least_busy_ns;
	int64_t most_busy_ns;
};

/** Makes a context, which lasts as long as the process, and sizes a burst. */
bool known_load_init(struct known_load *load, struct vpd_error *error);

/** Runs bursts for about `percent` of `length_ns`. */
struct known_spell known_load_run(struct known_load *load, int percent,
				  int64_t length_ns);
