/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/display.h"

/* Display times where none were recorded. The caller finishes the column. */

/** From a framebuffer's pans and waits for vsync. */
struct vpd_column shown_by_calls(const struct display *display);

/** From the swaps alone, by a model of the queue. */
struct vpd_column shown_by_queue(const struct display *display);
