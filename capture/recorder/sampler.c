/* SPDX-License-Identifier: MIT */
/*
 * When to look at an application's threads, and which rounds to keep.
 *
 *   swaps    |     |     |     |                 |     |              |
 *   rounds       .     .     .     . ....... . ..    .     .    .    .
 *   kept                     =========================
 *            ordinary frames    a late one             at rest
 *
 * An ordinary frame gets one round, just before its swap is due: the threads
 * are then between frames, and the round takes the CPU from none of them.
 */
#include "capture/recorder/sampler.h"

#include <stdlib.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/recorder/application.h"
#include "capture/recorder/cpu-users.h"
#include "capture/recorder/quota.h"
#include "capture/recorder/rhythm.h"
#include "vpd/alloc.h"

#define ROUND_PHASE_PERCENT 90
/* Fewer rounds do, once the render thread has been alone at work for so many.
 */
#define LONE_ROUNDS 30U
#define LONE_FRAMES_PER_ROUND 4
#define LONE_OTHERS_NS (200 * NS_PER_US)
#define CLOSE_INTERVAL_NS (2 * NS_PER_MS)
/* In slow frames. It is no multiple of a period, so every phase gets its turn.
 */
#define SLOW_INTERVAL_NS (19 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (100 * NS_PER_MS)
/* Rounds are at least this share of a hold's age apart. */
#define BACK_OFF_DIVISOR 8
/* A steadily slow surface has one frame looked at throughout, this often. */
#define SURVEY_INTERVAL_NS (4 * NS_PER_S)

/* Rounds are kept from this long before something happened to this after. */
#define BEFORE_NS (80 * NS_PER_MS)
#define AFTER_NS (20 * NS_PER_MS)
/* With no frame, a shorter hold is a timer's work in a UI at rest. */
#define NOTABLE_HOLD_NS (30 * NS_PER_MS)
/* A frame drawn on demand is worth its rounds if it took this much work. */
#define NOTABLE_WORK_NS (8 * NS_PER_MS)
#define HEARTBEAT_NS (4 * NS_PER_S)
#define ROLES_INTERVAL_NS NS_PER_S
#define SCAN_INTERVAL_NS (2 * NS_PER_S)
#define PREEMPTED_NS NS_PER_MS
#define RIVALS_INTERVAL_NS (200 * NS_PER_MS)
#define SUSPECTED_NS (30 * NS_PER_S)

/* The sampler earns CPU time at this rate, and saves up a little. */
#define CREDIT_DIVISOR 50
#define MAX_CREDIT_NS (100 * NS_PER_MS)

struct watch {
	uint64_t instance;
	bool alive;
	struct application application;
	struct round_summary last;
	bool was_overdue;
	bool was_slow;
	bool is_surveyed;
	uint32_t lone_rounds;
	int64_t work_ns;   /* since the application last lay still */
	int64_t keep_ns;   /* rounds are kept until then */
	int64_t survey_ns; /* the first frame from then on is surveyed */
	enum vpd_thread_rest kept_rest;
	int64_t stalled_since_ns; /* 0 at rest */
	int64_t roles_ns;
	int64_t members_ns;
	/* For a CPU, since the rivals were last told. */
	int64_t waited_ns;
	int64_t waited_since_ns;
	struct quota quota;
	struct late_stretch late;
};

struct sampler {
	struct vpd_recording *batch;
	struct watch *watches;
	size_t count;
	struct processes processes;
	struct cpu_users cpu_users;
	int64_t credit_ns;
	int64_t credited_ns;
	bool hidden_calls_noted;
	bool missing_totals_noted;
};

struct sampler *
sampler_create(void)
{
	return xcalloc(1, sizeof(struct sampler));
}

void
sampler_meet_processes(struct sampler *sampler, int64_t now_ns)
{
	struct processes *processes = &sampler->processes;

	processes_scan(processes, now_ns);
	for (size_t i = 0; i < processes->count; i++)
		processes_parent(processes, processes->list[i].pid);
}

static void
remove_watch(struct sampler *sampler, size_t index)
{
	struct application *application = &sampler->watches[index].application;

	application_tell_roles(application, sampler->batch,
			       application->round_ns);
	application_finish(application);
	quota_finish(&sampler->watches[index].quota);
	sampler->watches[index] = sampler->watches[--sampler->count];
}

void
sampler_destroy(struct sampler *sampler)
{
	while (sampler->count > 0)
		remove_watch(sampler, 0);
	processes_finish(&sampler->processes);
	free(sampler->watches);
	free(sampler);
}

