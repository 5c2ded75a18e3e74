/* SPDX-License-Identifier: MIT */
#include "report/analysis/blame/legs.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "report/analysis/display/gpu-time.h"
#include "report/analysis/display/split.h"

struct cut {
	const struct display *display;
	const struct frames *frames;
	size_t row;
	double ms[SHARE_COUNT];
	int64_t awake_ns, call_ns, end_ns;
	double tolerance_ms;
	enum leg work; /* the leg in which this surface does its work */
	struct legs *legs;
};

enum step
unexplained_step(const struct display *display)
{
	return display->route.pipeline->is_composited ? STEP_COMPOSITOR
						      : STEP_UNMEASURED;
}

enum step
step_of_activity(const struct display *display, enum activity_kind kind)
{
	static const enum step steps[ACTIVITY_KINDS] = {
		[ACTIVITY_NOT_SEEN] = STEP_ASLEEP,
		[ACTIVITY_COMPUTING] = STEP_CPU,
		[ACTIVITY_RUNNABLE] = STEP_PREEMPTED,
		[ACTIVITY_IO] = STEP_IO,
		[ACTIVITY_LOCK] = STEP_LOCK,
		[ACTIVITY_SLEEP] = STEP_TIMER,
		[ACTIVITY_PAGE_FAULT] = STEP_PAGE_FAULT,
		[ACTIVITY_STOPPED] = STEP_STOPPED,
		[ACTIVITY_OTHER_WAIT] = STEP_POLL,
		[ACTIVITY_EVENT_LOOP] = STEP_EVENT_LOOP,
		/* The hook times the 3D core's waits, so this is another's. */
		[ACTIVITY_GPU] = STEP_IO,
	};

	return kind == ACTIVITY_DISPLAY ? unexplained_step(display)
					: steps[kind];
}

static void
take_out_idle(struct cut *cut)
{
	static const enum share idle[] = {
		SHARE_ASLEEP,      SHARE_UNMEASURED, SHARE_TIMER,
		SHARE_OTHER_SWAPS, SHARE_DISPLAY,    SHARE_GPU_WAIT,
		SHARE_SPIN,        SHARE_CPU,        SHARE_PREEMPTED,
		SHARE_COMPILE,     SHARE_UPLOAD,     SHARE_SYNC,
		SHARE_SWAP_SLEEP,  SHARE_SWAP_CPU,   SHARE_SWAP_PREEMPTED
	};
	const uint8_t flags = cut->display->gaps.flags[cut->row];
	double idle_ms = length_ms(&cut->display->gaps.idle, cut->row);

	if (flags & FRAME_PAUSE &&
	    cut->ms[SHARE_SWAP_SLEEP] > ms_from_ns(LEAST_PAUSE_NS) / 2)
		idle_ms -= take(&cut->ms[SHARE_SWAP_SLEEP], idle_ms);
	if (flags & FRAME_PAUSE || !cut->display->route.waits_before_swap)
		idle_ms -= take(&cut->ms[SHARE_DISPLAY], idle_ms);
	for (size_t i = 0; i < ARRAY_LENGTH(idle) && idle_ms > 0; i++)
		idle_ms -= take(&cut->ms[idle[i]], idle_ms);
}

/* Moves a wait's share of waking and of other processes' work out of it. */
static struct gpu_time
take_out_gpu(struct cut *cut, enum leg leg, double *wait_ms, int64_t start_ns,
	     int64_t end_ns)
{
	struct legs *legs = cut->legs;
	struct gpu_time gpu = { .is_known = false };

	if (*wait_ms <= WAITED_MS)
		return gpu;
	gpu = gpu_time_between(cut->frames, start_ns, end_ns);
	legs->ms[leg][STEP_GPU_WAKEUP] +=
		take(wait_ms, gpu_waking_ms(cut->frames, start_ns, end_ns));
	legs->ms[leg][STEP_GPU_OTHERS] += take(wait_ms, gpu.others_ms);
	legs->gpu_error_ms = fmax(legs->gpu_error_ms, gpu.error_ms);
	legs->gpu_rival = gpu.other ? gpu.other : legs->gpu_rival;
	return gpu;
}

