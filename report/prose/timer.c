/* SPDX-License-Identifier: MIT */
/* A Weston that ends its frames on a timer, and not at vblanks. */
#include <math.h>

#include "report/prose/prose.h"
#include "report/prose/timer.h"

/* A cycle with less than this beside its timer holds no wait worth cutting. */
#define LIFTED_MS 3.0
#define TIMER_AT_60_HZ_MS 16.0

void
words_add_timer_limit(struct words *words, const struct traits *traits,
		      double cycle_ms)
{
	words_add(
		words,
		"Weston's timer is the limit: it waits %.0f ms after each repaint instead of for a vblank, and so repaints only every %.1f ms",
		traits->weston_timer_ms, cycle_ms);
}

/* Weston waits 1 ms before a repaint, however wide its window: 1000 / 17. */
const char *
prose_timer_advice(const struct traits *traits)
{
	if (traits->weston_cycle_ms < traits->weston_timer_ms + LIFTED_MS)
		return "No repaint-window lifts that further; Weston's DRM back end follows the vblanks.";
	return traits->weston_timer_ms == TIMER_AT_60_HZ_MS
		       ? "Set repaint-window=16 under [core] in weston.ini, which lifts the limit to at most 58.8 fps."
		       : "Set repaint-window under [core] in weston.ini to the display's period in whole milliseconds, which cuts all but 1 ms of Weston's own wait.";
}

struct words
prose_timer_count(const struct surface_analysis *surface)
{
	struct words words = { .length = 0 };

	if (surface->missed_vblanks == VPD_NONE)
		words_add(
			&words,
			"Weston's display times come from a timer and are no vblanks, so missed vblanks are not measured. If there is a display, give its rate with --refresh.");
	else
		words_add(
			&words,
			"Weston's display times come from a timer and are no vblanks, so misses are the vblanks of a %.2f Hz display that were left with no frame.",
			surface->refresh_hz);
	return words;
}

struct words
prose_timer_remarks(const struct surface_analysis *surface)
{
	const struct traits *traits = &surface->traits;
	const struct verdict *verdict = &surface->verdict;
	struct words words = { .length = 0 };

	if (!isnan(traits->weston_cycle_ms) &&
	    (verdict->kind != VERDICT_SLOW_PHASE ||
	     verdict->cause != CAUSE_COMPOSITOR)) {
		words_add(&words, "Apart from that, ");
		words_add_timer_limit(&words, traits, traits->weston_cycle_ms);
		words_add(&words, ". %s ", prose_timer_advice(traits));
	}
	words_add(&words, "%s", prose_timer_count(surface).text);
	return words;
}