static struct watch *
find_watch(struct sampler *sampler, const struct recorded_process *process)
{
	for (size_t i = 0; i < sampler->count; i++) {
		struct watch *watch = &sampler->watches[i];

		if (watch->application.drawer == process->pid &&
		    watch->instance == process->instance)
			return watch;
	}
	return NULL;
}

static struct watch *
add_watch(struct sampler *sampler, const struct recorded_process *process,
	  int64_t now_ns)
{
	struct watch *watch = &ARRAY_APPEND(sampler->watches, sampler->count);

	*watch = (struct watch){ .instance = process->instance,
				 .survey_ns = now_ns + NS_PER_S / 2,
				 .kept_rest = VPD_REST_IN_LOOP,
				 .roles_ns = now_ns };
	application_init(&watch->application, process->pid, now_ns);
	vpd_stream_set(vpd_recording_system(sampler->batch),
		       VPD_KEY_RECORDER_PID, "%d", (int)getpid());
	return watch;
}

static bool
is_slow(const struct rhythm *rhythm)
{
	return rhythm->period_ns > USUAL_PERIOD_NS * 6 / 5;
}

static int64_t
close_interval_ns(const struct sampler *sampler, int64_t age_ns)
{
	return MAX(MIN(age_ns / BACK_OFF_DIVISOR, LONGEST_INTERVAL_NS),
		   sampler->credit_ns > 0 ? CLOSE_INTERVAL_NS
					  : USUAL_PERIOD_NS);
}

static int64_t
round_due_ns(const struct sampler *sampler, const struct watch *watch,
	     const struct rhythm *rhythm)
{
	const int64_t last_ns = watch->application.round_ns;
	const int64_t period_ns = MAX(rhythm->period_ns, USUAL_PERIOD_NS);
	const int64_t usual_ns =
		rhythm->last_swap_ns + period_ns * ROUND_PHASE_PERCENT / 100;
	const int64_t late_ns = rhythm->last_swap_ns + period_ns * 6 / 5;

	if (rhythm->frames.count > 0 && rhythm->frames.kind == FRAME_LATE)
		return last_ns;
	if (watch->was_overdue && watch->last.held_since_ns &&
	    rhythm->frames.count == 0)
		return last_ns +
		       close_interval_ns(sampler,
					 last_ns - watch->last.held_since_ns);
	if (last_ns >= late_ns)
		return last_ns +
		       MIN(close_interval_ns(sampler, 4 * (last_ns - late_ns)),
			   USUAL_PERIOD_NS);
	if (watch->is_surveyed)
		return last_ns + close_interval_ns(sampler, period_ns / 2);
	if (is_slow(rhythm))
		return MIN(last_ns + SLOW_INTERVAL_NS, late_ns);
	if (watch->lone_rounds >= LONE_ROUNDS &&
	    rhythm->frames.count < LONE_FRAMES_PER_ROUND && !rhythm->is_sparse)
		return rhythm->frames.count == 0 && watch->last.all_in_swap
			       ? late_ns + period_ns
			       : late_ns;
	if (last_ns < usual_ns - period_ns / 2 || rhythm->frames.count > 0)
		return MAX(MIN(usual_ns, last_ns + period_ns * 3 / 2),
			   last_ns + period_ns / 4);
	/* A frame that is already in its swap needs no watching for a while. */
	return watch->last.all_in_swap ? usual_ns + period_ns : late_ns;
}

static void
note_what_is_missing(struct sampler *sampler,
		     const struct round_summary *summary)
{
	if (summary->calls_hidden && !sampler->hidden_calls_noted)
		vpd_recording_not_measured(
			sampler->batch, "What a sleeping thread waits for",
			"the kernel hides the application's system calls from the recorder",
			"run vivscope as root");
	if (summary->totals_missing && !sampler->missing_totals_noted)
		vpd_recording_not_measured(
			sampler->batch,
			"CPU time of each thread in a late frame",
			"the kernel keeps no scheduler statistics",
			"build the kernel with CONFIG_SCHEDSTATS");
	sampler->hidden_calls_noted |= summary->calls_hidden;
	sampler->missing_totals_noted |= summary->totals_missing;
}

static bool
is_long(int64_t since_ns, int64_t now_ns)
{
	return since_ns != 0 && now_ns - since_ns >= NOTABLE_HOLD_NS;
}

