/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/display.h"

/**
 * With no hook, an event loop may be waiting for the frame's own flip, timer or
 * compositor. Returns from when a rest in this frame is none of those, or
 * VPD_NONE if the recording cannot tell.
 */
int64_t watched_rest_from_ns(const struct display *display, size_t row);
