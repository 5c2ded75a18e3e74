/* SPDX-License-Identifier: MIT */
/* Turns the looks at one thread into spans of time. */
#include "report/analysis/system/looks.h"

#include <stdlib.h>
#include <string.h>

#include "report/analysis/tuning.h"
#include "vpd/alloc.h"

#define MAX_WAITS 256

/* What a look saw, and how busy the thread had been since the one before. */
struct sight {
	enum vpd_thread_state state;
	enum vpd_thread_rest rest;
	const char *call;
	int64_t wait;
	int64_t cpu_ns;
	int64_t runqueue_ns;
	bool is_exact; /* a thread that used no CPU time has not run */
};

static const struct sight unseen = { .rest = VPD_REST_NOT_KNOWN };

static bool
is_running(const struct sight *sight)
{
	return sight->state == VPD_THREAD_RUNNING;
}

static enum activity_kind
kind_of(const struct sight *sight)
{
	switch (sight->state) {
	case VPD_THREAD_RUNNING:
		return ACTIVITY_COMPUTING;
	case VPD_THREAD_IO:
		return ACTIVITY_IO;
	case VPD_THREAD_LOCK:
		return sight->rest == VPD_REST_IN_LOOP ? ACTIVITY_EVENT_LOOP
						       : ACTIVITY_LOCK;
	case VPD_THREAD_EVENT_LOOP:
		return sight->rest == VPD_REST_IN_LOOP ? ACTIVITY_EVENT_LOOP
						       : ACTIVITY_OTHER_WAIT;
	case VPD_THREAD_TIMER:
		return ACTIVITY_SLEEP;
	case VPD_THREAD_DISPLAY:
		return ACTIVITY_DISPLAY;
	case VPD_THREAD_GPU:
		return ACTIVITY_GPU;
	case VPD_THREAD_PAGE_FAULT:
		return ACTIVITY_PAGE_FAULT;
	case VPD_THREAD_STOPPED:
		return ACTIVITY_STOPPED;
	default:
		return ACTIVITY_NOT_SEEN;
	}
}

/* Version 0.1 knew the kind of a wait, and not whether it was the usual one. */
static enum vpd_thread_rest
guess_rest(const struct history *thread, const struct sight *sight, bool woke)
{
	switch (sight->state) {
	case VPD_THREAD_EVENT_LOOP:
		return sight->call && strstr(sight->call, " pipe:")
			       ? VPD_REST_NOT_KNOWN
			       : VPD_REST_IN_LOOP;
	case VPD_THREAD_DISPLAY:
	case VPD_THREAD_GPU:
		return VPD_REST_IN_SWAP;
	case VPD_THREAD_LOCK:
		return thread->tid == thread->pid ? VPD_REST_NOT_KNOWN
						  : VPD_REST_IN_LOOP;
	case VPD_THREAD_TIMER:
		return woke ? VPD_REST_IN_LOOP : VPD_REST_NOT_KNOWN;
	case VPD_THREAD_UNKNOWN:
		return VPD_REST_NOT_KNOWN;
	default:
		return VPD_REST_HELD;
	}
}

static int64_t
growth_ns(const struct vpd_table *table, uint32_t id, const struct look *look,
	  bool is_first)
{
	return MAX(cell_ns(table, id, look->row) -
			   (is_first ? 0 : cell_ns(table, id, look[-1].row)),
		   0);
}

static void
read_totals(const struct history *thread, const struct vpd_table *table,
	    const struct look *look, bool is_first, struct sight *sight)
{
	const int64_t window_ns = look->time_ns - look->since_ns;
	const bool follows = !is_first && look[-1].run_ns == look->run_ns;

	sight->cpu_ns = growth_ns(table, VPD_CPU_TOTAL, look, is_first);
	sight->runqueue_ns =
		growth_ns(table, VPD_RUNQUEUE_TOTAL, look, is_first);
	/* Totals that reach back past the run say little about this window. */
	if (!thread->has_runqueue ||
	    (!follows && sight->cpu_ns + sight->runqueue_ns > window_ns)) {
		sight->cpu_ns = is_running(sight) ? window_ns : 0;
		sight->runqueue_ns = 0;
	}
	sight->rest = guess_rest(thread, sight,
				 follows && sight->cpu_ns > 0 &&
					 sight[-1].state == sight->state);
}

