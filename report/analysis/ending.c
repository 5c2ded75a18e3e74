/* SPDX-License-Identifier: MIT */
/* A recording that ends inside a freeze has no frame to show for it. */
#include "report/analysis/system/threads.h"

#define STUCK_MS 1000.0

/* The last event of this kind whose column `id` holds `value`, or -1. */
static ptrdiff_t
last_event(const struct vpd_table *events, enum vpd_event kind, uint32_t id,
	   int64_t value)
{
	const struct vpd_column *kinds = vpd_table_column(events, VPD_KIND);
	const struct vpd_column *values = vpd_table_column(events, id);
	ptrdiff_t row = (ptrdiff_t)vpd_table_rows(events) - 1;

	while (row >= 0 && (vpd_column_get(kinds, (size_t)row) != kind ||
			    vpd_column_get(values, (size_t)row) != value))
		row--;
	return row;
}

static bool
ended_in_swap(const struct surface_analysis *surface,
	      const struct vpd_table *events, struct words *words)
{
	const ptrdiff_t row = last_event(events, VPD_EVENT_HUNG_SWAP,
					 VPD_STREAM, surface->stream->id);
	const size_t last_row = surface->frames->row_count - 1;
	int64_t frame;

	if (row < 0 || vpd_table_get(events, VPD_TIME, (size_t)row) <=
			       frame_end_ns(surface, last_row))
		return false;
	frame = vpd_table_get(events, VPD_FRAME, (size_t)row);
	if (frame != VPD_NONE &&
	    frame <= surface_frame_number(surface, last_row))
		return false;
	words_add(
		words,
		"The swap after frame %" PRId64
		", at %.1f s, never returned: it had lasted %.1f s when last seen. "
		"A hidden window does that, and so does a hung GPU, so look in the kernel log.",
		surface_frame_number(surface, last_row),
		system_seconds(surface->model->system,
			       frame_end_ns(surface, last_row)),
		length_ms(vpd_table_column(events, VPD_ELAPSED), (size_t)row) /
			MS_PER_S);
	return true;
}

/* A process that closed this surface and draws on another is not frozen. */
static bool
process_drew_later(const struct surface_analysis *surface, int64_t time_ns)
{
	const struct vpd_recording *recording =
		surface->model->system->recording;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_table *frames = vpd_stream_table(
			recording->streams[i], VPD_TABLE_FRAMES);

		if (frames &&
		    vpd_table_get(frames, VPD_TIME, frames->row_count - 1) >
			    time_ns &&
		    vpd_stream_number(recording->streams[i], VPD_KEY_PID, -1) ==
			    (double)surface->pid)
			return true;
	}
	return false;
}

enum cause
surface_ended_stuck(const struct surface_analysis *surface, struct words *words)
{
	const struct system_model *system = surface->model->system;
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(system->recording), VPD_TABLE_EVENTS);
	const ptrdiff_t exit_row =
		last_event(events, VPD_EVENT_EXIT, VPD_PID, surface->pid);
	const size_t row = surface->frames->row_count - 1;
	const struct thread_view *feeder;
	struct threads_view threads;

	if (ended_in_swap(surface, events, words))
		return CAUSE_UNKNOWN;
	if (exit_row >= 0 &&
	    vpd_table_get(events, VPD_COUNT, (size_t)exit_row) <= 0)
		return CAUSE_NONE;

	threads_between(surface, row, frame_end_ns(surface, row),
			system->analysis->end_ns + 1, &threads);
	feeder = threads.main.samples && threads.render.state == VPD_THREAD_LOCK
			 ? &threads.main
			 : &threads.render;
	/* A timer or a lock may be how this program waits for its next job. */
	if (feeder->held_ms < MAX(STUCK_MS, threads.sampled_ms / 2) ||
	    feeder->held_state == VPD_THREAD_STOPPED ||
	    (feeder == &threads.render &&
	     feeder->held_state != VPD_THREAD_IO) ||
	    process_drew_later(surface, frame_end_ns(surface, row)))
		return CAUSE_NONE;
	words_add(words,
		  "The application froze after frame %" PRId64
		  ", at %.1f s: for %.1f s, thread '%.30s' (%" PRId64 ") ",
		  surface_frame_number(surface, row),
		  system_seconds(system, frame_end_ns(surface, row)),
		  feeder->held_ms / MS_PER_S, feeder->name, feeder->tid);
	thread_describe(feeder, feeder->held_state, words);
	words_add(words, ".");
	return feeder->held_state == VPD_THREAD_RUNNING ? CAUSE_CPU
							: CAUSE_BLOCKED;
}
