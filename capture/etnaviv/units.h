/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/source.h"

/*
 * Which of the 3D core's units work, from the idle register in debugfs. A read
 * does not stop the GPU, but wakes every core and keeps it on for 200 ms.
 */
struct etnaviv_units {
	int fd; /* -1 if there is no polling */
	char heading[64];
	struct vpd_stream *stream;
	unsigned short jitter[3];
	int64_t due_ns;
};

/** `core` is the device's name, such as "130000.gpu". */
void etnaviv_units_init(struct etnaviv_units *units,
			const struct source_context *context,
			struct vpd_stream *stream, int render_fd,
			const char *core);
void etnaviv_units_finish(struct etnaviv_units *units);

enum core_activity {
	CORE_OFF,
	CORE_RESTING, /* on, and to be left to power off */
	CORE_IN_USE,
};

/** Adds a poll if one is due, and returns when the next is. */
int64_t etnaviv_units_poll(struct etnaviv_units *units,
			   enum core_activity activity, int64_t now_ns);

/** The enum vpd_gpu_unit bits in the file's text, or VPD_NONE. */
int64_t etnaviv_units_parse(const char *text, const char *heading);