static void
read_sight(struct history *thread, const struct activity *activity,
	   const struct look *look, bool is_first, struct sight *sight)
{
	const struct vpd_recording *recording = activity->recording;
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_THREADS);
	const int64_t state = cell_ns(table, VPD_THREAD_STATE, look->row);
	const int64_t rest = vpd_table_get(table, VPD_THREAD_REST, look->row);
	const char *name =
		vpd_recording_cell_text(recording, table, VPD_NAME, look->row);

	if (name)
		thread->name = name;
	thread->has_runqueue |=
		vpd_table_get(table, VPD_RUNQUEUE, look->row) != VPD_NONE ||
		vpd_table_get(table, VPD_CPU_TOTAL, look->row) != VPD_NONE;
	*sight = (struct sight){
		.state = state <= VPD_THREAD_ENDED
				 ? (enum vpd_thread_state)state
				 : VPD_THREAD_UNKNOWN,
		.rest = rest >= 0 && rest <= VPD_REST_IN_SWAP
				? (enum vpd_thread_rest)rest
				: VPD_REST_NOT_KNOWN,
		.call = vpd_recording_cell_text(recording, table, VPD_DETAIL,
						look->row),
		.wait = cell_ns(table, VPD_THREAD_WAIT, look->row) % MAX_WAITS,
		.is_exact = thread->has_runqueue,
		.cpu_ns = cell_ns(table, VPD_CPU, look->row),
		.runqueue_ns = cell_ns(table, VPD_RUNQUEUE, look->row),
	};
	if (!activity->learned)
		read_totals(thread, table, look, is_first, sight);
}

/* What a later look showed about the one before it, in the same run. */
static void
pass_back(struct sight *sight, int64_t window_ns)
{
	struct sight *before = sight - 1;
	const int64_t cpu_ns = MIN(sight->cpu_ns, window_ns);
	const int64_t runqueue_ns = MIN(sight->runqueue_ns, window_ns - cpu_ns);

	if (is_running(before)) {
		before->cpu_ns = MIN(before->cpu_ns + (sight->cpu_ns - cpu_ns),
				     VPD_MAX_TIME_NS);
		before->runqueue_ns =
			MIN(before->runqueue_ns +
				    (sight->runqueue_ns - runqueue_ns),
			    VPD_MAX_TIME_NS);
		sight->cpu_ns = cpu_ns;
		sight->runqueue_ns = runqueue_ns;
	} else if (sight->cpu_ns == 0 && sight->state == before->state &&
		   sight->rest == VPD_REST_HELD &&
		   before->rest != VPD_REST_IN_SWAP && sight->is_exact) {
		before->rest = VPD_REST_HELD;
		before->wait = sight->wait;
	}
}

/*
 * Goes backwards, since the recorder learns late: that a wait is the event
 * loop, or a sleep no nap. And the kernel adds to a running thread's totals
 * only at a tick, and its wait for a CPU only once that is over.
 */
static void
apply_hindsight(const struct look *looks, struct sight *sights, size_t count)
{
	bool is_loop[MAX_WAITS] = { false };

	for (size_t i = count; i-- > 0;) {
		struct sight *sight = &sights[i];

		if (sight->wait != 0 && sight->rest == VPD_REST_IN_LOOP)
			is_loop[sight->wait] = true;
		else if (is_loop[sight->wait])
			sight->rest = VPD_REST_IN_LOOP;
		if (i > 0 && looks[i - 1].run_ns == looks[i].run_ns)
			pass_back(sight, looks[i].time_ns - looks[i].since_ns);
	}
}

/* A thread that was taken to sleep may have been waiting for a CPU. */
static void
take_back(struct history *thread, int64_t time_ns)
{
	while (thread->span_count > 0) {
		struct span *last = &thread->spans[thread->span_count - 1];

		if (kind_is_busy(last->kind) || last->end_ns <= time_ns)
			return;
		last->end_ns = MAX(time_ns, last->start_ns);
		if (last->end_ns > last->start_ns)
			return;
		thread->span_count--;
	}
}

static void
add_span(struct history *thread, struct span span)
{
	if (thread->span_count > 0)
		span.start_ns =
			MAX(span.start_ns,
			    thread->spans[thread->span_count - 1].end_ns);
	if (span.end_ns > span.start_ns)
		ARRAY_APPEND(thread->spans, thread->span_count) = span;
}

