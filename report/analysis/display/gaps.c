/* SPDX-License-Identifier: MIT */
/*
 * Judges each stretch with no new frame by what the recording shows of it,
 * and never by its length. What is neither idle nor a pause stays a stall.
 *
 *   frame                                        frame
 *     |------------- at rest ------------|- held -|     idle, then a stall
 *     |- at rest -|--- held ---|----- at rest ----|     idle, with a freeze
 *     |--- waits for a compositor that is alive --|     a pause
 *     |--------------- held ---------------...          a freeze to the end
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/display/gpu-time.h"
#include "report/analysis/display/self-paced.h"
#include "report/analysis/display/split.h"
#include "report/analysis/display/watched.h"
#include "vpd/alloc.h"

/* A decoration draws at most once for so many frames of its window. */
#define MAIN_SURFACE_RATIO 8U

struct judge {
	const struct display *display;
	const struct frames *frames;
	struct gaps gaps;
	bool is_sparse_log;
};

static void
spells_add(struct spells *spells, int64_t spell_ns)
{
	if (spell_ns <= 0)
		return;
	spells->count++;
	spells->total_ns = MIN(spells->total_ns + spell_ns, VPD_MAX_TIME_NS);
	spells->longest_ns = MAX(spells->longest_ns, spell_ns);
}

/* How much of the stretch had this state. */
static int64_t
spent_ns(const struct activity_spells *spells, enum activity_rest rest,
	 int64_t from_ns)
{
	int64_t sum_ns = 0;

	for (size_t i = 0; i < spells->count; i++) {
		const struct activity_spell *spell = &spells->spells[i];

		if (spell->rest == rest && spell->end_ns > from_ns)
			sum_ns += spell->end_ns - MAX(spell->start_ns, from_ns);
	}
	return sum_ns;
}

static bool
was_held(const struct frames *frames, int64_t start_ns, int64_t end_ns)
{
	struct activity_holders holders;
	const struct activity_segment *longest = holders.segments;

	activity_follow(frames->system->activity, frames->stream, start_ns,
			end_ns, end_ns - start_ns, &holders);
	if (holders.count == 0)
		return false;
	return longest->kind == ACTIVITY_STOPPED ||
	       (longest->role != ACTIVITY_RENDER_THREAD &&
		(longest->kind == ACTIVITY_COMPUTING ||
		 longest->kind == ACTIVITY_RUNNABLE));
}

static bool
was_hidden(const struct judge *judge, int64_t start_ns, int64_t end_ns)
{
	const struct frames *frames = judge->frames;
	const struct activity *activity = frames->system->activity;
	enum activity_answer alive;

	if (end_ns - start_ns < LEAST_PAUSE_NS ||
	    gpu_was_working(frames, start_ns, end_ns) ||
	    was_held(frames, start_ns, end_ns))
		return false;
	alive = activity_compositor_alive(activity, frames->stream, start_ns,
					  end_ns);
	return alive == ACTIVITY_YES ||
	       (alive != ACTIVITY_NO &&
		activity_screen_blank(activity, start_ns, end_ns) ==
			ACTIVITY_YES);
}

static double
sleep_before_gl_ms(const struct frames *frames, size_t row)
{
	return length_ms(frames->before_gl, row) -
	       length_ms(frames->cpu_before_gl, row) -
	       length_ms(frames->runqueue, row);
}

/* Where no sample tells, a wait that frame after frame returns to is a loop. */
static bool
sleeps_by_habit(const struct frames *frames, size_t row)
{
	size_t first = row;
	size_t end = row;

	while (first > 0 && row - first < SPARSE_FRAMES &&
	       sleep_before_gl_ms(frames, first - 1) >= SPARSE_MS)
		first--;
	while (end - row < SPARSE_FRAMES &&
	       sleep_before_gl_ms(frames, end) >= SPARSE_MS)
		end++;
	return end > row && end - first >= SPARSE_FRAMES &&
	       !gpu_was_working(frames, frame_start_ns(frames, row),
				frame_first_gl_ns(frames, row));
}

static bool
rested_between(const struct frames *frames, int64_t start_ns, int64_t end_ns)
{
	const struct activity_spells spells = activity_spells(
		frames->system->activity, frames->stream, start_ns, end_ns);
	const int64_t rested_ns = spent_ns(&spells, ACTIVITY_AT_REST, start_ns);

	free(spells.spells);
	return rested_ns > (end_ns - start_ns) / 4 * 3;
}

