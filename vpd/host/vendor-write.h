/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/host/vendor/tags.h"
#include "vpd/recording.h"

/**
 * Writes one surface in the vendor's layout, with what that generation has a
 * tag for. `cycles_shifted` says that gpu_total_cycles holds the idle count, as
 * old drivers have it on a GC2000. Errors of writing stay in `file`.
 */
void vendor_write(const struct vpd_recording *recording,
		  const struct vpd_stream *surface,
		  enum vendor_generation generation, bool cycles_shifted,
		  FILE *file);
