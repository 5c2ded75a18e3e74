/* SPDX-License-Identifier: MIT */
#pragma once

#include <zlib.h>

#include "vpd/recording.h"
#include "vpd/registry.h"

#define VPD_SNIFF_BYTES 8192U

/** A kind of file that can be read. */
struct vpd_format {
	const char *name;
	/* The lowest is asked first: 0 for a magic number, more for text. */
	int order;
	/** Judges the first VPD_SNIFF_BYTES, or the whole of a shorter file. */
	bool (*recognise)(const uint8_t *head, size_t size);
	/**
	 * Fills an empty recording from the start of `file`, which zlib
	 * inflates if it is gzipped. The caller adds the file's name to the
	 * error.
	 */
	bool (*read)(gzFile file, struct vpd_recording *recording,
		     struct vpd_error *error);
};

REGISTRY_DECLARE(vpd_formats, struct vpd_format);
#define VPD_FORMAT(object) REGISTRY_ADD(vpd_formats, struct vpd_format, object)

/** Opens `path`, and finds its format by its content. NULL on failure. */
gzFile vpd_open(const char *path, const struct vpd_format **format,
		struct vpd_error *error);

/**
 * Reads a file of any format into a sorted recording, whose times all lie
 * within VPD_MAX_TIME_NS. NULL on failure.
 */
struct vpd_recording *vpd_load(const char *path, struct vpd_error *error);