/*
 * No frame is due from a compositor that has nothing new to show. A commit that
 * it sleeps on for periods, as of a hidden keyboard, was nothing new.
 */
static int64_t
first_commit_ns(const struct display *display, size_t row)
{
	const struct route *route = &display->route;
	const struct frames *frames = &display->frames;
	const int64_t *commits_ns = route->commits_ns;
	/* A thread that reads the commits itself has drawn all that it read. */
	const int64_t repaint_ns =
		vpd_column_get(frames->tid, row - 1) == frames->pid
			? frame_swap_call_ns(frames, row - 1)
			: frame_first_gl_ns(frames, row - 1);
	size_t low = 0;
	size_t high = route->commit_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (commits_ns[middle] <= repaint_ns)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t next = low + 1;
	     next < route->commit_count &&
	     commits_ns[next] < frame_swap_call_ns(frames, row);
	     next++) {
		if (between_ms(commits_ns[low], commits_ns[next]) >=
			    SPARSE_MS &&
		    rested_between(frames, commits_ns[low], commits_ns[next]))
			low = next;
	}
	return low < route->commit_count ? commits_ns[low] : VPD_MAX_TIME_NS;
}

struct rest {
	int64_t until_ns;        /* VPD_NONE if it was never seen at rest */
	int64_t unusual_ns;      /* at rest when a frame is usually under way */
	int64_t unseen_until_ns; /* after a long time with no look at it */
	struct activity_spell last; /* of which anything is known */
};

static struct rest
find_rest(struct judge *judge, size_t row_before, int64_t start_ns,
	  int64_t usual_ns, int64_t end_ns)
{
	const struct activity_spells spells =
		activity_spells(judge->frames->system->activity,
				judge->frames->stream, start_ns, end_ns);
	struct rest rest = { .until_ns = VPD_NONE,
			     .unusual_ns = spent_ns(&spells, ACTIVITY_AT_REST,
						    usual_ns) };

	for (size_t i = 0; i < spells.count; i++) {
		const struct activity_spell *spell = &spells.spells[i];
		const struct activity_spell *last = &rest.last;

		if (spell->rest == ACTIVITY_REST_NOT_KNOWN)
			continue;
		if (spell->start_ns - MAX(last->end_ns, start_ns) >= NOTICED_NS)
			rest.unseen_until_ns = spell->start_ns;
		if (spell->rest == ACTIVITY_AT_REST) {
			rest.until_ns = spell->end_ns;
			if (last->rest == ACTIVITY_HELD &&
			    last->end_ns - last->start_ns >= NOTICED_NS) {
				ARRAY_APPEND(judge->gaps.freezes,
					     judge->gaps.freeze_count) =
					(struct freeze){ row_before,
							 last->start_ns,
							 last->end_ns, false,
							 false };
			}
		}
		rest.last = *spell;
	}
	free(spells.spells);
	return rest;
}

/*
 * A rest counts from when the frame would usually have begun: after the waits
 * for the GPU and the display, and after as much sleep as the frame before it
 * had.
 */
static int64_t
usual_wake_ns(const struct judge *judge, size_t row)
{
	const struct frames *frames = judge->frames;
	const double budget_ms = frame_budget_ms(judge->display, row);
	const double before_ms = frame_elapsed_ms(frames, row - 1);
	double waits_ms = length_ms(frames->display_wait, row) +
			  length_ms(frames->display_spin, row) +
			  length_ms(frames->other_swaps, row);

	if (judge->display->route.may_wait_unseen && !frames->presented.count) {
		const struct gpu_time gpu =
			gpu_time_between(frames, frame_start_ns(frames, row),
					 frame_swap_call_ns(frames, row));

		/* The frame before waits for its flip only while it is on the
		 * GPU. */
		if (gpu_was_working(frames, frame_start_ns(frames, row),
				    frame_swap_call_ns(frames, row)) &&
		    gpu.own_ms > 0)
			waits_ms = gpu.own_ms + gpu.others_ms + budget_ms;
	}
	if (before_ms <= GAP_PERIODS * budget_ms)
		waits_ms = fmax(waits_ms, sleep_before_gl_ms(frames, row - 1));
	return MAX(frame_start_ns(frames, row) + ns_from_ms(waits_ms),
		   judge->display->route.may_wait_unseen
			   ? vpd_column_get(&frames->presented, row - 1)
			   : VPD_NONE);
}

