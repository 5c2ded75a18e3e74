/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/galcore/device.h"
#include "capture/source.h"

/* The files of /sys/kernel/debug/gc that can be read with no side effect. */

#define GALCORE_VERSION_TEXT_BYTES 64

/** False if there is no such file, as on 4.6.9, or it holds no version. */
bool galcore_debugfs_version(const char *sysroot,
			     char text[GALCORE_VERSION_TEXT_BYTES],
			     struct galcore_version *version);

/** The time for which the first core is on: an upper bound of its work. */
struct galcore_on_time {
	struct vpd_stream *stream;
	int64_t read_ns;
	int64_t on_ns;
	int64_t total_ns;
};

/** False where the driver does not tell it, or it would always be 100%. */
bool galcore_on_time_init(struct galcore_on_time *meter,
			  struct source_context *context);
void galcore_on_time_sample(struct galcore_on_time *meter, const char *sysroot);