static void
add_state(struct history *thread, const struct sight *sight, int64_t start_ns,
	  int64_t end_ns, int64_t slack_ns)
{
	add_span(thread, (struct span){ .start_ns = start_ns,
					.end_ns = end_ns,
					.slack_ns = slack_ns,
					.call = sight->call,
					.kind = kind_of(sight),
					.rest = sight->rest });
}

static void
add_window(struct history *thread, const struct look *look,
	   const struct sight *before, const struct sight *after)
{
	const int64_t busy_ns = after->cpu_ns + after->runqueue_ns;
	const int64_t since_ns =
		MAX(MIN(look->since_ns, look->time_ns - busy_ns), 0);
	const int64_t free_ns = MAX(look->time_ns - since_ns - busy_ns, 0);
	struct span busy = {
		.start_ns = since_ns,
		.end_ns = look->time_ns,
		.cpu_ns = after->cpu_ns,
		.runqueue_ns = after->runqueue_ns,
		.kind = ACTIVITY_COMPUTING,
		.rest = VPD_REST_HELD,
	};

	if (is_running(before) && is_running(after)) {
		if (busy_ns == 0 || !thread->has_runqueue)
			busy.runqueue_ns += free_ns;
		else if (free_ns > MAX(busy_ns, THREAD_TICK_NS))
			busy.rest = VPD_REST_NOT_KNOWN;
	} else if (is_running(before)) {
		busy.end_ns -= free_ns;
	} else if (is_running(after) || (before->rest == VPD_REST_IN_LOOP &&
					 free_ns > THREAD_HAND_OVER_NS &&
					 after->rest == VPD_REST_NOT_KNOWN)) {
		busy.start_ns += free_ns;
	} else {
		busy.slack_ns = free_ns / 2;
		busy.start_ns += busy.slack_ns;
		busy.end_ns = busy.start_ns + busy_ns;
	}
	/* The recorder was away, and the change may have come at any time. */
	if (busy.slack_ns > THREAD_SLOWEST_ROUND_NS &&
	    (before->state != after->state || before->rest != after->rest))
		before = after = &unseen;
	/* That swap may have returned at once, with any wait after it. */
	if (before->rest == VPD_REST_IN_SWAP && busy_ns > 0 &&
	    free_ns > THREAD_HAND_OVER_NS) {
		before = &unseen;
		if (after->rest == VPD_REST_IN_SWAP)
			after = &unseen;
	}
	take_back(thread, since_ns);
	add_state(thread, before, since_ns, busy.start_ns, 0);
	add_span(thread, busy);
	add_state(thread, after, busy.end_ns, look->time_ns, busy.slack_ns);
}

/* The recorder keeps no rounds while a thread stays in a wait that it doubts.
 */
static bool
stays_in_doubt(const struct sight *sight, const struct sight *next)
{
	return sight->rest == VPD_REST_NOT_KNOWN && sight->wait != 0 &&
	       next->rest == sight->rest && next->wait == sight->wait &&
	       next->is_exact && next->cpu_ns == 0;
}

void
history_add_looks(struct history *thread, const struct activity *activity,
		  const struct look *looks, size_t count)
{
	struct sight *sights = xcalloc(count, sizeof(*sights));

	for (size_t i = 0; i < count; i++)
		read_sight(thread, activity, &looks[i], i == 0, &sights[i]);
	apply_hindsight(looks, sights, count);
	for (size_t i = 0; i < count; i++) {
		const struct look *look = &looks[i];
		const bool follows = i > 0 && look[-1].run_ns == look->run_ns;
		const bool is_followed =
			i + 1 < count &&
			(look[1].run_ns == look->run_ns ||
			 stays_in_doubt(&sights[i], &sights[i + 1]));
		const bool slept_through =
			!is_running(&sights[i]) &&
			(!activity->learned || sights[i].cpu_ns == 0);

		add_window(thread, look,
			   follows         ? &sights[i - 1]
			   : slept_through ? &sights[i]
					   : &unseen,
			   &sights[i]);
		if (!is_running(&sights[i]) &&
		    sights[i].state != VPD_THREAD_ENDED)
			add_state(thread, &sights[i], look->time_ns,
				  is_followed ? look[1].since_ns
					      : look->until_ns,
				  0);
	}
	free(sights);
}