/* One that is busy also reads its clients' commits late. */
static int64_t
unprompted_until_ns(struct judge *judge, size_t row, int64_t commit_ns)
{
	const struct frames *frames = judge->frames;
	const int64_t start_ns = frame_start_ns(frames, row);
	struct rest rest;

	if (commit_ns <= vpd_column_get(&frames->presented, row - 1) ||
	    between_ms(frame_first_gl_ns(frames, row - 1), commit_ns) <
		    (1 - GRID_ERROR_PERIODS) *
			    display_period_ms(judge->display) ||
	    gpu_was_working(frames, start_ns, commit_ns))
		return VPD_NONE;
	rest = find_rest(judge, row - 1, start_ns, start_ns, commit_ns);
	if (rest.last.rest == ACTIVITY_HELD &&
	    commit_ns - rest.last.start_ns > commit_ns / 2 - start_ns / 2)
		return rest.until_ns;
	return 2 * sleep_before_gl_ms(frames, row) >
				       between_ms(start_ns, commit_ns) ||
			       rested_between(frames, start_ns, commit_ns)
		       ? commit_ns
		       : VPD_NONE;
}

/*
 * A border or a backdrop of a window may be a surface of its own. Whatever
 * held the process meanwhile shows in the frames of the one that it serves.
 *
 *   window    | | | | | |       | | | | |
 *   border    |                         |
 */
static bool
waits_on_main_surface(const struct judge *judge, size_t row)
{
	const struct frames *frames = judge->frames;
	const int64_t budget_ns =
		ns_from_ms(frame_budget_ms(judge->display, row));

	return judge->display->route.pipeline->is_composited &&
	       (frames->has_split || frames->is_client) &&
	       !frames->has_gl_calls &&
	       lives_sibling_drew(&frames->system->lives, frames->life,
				  MAIN_SURFACE_RATIO * frames->count,
				  frame_start_ns(frames, row) + budget_ns,
				  frame_end_ns(frames, row) + budget_ns);
}

/* A look cannot tell a thread that was woken and got no CPU, but the hook can.
 */
static int64_t
asleep_until_ns(const struct display *display, size_t row)
{
	const struct frames *frames = &display->frames;
	const struct split split = frame_split(frames, row);

	return MIN(
		frame_woke_ns(display, row),
		frame_swap_call_ns(frames, row) -
			ns_from_ms(frames->has_split
					   ? split.ms[SHARE_CPU] +
						     split.ms[SHARE_PREEMPTED]
					   : 0));
}

/* When the idle time at the start of this frame ended, or VPD_NONE. */
static int64_t
idle_until_ns(struct judge *judge, size_t row)
{
	const struct frames *frames = judge->frames;
	const int64_t start_ns = frame_start_ns(frames, row);
	const int64_t call_ns = frame_swap_call_ns(frames, row);
	const int64_t end_ns = frame_woke_ns(judge->display, row);
	const int64_t commit_ns =
		row ? first_commit_ns(judge->display, row) : VPD_MAX_TIME_NS;
	const bool is_screen = frames_are_from_screen(frames);
	const int64_t usual_ns =
		is_screen ? watched_rest_from_ns(judge->display, row)
			  : usual_wake_ns(judge, row);
	const int64_t least_ns =
		ns_from_ms(frame_budget_ms(judge->display, row) / 2);
	struct rest rest;

	if (commit_ns < call_ns)
		return unprompted_until_ns(judge, row, commit_ns);
	if (usual_ns == VPD_NONE ||
	    asleep_until_ns(judge->display, row) < usual_ns + least_ns ||
	    (!is_screen &&
	     ns_from_ms(frame_own_sleep_ms(frames, row)) < least_ns))
		return VPD_NONE;
	rest = find_rest(judge, row ? row - 1 : 0, start_ns, usual_ns, end_ns);
	if (rest.unusual_ns >= least_ns)
		return rest.until_ns;
	if (sleeps_by_habit(frames, row) &&
	    (rest.last.rest != ACTIVITY_HELD ||
	     2 * length_ms(frames->timer_sleep, row) >
		     sleep_before_gl_ms(frames, row)))
		return start_ns + ns_from_ms(sleep_before_gl_ms(frames, row));
	return VPD_NONE;
}

