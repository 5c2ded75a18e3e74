/* SPDX-License-Identifier: MIT */
#include "report/analysis/system/threads.h"

#include <math.h>

#define MAX_WORKERS 14
#define MAX_ROWS 200000U
#define CLOSING_ROUND_NS (60 * NS_PER_MS)
#define MAX_CLOSING_ROWS 256U
#define MAX_EARLIER_ROWS 512U

struct samples {
	const struct vpd_recording *recording;
	const struct vpd_column *time, *pid, *tid, *name, *state, *detail;
	const struct vpd_column *cpu, *runqueue;
};

struct tracked {
	struct thread_view view;
	size_t first_row;
	size_t last_row;
	int64_t held_since_ns; /* VPD_NONE in its event loop */
	size_t held_samples[THREAD_STATES];
};

struct tracker {
	struct samples samples;
	struct tracked threads[2 + MAX_WORKERS]; /* render, main, the others */
	size_t count;
	int64_t last_round_ns;
};

bool
thread_state_is_blocked(enum vpd_thread_state state)
{
	return state == VPD_THREAD_IO || state == VPD_THREAD_LOCK ||
	       state == VPD_THREAD_TIMER || state == VPD_THREAD_PAGE_FAULT ||
	       state == VPD_THREAD_STOPPED;
}

void
thread_describe(const struct thread_view *thread, enum vpd_thread_state state,
		struct words *words)
{
	static const char *const phrases[THREAD_STATES] = {
		[VPD_THREAD_UNKNOWN] = "was asleep",
		[VPD_THREAD_RUNNING] = "was computing",
		[VPD_THREAD_IO] = "was in I/O",
		[VPD_THREAD_LOCK] = "waited on a lock",
		[VPD_THREAD_EVENT_LOOP] = "waited in its event loop",
		[VPD_THREAD_TIMER] = "was in a timed sleep",
		[VPD_THREAD_DISPLAY] = "waited for the display",
		[VPD_THREAD_GPU] = "waited for the GPU",
		[VPD_THREAD_PAGE_FAULT] = "waited for a page fault",
		[VPD_THREAD_STOPPED] = "was stopped",
	};
	const char *detail = thread->details[state];

	words_add(words, "%s", phrases[state]);
	if (detail && *detail)
		words_add(words, " (%.120s)", detail);
}

static enum vpd_thread_state
state_at(const struct samples *samples, size_t row)
{
	const int64_t state = vpd_column_get(samples->state, row);

	return state > 0 && state < THREAD_STATES ? (enum vpd_thread_state)state
						  : VPD_THREAD_UNKNOWN;
}

static enum vpd_thread_state
commonest(const size_t *counts)
{
	enum vpd_thread_state best = VPD_THREAD_UNKNOWN;

	for (enum vpd_thread_state state = best; state < THREAD_STATES;
	     state++) {
		if (counts[state] > counts[best])
			best = state;
	}
	return best;
}

static struct tracked *
find_thread(struct tracker *tracker, int64_t tid)
{
	for (size_t i = 0; i < tracker->count; i++) {
		if (tracker->threads[i].view.tid == tid)
			return &tracker->threads[i];
	}
	if (tracker->count == ARRAY_LENGTH(tracker->threads))
		return NULL;
	tracker->threads[tracker->count] =
		(struct tracked){ .view.tid = tid, .held_since_ns = VPD_NONE };
	return &tracker->threads[tracker->count++];
}

static void
track_held(struct tracked *thread, enum vpd_thread_state state, int64_t time_ns,
	   int64_t last_round_ns)
{
	double held_ms;

	if (state != VPD_THREAD_RUNNING && !thread_state_is_blocked(state)) {
		thread->held_since_ns = VPD_NONE;
		return;
	}
	if (thread->held_since_ns == VPD_NONE) {
		/* One sample says nothing about the time before it. */
		thread->held_since_ns =
			thread->view.samples ? time_ns : last_round_ns;
		for (size_t i = 0; i < THREAD_STATES; i++)
			thread->held_samples[i] = 0;
	}
	thread->held_samples[state]++;
	if (thread_state_is_blocked(state))
		thread->view.blocked_ms += ms_from_ns(time_ns - last_round_ns);
	held_ms = ms_from_ns(time_ns - thread->held_since_ns);
	if (held_ms > thread->view.held_ms) {
		thread->view.held_ms = held_ms;
		thread->view.held_state = commonest(thread->held_samples);
	}
}