/* Whether the application was, or may have been, the cause of a delay. */
static bool
is_late(const struct watch *watch, const struct round *round,
	const struct round_summary *summary)
{
	const struct ended_frames *frames = &round->frames;

	if (frames->kind == FRAME_LATE ||
	    (frames->kind == FRAME_SPARSE &&
	     (watch->work_ns >= NOTABLE_WORK_NS ||
	      (frames->longest_ns > USUAL_PERIOD_NS * 6 / 5 &&
	       frames->longest_ns < LONGEST_PERIOD_NS))))
		return true;
	return round->is_overdue &&
	       (is_long(summary->held_since_ns, round->now_ns) ||
		summary->runqueue_ns >= NOTABLE_HOLD_NS);
}

/* In a gap, the last round that was kept stands until the next. */
static bool
is_news(const struct watch *watch, const struct round *round,
	const struct rhythm *rhythm, const struct round_summary *summary)
{
	const int64_t now_ns = round->now_ns;

	if (watch->is_surveyed)
		return now_ns - rhythm->last_swap_ns < 2 * rhythm->period_ns;
	if (now_ns - rhythm->last_swap_ns < 2 * rhythm->period_ns)
		return false;
	return is_long(summary->compositor_held_since_ns, now_ns) ||
	       (summary->rest != VPD_REST_HELD &&
		summary->rest != watch->kept_rest) ||
	       (!round->is_sparse &&
		(watch->application.journal.written_ns <
			 rhythm->last_swap_ns + 2 * rhythm->period_ns ||
		 watch->work_ns >= NOTABLE_HOLD_NS));
}

static void
keep_rounds(struct sampler *sampler, struct watch *watch,
	    const struct round *round, const struct rhythm *rhythm,
	    const struct round_summary *summary)
{
	struct journal *journal = &watch->application.journal;
	const int64_t now_ns = round->now_ns;
	const int64_t from_ns = now_ns - BEFORE_NS - 2 * rhythm->period_ns;
	const bool late = is_late(watch, round, summary);
	const bool goes_on = journal->written_ns < watch->keep_ns;

	if (late) {
		if (watch->late.start_ns == watch->late.end_ns)
			watch->late.start_ns =
				MAX(watch->late.end_ns,
				    now_ns - BEFORE_NS - 2 * rhythm->period_ns);
		watch->late.end_ns = now_ns;
	}
	if (round->frames.count > 0)
		watch->kept_rest = VPD_REST_IN_LOOP;
	if (late || is_news(watch, round, rhythm, summary)) {
		watch->keep_ns = now_ns + AFTER_NS;
		journal_keep(journal, sampler->batch, from_ns);
	} else if (goes_on ||
		   (summary->rest != VPD_REST_HELD && round->is_overdue &&
		    round->frames.count == 0 &&
		    now_ns - MAX(journal->written_ns, rhythm->last_swap_ns) >=
			    HEARTBEAT_NS)) {
		journal_keep(journal, sampler->batch, now_ns);
	} else {
		journal_forget(journal, from_ns);
		return;
	}
	if (now_ns >= rhythm->last_swap_ns + rhythm->period_ns / 2)
		watch->kept_rest = summary->rest;
}

static void
tell_rivals(struct sampler *sampler, struct watch *watch,
	    const struct round *round, const struct round_summary *summary)
{
	const struct application *application = &watch->application;
	const int64_t now_ns = round->now_ns;
	const bool is_kept = application->journal.written_ns == now_ns;

	watch->waited_ns += summary->totals_missing && is_kept
				    ? summary->busy_ns / 2
				    : summary->runqueue_ns;
	if ((round->frames.count == 0 || (round->is_slow && !is_kept)) &&
	    now_ns - watch->waited_since_ns < RIVALS_INTERVAL_NS)
		return;
	if ((is_kept || round->is_slow) &&
	    watch->waited_ns >=
		    MAX(PREEMPTED_NS, (now_ns - watch->waited_since_ns) / 32) &&
	    sampler->credit_ns > 0)
		cpu_users_report(&sampler->cpu_users, &sampler->processes,
				 sampler->batch,
				 MIN(watch->waited_since_ns,
				     now_ns - summary->runqueue_ns),
				 now_ns, watch->waited_ns, application->drawer);
	watch->waited_ns = 0;
	watch->waited_since_ns = now_ns;
}

