/* SPDX-License-Identifier: MIT */
/*
 * The chain of segments that decided when a frame was shown:
 *
 *   start[n]  = max(swap returned[n-1], a buffer is free, feeders are done)
 *   submit[n] = start[n] + the render thread's parts
 *   ready[n]  = max(submit[n], ready[n-1], others' jobs) + wake-up + GPU work
 *   shown[n]  = the first vblank after ready[n] + the compositor's lead
 *
 * It is walked backwards, along the binding side of each max, to the last wait
 * for the display.
 */
#include <math.h>

#include "report/analysis/blame/segments.h"
#include "report/analysis/display/split.h"

struct walk {
	struct path path;
	const struct display *display;
	const struct frames *frames;
	const struct usual *usual;
	size_t first_row; /* an earlier stall has charged those before it */
	int64_t ready_ns;
};

static void
add_gpu(struct walk *walk, size_t row, struct gpu_time gpu, int64_t start_ns,
	int64_t end_ns)
{
	double waking_ms = gpu_waking_ms(walk->frames, start_ns, end_ns);

	/* Whatever times a job from its submission counts the waking too. */
	take(&gpu.own_ms, gpu.own_ms + gpu.others_ms + waking_ms -
				  between_ms(start_ns, end_ns));
	path_add(&walk->path, row, STEP_GPU_WAKEUP, waking_ms, 0);
	path_add_gpu(&walk->path, row, &gpu, &walk->usual->gpu);
}

/* Returns the frame here whose swap started the GPU, or SIZE_MAX. */
static size_t
walk_gpu_jobs(struct walk *walk, size_t row)
{
	const struct frames *frames = walk->frames;

	walk->ready_ns =
		MAX(walk->ready_ns, vpd_column_get(&frames->gpu_done, row));
	for (;; row--) {
		const int64_t start_ns = gpu_job_start_ns(frames, row);

		add_gpu(walk, row, gpu_time_of_job(frames, row), start_ns,
			vpd_column_get(&frames->gpu_done, row));
		walk->path.finding->first_row = row;
		if (start_ns <= frame_swap_call_ns(frames, row))
			return row;
		if (row <= walk->first_row)
			return SIZE_MAX;
	}
}

/* All that the GPU did until the frame was shown, less later frames' work. */
static void
add_gpu_until_shown(struct walk *walk, size_t row, double waited_ms)
{
	const struct frames *frames = walk->frames;
	const struct gpu_time *usual = &walk->usual->gpu;
	const int64_t call_ns = frame_swap_call_ns(frames, row);
	const int64_t shown_ns = frame_shown_ns(walk->display, row);
	int64_t start_ns = call_ns;
	struct gpu_time gpu;

	if (row == walk->first_row && row > 0 &&
	    vpd_column_get(&walk->display->misses.in_stall, row - 1) !=
		    VPD_NONE)
		start_ns = MAX(
			start_ns,
			frame_shown_ns(walk->display, row - 1) -
				ns_from_ms(display_period_ms(walk->display)));
	gpu = vpd_column_get(&frames->gpu_busy, row) != VPD_NONE
		      ? gpu_time_of_job(frames, row)
		      : gpu_time_between(frames, start_ns, shown_ns);
	for (size_t later = row + 1;
	     later < frames->count &&
	     frame_swap_call_ns(frames, later) < shown_ns &&
	     vpd_column_get(&frames->gpu_busy, row) == VPD_NONE;
	     later++) {
		const double room_ms =
			between_ms(frame_swap_call_ns(frames, later), shown_ns);

		take(&gpu.own_ms, fmin(usual->own_ms, room_ms));
		take(&gpu.others_ms, fmin(usual->others_ms, room_ms));
	}
	if (!gpu.is_known)
		path_add(&walk->path, row, STEP_GPU, waited_ms,
			 walk->usual->ms[LEG_SWAP][STEP_GPU]);
	add_gpu(walk, row, gpu, start_ns, shown_ns);
	walk->ready_ns =
		MAX(walk->ready_ns,
		    start_ns + ns_from_ms(length_ms(frames->cpu_in_swap, row) +
					  finding_sum_ms(walk->path.finding,
							 step_is_on_gpu)));
}

/* What a swap waits for after handing its frame over is not that frame's. */
static double
keep_only_handing_over(struct legs *legs, struct usual *usual)
{
	double ms = legs->ms[LEG_SWAP][STEP_PREEMPTED];

	for (enum step step = 0; step < STEP_COUNT; step++) {
		if (step != STEP_PREEMPTED)
			legs->ms[LEG_SWAP][step] = usual->ms[LEG_SWAP][step] =
				0;
	}
	for (size_t i = 0; i < legs->held_count; i++)
		ms += legs->held[i].leg == LEG_SWAP
			      ? ms_from_ns(legs->held[i].by.ns)
			      : 0;
	return ms;
}

