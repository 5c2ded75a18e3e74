/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"
#include "vpd/registry.h"

/*
 * A source reads the GPU, the display or the kernel from the recorder's
 * process. `record`, `top` and `doctor` all run the same ones. A source that
 * is missing or fails says so with vpd_recording_not_measured(), and never
 * ends a recording.
 */

struct source_options {
	int64_t interval_ns;    /* --interval; 0 for each source's default */
	bool passive;           /* --passive: never stop the GPU */
	bool counters;          /* --counters */
	bool unit_loads;        /* read them even if that wakes the GPU */
	const char *bus_master; /* --bus-master, or NULL */
	int64_t ddr_peak_bytes_per_s; /* --ddr-peak, or 0 */
};

struct source_context {
	struct source_options options;
	/*
	 * Rows go here. Its streams and tables live as long as the source; its
	 * rows, columns and texts are cleared between calls.
	 */
	struct vpd_recording *batch;
	/* Put before every /sys and /proc path: "", or $VIVSCOPE_SYSROOT. */
	const char *sysroot;
	/* When a recorded surface last swapped; 0 if none has yet. */
	int64_t last_frame_ns;
	/* No application is hooked: `record --system`, `top` and `doctor`. */
	bool system_wide;
};

#define SOURCE_NEVER INT64_MAX

struct source {
	const char *name;    /* "drm-vblank" */
	const char *purpose; /* "display times", for `doctor` */
	/** Returns the source's state, or NULL if it cannot measure here. */
	void *(*open)(struct source_context *context);
	/**
	 * Takes a reading, and returns when to be called next. The first call
	 * comes at once. It must not sleep for long: other sources wait.
	 */
	int64_t (*sample)(void *state, struct source_context *context,
			  int64_t now_ns);
	/** Optional: a descriptor that calls for a sample when readable. */
	int (*descriptor)(const void *state);
	/** Adds any last rows, and restores whatever was changed. */
	void (*close)(void *state, struct source_context *context);
};

REGISTRY_DECLARE(capture_sources, struct source);
#define CAPTURE_SOURCE(object)                                                 \
	REGISTRY_ADD(capture_sources, struct source, object)