/* A signal or a debugger makes any wait last, whatever it was for. */
static void
take_out_stop(struct cut *cut, enum leg leg, double *wait_ms, int64_t start_ns,
	      int64_t end_ns)
{
	struct activity_holders holders;

	if (!(*wait_ms > display_period_ms(cut->display)))
		return;
	activity_follow(cut->frames->system->activity, cut->frames->stream,
			start_ns, end_ns, end_ns - start_ns, &holders);
	for (size_t i = 0; i < holders.count; i++) {
		const struct activity_segment *by = &holders.segments[i];

		if (by->kind == ACTIVITY_STOPPED &&
		    by->role == ACTIVITY_RENDER_THREAD)
			cut->legs->ms[leg][STEP_STOPPED] +=
				take(wait_ms, ms_from_ns(by->ns));
	}
}

/* A wait that no flip accounts for is the GPU's as far as that was at work. */
static void
add_unexplained(struct cut *cut, enum leg leg, double wait_ms, int64_t start_ns,
		int64_t end_ns)
{
	struct gpu_time gpu;

	take_out_stop(cut, leg, &wait_ms, start_ns, end_ns);
	gpu = take_out_gpu(cut, leg, &wait_ms, start_ns, end_ns);
	cut->legs->ms[leg][STEP_GPU] += take(&wait_ms, gpu.own_ms);
	cut->legs->ms[leg][unexplained_step(cut->display)] += wait_ms;
}

/* With no grid, nothing tells a wait for the display from a longer one. */
static void
add_display_wait(struct cut *cut, enum leg leg, double wait_ms,
		 int64_t start_ns, int64_t end_ns)
{
	if (cut->display->refresh.on_grid)
		cut->legs->wait_after_ms[leg] += wait_ms;
	else
		add_unexplained(cut, leg, wait_ms, start_ns, end_ns);
}

static void
add_held(struct cut *cut, enum leg leg, const struct activity_segment *segment)
{
	cut->legs->held[cut->legs->held_count++] = (struct held){
		leg, step_of_activity(cut->display, segment->kind), *segment
	};
}

/* A software renderer's threads stand where the GPU would. */
static void
take_out_renderer(struct cut *cut, enum leg leg, double *wait_ms,
		  int64_t start_ns, int64_t end_ns)
{
	struct activity_holders holders;

	if (!cut->frames->is_software || *wait_ms <= WAITED_MS)
		return;
	activity_follow(cut->frames->system->activity, cut->frames->stream,
			start_ns, end_ns, ns_from_ms(*wait_ms), &holders);
	for (size_t i = 0; i < holders.count; i++) {
		if (holders.segments[i].role != ACTIVITY_SOFTWARE_RENDERER)
			continue;
		add_held(cut, leg, &holders.segments[i]);
		take(wait_ms, ms_from_ns(holders.segments[i].ns));
	}
}

/* Time off the CPU is no sleep if known waits are all that the frame had. */
static enum step
unseen_step(const struct cut *cut)
{
	const struct frames *frames = cut->frames;
	const int64_t switches =
		vpd_column_get(frames->voluntary_switches, cut->row);

	if (vpd_table_get(frames->table, VPD_MAJOR_FAULTS, cut->row) > 0)
		return STEP_PAGE_FAULT;
	return switches >= 0 &&
			       vpd_column_get(frames->runqueue, cut->row) !=
				       VPD_NONE &&
			       switches <=
				       (cut->ms[SHARE_SWAP_SLEEP] >
					cut->tolerance_ms) +
					       (length_ms(frames->display_wait,
							  cut->row) >
						cut->tolerance_ms)
		       ? STEP_UNMEASURED
		       : STEP_ASLEEP;
}

/* Returns how much of `most_ms` of the sleep was a wait for the display. */
static double
follow_sleep(struct cut *cut, double most_ms)
{
	struct legs *legs = cut->legs;
	struct activity_holders holders = { .count = 0 };
	double waited_ms = 0;

	if (cut->ms[SHARE_ASLEEP] <= WAITED_MS) {
		legs->ms[cut->work][STEP_ASLEEP] += cut->ms[SHARE_ASLEEP];
		return 0;
	}
	activity_follow(cut->frames->system->activity, cut->frames->stream,
			cut->awake_ns, cut->call_ns,
			ns_from_ms(cut->ms[SHARE_ASLEEP]), &holders);
	for (size_t i = 0; i < holders.count; i++) {
		struct activity_segment *segment = &holders.segments[i];
		double sleep_ms = ms_from_ns(segment->ns);
		enum step step = step_of_activity(cut->display, segment->kind);

		if (may_be_for_display(segment->kind))
			waited_ms += take(&sleep_ms, most_ms - waited_ms);
		segment->ns = ns_from_ms(sleep_ms);
		if (step == STEP_ASLEEP)
			step = unseen_step(cut);
		if (segment->role != ACTIVITY_RENDER_THREAD) {
			add_held(cut, cut->work, segment);
		} else {
			legs->ms[cut->work][step] += sleep_ms;
			legs->calls[step] = segment->call;
		}
	}
	return waited_ms;
}

