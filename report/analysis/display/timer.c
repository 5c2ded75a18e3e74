/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/timer.h"

#include <math.h>
#include <string.h>

static bool
has_backend(const struct frames *frames, const char *name)
{
	return strcmp(vpd_stream_get(frames->stream, VPD_KEY_WESTON_BACKEND,
				     ""),
		      name) == 0;
}

static double
mode_period_ms(const struct frames *frames)
{
	return MS_PER_S /
	       (isnan(frames->claimed_hz) ? NOMINAL_HZ : frames->claimed_hz);
}

double
timer_usual_ms(const struct frames *frames)
{
	return floor(mode_period_ms(frames));
}

bool
timer_has_display(const struct frames *frames)
{
	return has_backend(frames, "fbdev");
}

double
timer_known_ms(const struct frames *frames)
{
	const double logged_ms =
		vpd_stream_number(frames->stream, VPD_KEY_WESTON_TIMER_MS, 0);

	if (logged_ms >= 1 && logged_ms <= MS_PER_S)
		return logged_ms;
	return timer_has_display(frames) || has_backend(frames, "headless")
		       ? timer_usual_ms(frames)
		       : 0;
}

bool
timer_is_suspected(const struct frames *frames)
{
	return frames->has_feedback && !frames->presented_on_vsync &&
	       !has_backend(frames, "wayland") &&
	       strcmp(vpd_stream_get(frames->stream, VPD_KEY_COMPOSITOR, ""),
		      "weston") == 0;
}

/* The limit is the compositor's if each frame was there before the last ended.
 */
static double
cycle_of_client_ms(const struct display *display, size_t first_row,
		   size_t end_row)
{
	const struct vpd_column *presented = &display->frames.presented;
	/* A frame callback comes as the timer starts. */
	const int64_t lead_ns =
		display->frames.is_client
			? ns_from_ms(display->refresh.weston_timer_ms)
			: 0;
	double cycles_ms[HABIT_FRAMES];
	int64_t last_ns = VPD_NONE;
	size_t count = 0;
	size_t in_time = 0;

	for (size_t row = first_row + (end_row - first_row) / 4;
	     row < end_row && count < HABIT_FRAMES; row++) {
		const int64_t shown_ns = vpd_column_get(presented, row);

		if (display->gaps.flags[row] & FRAME_DISCARDED)
			continue;
		if (shown_ns != VPD_NONE && last_ns != VPD_NONE &&
		    frame_is_active(display, row)) {
			cycles_ms[count++] = between_ms(last_ns, shown_ns);
			in_time += frame_handover_ns(display, row) <
				   last_ns + lead_ns;
		}
		last_ns = shown_ns;
	}
	return count >= GRID_INTERVALS &&
			       (double)in_time >=
				       TIMER_FIT_SHARE * (double)count
		       ? stats_quantile(cycles_ms, count, 0.5)
		       : NAN;
}

/* With no display times, a cycle can be told only by its length. */
static double
cycle_of_screen_ms(const struct display *display, size_t first_row,
		   size_t end_row)
{
	const double cycle_ms =
		frames_typical_ms(display, first_row, end_row, 0.5);
	const double longest_ms =
		display->refresh.weston_timer_ms +
		floor(mode_period_ms(&display->frames) - WESTON_WINDOW_MS) +
		WESTON_REPAINT_MS;

	return cycle_ms <= longest_ms ? cycle_ms : NAN;
}

double
timer_cycle_ms(const struct display *display, size_t first_row, size_t end_row)
{
	double cycle_ms;

	if (display->refresh.weston_timer_ms <= 0)
		return NAN;
	cycle_ms = display->frames.presented.count
			   ? cycle_of_client_ms(display, first_row, end_row)
			   : cycle_of_screen_ms(display, first_row, end_row);
	return cycle_ms > (1 + STANDARD_TOLERANCE_SHARE) *
				       frame_budget_ms(display, first_row)
		       ? cycle_ms
		       : NAN;
}
