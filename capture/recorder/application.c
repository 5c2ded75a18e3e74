/* SPDX-License-Identifier: MIT */
/* One round of looks at an application's threads. */
#include "capture/recorder/application.h"

/* A thread that is woken and gets no CPU shows in no total. */
#define EXAMINE_INTERVAL_NS (250 * NS_PER_MS)
#define SUSPECT_NS NS_PER_MS
#define MOST_STARVATION 16

/* Where a thread stands in its frame. */
struct drawing {
	enum hook_phase phase;
	int64_t last_swap_ns; /* 0 for a thread that does not render */
};

static struct drawing
drawing_of(struct recorded_process *drawer, const struct thread *thread)
{
	struct drawing drawing = { HOOK_PHASE_BEFORE_GL, 0 };
	struct ring_phase current;

	if (thread->pid != drawer->pid || thread->tid == 0)
		return drawing;
	for (size_t i = 0; i < drawer->stream_count; i++) {
		if (drawer->streams[i].tid == thread->tid)
			drawing.last_swap_ns =
				MAX(drawing.last_swap_ns,
				    drawer->streams[i].last_swap_ns);
	}
	for (size_t i = 0; drawing.last_swap_ns && i < drawer->ring_count;
	     i++) {
		if (drawer->rings[i].tid == thread->tid &&
		    ring_reader_phase(&drawer->rings[i].reader, &current))
			drawing.phase = current.phase;
	}
	return drawing;
}

/* Mesa also waits for the compositor inside a frame's first draw. */
static bool
awaits_display(const struct application *application,
	       const struct thread *thread, enum hook_phase phase)
{
	const struct wait_site *site = &thread->state.site;

	return phase == HOOK_PHASE_IN_SWAP ||
	       (phase == HOOK_PHASE_DRAWING && application->has_socket &&
		site->form == WAIT_POLL && site->descriptors == 1 &&
		site->sources == WAIT_ON_SOCKET &&
		event_loop_swaps_in(&thread->loop, site));
}

static void
judge(const struct application *application, struct thread *thread,
      enum hook_phase phase, const struct round *round)
{
	const struct threads *drawer = &application->members[0];
	const struct loop_look look = {
		.now_ns = round->now_ns,
		.asleep_ns = round->now_ns - thread->ran_ns,
		.in_swap = awaits_display(application, thread, phase),
		.renders = thread->renders,
		.is_compositor = thread->role == VPD_ROLE_COMPOSITOR,
		.is_fed = thread->tid != drawer->pid && drawer->count > 0 &&
			  (drawer->threads[0]->habits.frames < 4 ||
			   thread_works_for_most_frames(drawer->threads[0])),
		.others_held = application->others_held,
		.has_socket = application->has_socket,
		.is_sparse = round->is_sparse,
	};

	thread->wait = 0;
	if (thread->tid == 0 || thread->state.state == VPD_THREAD_ENDED)
		thread->rest = VPD_REST_IN_LOOP;
	else if (thread_is_running(thread))
		thread->rest = VPD_REST_HELD;
	else
		thread->rest = event_loop_judge(&thread->loop, &thread->state,
						&look, &thread->wait);
}

/* One thread may hand on to the next, and the frame is held all the while. */
static void
time_hold(const struct application *application, struct thread *thread,
	  int64_t last_swap_ns, int64_t now_ns)
{
	const int64_t busy_ns = thread->cpu_ns + thread->runqueue_ns;

	if (thread->rest != VPD_REST_HELD) {
		thread->held_since_ns = 0;
		return;
	}
	if (thread->held_since_ns == 0)
		thread->held_since_ns =
			application->held_since_ns &&
					thread->role == VPD_ROLE_FRAME
				? application->held_since_ns
				: (thread->ran ? now_ns : thread->ran_ns) -
					  busy_ns;
	thread->held_since_ns = MAX(thread->held_since_ns, last_swap_ns);
}

static void
summarise(struct round_summary *summary, const struct thread *thread,
	  enum hook_phase phase)
{
	static const int weights[] = { [VPD_REST_IN_LOOP] = 0,
				       [VPD_REST_IN_SWAP] = 1,
				       [VPD_REST_NOT_KNOWN] = 2,
				       [VPD_REST_HELD] = 3 };

	if (thread->role == VPD_ROLE_COMPOSITOR)
		summary->compositor_held_since_ns = thread->held_since_ns;
	if (thread->role == VPD_ROLE_COMPOSITOR ||
	    thread->role == VPD_ROLE_BYSTANDER)
		return;
	summary->busy_ns =
		MAX(summary->busy_ns, thread->cpu_ns + thread->runqueue_ns);
	summary->runqueue_ns = MAX(summary->runqueue_ns, thread->runqueue_ns);
	summary->others_cpu_ns += thread->renders ? 0 : thread->cpu_ns;
	if (thread->role != VPD_ROLE_FRAME)
		return;
	if (weights[thread->rest] > weights[summary->rest] &&
	    (thread->renders || thread->rest != VPD_REST_IN_SWAP))
		summary->rest = thread->rest;
	if (thread->held_since_ns &&
	    (!summary->held_since_ns ||
	     thread->held_since_ns < summary->held_since_ns))
		summary->held_since_ns = thread->held_since_ns;
	summary->all_in_swap &= !thread->renders || phase == HOOK_PHASE_IN_SWAP;
	summary->calls_hidden |= thread->state.call_is_hidden;
}