static void
add_sample(struct tracker *tracker, size_t row)
{
	const struct samples *samples = &tracker->samples;
	const enum vpd_thread_state state = state_at(samples, row);
	struct tracked *thread =
		find_thread(tracker, vpd_column_get_or(samples->tid, row, -1));
	const char *text;

	if (!thread)
		return;
	track_held(thread, state, vpd_column_get(samples->time, row),
		   tracker->last_round_ns);
	if (!thread->view.samples++)
		thread->first_row = row;
	thread->last_row = row;
	thread->view.state_samples[state]++;
	text = vpd_recording_text(samples->recording,
				  vpd_column_get(samples->detail, row));
	if (text)
		thread->view.details[state] = text;
	text = vpd_recording_text(samples->recording,
				  vpd_column_get(samples->name, row));
	if (text)
		thread->view.name = text;
}

/* Adds the rows from `first` to `end`, unless the render thread was running. */
static bool
add_round(struct tracker *tracker, int64_t pid, size_t first, size_t end)
{
	const struct samples *samples = &tracker->samples;
	bool seen = false;

	for (size_t row = first; row < end; row++) {
		if (vpd_column_get(samples->pid, row) != pid)
			continue;
		if (vpd_column_get(samples->tid, row) ==
			    tracker->threads[0].view.tid &&
		    state_at(samples, row) == VPD_THREAD_RUNNING)
			return false;
		seen = true;
	}
	for (size_t row = first; row < end; row++) {
		if (vpd_column_get(samples->pid, row) == pid)
			add_sample(tracker, row);
	}
	return seen;
}

static double
busy_total_ms(const struct samples *samples, size_t row)
{
	if (vpd_column_get(samples->cpu, row) == VPD_NONE)
		return NAN;
	return length_ms(samples->cpu, row) + length_ms(samples->runqueue, row);
}

static double
most_busy_ms(const struct samples *samples, const struct tracked *thread,
	     int64_t start_ns)
{
	const size_t end = vpd_column_search(samples->time, start_ns);
	const double total_ms = busy_total_ms(samples, thread->last_row);

	for (size_t row = end; row-- > end - MIN(end, MAX_EARLIER_ROWS);) {
		if (vpd_column_get(samples->tid, row) == thread->view.tid)
			return total_ms - busy_total_ms(samples, row);
	}
	return total_ms;
}

static struct thread_view
summarise(const struct samples *samples, const struct tracked *thread)
{
	struct thread_view view = thread->view;

	if (!view.name)
		view.name = "?";
	if (!view.samples)
		return view;
	view.state = commonest(view.state_samples);
	view.cpu_ms = length_ms(samples->cpu, thread->last_row) -
		      length_ms(samples->cpu, thread->first_row);
	view.runqueue_ms = length_ms(samples->runqueue, thread->last_row) -
			   length_ms(samples->runqueue, thread->first_row);
	return view;
}

static size_t
busy_samples(const struct tracked *thread)
{
	return thread->view.state_samples[VPD_THREAD_RUNNING] +
	       thread->view.state_samples[VPD_THREAD_IO];
}