/*
 * Outside the swap, the display accounts for a wait up to the flip of the
 * frame before. Where no call says what was waited for, that is the only sign.
 *
 *   |~~ wait ~~|-- work --|        |-- work --|~~ wait ~~|
 *              ^ flip                                    ^ flip
 */
static void
cut_outside_swap(struct cut *cut)
{
	const struct route *route = &cut->display->route;
	const int64_t flip_ns = frame_shown_ns(cut->display, cut->row - 1);
	const double period_ms = display_period_ms(cut->display);
	struct legs *legs = cut->legs;
	double most_ms = frame_budget_ms(cut->display, cut->row);
	double past_ms = 0;
	double waited_ms;

	if (flip_ns != VPD_NONE && route->waits_before_swap) {
		past_ms = between_ms(flip_ns, cut->call_ns) - cut->tolerance_ms;
		legs->ms[LEG_WORK][STEP_PREEMPTED] =
			take(&cut->ms[SHARE_PREEMPTED], past_ms);
		past_ms -= legs->ms[LEG_WORK][STEP_PREEMPTED];
		most_ms = past_ms > 0 ? cut->ms[SHARE_DISPLAY] - past_ms
				      : INFINITY;
	} else if (flip_ns != VPD_NONE) {
		most_ms = between_ms(cut->awake_ns, flip_ns) +
			  (cut->ms[SHARE_DISPLAY] > 0 ? cut->tolerance_ms : 0);
	}
	legs->missed_gate =
		route->pipeline->is_gated && past_ms > 0 &&
		length_ns(cut->frames->display_waits, cut->row) <= 1;
	if (legs->missed_gate)
		most_ms = fmax(most_ms, period_ms + cut->tolerance_ms);

	waited_ms = take(&cut->ms[SHARE_DISPLAY], most_ms);
	waited_ms += follow_sleep(cut, route->may_wait_unseen && past_ms <= 0
					       ? most_ms - waited_ms
					       : 0);
	add_display_wait(cut, LEG_EARLY, waited_ms, cut->awake_ns,
			 cut->call_ns);
	if (vpd_column_get(&cut->frames->vsync_waits, cut->row) != VPD_NONE)
		legs->ms[LEG_WORK][STEP_VSYNC] = take(
			&cut->ms[SHARE_DISPLAY],
			period_ms *
				(double)MAX(
					length_ns(cut->frames->display_waits,
						  cut->row),
					1));
	add_unexplained(cut, LEG_WORK, cut->ms[SHARE_DISPLAY], cut->awake_ns,
			cut->call_ns);
	legs->ms[cut->work][STEP_PREEMPTED] += cut->ms[SHARE_PREEMPTED];
}

/* When the display let the swap go on, or VPD_NONE if it had no part in it. */
static int64_t
release_ns(const struct cut *cut)
{
	const struct pipeline *pipeline = cut->display->route.pipeline;
	const int64_t latest_ns = cut->end_ns + ns_from_ms(cut->tolerance_ms);
	const int64_t own_ns = frame_shown_ns(
		cut->display, cut->row - pipeline->hands_over_on_return);

	if (own_ns == VPD_NONE || !cut->display->refresh.on_grid)
		return cut->call_ns +
		       ns_from_ms(frame_budget_ms(cut->display, cut->row));
	/* A frame callback comes some time before its flip. */
	if (pipeline->hands_over_on_return)
		return own_ns > cut->call_ns ? own_ns : VPD_NONE;
	for (size_t back = 0; back <= (size_t)pipeline->deepest_queue; back++) {
		const int64_t flip_ns =
			frame_shown_ns(cut->display, cut->row - back);

		if (flip_ns > cut->call_ns && flip_ns <= latest_ns)
			return flip_ns;
	}
	return VPD_NONE;
}

