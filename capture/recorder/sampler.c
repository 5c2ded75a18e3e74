/* SPDX-License-Identifier: MIT */
#include "capture/recorder/sampler.h"

#include <stdlib.h>

#include "capture/clock.h"
#include "capture/recorder/cpu-users.h"
#include "capture/recorder/threads.h"
#include "vpd/alloc.h"

#define USUAL_PERIOD_NS (NS_PER_S / 60)
#define SHORTEST_PERIOD_NS (NS_PER_S / 120)
/* A surface slower than this draws on demand, and has no rhythm to go by. */
#define LONGEST_PERIOD_NS (100 * NS_PER_MS)
#define OVERDUE_PERCENT 120

#define ROUND_INTERVAL_NS (2 * NS_PER_MS)
#define LONGEST_ROUND_INTERVAL_NS (100 * NS_PER_MS)
/* Rounds are at least this share of the time overdue apart. */
#define BACK_OFF_DIVISOR 8
/* A steadily slow surface has one frame sampled throughout, this often. */
#define SURVEY_INTERVAL_NS (4 * NS_PER_S)
#define LIST_INTERVAL_NS (250 * NS_PER_MS)
/* A surface is given up once its thread has drawn another for this long. */
#define ABANDONED_NS NS_PER_S

/* The sampler earns CPU time at this rate, and saves up a little. */
#define CREDIT_DIVISOR 50
#define MAX_CREDIT_NS (100 * NS_PER_MS)
#define SLOW_ROUND_INTERVAL_NS (16 * NS_PER_MS)

#define SNAPSHOT_INTERVAL_NS (100 * NS_PER_MS)
#define PREEMPTED_NS NS_PER_MS

struct watch {
	pid_t pid;
	uint64_t instance;
	bool alive;
	struct threads threads;
	int64_t listed_ns;
	int64_t last_round_ns;
	int64_t survey_ns; /* the first frame from then on is sampled */
	struct cpu_users cpu_users;
	int64_t runqueue_at_snapshot_ns;
};

struct sampler {
	struct watch *watches;
	size_t count;
	int64_t credit_ns;
	int64_t credited_ns;
	int64_t snapshot_ns;
	bool hidden_calls_noted;
	bool missing_totals_noted;
};

struct sampler *
sampler_create(void)
{
	return xcalloc(1, sizeof(struct sampler));
}

static void
remove_watch(struct sampler *sampler, size_t index)
{
	threads_finish(&sampler->watches[index].threads);
	cpu_users_finish(&sampler->watches[index].cpu_users);
	sampler->watches[index] = sampler->watches[--sampler->count];
}

void
sampler_destroy(struct sampler *sampler)
{
	while (sampler->count > 0)
		remove_watch(sampler, 0);
	free(sampler->watches);
	free(sampler);
}

static struct watch *
ensure_watch(struct sampler *sampler, const struct recorded_process *process,
	     int64_t now_ns)
{
	struct watch *watch;

	for (size_t i = 0; i < sampler->count; i++) {
		watch = &sampler->watches[i];
		if (watch->pid == process->pid &&
		    watch->instance == process->instance)
			return watch;
	}
	watch = &ARRAY_APPEND(sampler->watches, sampler->count);
	*watch = (struct watch){ .pid = process->pid,
				 .instance = process->instance,
				 .survey_ns = now_ns + NS_PER_S / 2 };
	return watch;
}

/* The median of the last few frame times. */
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
	return sorted[RECENT_FRAMES / 2];
}

static int64_t
overdue_from_ns(const struct watch *watch,
		const struct recorded_stream *surface)
{
	int64_t period_ns = usual_frame_ns(surface);

	if (period_ns == 0 || period_ns > LONGEST_PERIOD_NS)
		period_ns = USUAL_PERIOD_NS;
	else if (period_ns > USUAL_PERIOD_NS * OVERDUE_PERCENT / 100 &&
		 surface->last_swap_ns >= watch->survey_ns)
		return surface->last_swap_ns + ROUND_INTERVAL_NS;
	return surface->last_swap_ns +
	       MAX(period_ns, SHORTEST_PERIOD_NS) * OVERDUE_PERCENT / 100;
}

static bool
is_abandoned(const struct recorded_process *process,
	     const struct recorded_stream *surface)
{
	bool has_ring = false;

	for (size_t i = 0; i < process->ring_count; i++)
		has_ring |= process->rings[i].tid == surface->tid;
	for (size_t i = process->stream_count; has_ring && i-- > 0;) {
		if (process->streams[i].tid == surface->tid &&
		    process->streams[i].last_swap_ns >
			    surface->last_swap_ns + ABANDONED_NS)
			return true;
	}
	return !has_ring;
}

static int64_t
round_due_ns(const struct sampler *sampler, const struct watch *watch,
	     const struct recorded_stream *surface)
{
	const int64_t from_ns = overdue_from_ns(watch, surface);
	const int64_t shortest_ns = sampler->credit_ns > 0
					    ? ROUND_INTERVAL_NS
					    : SLOW_ROUND_INTERVAL_NS;
	const int64_t interval_ns =
		MIN((watch->last_round_ns - from_ns) / BACK_OFF_DIVISOR,
		    LONGEST_ROUND_INTERVAL_NS);

	return MAX(from_ns,
		   watch->last_round_ns + MAX(interval_ns, shortest_ns));
}

