/* SPDX-License-Identifier: MIT */
#pragma once

/* Why a frame missed the display. The names are part of the JSON. */
enum cause {
	CAUSE_NONE,
	CAUSE_CPU,
	CAUSE_BLOCKED,
	CAUSE_PREEMPTED,
	CAUSE_CPU_CLOCK,
	CAUSE_GPU_WAKEUP,
	CAUSE_SHADER_COMPILE,
	CAUSE_UPLOAD,
	CAUSE_GPU_SYNC,
	CAUSE_GPU,
	CAUSE_GPU_CONTENTION,
	CAUSE_SERIALISED,
	CAUSE_COMPOSITOR,
	CAUSE_THERMAL,
	CAUSE_BANDWIDTH,
	CAUSE_PACED,
	CAUSE_UNKNOWN,
	CAUSE_COUNT,
};

struct cause_info {
	const char *name;    /* "shader-compile" */
	const char *meaning; /* one line, lower case, no full stop */
	const char *advice;  /* what to try first on any stack */
};

extern const struct cause_info causes[CAUSE_COUNT];