static void
cut_swap(struct cut *cut)
{
	const struct frames *frames = cut->frames;
	const int64_t released_ns = release_ns(cut);
	const double late_ms = released_ns == VPD_NONE
				       ? 0
				       : between_ms(released_ns, cut->end_ns);
	const int64_t shown_ns = frame_shown_ns(cut->display, cut->row);
	const bool is_late = vpd_column_get(&cut->display->misses.in_stall,
					    cut->row) != VPD_NONE;
	struct legs *legs = cut->legs;
	double sleep_ms = cut->ms[SHARE_SWAP_SLEEP];
	double gpu_ms = length_ms(frames->gpu_wait_in_swap, cut->row);
	double after_ms;

	/* Only a late frame lost time before it was handed over. */
	legs->ms[LEG_RETURN][STEP_PREEMPTED] =
		take(&cut->ms[SHARE_SWAP_PREEMPTED],
		     is_late && shown_ns != VPD_NONE
			     ? between_ms(shown_ns, cut->end_ns)
			     : INFINITY);
	legs->ms[LEG_SWAP][STEP_PREEMPTED] = cut->ms[SHARE_SWAP_PREEMPTED];
	take_out_renderer(cut, LEG_SWAP, &sleep_ms, cut->call_ns, cut->end_ns);

	/* On galcore the same wait also serves for a free buffer. */
	if (!frames->system->is_galcore) {
		gpu_ms = take(&sleep_ms, gpu_ms);
		take_out_gpu(cut, LEG_SWAP, &gpu_ms, cut->call_ns, cut->end_ns);
		legs->ms[LEG_SWAP][STEP_GPU] += gpu_ms;
	}
	after_ms =
		take(&sleep_ms, late_ms - cut->tolerance_ms -
					legs->ms[LEG_RETURN][STEP_PREEMPTED] -
					legs->ms[LEG_SWAP][STEP_PREEMPTED]);
	add_unexplained(cut, LEG_RETURN, after_ms, released_ns, cut->end_ns);
	if (released_ns == VPD_NONE)
		add_unexplained(cut, LEG_SWAP, sleep_ms, cut->call_ns,
				cut->end_ns);
	else
		add_display_wait(cut, LEG_SWAP, sleep_ms, cut->call_ns,
				 MIN(released_ns, cut->end_ns));
}

static void
cut_work(struct cut *cut)
{
	const int64_t first_gl_ns =
		MAX(frame_first_gl_ns(cut->frames, cut->row), cut->awake_ns);
	double *steps_ms = cut->legs->ms[cut->work];
	double *ms = cut->ms;

	take_out_gpu(cut, cut->work, &ms[SHARE_SYNC], first_gl_ns,
		     cut->call_ns);
	take_out_gpu(cut, cut->work, &ms[SHARE_GPU_WAIT], cut->awake_ns,
		     cut->call_ns);
	steps_ms[STEP_CPU] += ms[SHARE_CPU];
	steps_ms[STEP_COMPILE] += ms[SHARE_COMPILE];
	steps_ms[STEP_UPLOAD] += ms[SHARE_UPLOAD];
	steps_ms[STEP_SYNC] += ms[SHARE_SYNC];
	steps_ms[STEP_SPIN] += ms[SHARE_SPIN];
	steps_ms[STEP_TIMER] += ms[SHARE_TIMER];
	steps_ms[STEP_GPU] += ms[SHARE_GPU_WAIT];
	steps_ms[STEP_OTHER_SWAPS] +=
		take(&ms[SHARE_OTHER_SWAPS], OTHER_SWAPS_MS);
	steps_ms[STEP_UNMEASURED] +=
		ms[SHARE_UNMEASURED] + ms[SHARE_OTHER_SWAPS];
	cut->legs->ms[LEG_WORK][STEP_CPU] += ms[SHARE_SWAP_CPU];
}

