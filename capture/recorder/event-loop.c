/* SPDX-License-Identifier: MIT */
/*
 * Learns which wait is a thread's event loop. A wait becomes that by
 *
 *   frames   |--w--|--w--|-----|--w--|    being seen in ordinary frames,
 *            |w--------h|w---------h|     coming first after sparse ones, or
 *            |--w--w--w--w--w--w--w-      being a nap, taken again and again.
 *
 * An animation may never stop to wait. Until a thread has shown its loop, a
 * poll is judged by its descriptors.
 */
#include "capture/recorder/event-loop.h"

#include "vpd/util.h"

#define LEAST_VOTES 2U
/* A loop is seen in at least one of this many frames. */
#define FRAMES_PER_VOTE 8U
#define REMEMBERED_FRAMES 256U
#define LEAST_RETURNS 2U
/* A sleep may last twice its usual and this much more, and still be a nap. */
#define NAP_MARGIN_NS (20 * NS_PER_MS)
/* A condition that nobody works towards for this long may be a rest. */
#define UNANSWERED_NS (100 * NS_PER_MS)
#define CONDITION_BYTES 4U

/* A loop gains and loses descriptors. A wait for just one of them is no loop.
 */
static bool
is_same(const struct wait_site *known, const struct wait_site *site)
{
	if (known->form != site->form)
		return false;
	switch (site->form) {
	case WAIT_POLL:
		return (known->object & site->object ||
			known->object == site->object) &&
		       (site->descriptors != 1 || known->descriptors <= 1 ||
			site->sources & WAIT_ON_EVENTS);
	case WAIT_CONDITION:
		return site->object - known->object + CONDITION_BYTES <=
		       2 * CONDITION_BYTES;
	default:
		return known->stack == site->stack &&
		       known->object == site->object;
	}
}

static struct known_wait *
ensure_wait(struct event_loop *loop, const struct wait_site *site)
{
	struct known_wait *stalest = loop->waits;

	for (size_t i = 0; i < MAX_KNOWN_WAITS; i++) {
		struct known_wait *wait = &loop->waits[i];

		if (wait->number && is_same(&wait->site, site))
			return wait;
		if (wait->is_loop != stalest->is_loop
			    ? stalest->is_loop
			    : wait->seen_ns < stalest->seen_ns)
			stalest = wait;
	}
	*stalest = (struct known_wait){ .site = *site, .number = UINT8_MAX };
	if (loop->last_number < UINT8_MAX)
		stalest->number = ++loop->last_number;
	return stalest;
}

/* Whether it has a loop of this form, on one of these sources if any. */
static bool
has_loop(const struct event_loop *loop, enum wait_form form, uint32_t sources)
{
	for (size_t i = 0; i < MAX_KNOWN_WAITS; i++) {
		const struct known_wait *wait = &loop->waits[i];

		if (wait->is_loop && wait->site.form == form &&
		    (!sources || wait->site.sources & sources))
			return true;
	}
	return false;
}

static bool
polls_for_events(const struct event_loop *loop)
{
	return has_loop(loop, WAIT_POLL, WAIT_ON_EVENTS | WAIT_ON_EPOLL);
}

static bool
looks_like_loop(const struct event_loop *loop, const struct known_wait *wait,
		const struct wait_site *site, const struct loop_look *look)
{
	if (site->sources & WAIT_ON_EPOLL ||
	    (site->sources == WAIT_ON_EVENTS && site->descriptors > 1))
		return true;
	if (has_loop(loop, WAIT_POLL, WAIT_ON_EVENTS))
		return false;
	if (site->descriptors > 1)
		return site->sources != WAIT_ON_FILE;
	return !polls_for_events(loop) &&
	       (site->sources & WAIT_ON_EVENTS || wait->is_swaps ||
		(site->sources & WAIT_ON_SOCKET && look->has_socket));
}

static enum vpd_thread_rest
judge_condition(const struct event_loop *loop, struct known_wait *wait,
		const struct loop_look *look, int64_t stay_before_ns)
{
	if (polls_for_events(loop) || look->is_compositor)
		return VPD_REST_HELD;
	if (!look->renders || look->is_fed)
		return VPD_REST_IN_LOOP;
	if (has_loop(loop, WAIT_CONDITION, 0))
		return VPD_REST_HELD;
	if (stay_before_ns < UNANSWERED_NS && wait->stay_ns >= UNANSWERED_NS &&
	    ++wait->returns >= LEAST_RETURNS)
		wait->is_loop = true;
	return wait->is_loop ? VPD_REST_IN_LOOP : VPD_REST_NOT_KNOWN;
}

static void
count_nap(const struct event_loop *loop, struct known_wait *wait,
	  const struct loop_look *look)
{
	if (look->asleep_ns > 0 || loop->previous != wait->number ||
	    polls_for_events(loop))
		return;
	wait->longest_ns = MAX(wait->longest_ns, wait->stay_ns);
	wait->is_loop |= ++wait->returns >= LEAST_RETURNS;
}

