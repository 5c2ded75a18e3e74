/* SPDX-License-Identifier: MIT */
/* Which segment of a path is to blame. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/blame/segments.h"
#include "report/analysis/display/timer.h"

static int
most_grown_first(const void *left, const void *right)
{
	const struct segment *a = left;
	const struct segment *b = right;
	const double more_ms = segment_growth_ms(b) - segment_growth_ms(a);

	return more_ms != 0 ? (more_ms > 0) - (more_ms < 0)
			    : (int)a->step - (int)b->step;
}

static void
put_first(struct finding *finding, size_t at, enum rule rule)
{
	const struct segment chosen = finding->path[at];

	for (; at > 0; at--)
		finding->path[at] = finding->path[at - 1];
	finding->path[0] = chosen;
	finding->rule = rule;
}

static bool
own_work_would_have_missed(const struct finding *finding, double period_ms)
{
	const struct segment *own = &finding->path[1];

	return finding->segment_count > 1 &&
	       finding->path[0].step == STEP_PREEMPTED &&
	       own->step != STEP_PREEMPTED && !step_is_unexplained(own->step) &&
	       segment_growth_ms(own) > EARLY_PERIODS * period_ms &&
	       finding->excess_ms - finding->path[0].ms -
			       finding_sum_ms(finding, step_is_unexplained) >
		       LEAST_MS;
}

static void
choose_segment(struct finding *finding, double period_ms)
{
	const bool measured_fits = finding->rule == RULE_MEASURED_FITS;

	finding->rule = finding->is_steady ? RULE_LONGEST : RULE_GREW_MOST;
	for (size_t i = 0; i < finding->segment_count; i++) {
		const struct segment *segment = &finding->path[i];

		if (measured_fits && step_is_unexplained(segment->step)) {
			put_first(finding, i, RULE_MEASURED_FITS);
			return;
		}
		if (!measured_fits && finding->is_steady &&
		    step_is_needless(segment->step) &&
		    finding_sum_ms(finding, NULL) - segment_growth_ms(segment) <
			    FULL_SHARE * finding->deadline_ms) {
			put_first(finding, i,
				  i ? RULE_NEEDLESS_WAIT : RULE_LONGEST);
			return;
		}
	}
	if (own_work_would_have_missed(finding, period_ms))
		put_first(finding, 1, RULE_OWN_WORK_FIRST);
}

/* The blamed segment and, if that is not enough, those that grew next most. */
static void
count_blamed(struct finding *finding)
{
	double removed_ms = finding->path[0].ms - finding->path[0].usual_ms;

	finding->blamed_count = 1;
	while (removed_ms + LEAST_MS < finding->excess_ms &&
	       finding->blamed_count < finding->segment_count &&
	       segment_growth_ms(&finding->path[finding->blamed_count]) >
		       LEAST_MS)
		removed_ms += segment_growth_ms(
			&finding->path[finding->blamed_count++]);
	if (finding->blamed_count > 1 && finding->rule <= RULE_LONGEST)
		finding->rule = RULE_TOGETHER;
}

static void
find_times(const struct display *display, struct finding *finding)
{
	const struct frames *frames = &display->frames;
	const struct segment *first = finding->path;

	if (finding->has_no_frame)
		return;
	if (finding->is_steady) {
		finding->start_ns = frame_start_ns(frames, finding->first_row);
		finding->end_ns = frame_end_ns(frames, finding->end_row - 1);
		return;
	}
	finding->end_ns = frame_end_ns(frames, first->row);
	finding->start_ns =
		finding->end_ns - frame_awake_ns(display, first->row);
	if (first->role == ROLE_NO_THREAD)
		finding->end_ns = MAX(finding->end_ns,
				      frame_shown_ns(display, first->row));
}

/* Without a trace of every job, time behind another process looks the same. */
static void
find_gpu_users(const struct frames *frames, struct finding *finding)
{
	const struct gpu_analysis *gpu = frames->system->gpu;
	const struct segment *first = finding->path;
	const char *names[2 * GPU_USERS];
	size_t count;

	if (!(finding->gpu_is_shared || finding->gpu_is_estimate) ||
	    !(first->step == STEP_GPU ||
	      (first->step == STEP_GPU_OTHERS && first->owner.pid == VPD_NONE)))
		return;
	count = activity_gpu_users(frames->system->activity, frames->stream,
				   finding->end_ns, names, ARRAY_LENGTH(names));
	for (size_t i = 0; i < count && finding->gpu_user_count < GPU_USERS;
	     i++) {
		bool is_timed = false;

		for (size_t at = 0;
		     at < gpu->process_count && !finding->gpu_is_shared; at++)
			is_timed |=
				gpu->processes[at].estimated &&
				strcmp(gpu->processes[at].name, names[i]) == 0;
		if (!is_timed)
			name_copy(finding->gpu_users[finding->gpu_user_count++],
				  NAME_BYTES, names[i]);
	}
	finding->gpu_owner_unknown = finding->gpu_user_count > 0;
}