static void
keep_house(struct sampler *sampler, struct watch *watch,
	   const struct recorded_process *process,
	   const struct collector *collector, const struct round *round)
{
	const int64_t now_ns = round->now_ns;
	const bool is_active =
		round->frames.count > 0 || watch->keep_ns > now_ns;
	/* What is usual in a slow phase is not mixed with what was before. */
	if (round->is_slow != watch->was_slow ||
	    now_ns - watch->roles_ns >=
		    (is_active ? ROLES_INTERVAL_NS : HEARTBEAT_NS)) {
		watch->was_slow = round->is_slow;
		application_tell_roles(&watch->application, sampler->batch,
				       now_ns);
		watch->roles_ns = now_ns;
	}
	if (now_ns - sampler->processes.scanned_ns >=
	    (is_active ? SCAN_INTERVAL_NS : HEARTBEAT_NS))
		processes_scan(&sampler->processes, now_ns);
	if (sampler->processes.scanned_ns - watch->members_ns >=
	    SCAN_INTERVAL_NS / 2) {
		application_find_members(&watch->application, process,
					 collector, &sampler->processes,
					 now_ns);
		watch->members_ns = now_ns;
	}
}

/*
 * For the flight recorder. A stall lasts from the last swap, or from the end of
 * a rest, to the next swap or rest.
 */
static void
time_stall(struct watch *watch, struct collector *collector,
	   const struct round *round, const struct rhythm *rhythm,
	   const struct round_summary *summary, int64_t since_ns)
{
	const bool rests =
		summary->rest == VPD_REST_IN_LOOP ||
		(summary->rest == VPD_REST_NOT_KNOWN && round->is_sparse);
	int64_t stall_ns = 0;

	if (round->frames.count > 0) {
		stall_ns = watch->stalled_since_ns == 0
				   ? summary->busy_ns
				   : rhythm->last_swap_ns -
					     watch->stalled_since_ns;
		stall_ns = MIN(stall_ns, round->frames.longest_ns);
		watch->stalled_since_ns = rhythm->last_swap_ns;
	} else if (rests && watch->last.held_since_ns != 0) {
		stall_ns = since_ns - watch->last.held_since_ns;
	}
	if (rests)
		watch->stalled_since_ns = 0;
	else if (watch->stalled_since_ns == 0)
		watch->stalled_since_ns = summary->held_since_ns
						  ? summary->held_since_ns
						  : round->now_ns;
	collector->longest_stall_ns =
		MAX(collector->longest_stall_ns, stall_ns);
}

static int64_t
frozen_ns(const struct watch *watch)
{
	const struct round_summary *last = &watch->last;

	if (watch->stalled_since_ns == 0 || last->rest == VPD_REST_IN_SWAP)
		return 0;
	return watch->application.round_ns -
	       (last->held_since_ns ? last->held_since_ns
				    : watch->stalled_since_ns);
}

static void
take_round(struct sampler *sampler, struct watch *watch,
	   struct recorded_process *process, struct collector *collector,
	   const struct rhythm *rhythm)
{
	const int64_t since_ns = watch->application.round_ns;
	const int64_t now_ns = clock_now_ns();
	struct round round = {
		.now_ns = now_ns,
		.frames = rhythm->frames,
		.is_overdue = now_ns >= rhythm->overdue_ns,
		.is_sparse = rhythm->is_sparse,
		.is_slow = is_slow(rhythm),
	};
	const int64_t cpu_before_ns =
		round.is_overdue ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	struct round_summary summary;

	application_look(&watch->application, process, &round, &summary);
	cpu_users_read(&sampler->cpu_users, now_ns);
	watch->work_ns = summary.held_since_ns || round.frames.count > 0 ||
					 4 * summary.busy_ns > now_ns - since_ns
				 ? watch->work_ns + (summary.held_since_ns
							     ? now_ns - since_ns
							     : summary.busy_ns)
				 : 0;
	note_what_is_missing(sampler, &summary);
	keep_rounds(sampler, watch, &round, rhythm, &summary);
	tell_rivals(sampler, watch, &round, &summary);
	if (summary.runqueue_ns >= PREEMPTED_NS ||
	    watch->quota.sought_ns == 0 ||
	    (summary.totals_missing && round.is_overdue))
		quota_check(&watch->quota, process->pid, sampler->batch,
			    since_ns - summary.runqueue_ns, now_ns);
	time_stall(watch, collector, &round, rhythm, &summary, since_ns);
	if (round.frames.count > 0) {
		watch->work_ns = 0;
		watch->lone_rounds =
			round.frames.kind == FRAME_ORDINARY &&
					summary.others_cpu_ns <=
						round.frames.count *
							LONE_OTHERS_NS
				? MIN(watch->lone_rounds + 1, LONE_ROUNDS)
				: 0;
		if (watch->is_surveyed)
			watch->survey_ns = now_ns + SURVEY_INTERVAL_NS;
		watch->is_surveyed =
			round.is_slow && now_ns >= watch->survey_ns;
	}
	keep_house(sampler, watch, process, collector, &round);
	for (size_t i = 0; i < process->stream_count; i++)
		process->streams[i].new_frames = (struct new_frames){ 0 };
	watch->last = summary;
	watch->was_overdue = round.is_overdue;
	if (round.is_overdue)
		sampler->credit_ns -=
			clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
}