static int64_t
pause_ns(const struct judge *judge, size_t row)
{
	const struct frames *frames = judge->frames;
	const int64_t start_ns = frame_start_ns(frames, row);
	const int64_t call_ns = frame_swap_call_ns(frames, row);
	const int64_t end_ns = frame_end_ns(frames, row);
	const int64_t woke_ns = MIN(usual_wake_ns(judge, row), call_ns);

	return (was_hidden(judge, start_ns, woke_ns) ? woke_ns - start_ns : 0) +
	       (was_hidden(judge, call_ns, end_ns) ? end_ns - call_ns : 0);
}

static void
judge_frame(struct judge *judge, size_t row, bool is_continuous)
{
	const struct frames *frames = judge->frames;
	const int64_t from_ns = frames->system->options.has_origin
					? frames->system->options.from_ns
					: VPD_NONE;
	const int64_t start_ns = frame_start_ns(frames, row);
	const int64_t shown_ns = vpd_column_get(&frames->presented, row);
	const size_t earlier_freezes = judge->gaps.freeze_count;
	struct gaps *gaps = &judge->gaps;
	int64_t until_ns = VPD_NONE;
	int64_t idle_ns = 0;
	int64_t paused_ns;

	/* What a window held when it was hidden is shown when it returns. */
	if (shown_ns != VPD_NONE &&
	    was_hidden(judge, frame_end_ns(frames, row), shown_ns))
		gaps->flags[row] |= FRAME_PAUSE;
	if (frame_elapsed_ms(frames, row) <=
	    GAP_PERIODS * frame_budget_ms(judge->display, row))
		return;

	paused_ns = pause_ns(judge, row);
	spells_add(&gaps->pauses, paused_ns);
	if (!paused_ns && waits_on_main_surface(judge, row))
		until_ns = frame_swap_call_ns(frames, row);
	else if (!is_continuous && !paused_ns &&
		 (frames->has_split || frames->is_watched))
		until_ns = idle_until_ns(judge, row);
	else if (!is_continuous && !paused_ns && judge->is_sparse_log)
		until_ns = frame_swap_call_ns(frames, row) -
			   length_ns(frames->cpu, row);
	if (until_ns > start_ns) {
		idle_ns = until_ns - start_ns;
		for (size_t i = earlier_freezes; i < gaps->freeze_count; i++)
			idle_ns -= gaps->freezes[i].end_ns -
				   gaps->freezes[i].start_ns;
		spells_add(&gaps->idle_spells, idle_ns);
	} else {
		gaps->freeze_count = earlier_freezes;
	}

	/* What lies before --from is left out as idle time is. */
	until_ns = MAX(until_ns, from_ns);
	idle_ns = MAX(until_ns, start_ns) - start_ns;
	if (idle_ns + paused_ns <= 0)
		return;
	gaps->flags[row] |=
		(idle_ns ? FRAME_IDLE : 0) | (paused_ns ? FRAME_PAUSE : 0);
	vpd_column_set(
		&gaps->idle, row,
		MIN(idle_ns + paused_ns, length_ns(frames->elapsed, row)));
}

static int64_t
earliest_ns(int64_t time_ns, int64_t other_ns)
{
	return other_ns == VPD_NONE ? time_ns : MIN(time_ns, other_ns);
}