/* Without a round after the frame, nothing shows that the thread stopped. */
static bool
runs_on(const struct samples *samples, int64_t pid, int64_t tid, int64_t end_ns)
{
	const size_t first = vpd_column_search(samples->time, end_ns);
	const size_t end =
		MIN(vpd_column_search(samples->time, end_ns + CLOSING_ROUND_NS),
		    first + MAX_CLOSING_ROWS);
	int64_t round_ns = VPD_NONE;

	for (size_t row = first; row < end; row++) {
		if (vpd_column_get(samples->pid, row) != pid)
			continue;
		if (round_ns == VPD_NONE)
			round_ns = vpd_column_get(samples->time, row);
		if (vpd_column_get(samples->time, row) == round_ns &&
		    vpd_column_get(samples->tid, row) == tid)
			return state_at(samples, row) == VPD_THREAD_RUNNING ||
			       state_at(samples, row) == VPD_THREAD_IO;
	}
	return round_ns == VPD_NONE;
}

static bool
samples_init(struct samples *samples, const struct vpd_recording *recording)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_THREADS);

	*samples = (struct samples){
		.recording = recording,
		.time = vpd_table_column(table, VPD_TIME),
		.pid = vpd_table_column(table, VPD_PID),
		.tid = vpd_table_column(table, VPD_TID),
		.name = vpd_table_column(table, VPD_NAME),
		.state = vpd_table_column(table, VPD_THREAD_STATE),
		.detail = vpd_table_column(table, VPD_DETAIL),
		.cpu = vpd_table_column(table, VPD_CPU_TOTAL),
		.runqueue = vpd_table_column(table, VPD_RUNQUEUE_TOTAL),
	};
	return samples->time != NULL;
}

void
threads_between(const struct surface_analysis *surface, size_t row,
		int64_t start_ns, int64_t end_ns, struct threads_view *view)
{
	const int64_t render_tid = vpd_column_get_or(
		vpd_table_column(surface->frames, VPD_TID), row, surface->pid);
	struct tracker tracker;
	const struct samples *samples = &tracker.samples;
	const struct tracked *worker = NULL;
	int64_t first_round_ns = start_ns;
	size_t waiting_rounds;
	size_t at;
	size_t end;

	*view = (struct threads_view){ .render.name = "?", .main.name = "?" };
	if (!samples_init(&tracker.samples, surface->model->system->recording))
		return;
	tracker.count = 0;
	tracker.last_round_ns = start_ns;
	find_thread(&tracker, render_tid);
	find_thread(&tracker, render_tid == surface->pid ? -2 : surface->pid);

	at = vpd_column_search(samples->time, start_ns);
	end = MIN(vpd_column_search(samples->time, end_ns), at + MAX_ROWS);
	while (at < end) {
		const int64_t round_ns = vpd_column_get(samples->time, at);
		const size_t first = at;

		while (at < end &&
		       vpd_column_get(samples->time, at) == round_ns)
			at++;
		if (!add_round(&tracker, surface->pid, first, at))
			continue;
		if (!view->rounds++)
			first_round_ns = round_ns;
		tracker.last_round_ns = round_ns;
	}
	if (!view->rounds)
		return;

	view->sampled_ms = ms_from_ns(tracker.last_round_ns - first_round_ns);
	view->render = summarise(samples, &tracker.threads[0]);
	view->main = summarise(samples, &tracker.threads[1]);
	view->main.runs_on = runs_on(samples, surface->pid, surface->pid,
				     frame_end_ns(surface, row));
	/* Rounds in which it waited for the display say nothing of a worker. */
	waiting_rounds = view->render.state_samples[VPD_THREAD_LOCK];
	if (!waiting_rounds)
		waiting_rounds = view->rounds;
	for (size_t i = 2; i < tracker.count; i++) {
		const struct tracked *other = &tracker.threads[i];

		/* A thread that carries on regardless is a bystander. */
		if (2 * busy_samples(other) > waiting_rounds &&
		    (!worker || busy_samples(other) > busy_samples(worker)) &&
		    !runs_on(samples, surface->pid, other->view.tid,
			     frame_end_ns(surface, row)))
			worker = other;
	}
	if (!worker)
		return;
	view->worker = summarise(samples, worker);
	view->worker.most_busy_ms = most_busy_ms(samples, worker, start_ns);
}