static bool
needs_a_look(const struct thread *thread, bool closely, bool examines)
{
	return thread->ran || thread_is_running(thread) ||
	       !thread->stat.letter || (closely && !thread->was_examined) ||
	       (examines && thread->role == VPD_ROLE_FRAME);
}

static void
look_at(struct application *application, struct recorded_process *drawer,
	struct thread *thread, const struct round *round,
	struct round_summary *summary)
{
	const struct drawing drawing = drawing_of(drawer, thread);
	const enum vpd_thread_state state_before = thread->state.state;
	const enum vpd_thread_rest rest_before = thread->rest;
	const bool is_compositor = thread->role == VPD_ROLE_COMPOSITOR;
	const bool closely = round->is_overdue && round->frames.count == 0;
	bool is_news;

	thread->renders = drawing.last_swap_ns != 0;
	if (needs_a_look(thread, closely,
			 application->examined_ns == round->now_ns))
		thread_look(thread, closely);
	if (!is_compositor)
		thread_learn(thread, &round->frames, thread->tid == drawer->pid,
			     round->now_ns);
	judge(application, thread, drawing.phase, round);
	time_hold(application, thread,
		  thread->renders ? drawing.last_swap_ns
				  : application->frame_ns,
		  round->now_ns);
	summarise(summary, thread, drawing.phase);

	is_news = thread->ran || thread_is_running(thread) ||
		  thread->state.state != state_before ||
		  thread->rest != rest_before;
	thread->is_news |= thread->cpu_ns >= SUSPECT_NS;
	if (round->is_overdue || round->frames.kind == FRAME_LATE) {
		thread->is_news |= is_news;
		if (thread->cpu_ns >= SUSPECT_NS)
			thread->suspected_ns = round->now_ns;
	}
	if (thread->state.state == VPD_THREAD_ENDED && !is_news)
		return;
	if (is_news || thread->role != VPD_ROLE_OCCASIONAL ||
	    (thread->rest == VPD_REST_HELD &&
	     thread->ran_ns >= application->frame_ns))
		journal_add(&application->journal, thread,
			    is_news || thread->renders, application->round_ns,
			    round->now_ns);
}

static void
note_starvation(struct application *application, const struct thread *thread,
		const struct round *round)
{
	const bool waits = round->is_slow && !thread_is_running(thread) &&
			   thread->rest != VPD_REST_IN_SWAP &&
			   thread->state.site.form != WAIT_SLEEP;

	if (thread->renders && !round->is_overdue)
		application->starvation =
			MAX(MIN(application->starvation + (waits ? 3 : -1),
				MOST_STARVATION),
			    -MOST_STARVATION);
}

void
application_look(struct application *application,
		 struct recorded_process *drawer, struct round *round,
		 struct round_summary *summary)
{
	const int64_t now_ns = round->now_ns;
	bool others_held = false;

	*summary = (struct round_summary){
		.rest = VPD_REST_IN_LOOP,
		.all_in_swap = true,
		.totals_missing = application->members[0].totals_missing,
	};
	round->frames.are_starved = application->starvation > 0;
	if (round->frames.count > 0) {
		application->frame_ns = application->round_ns;
		application->held_since_ns = 0;
	}
	if (round->is_overdue &&
	    now_ns - application->examined_ns >= EXAMINE_INTERVAL_NS)
		application->examined_ns = now_ns;
	for (size_t m = 0; m < application->member_count; m++) {
		struct threads *member = &application->members[m];

		threads_measure(member, round->is_overdue, now_ns);
		for (size_t i = 0; i < member->count; i++) {
			struct thread *thread = member->threads[i];

			if (member->main_only)
				thread->role = VPD_ROLE_COMPOSITOR;
			look_at(application, drawer, thread, round, summary);
			note_starvation(application, thread, round);
			others_held |=
				(thread->rest == VPD_REST_HELD ||
				 (thread->role == VPD_ROLE_OCCASIONAL &&
				  event_loop_has_moved(&thread->loop))) &&
				!thread->renders && !member->main_only &&
				thread->role != VPD_ROLE_BYSTANDER &&
				thread->ran_ns >= application->frame_ns;
		}
	}
	application->others_held = others_held;
	application->held_since_ns = summary->held_since_ns;
	application->round_ns = now_ns;
}

void
application_tell_roles(struct application *application,
		       struct vpd_recording *batch, int64_t now_ns)
{
	for (size_t m = 0; m < application->member_count; m++) {
		struct threads *member = &application->members[m];

		for (size_t i = 0; i < member->count; i++)
			thread_tell_role(member->threads[i], member->name,
					 application->drawer, batch, now_ns);
		threads_drop_ended(member);
	}
}
