/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** What a DRM driver says in /proc/PID/fdinfo about one open of its device. */
struct drm_usage {
	int64_t client_id;    /* shared by duplicated descriptors */
	int64_t engine_ns;    /* on the 3D engine so far, or VPD_NONE */
	int64_t memory_bytes; /* or VPD_NONE */
};

/** False if the text has no client id. */
bool drm_usage_parse(const char *text, struct drm_usage *usage);