static void
judge_after_last_frame(struct judge *judge, bool is_continuous)
{
	const struct frames *frames = judge->frames;
	const struct life *life = frames->life;
	const size_t row = frames->count - 1;
	const size_t earlier_freezes = judge->gaps.freeze_count;
	const bool is_succeeded = life->successor_ns != VPD_NONE;
	const bool is_torn_down =
		!is_succeeded && (life->closed_ns != VPD_NONE ||
				  (life->exit_ns != VPD_NONE && !life->signal));
	const int64_t least_ns =
		is_torn_down ? TEARDOWN_NS
			     : ns_from_ms(LAST_FRAMES_PERIODS *
					  frame_budget_ms(judge->display, row));
	struct freeze freeze = {
		.row = row,
		.start_ns = life->last_ns,
		.end_ns = is_succeeded
				  ? life->successor_ns
				  : earliest_ns(
					    earliest_ns(frames->system->end_ns,
							life->exit_ns),
					    life->closed_ns),
		.is_unfinished = !is_succeeded,
		.in_swap = life->hung_ns != VPD_NONE,
	};
	struct rest rest;

	if (life->is_outlived || freeze.end_ns - freeze.start_ns < least_ns)
		return;
	/* A driver may wait in the same way as the application's event loop. */
	rest = find_rest(judge, row, freeze.start_ns, freeze.start_ns,
			 freeze.in_swap
				 ? MAX(MIN(life->hung_since_ns, freeze.end_ns),
				       freeze.start_ns)
				 : freeze.end_ns);
	if (is_continuous) {
		judge->gaps.freeze_count = earlier_freezes;
		rest.until_ns = VPD_NONE;
	}
	freeze.start_ns = MAX(freeze.start_ns, rest.until_ns);
	spells_add(&judge->gaps.idle_spells, freeze.start_ns - life->last_ns);
	/* With a normal exit, only what was seen to hold it up is a fault. */
	if (is_torn_down && !freeze.in_swap)
		freeze.start_ns = MAX(freeze.start_ns, rest.unseen_until_ns);
	/* Past the last sign of it, the process may be gone. */
	if (!is_succeeded && life->cut_ns == VPD_NONE)
		freeze.end_ns = MAX(MAX(life->hung_ns, freeze.start_ns),
				    rest.last.end_ns);
	if (freeze.end_ns - freeze.start_ns < least_ns)
		return;
	if ((freeze.in_swap || rest.last.rest == ACTIVITY_AWAITS_DISPLAY) &&
	    was_hidden(judge, freeze.start_ns, freeze.end_ns))
		spells_add(&judge->gaps.pauses,
			   freeze.end_ns - freeze.start_ns);
	else
		ARRAY_APPEND(judge->gaps.freezes, judge->gaps.freeze_count) =
			freeze;
}

static void
mark_video(struct gaps *gaps, const struct self_paced *stretch, size_t row)
{
	gaps->flags[row] |= FRAME_VIDEO;
	vpd_column_set(&gaps->video_intervals, row,
		       ns_from_ms(stretch->video_ms));
	gaps->video_fps = MS_PER_S / stretch->video_ms;
}

/* With no evidence, only a surface that never draws steadily can be idle. */
static bool
is_sparse_log(const struct frames *frames)
{
	size_t sparse = 0;

	for (size_t row = 1; row < frames->count && !frames->has_split; row++)
		sparse += length_ns(frames->elapsed, row) -
				  length_ns(frames->cpu, row) -
				  length_ns(&frames->gpu_busy, row) >=
			  NOTICED_NS;
	return 4 * sparse > 3 * (frames->count - 1) &&
	       !gpu_was_working(frames, frames->life->first_ns,
				frames->life->last_ns);
}

static void
judge_frames(struct judge *judge)
{
	const struct display *display = judge->display;
	const struct frames *frames = judge->frames;
	const bool is_continuous = frames->system->options.continuous;
	struct self_paced stretch = { 0 };
	bool has_more = true;
	bool is_paced = false;

	for (size_t row = 0; row < frames->count; row++) {
		if (has_more && row >= stretch.end_row) {
			const double video_ms = stretch.video_ms;

			has_more = self_paced_find(display, row, &stretch);
			/* A feed that stops for a few frames is still one. */
			if (video_ms > 0 && has_more && stretch.video_ms > 0 &&
			    stretch.first_row < row + FEW_FRAMES)
				stretch.first_row = row;
			if (has_more && stretch.first_row < FEW_FRAMES)
				stretch.first_row = 0;
			if (has_more &&
			    stretch.end_row + FEW_FRAMES > frames->count)
				stretch.end_row = frames->count;
		}
		is_paced = has_more && row >= stretch.first_row;
		if (is_paced && stretch.video_ms > 0)
			mark_video(&judge->gaps, &stretch, row);
		judge_frame(judge, row, is_continuous || is_paced);
	}
	judge_after_last_frame(
		judge, is_continuous || (is_paced && stretch.video_ms > 0));
}

struct gaps
gaps_find(const struct display *display)
{
	const struct frames *frames = &display->frames;
	struct judge judge = {
		display, frames, { .video_fps = NAN }, is_sparse_log(frames)
	};

	judge.gaps.flags = xcalloc(frames->count, sizeof(*judge.gaps.flags));
	memcpy(judge.gaps.flags, frames->flags, frames->count);
	if (!frames->system->is_sampled)
		judge_frames(&judge);
	return judge.gaps;
}
