/* SPDX-License-Identifier: MIT */
#pragma once

#include <glob.h>
#include <limits.h>
#include <stdbool.h>

#include "capture/source.h"

/* What the system sources share. */

#define PROCESS_NAME_BYTES 16

/** glob() below the sysroot, sorted. Always follow it with globfree(). */
void platform_glob(const char *sysroot, const char *pattern, glob_t *paths);

/** Whether the device tree says that this is such an SoC: "fsl,imx6q". */
bool platform_is(const char *sysroot, const char *compatible);

/** Whether this process has process ids of its own, and sees no others. */
bool platform_is_container(const char *sysroot);

/** The device name of etnaviv's 3D core, as "130000.gpu", if there is one. */
bool platform_etnaviv_core(const char *sysroot, char name[NAME_MAX + 1]);

/**
 * The next multiple of the period, so that sources wake together. --interval
 * can lengthen the period, but not shorten it.
 */
int64_t platform_next_tick(const struct source_context *context, int64_t now_ns,
			   int64_t period_ns);