static int64_t
next_round_ns(const struct sampler *sampler, const struct watch *watch,
	      struct recorded_process *process, int64_t now_ns)
{
	int64_t due_ns = INT64_MAX;

	for (size_t i = 0; i < process->stream_count; i++) {
		struct recorded_stream *surface = &process->streams[i];

		if (surface->tid == 0)
			continue;
		if (now_ns - surface->last_swap_ns > ABANDONED_NS &&
		    is_abandoned(process, surface))
			surface->tid = 0;
		else
			due_ns = MIN(due_ns,
				     round_due_ns(sampler, watch, surface));
	}
	return due_ns;
}

static void
note_what_is_missing(struct sampler *sampler, struct vpd_recording *batch,
		     const struct round_summary *summary)
{
	if (summary->calls_hidden && !sampler->hidden_calls_noted)
		vpd_recording_not_measured(
			batch, "What a sleeping thread waits for",
			"the kernel hides the application's system calls from the recorder",
			"run vivscope as root");
	if (summary->totals_missing && !sampler->missing_totals_noted)
		vpd_recording_not_measured(
			batch, "CPU time of each thread in a late frame",
			"the kernel keeps no scheduler statistics",
			"build the kernel with CONFIG_SCHEDSTATS");
	sampler->hidden_calls_noted |= summary->calls_hidden;
	sampler->missing_totals_noted |= summary->totals_missing;
}

/*
 * A thread's wait for the CPU shows only once it is over, so every process is
 * looked at as soon as one that matters is runnable in a late frame.
 */
static void
follow_cpu_users(struct sampler *sampler, struct watch *watch,
		 struct vpd_recording *batch,
		 const struct round_summary *summary, bool closing,
		 int64_t now_ns)
{
	if (closing && watch->cpu_users.time_ns != 0) {
		if (summary->totals_missing ||
		    summary->runqueue_total_ns -
				    watch->runqueue_at_snapshot_ns >=
			    PREEMPTED_NS)
			cpu_users_report(&watch->cpu_users, batch, now_ns);
		cpu_users_finish(&watch->cpu_users);
	} else if (!closing && summary->any_running &&
		   watch->cpu_users.time_ns == 0 && sampler->credit_ns > 0 &&
		   now_ns - sampler->snapshot_ns >= SNAPSHOT_INTERVAL_NS) {
		sampler->snapshot_ns = now_ns;
		watch->runqueue_at_snapshot_ns = summary->runqueue_total_ns;
		cpu_users_init(&watch->cpu_users, now_ns);
	}
}

static void
mark_overdue(const struct watch *watch, struct recorded_process *process,
	     bool idle, int64_t now_ns)
{
	for (size_t i = 0; i < process->stream_count; i++) {
		struct recorded_stream *surface = &process->streams[i];

		if (surface->tid == 0 ||
		    overdue_from_ns(watch, surface) > now_ns)
			continue;
		surface->sampled = true;
		if (!idle)
			surface->busy_ns += now_ns - MAX(watch->last_round_ns,
							 surface->last_swap_ns);
	}
}

static void
take_round(struct sampler *sampler, struct watch *watch,
	   struct recorded_process *process, struct collector *collector)
{
	const int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	const bool closing = process->sampled_frame_ended;
	const int64_t now_ns = clock_now_ns();
	struct round_summary summary;

	if (now_ns - watch->listed_ns >= LIST_INTERVAL_NS) {
		threads_list(&watch->threads, process);
		watch->listed_ns = now_ns;
	}
	threads_sample(&watch->threads, process, collector->batch, now_ns,
		       &summary);
	note_what_is_missing(sampler, collector->batch, &summary);
	follow_cpu_users(sampler, watch, collector->batch, &summary, closing,
			 now_ns);
	if (closing && now_ns >= watch->survey_ns)
		watch->survey_ns = now_ns + SURVEY_INTERVAL_NS;
	mark_overdue(watch, process, summary.idle, now_ns);
	process->sampled_frame_ended = false;
	watch->last_round_ns = now_ns;
	sampler->credit_ns -=
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
}

static bool
wants_frames(const struct collector *collector)
{
	return collector->frames_kept > 0;
}

int64_t
sampler_run(struct sampler *sampler, struct collector *collector,
	    int64_t now_ns)
{
	int64_t due_ns = INT64_MAX;

	sampler->credit_ns =
		MIN(sampler->credit_ns +
			    (now_ns - sampler->credited_ns) / CREDIT_DIVISOR,
		    MAX_CREDIT_NS);
	sampler->credited_ns = now_ns;

	for (size_t i = 0;
	     wants_frames(collector) && i < collector->process_count; i++) {
		struct recorded_process *process = collector->processes[i];
		struct watch *watch;
		int64_t next_ns;

		if (process->pid <= 0 || process->stream_count == 0)
			continue;
		watch = ensure_watch(sampler, process, now_ns);
		watch->alive = true;
		next_ns = next_round_ns(sampler, watch, process, now_ns);
		if (process->sampled_frame_ended || next_ns <= now_ns) {
			take_round(sampler, watch, process, collector);
			next_ns =
				next_round_ns(sampler, watch, process, now_ns);
		}
		due_ns = MIN(due_ns, next_ns);
	}
	for (size_t i = sampler->count; i-- > 0;) {
		if (sampler->watches[i].alive)
			sampler->watches[i].alive = false;
		else
			remove_watch(sampler, i);
	}
	return due_ns;
}
