/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"

/** Follows the commits and repaints of a Weston timeline to the display. */
struct weston_timeline;

struct weston_event {
	const char *name;
	int64_t time_ns;
	int64_t vblank_ns; /* or VPD_NONE */
	uint32_t surface;  /* ids, or 0 */
	uint32_t output;
};

struct weston_timeline *weston_timeline_create(struct vpd_recording *recording);
void weston_timeline_destroy(struct weston_timeline *timeline);

/* These two return false past the limit of surfaces and outputs. */

/** `label` is a surface's description or an output's name, or NULL. */
bool weston_timeline_define(struct weston_timeline *timeline, uint32_t id,
			    const char *label);
bool weston_timeline_add(struct weston_timeline *timeline,
			 const struct weston_event *event);