/* Adds legs from `top` back. Returns whether it met a wait for the display. */
static bool
walk_legs(struct walk *walk, size_t row, const struct legs *legs, enum leg top,
	  const struct usual *usual)
{
	walk->path.finding->first_row = row;
	for (enum leg leg = top;; leg--) {
		path_add_leg(&walk->path, row, legs, leg, usual, 1);
		if (leg == LEG_EARLY)
			return false;
		if (legs->wait_after_ms[leg - 1] > WAITED_MS)
			return true;
	}
}

static void
walk_earlier_frames(struct walk *walk, size_t row)
{
	struct legs legs;

	while (row > 0 && walk->frames->has_split &&
	       !(walk->display->gaps.flags[row] &
		 (FRAME_BREAKS | FRAME_VIDEO))) {
		frame_legs(walk->display, --row, &legs);
		if (row < walk->first_row) {
			/* That stall's path ended before its swap returned. */
			if (!walk->display->route.pipeline
				     ->hands_over_on_return)
				path_add_leg(&walk->path, row + 1, &legs,
					     LEG_RETURN, walk->usual, 1);
			return;
		}
		if (walk_legs(walk, row, &legs, LEG_RETURN, walk->usual))
			return;
	}
}

/* How long before a vblank a frame may have to be ready for it. */
static double
lead_ms(const struct display *display)
{
	return display->route.pipeline->is_composited ||
			       !display->frames.has_split
		       ? fmin(display->schedule.least_latency_ms,
			      display_period_ms(display))
		       : 0;
}

static bool
gpu_is_cleared(const struct walk *walk, size_t row)
{
	return walk->frames->is_software ||
	       walk->path.finding->gpu_ms < frame_budget_ms(walk->display, row);
}

/*
 * A frame that missed n vblanks was ready n - 1 periods after its deadline at
 * the earliest. What the measured path falls short of that is a segment too.
 *
 *   deadline          due + 1           shown
 *      |-------------------|-----------------|
 *   ---- measured ----|====|
 */
static void
settle_deadline(struct walk *walk, size_t row, uint32_t missed, double ahead_ms)
{
	struct finding *finding = walk->path.finding;
	const double period_ms = display_period_ms(walk->display);
	const double least_ms = (missed - 1.0) * period_ms + LEAST_MS;
	const bool gpu_is_known =
		walk->frames->is_software || !isnan(finding->gpu_ms);
	double excess_ms =
		between_ms(frame_shown_ns(walk->display, row), walk->ready_ns) +
		missed * period_ms + ahead_ms;

	if (missed && excess_ms < least_ms) {
		/* A log has no CPU times, but may say when the GPU was done. */
		const enum step step =
			!walk->frames->has_split &&
					vpd_column_get(&walk->frames->gpu_done,
						       row) != VPD_NONE
				? STEP_COMPOSITOR
				: unexplained_step(walk->display);

		path_add(&walk->path, row, step, least_ms - excess_ms, 0)
			->error_ms +=
			LEAST_MS + (gpu_is_known && !walk->frames->is_software
					    ? 0
					    : HIDDEN_PERIODS * period_ms / 2);
		excess_ms = least_ms;
	}
	finding->excess_ms = fmin(excess_ms, missed * period_ms);
	finding->deadline_ms =
		fmax(finding_sum_ms(finding, NULL) - finding->excess_ms, 0);
	finding->gpu_is_cleared = gpu_is_cleared(walk, row);
}

/* A player that fell behind drops the picture, and sleeps until the next. */
static void
excuse_wait_for_next_slot(struct walk *walk, size_t row)
{
	struct finding *finding = walk->path.finding;

	for (size_t i = 0; i < finding->segment_count; i++) {
		struct segment *segment = &finding->path[i];

		if (segment->step == STEP_TIMER &&
		    segment_growth_ms(segment) >
			    display_period_ms(walk->display))
			segment->error_ms +=
				fmin(frame_budget_ms(walk->display, row),
				     (1 - EARLY_PERIODS) *
					     segment_growth_ms(segment));
	}
}

static struct walk
walk_begin(const struct blame *blame, size_t first_row, size_t row,
	   struct finding *finding)
{
	struct walk walk = { path_begin(&blame->display, finding),
			     &blame->display,
			     &blame->display.frames,
			     blame_usual(blame, row),
			     MAX(first_row, row - MIN(row, PATH_FRAMES - 1)),
			     frame_handover_ns(&blame->display, row) };

	/* A player's clock starts each picture afresh. */
	if (blame->display.gaps.flags[row] & FRAME_VIDEO)
		walk.first_row = row;
	finding->first_row = row;
	finding->end_row = row + 1;
	return walk;
}