static enum vpd_thread_rest
judge_wait(struct event_loop *loop, struct known_wait *wait,
	   const struct wait_site *site, const struct loop_look *look)
{
	const int64_t stay_before_ns = wait->stay_ns;

	wait->stay_ns = MAX(wait->stay_ns, look->asleep_ns);
	if (site->form == WAIT_SLEEP)
		count_nap(loop, wait, look);
	/* It may be waiting for that worker, in the same place as for a frame.
	 */
	if (site->form == WAIT_CONDITION && look->renders && !look->is_fed &&
	    look->others_held)
		return VPD_REST_HELD;
	if (wait->is_loop)
		return site->form == WAIT_SLEEP &&
				       look->asleep_ns > 2 * wait->longest_ns +
								 NAP_MARGIN_NS
			       ? VPD_REST_HELD
			       : VPD_REST_IN_LOOP;
	if (site->form == WAIT_CONDITION)
		return judge_condition(loop, wait, look, stay_before_ns);
	if (site->form == WAIT_POLL &&
	    looks_like_loop(loop, wait, site, look)) {
		/* It is borne out once the thread has stayed there. */
		wait->is_loop = look->asleep_ns >= UNANSWERED_NS;
		return VPD_REST_IN_LOOP;
	}
	return look->is_sparse && !polls_for_events(loop) &&
			       (!loop->first || loop->first == wait->number)
		       ? VPD_REST_NOT_KNOWN
		       : VPD_REST_HELD;
}

enum vpd_thread_rest
event_loop_judge(struct event_loop *loop, const struct thread_state *state,
		 const struct loop_look *look, uint8_t *number)
{
	struct known_wait *wait;
	enum vpd_thread_rest rest;

	*number = 0;
	if (state->state == VPD_THREAD_DISPLAY ||
	    state->state == VPD_THREAD_GPU)
		return VPD_REST_IN_SWAP;
	if (state->site.form == WAIT_PLAIN)
		return state->state == VPD_THREAD_UNKNOWN
			       ? (look->in_swap ? VPD_REST_IN_SWAP
						: VPD_REST_NOT_KNOWN)
			       : VPD_REST_HELD;
	wait = ensure_wait(loop, &state->site);
	wait->seen_ns = look->now_ns;
	if (look->in_swap) {
		wait->is_swaps = true;
		return VPD_REST_IN_SWAP;
	}
	/* It may be the loop, or a wait for a child. */
	if (state->call_is_hidden && state->site.form == WAIT_POLL &&
	    !(state->site.sources & WAIT_ON_EPOLL))
		return VPD_REST_NOT_KNOWN;
	rest = judge_wait(loop, wait, &state->site, look);
	wait->in_frame = true;
	loop->previous = wait->number;
	if (!loop->first && look->asleep_ns > 0)
		loop->first = wait->number;
	/* These are held this time, whatever the wait turns out to be. */
	if (wait->number < UINT8_MAX &&
	    (rest != VPD_REST_HELD ||
	     (!wait->is_loop && state->site.form != WAIT_CONDITION)))
		*number = wait->number;
	return rest;
}

void
event_loop_end_frame(struct event_loop *loop, enum frame_kind kind)
{
	const bool polls = polls_for_events(loop);
	const bool forgets = ++loop->frames >= REMEMBERED_FRAMES;

	for (size_t i = 0; i < MAX_KNOWN_WAITS; i++) {
		struct known_wait *wait = &loop->waits[i];
		const bool may_be_loop =
			!polls || (kind == FRAME_ORDINARY &&
				   (wait->site.form == WAIT_POLL ||
				    wait->site.form == WAIT_CONDITION));

		if (wait->in_frame && may_be_loop &&
		    (kind == FRAME_ORDINARY ||
		     (kind == FRAME_SPARSE && wait->number == loop->first))) {
			wait->votes++;
			wait->longest_ns = MAX(wait->longest_ns, wait->stay_ns);
			wait->is_loop |=
				wait->votes >= LEAST_VOTES &&
				(kind == FRAME_SPARSE ||
				 wait->votes * FRAMES_PER_VOTE >= loop->frames);
		}
		if (wait->site.form == WAIT_SLEEP)
			wait->returns = 0;
		wait->in_frame = false;
		wait->stay_ns = 0;
		wait->votes >>= forgets;
	}
	loop->frames >>= forgets;
	loop->at_frame = loop->previous ? loop->previous : loop->at_frame;
	loop->previous = 0;
	loop->first = 0;
}

bool
event_loop_is_timer(const struct event_loop *loop)
{
	return has_loop(loop, WAIT_SLEEP, 0) && !has_loop(loop, WAIT_POLL, 0) &&
	       !has_loop(loop, WAIT_CONDITION, 0);
}

bool
event_loop_swaps_in(const struct event_loop *loop, const struct wait_site *site)
{
	for (size_t i = 0; i < MAX_KNOWN_WAITS; i++) {
		if (loop->waits[i].is_swaps &&
		    is_same(&loop->waits[i].site, site))
			return true;
	}
	return false;
}

bool
event_loop_has_moved(const struct event_loop *loop)
{
	return loop->previous != loop->at_frame;
}