/* Takes up to `most_ms` of the waits that may have been for the display. */
static double
take_waits(struct activity_holders *holders, double most_ms)
{
	static const enum activity_kind likeliest_first[] = {
		ACTIVITY_DISPLAY, ACTIVITY_GPU, ACTIVITY_EVENT_LOOP,
		ACTIVITY_NOT_SEEN, ACTIVITY_LOCK
	};
	double taken_ms = 0;

	for (size_t k = 0; k < ARRAY_LENGTH(likeliest_first); k++) {
		for (size_t i = 0; i < holders->count; i++) {
			struct activity_segment *segment =
				&holders->segments[i];
			double ms = ms_from_ns(segment->ns);

			if (segment->kind != likeliest_first[k])
				continue;
			taken_ms += take(&ms, most_ms - taken_ms);
			segment->ns = ns_from_ms(ms);
		}
	}
	return taken_ms;
}

/*
 * A client waits for the callback of the frame before. Its own is due within a
 * period of its commit, and what that takes longer is the compositor's.
 *
 *   commit      callback     commit           callback
 *     |~~ wait ~~~~|-- work --|~~~~~~~~~~|=======|
 */
static void
cut_by_callbacks(struct cut *cut, struct activity_holders *holders)
{
	const struct vpd_column *callbacks = &cut->frames->presented;
	const double period_ms = display_period_ms(cut->display);
	const int64_t before_ns = vpd_column_get(callbacks, cut->row - 1);
	const int64_t own_ns = vpd_column_get(callbacks, cut->row);
	const double waited_ms = take_waits(
		holders, before_ns == VPD_NONE
				 ? period_ms
				 : between_ms(cut->awake_ns, before_ns));

	add_display_wait(cut, LEG_EARLY, waited_ms, cut->awake_ns, cut->end_ns);
	if (cut->display->refresh.on_grid && own_ns != VPD_NONE &&
	    !(cut->display->gaps.flags[cut->row] & FRAME_PAUSE))
		add_unexplained(
			cut, LEG_SWAP,
			fmax(between_ms(cut->end_ns, own_ns) - period_ms, 0),
			cut->end_ns, own_ns);
}

/*
 * With no hook, the looks at the threads are all that is known of a frame. Up
 * to a period of its waits was for the vblank that showed it.
 */
static void
cut_by_threads(struct cut *cut)
{
	const double period_ms = display_period_ms(cut->display);
	struct activity_holders holders;

	activity_follow(cut->frames->system->activity, cut->frames->stream,
			cut->awake_ns, cut->end_ns, VPD_NONE, &holders);
	if (cut->frames->is_client)
		cut_by_callbacks(cut, &holders);
	else
		cut->legs->wait_after_ms[LEG_WORK] =
			take_waits(&holders, period_ms);
	if (frame_waited_for_gpu(cut->display, cut->row))
		add_unexplained(cut, LEG_WORK, take_waits(&holders, INFINITY),
				cut->awake_ns - ns_from_ms(period_ms),
				cut->end_ns);
	for (size_t i = 0; i < holders.count; i++) {
		struct activity_segment *segment = &holders.segments[i];

		if (segment->role == ACTIVITY_RENDER_THREAD)
			segment->role = ACTIVITY_MAIN_THREAD;
		if (segment->kind == ACTIVITY_NOT_SEEN ||
		    segment->kind == ACTIVITY_GPU)
			cut->legs->ms[LEG_WORK][STEP_UNMEASURED] +=
				ms_from_ns(segment->ns);
		else
			add_held(cut, LEG_WORK, segment);
	}
}

void
frame_legs(const struct display *display, size_t row, struct legs *legs)
{
	const struct frames *frames = &display->frames;
	const struct split split = frame_split(frames, row);
	struct cut cut = {
		.display = display,
		.frames = frames,
		.row = row,
		.call_ns = frame_swap_call_ns(frames, row),
		.end_ns = frame_end_ns(frames, row),
		.tolerance_ms =
			GRID_TOLERANCE_PERIODS * display_period_ms(display),
		.work = display->route.waits_before_swap ? LEG_EARLY : LEG_WORK,
		.legs = legs,
	};

	memset(legs, 0, offsetof(struct legs, held));
	legs->held_count = 0;
	memcpy(cut.ms, split.ms, sizeof(cut.ms));
	cut.awake_ns =
		MIN(cut.end_ns - frame_awake_ns(display, row), cut.call_ns);
	if (frames->is_watched) {
		cut_by_threads(&cut);
		return;
	}
	if (!frame_is_active(display, row))
		take_out_idle(&cut);
	if (frames->has_split) {
		cut_outside_swap(&cut);
		cut_swap(&cut);
	}
	cut_work(&cut);
}
