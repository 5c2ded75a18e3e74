/* SPDX-License-Identifier: MIT */
/* What the reader should know about one surface. */
#include <math.h>

#include "report/prose/prose.h"
#include "report/prose/timer.h"

void
words_add_beat(struct words *words, const struct traits *traits)
{
	const double apart_hz = fabs(traits->timer_hz - traits->display_hz);

	words_add(
		words,
		"The application's own %.2f Hz timer beats against the %.2f Hz display: ",
		traits->timer_hz, traits->display_hz);
	if (traits->timer_hz > traits->display_hz)
		words_add(words, "one frame in %.0f is never shown",
			  traits->timer_hz / apart_hz);
	else
		words_add(words, "one vblank in %.0f has no new frame",
			  traits->display_hz / apart_hz);
	words_add(words, ", once every %.3g s.", 1 / apart_hz);
}

void
words_add_recurrence(struct words *words, const struct traits *traits)
{
	words_add(
		words,
		"The '%s' stalls recur every %.2f s: look for a timer with that period.",
		causes[traits->recurring_cause].name, traits->recurrence_s);
}

static void
add_refresh_notes(const struct surface_analysis *surface, struct notes *notes)
{
	const struct traits *traits = &surface->traits;

	if (!isnan(traits->other_refresh_hz))
		notes_add(
			notes,
			"The data cannot tell a %.2f Hz display from one of %.2f Hz. If you know the rate, give it with --refresh.",
			surface->refresh_hz, traits->other_refresh_hz);
	if (!isnan(traits->wrong_mode_hz))
		notes_add(
			notes,
			"The display's mode says %.2f Hz, but it really runs at %.2f Hz. Frames are judged against the real rate; to change it, look at the pixel clock.",
			traits->wrong_mode_hz, surface->refresh_hz);
	if (traits->is_sampled)
		notes_add(
			notes,
			"The file holds samples, not every frame, so missed vblanks cannot be counted.");
	else if (traits->weston_timer_ms > 0)
		notes_add(notes, "%s", prose_timer_count(surface).text);
	else if (surface->latency.count && traits->is_composited &&
		 !traits->on_grid)
		notes_add(
			notes,
			"The compositor's display times keep to no vblank grid, as with a headless or nested one, so missed vblanks cannot be counted.");
}

struct notes
prose_surface_notes(const struct surface_analysis *surface)
{
	const struct traits *traits = &surface->traits;
	struct words words = { .length = 0 };
	struct notes notes = { 0 };

	add_refresh_notes(surface, &notes);
	if (traits->too_many_phases)
		notes_add(
			&notes,
			"The pacing changed over %zu times. From there on the run is one phase, and each late frame is a stall.",
			surface->phase_count - 1);
	if (!isnan(traits->timer_hz))
		words_add_beat(&words, traits);
	else if (!isnan(traits->recurrence_s))
		words_add_recurrence(&words, traits);
	if (words.length)
		notes_add(&notes, "%s", words.text);
	if (traits->ignored_interval)
		notes_add(
			&notes,
			"The application asked for swap interval %" PRId64
			", but its frames came faster: this EGL clamps the interval or ignores it.",
			traits->ignored_interval);
	if (traits->lost_stretches)
		notes_add(
			&notes,
			"Frames are missing from the recording in %zu place%s. Nothing is counted across a gap.",
			traits->lost_stretches,
			plural((int64_t)traits->lost_stretches));
	if (surface->discarded_frames > 0)
		notes_add(&notes, "%" PRId64 " frame%s drawn and never shown.",
			  surface->discarded_frames,
			  surface->discarded_frames == 1 ? " was" : "s were");
	return notes;
}
