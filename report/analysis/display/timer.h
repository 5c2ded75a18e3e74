/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/display.h"

/*
 * Weston's fbdev and headless back ends know no vblank. They end each frame on
 * a timer, which Weston takes for one, and so waits before the next repaint:
 *
 *   |repaint|---- timer: 16 ms ----|- 16.7 ms less repaint-window -|repaint|
 */

/** From the log or the back end's name. 0 if neither tells of a timer. */
double timer_known_ms(const struct frames *frames);

/** Whether it draws to a real display all the same. */
bool timer_has_display(const struct frames *frames);

/** Whether Weston sent feedback, and did not call its times vblanks. */
bool timer_is_suspected(const struct frames *frames);

/** The timer's length for this surface's mode. */
double timer_usual_ms(const struct frames *frames);

/** The length of a cycle if every one showed a frame of these, else NAN. */
double timer_cycle_ms(const struct display *display, size_t first_row,
		      size_t end_row);