void
path_of_frame(const struct blame *blame, size_t first_row, size_t row,
	      uint32_t missed, struct finding *finding)
{
	struct walk walk = walk_begin(blame, first_row, row, finding);
	const bool on_return =
		walk.display->route.pipeline->hands_over_on_return;
	double ahead_ms = lead_ms(walk.display);
	struct usual usual = *walk.usual;
	size_t starter = row;
	struct legs legs;

	frame_legs(walk.display, row, &legs);
	if (legs.missed_gate) {
		walk.ready_ns -= ns_from_ms(
			take(&legs.wait_after_ms[LEG_EARLY], INFINITY));
		ahead_ms += display_period_ms(walk.display);
	} else if (gpu_job_start_ns(walk.frames, row) == VPD_NONE) {
		add_gpu_until_shown(&walk, row, legs.ms[LEG_SWAP][STEP_GPU]);
	} else {
		starter = walk_gpu_jobs(&walk, row);
	}

	if (starter != SIZE_MAX) {
		double handing_ms = 0;

		if (starter != row)
			frame_legs(walk.display, starter, &legs);
		if (on_return && starter == row) {
			for (enum step step = 0; step < STEP_COUNT; step++) {
				if (step_is_on_gpu(step))
					legs.ms[LEG_SWAP][step] =
						legs.ms[LEG_RETURN][step] =
							usual.ms[LEG_SWAP]
								[step] = 0;
			}
		} else {
			handing_ms = keep_only_handing_over(&legs, &usual);
		}
		if (starter == row &&
		    gpu_job_start_ns(walk.frames, row) == VPD_NONE)
			walk.ready_ns += ns_from_ms(handing_ms);
		if (!walk_legs(&walk, starter, &legs,
			       on_return && starter == row ? LEG_RETURN
							   : LEG_SWAP,
			       &usual))
			walk_earlier_frames(&walk, starter);
	}
	if (walk.display->gaps.flags[row] & FRAME_VIDEO)
		excuse_wait_for_next_slot(&walk, row);
	settle_deadline(&walk, row, missed, ahead_ms);
}

void
path_of_long_frame(const struct blame *blame, size_t row,
		   struct finding *finding)
{
	struct walk walk = walk_begin(blame, row, row, finding);
	const struct frames *frames = walk.frames;
	struct gpu_time gpu;
	struct legs legs;

	frame_legs(walk.display, row, &legs);
	/* A log's frame time holds whatever the GPU took. */
	gpu = frames->has_split || frames->is_watched
		      ? gpu_time_between(
				frames,
				frame_end_ns(frames, row) -
					frame_awake_ns(walk.display, row),
				frame_end_ns(frames, row))
		      : gpu_time_of_job(frames, row);
	if (!frames->has_split && !frames->is_watched && gpu.is_known) {
		gpu.own_ms =
			take(&legs.ms[LEG_WORK][STEP_UNMEASURED], gpu.own_ms);
		path_add_gpu(&walk.path, row, &gpu, &walk.usual->gpu);
	}
	for (enum leg leg = 0; leg < LEG_COUNT; leg++)
		path_add_leg(&walk.path, row, &legs, leg, walk.usual, 1);
	finding->gpu_ms = gpu.is_known ? gpu.own_ms : NAN;
	finding->gpu_is_shared = gpu.is_shared;
	finding->gpu_is_cleared = gpu_is_cleared(&walk, row);
	finding->deadline_ms = fmax(frame_budget_ms(walk.display, row),
				    finding_usual_ms(finding, NULL));
	finding->excess_ms =
		finding_sum_ms(finding, NULL) - finding->deadline_ms;
}

void
path_of_freeze(const struct blame *blame, const struct freeze *freeze,
	       struct finding *finding)
{
	const struct display *display = &blame->display;
	const struct frames *frames = &display->frames;
	struct path path = path_begin(display, finding);
	struct activity_holders holders;
	double unexplained_ms = 0;
	struct gpu_time gpu;

	activity_follow(frames->system->activity, frames->stream,
			freeze->start_ns, freeze->end_ns, VPD_NONE, &holders);
	for (size_t i = 0; i < holders.count; i++) {
		const struct activity_segment *by = &holders.segments[i];
		const struct held held = { LEG_WORK,
					   step_of_activity(display, by->kind),
					   *by };

		if (by->kind == ACTIVITY_NOT_SEEN || by->kind == ACTIVITY_GPU ||
		    by->kind == ACTIVITY_DISPLAY ||
		    (freeze->in_swap && by->role == ACTIVITY_RENDER_THREAD))
			unexplained_ms += ms_from_ns(by->ns);
		else
			path_add_held(&path, freeze->row, &held, 1);
	}
	gpu = gpu_time_between(frames, freeze->start_ns, freeze->end_ns);
	gpu.own_ms = take(&unexplained_ms, gpu.own_ms);
	gpu.others_ms = take(&unexplained_ms, gpu.others_ms);
	path_add_gpu(&path, freeze->row, &gpu,
		     &(struct gpu_time){ .own_ms = 0 });
	path_add(&path, freeze->row,
		 freeze->in_swap ? unexplained_step(display) : STEP_UNMEASURED,
		 unexplained_ms, 0);

	finding->has_no_frame = true;
	finding->first_row = freeze->row;
	finding->end_row = freeze->row + 1;
	finding->start_ns = freeze->start_ns;
	finding->end_ns = freeze->end_ns;
	finding->gpu_is_cleared = frames->is_software || gpu.is_known;
	finding->deadline_ms = frame_budget_ms(display, freeze->row);
	finding->excess_ms =
		finding_sum_ms(finding, NULL) - finding->deadline_ms;
}
