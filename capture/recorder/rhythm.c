/* SPDX-License-Identifier: MIT */
#include "capture/recorder/rhythm.h"

#define SHORTEST_PERIOD_NS (NS_PER_S / 120)
#define SHORTEST_CADENCE_NS (25 * NS_PER_MS)
#define OVERDUE_PERCENT 120

/* A short one of the last few, or the longer of a video's two lengths. */
static int64_t
usual_frame_ns(const struct recorded_stream *surface)
{
	int64_t sorted[RECENT_FRAMES] = { 0 };

	for (size_t i = 0; i < RECENT_FRAMES; i++) {
		size_t at = i;

		for (; at > 0 && sorted[at - 1] > surface->recent_ns[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = surface->recent_ns[i];
	}
	if (sorted[1] > SHORTEST_CADENCE_NS &&
	    sorted[RECENT_FRAMES - 2] <= sorted[1] / 5 * 8)
		return sorted[RECENT_FRAMES - 2];
	return sorted[RECENT_FRAMES / 2] > SHORTEST_CADENCE_NS && sorted[2] > 0
		       ? sorted[2]
		       : sorted[RECENT_FRAMES / 2];
}

static bool
is_rhythm(int64_t usual_ns)
{
	return usual_ns > 0 && usual_ns <= LONGEST_PERIOD_NS;
}

static int64_t
period_of(int64_t usual_ns)
{
	return is_rhythm(usual_ns) ? MAX(usual_ns, SHORTEST_PERIOD_NS)
				   : USUAL_PERIOD_NS;
}

/* A thread that has ended, or gone on to another surface, owes this one none.
 */
static bool
is_awaited(const struct recorded_process *process,
	   const struct recorded_stream *surface)
{
	bool has_ring = false;

	for (size_t i = 0; i < process->ring_count; i++)
		has_ring |= process->rings[i].tid == surface->tid;
	for (size_t i = process->stream_count; has_ring && i-- > 0;) {
		if (process->streams[i].tid == surface->tid &&
		    process->streams[i].last_swap_ns > surface->last_swap_ns)
			return false;
	}
	return has_ring;
}

static void
add_frames(struct ended_frames *frames, const struct new_frames *own,
	   int64_t usual_ns)
{
	if (own->count > frames->count) {
		frames->count = own->count;
		frames->length_ns = own->length_ns;
	}
	frames->longest_ns = MAX(frames->longest_ns, own->longest_ns);
	if (own->count > 0 && !is_rhythm(usual_ns) &&
	    frames->kind != FRAME_LATE)
		frames->kind = FRAME_SPARSE;
	else if (own->longest_ns > period_of(usual_ns) * OVERDUE_PERCENT / 100)
		frames->kind = FRAME_LATE;
}

struct rhythm
rhythm_of(const struct recorded_process *process)
{
	struct rhythm rhythm = { .overdue_ns = INT64_MAX };

	for (size_t i = 0; i < process->stream_count; i++) {
		const struct recorded_stream *surface = &process->streams[i];
		int64_t usual_ns;

		if (surface->last_swap_ns == 0)
			continue;
		usual_ns = usual_frame_ns(surface);
		add_frames(&rhythm.frames, &surface->new_frames, usual_ns);
		if (surface->last_swap_ns > rhythm.last_swap_ns) {
			rhythm.last_swap_ns = surface->last_swap_ns;
			rhythm.period_ns = period_of(usual_ns);
			rhythm.is_sparse = !is_rhythm(usual_ns);
		}
		if (is_awaited(process, surface))
			rhythm.overdue_ns =
				MIN(rhythm.overdue_ns,
				    surface->last_swap_ns +
					    period_of(usual_ns) *
						    OVERDUE_PERCENT / 100);
	}
	rhythm.overdue_ns = MIN(
		rhythm.overdue_ns,
		rhythm.last_swap_ns + rhythm.period_ns * OVERDUE_PERCENT / 100);
	return rhythm;
}