/* Returns when its next round is due. */
static int64_t
watch_process(struct sampler *sampler, struct recorded_process *process,
	      struct collector *collector, int64_t now_ns)
{
	struct watch *watch = find_watch(sampler, process);
	struct rhythm rhythm = rhythm_of(process);
	int64_t due_ns;

	if (process->pid <= 0 || rhythm.last_swap_ns == 0)
		return INT64_MAX;
	if (!watch)
		watch = add_watch(sampler, process, now_ns);
	watch->alive = true;
	due_ns = round_due_ns(sampler, watch, &rhythm);
	/* A little early is better than waking once more. */
	if (due_ns - now_ns > (due_ns - watch->application.round_ns) / 8)
		return due_ns;
	take_round(sampler, watch, process, collector, &rhythm);
	rhythm.frames.count = 0;
	return round_due_ns(sampler, watch, &rhythm);
}

int64_t
sampler_run(struct sampler *sampler, struct collector *collector,
	    int64_t now_ns)
{
	int64_t due_ns = INT64_MAX;

	sampler->batch = collector->batch;
	sampler->credit_ns =
		MIN(sampler->credit_ns +
			    (now_ns - sampler->credited_ns) / CREDIT_DIVISOR,
		    MAX_CREDIT_NS);
	sampler->credited_ns = now_ns;

	for (size_t i = 0;
	     collector->frames_kept > 0 && i < collector->process_count; i++) {
		const int64_t next_ns = watch_process(
			sampler, collector->processes[i], collector, now_ns);

		due_ns = MIN(due_ns, next_ns);
	}
	collector->frozen_ns = 0;
	for (size_t i = sampler->count; i-- > 0;) {
		collector->frozen_ns = MAX(collector->frozen_ns,
					   frozen_ns(&sampler->watches[i]));
		if (sampler->watches[i].alive)
			sampler->watches[i].alive = false;
		else
			remove_watch(sampler, i);
	}
	return due_ns;
}

void
sampler_look_last(struct sampler *sampler, struct collector *collector)
{
	for (size_t i = 0; i < collector->process_count; i++) {
		struct recorded_process *process = collector->processes[i];
		struct watch *watch = find_watch(sampler, process);
		struct rhythm rhythm;

		if (!watch)
			continue;
		rhythm = rhythm_of(process);
		take_round(sampler, watch, process, collector, &rhythm);
	}
}

static size_t
list_threads(const struct application *application, enum vpd_thread_role role,
	     struct frame_thread *threads, size_t count, size_t max)
{
	for (size_t m = 0; m < application->member_count; m++) {
		const struct threads *member = &application->members[m];

		for (size_t i = 0; i < member->count && count < max; i++) {
			const struct thread *thread = member->threads[i];

			if (thread->role == role && thread->tid != 0 &&
			    thread->state.state != VPD_THREAD_ENDED &&
			    (role == VPD_ROLE_FRAME ||
			     application->round_ns - thread->suspected_ns <
				     SUSPECTED_NS))
				threads[count++] =
					(struct frame_thread){ thread->pid,
							       thread->tid };
		}
	}
	return count;
}

size_t
sampler_frame_threads(const struct sampler *sampler,
		      struct frame_thread *threads, size_t max)
{
	size_t count = 0;

	for (size_t i = 0; i < sampler->count; i++)
		count = list_threads(&sampler->watches[i].application,
				     VPD_ROLE_FRAME, threads, count, max);
	for (size_t i = 0; i < sampler->count; i++)
		count = list_threads(&sampler->watches[i].application,
				     VPD_ROLE_OCCASIONAL, threads, count, max);
	return count;
}

bool
sampler_take_late(struct sampler *sampler, struct late_stretch *stretch)
{
	for (size_t i = 0; i < sampler->count; i++) {
		struct watch *watch = &sampler->watches[i];

		if (watch->late.start_ns == watch->late.end_ns)
			continue;
		*stretch = watch->late;
		stretch->pid = watch->application.drawer;
		watch->late.start_ns = watch->late.end_ns;
		return true;
	}
	return false;
}