/* With no hook, an event loop's wait says only that the frame lay elsewhere. */
static void
look_beyond_event_loop(const struct blame *blame, struct finding *finding)
{
	struct segment *first = finding->path;

	blame_look_at_compositor(blame, finding);
	if (finding->in_compositor.ms > 0) {
		*first = (struct segment){ .step = STEP_COMPOSITOR,
					   .role = ROLE_NO_THREAD,
					   .owner = OWNER_NONE,
					   .ms = first->ms,
					   .row = first->row };
		finding->cause = CAUSE_COMPOSITOR;
	} else if (!finding->is_steady) {
		finding->cause = CAUSE_UNKNOWN;
	}
}

void
blame_choose(const struct blame *blame, struct finding *finding)
{
	static const enum cause causes[STEP_COUNT][2] = {
#define STEP(id, name, part, once, steady, ...)                                \
	{ CAUSE_##once, CAUSE_##steady },
#include "report/analysis/steps.def"
#undef STEP
	};
	const struct display *display = &blame->display;

	qsort(finding->path, finding->segment_count, sizeof(*finding->path),
	      most_grown_first);
	/* A late frame in which nothing grew was held by something else. */
	if (!finding->segment_count ||
	    (!finding->is_steady &&
	     segment_growth_ms(finding->path) < LEAST_MS / 2)) {
		struct path path = { .display = display, .finding = finding };

		path_add(&path, finding->end_row - 1, unexplained_step(display),
			 finding_sum_ms(finding, step_is_unexplained) > 0
				 ? 0
				 : LEAST_MS,
			 0);
		finding->rule = RULE_MEASURED_FITS;
	}
	choose_segment(finding, display_period_ms(display));
	count_blamed(finding);
	find_times(display, finding);
	finding->work_ms = finding_sum_ms(finding, step_is_work);
	finding->cause = causes[finding->path[0].step][finding->is_steady];

	if (finding->cause == CAUSE_COMPOSITOR) {
		blame_look_at_compositor(blame, finding);
		if (!finding->gpu_is_cleared && finding->in_compositor.ms <= 0)
			finding->cause = CAUSE_UNKNOWN;
	}
	if (frames_are_from_screen(&display->frames) &&
	    finding->path[0].step == STEP_EVENT_LOOP)
		look_beyond_event_loop(blame, finding);
	/* An unsampled sleep until a vblank may be the GPU's doing. */
	if (finding->path[0].step == STEP_ASLEEP && finding->is_steady &&
	    display->schedule.is_modelled &&
	    display->refresh.tick != TICK_SWAP_RETURN &&
	    !finding->gpu_is_cleared)
		finding->cause = CAUSE_UNKNOWN;
	find_gpu_users(&display->frames, finding);
	blame_refine(blame, finding);
}

static double
most_growth_ms(const struct finding *finding, double least_unexplained_ms)
{
	double most_ms = 0;

	for (size_t i = 0; i < finding->segment_count; i++) {
		const struct segment *segment = &finding->path[i];

		if (!step_is_unexplained(segment->step) ||
		    segment_growth_ms(segment) > least_unexplained_ms)
			most_ms = fmax(most_ms, segment_growth_ms(segment));
	}
	return most_ms;
}

static bool
usual_frame_overruns(const struct blame *blame, size_t row)
{
	const struct usual *usual = blame_usual(blame, row);
	const double budget_ms = frame_budget_ms(&blame->display, row);
	double cpu_ms = 0;

	for (enum leg leg = 0; leg < LEG_COUNT; leg++) {
		for (enum step step = 0; step < STEP_COUNT; step++)
			cpu_ms += usual->ms[leg][step];
	}
	/* A frame that no wait for the display rounds up shows it by itself. */
	return fmax(cpu_ms, usual->gpu.own_ms + usual->gpu.others_ms) >
		       budget_ms ||
	       (KEPT_RATE_SHARE * usual->elapsed_ms > budget_ms &&
		usual->elapsed_ms < (2 - EARLY_PERIODS) * budget_ms);
}

/*
 * Where the usual frame is too long, a miss needs no help, and only a large
 * growth is news. Where it nearly is, jitter is enough.
 */
static bool
blame_usual_frame(const struct blame *blame, const struct stall *stall,
		  struct finding *finding)
{
	const struct display *display = &blame->display;
	const struct phase *phase = blame_phase_of(blame, stall->late_row);
	const bool overruns = phase->pacing == PACING_OVERLOADED &&
			      usual_frame_overruns(blame, stall->late_row);
	const size_t end =
		MIN(MAX(stall->late_row + 1, phase->first_row + FEW_FRAMES),
		    phase->end_row);
	struct finding usual;

	if (overruns ? most_growth_ms(finding, 2 * MS_PER_S / phase->fps) >
			       fmax(COMPARABLE_SHARE * stall->missed,
				    1 - EARLY_PERIODS) *
				       display_period_ms(display)
		     : most_growth_ms(finding, 0) > LEAST_MS / 2)
		return false;
	path_of_stretch(
		blame, end - MIN(end - phase->first_row, PATH_FRAMES / 2), end,
		frame_budget_ms(display, stall->late_row) * phase->divisor,
		&usual);
	blame_choose(blame, &usual);
	if (usual.rule == RULE_MEASURED_FITS ||
	    (!overruns && usual.cause == CAUSE_PACED &&
	     usual.path[0].step != STEP_OTHER_SWAPS))
		return false;
	*finding = usual;
	return true;
}

static const struct freeze *
freeze_of(const struct gaps *gaps, const struct stall *stall)
{
	size_t low = 0;
	size_t high = gaps->freeze_count - 1;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (gaps->freezes[middle].end_ns < stall->time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return &gaps->freezes[low];
}

void
blame_stall(const struct blame *blame, const struct stall *stall,
	    struct finding *finding)
{
	if (stall->kind >= STALL_NO_FRAME) {
		path_of_freeze(blame, freeze_of(&blame->display.gaps, stall),
			       finding);
	} else if (!stall->missed || blame->display.frames.is_watched ||
		   !blame->display.refresh.on_grid ||
		   frame_shown_ns(&blame->display, stall->late_row) ==
			   VPD_NONE) {
		path_of_long_frame(blame, stall->late_row, finding);
	} else {
		path_of_frame(blame, stall->first_row, stall->late_row,
			      stall->missed, finding);
		if (blame_usual_frame(blame, stall, finding))
			return;
	}
	blame_choose(blame, finding);
}

static bool
is_spare(enum step step)
{
	return step_is_unexplained(step) || step == STEP_EVENT_LOOP ||
	       step == STEP_ASLEEP;
}

/* The application's own share comes first, where that overruns by itself. */
static bool
blame_weston_timer(const struct blame *blame, const struct phase *phase,
		   struct finding *finding)
{
	const struct display *display = &blame->display;
	const double budget_ms = MS_PER_S / phase->target_fps;
	const double cycle_ms =
		timer_cycle_ms(display, phase->first_row, phase->end_row);
	struct path path = { .display = display, .finding = finding };
	double own_ms;

	if (isnan(cycle_ms))
		return false;
	path_of_stretch(blame, phase->first_row, phase->end_row, budget_ms,
			finding);
	own_ms = finding_sum_ms(finding, NULL) -
		 finding_sum_ms(finding, is_spare);
	if (own_ms >= FULL_SHARE * budget_ms)
		return false;
	finding->work_ms = finding_sum_ms(finding, step_is_work);
	finding->segment_count = 0;
	path_add(&path, phase->first_row, STEP_COMPOSITOR, cycle_ms, 0);
	finding->blamed_count = 1;
	finding->cause = CAUSE_COMPOSITOR;
	finding->rule = RULE_WESTON_TIMER;
	finding->excess_ms = NAN;
	find_times(display, finding);
	return true;
}

void
blame_phase(const struct blame *blame, const struct phase *phase,
	    struct finding *finding)
{
	const struct display *display = &blame->display;
	const double frame_ms = MS_PER_S / phase->fps;
	const double budget_ms = MS_PER_S / phase->target_fps;
	const bool is_slow =
		phase->pacing == PACING_DIVIDED
			? phase->divisor * display_period_ms(display) >
				  (1 + SAME_CLOCK_SHARE) * budget_ms
			: phase->pacing == PACING_OVERLOADED ||
				  (phase->pacing == PACING_UNLOCKED &&
				   frame_ms >
					   (1 + SAME_RATE_SHARE) * budget_ms);

	if (isnan(frame_ms) || (!is_slow && phase->pacing != PACING_UNLOCKED)) {
		path_begin(display, finding);
		finding->first_row = phase->first_row;
		finding->end_row = phase->end_row;
		if (phase->pacing == PACING_VIDEO ||
		    (phase->pacing == PACING_DIVIDED &&
		     display->frames.system->options.target_fps <= 0)) {
			finding->cause = CAUSE_PACED;
			finding->rule = RULE_ASKED_FOR;
		}
		return;
	}
	if (blame_weston_timer(blame, phase, finding))
		return;
	/* Against most of its frame time, for what limits a good rate. */
	path_of_stretch(blame, phase->first_row, phase->end_row,
			is_slow ? budget_ms : 2 * frame_ms / 3, finding);
	blame_choose(blame, finding);
	if (!is_slow)
		finding->excess_ms = NAN;
	/* Its misses are all in stalls, which then have causes of their own. */
	if (phase->pacing == PACING_OVERLOADED &&
	    finding->rule == RULE_MEASURED_FITS && isnan(finding->excess_ms))
		finding->cause = CAUSE_NONE;
}
