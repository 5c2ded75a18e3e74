/* SPDX-License-Identifier: MIT */
/*
 * Follows a render thread's sleep to the threads that it waited for. /proc
 * does not say who woke whom, so the sleep is shared out in this order:
 *
 *   1. the render thread's own waits that no thread of its application ends
 *   2. what other threads did beyond their usual, the most first
 *   3. their usual work, as far as the render thread usually sleeps
 *   4. a frame thread's wait for something that was not seen
 *   5. the render thread's other waits
 */
#include <stdlib.h>
#include <string.h>

#include "report/analysis/system/tally.h"
#include "report/analysis/tuning.h"

#define MAX_SUSPECTS 6U

struct question {
	struct scene scene;
	int64_t start_ns;
	int64_t end_ns;
	int64_t frames; /* that lie in the stretch, at least 1 */
	int64_t left_ns;
	bool in_swap;
	struct tally render;
	struct tally suspects[MAX_SUSPECTS];
	size_t suspect_count;
	struct activity_holders *holders;
};

static const enum activity_kind other_waits[] = {
	ACTIVITY_LOCK,    ACTIVITY_OTHER_WAIT, ACTIVITY_GPU,
	ACTIVITY_DISPLAY, ACTIVITY_EVENT_LOOP,
};

static enum activity_role
role_of(const struct scene *scene, const struct tally *tally)
{
	const struct history *thread = &tally->thread;

	if (tally->habit.role == VPD_ROLE_COMPOSITOR)
		return ACTIVITY_COMPOSITOR;
	if (thread->pid != scene->render.pid)
		return ACTIVITY_OTHER_PROCESS;
	if (thread->tid == scene->render.tid)
		return ACTIVITY_RENDER_THREAD;
	if (thread->is_software_renderer)
		return ACTIVITY_SOFTWARE_RENDERER;
	return thread->tid == thread->pid ? ACTIVITY_MAIN_THREAD
					  : ACTIVITY_WORKER;
}

static struct activity_segment *
ensure_segment(struct question *question, const struct tally *tally,
	       enum activity_kind kind)
{
	struct activity_holders *holders = question->holders;
	const struct history *thread = &tally->thread;
	const bool is_render = tally == &question->render;

	for (size_t i = 0; i < holders->count; i++) {
		if (holders->segments[i].tid == thread->tid &&
		    holders->segments[i].kind == kind)
			return &holders->segments[i];
	}
	/* The last place is kept for whatever is left at the end. */
	if (holders->count + !(is_render && kind == ACTIVITY_NOT_SEEN) >=
	    ACTIVITY_MAX_SEGMENTS)
		return NULL;
	holders->segments[holders->count] = (struct activity_segment){
		.kind = kind,
		.role = role_of(&question->scene, tally),
		.pid = thread->pid,
		.tid = thread->tid,
		.process = thread->process
				   ? thread->process
				   : vpd_stream_get(question->scene.surface,
						    VPD_KEY_PROCESS, "?"),
		.thread = thread->name,
		.call = tally->calls[kind],
		.usual_ns = kind == ACTIVITY_COMPUTING ? tally->habit.cpu_ns
			    : kind == ACTIVITY_RUNNABLE
				    ? tally->habit.runqueue_ns
				    : 0,
	};
	return &holders->segments[holders->count++];
}

/* Moves up to `most_ns` from the tally to the answer, and returns how much. */
static int64_t
charge(struct question *question, struct tally *tally, enum activity_kind kind,
       int64_t most_ns)
{
	const int64_t ns =
		MIN(MIN(most_ns, tally->ns[kind]), question->left_ns);
	struct activity_segment *segment =
		ns > 0 ? ensure_segment(question, tally, kind) : NULL;

	if (!segment)
		return 0;
	tally->ns[kind] -= ns;
	question->left_ns -= ns;
	segment->ns += ns;
	segment->error_ns =
		MIN(MAX(tally->error_ns - tally->ns[kind], 0), segment->ns);
	if (kind == ACTIVITY_RUNNABLE)
		segment->rival = scene_rival(&question->scene, &tally->thread,
					     question->start_ns,
					     question->end_ns, segment->ns);
	return ns;
}

/* Takes from each kind in proportion, if not all of it is wanted. */
static int64_t
charge_doing(struct question *question, struct tally *tally, int64_t most_ns)
{
	const int64_t all_ns = tally_doing_ns(tally);
	const int64_t wanted_ns = MIN(most_ns, question->left_ns);
	int64_t charged_ns = 0;

	for (enum activity_kind kind = ACTIVITY_COMPUTING;
	     kind < ACTIVITY_KINDS; kind++)
		if (kind_is_own_doing(kind))
			charged_ns += charge(
				question, tally, kind,
				share_ns(tally->ns[kind], wanted_ns, all_ns));
	return charged_ns;
}

static int
by_length(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* The median of some measure over the frames before the stretch's last. */
static int64_t
usual_ns(const struct scene *scene,
	 int64_t (*measure)(const struct vpd_table *frames, size_t row))
{
	const size_t end = MIN(MAX(scene->row, THREAD_USUAL_FRAMES),
			       vpd_table_rows(scene->frames));
	const size_t count = MIN(end, THREAD_USUAL_FRAMES);
	int64_t lengths[THREAD_USUAL_FRAMES] = { 0 };

	for (size_t i = 0; i < count; i++)
		lengths[i] = measure(scene->frames, end - 1 - i);
	qsort(lengths, count, sizeof(*lengths), by_length);
	return lengths[count / 2];
}

static int64_t
sleep_outside_swap_ns(const struct vpd_table *frames, size_t row)
{
	const int64_t ns = cell_ns(frames, VPD_ELAPSED, row) -
			   cell_ns(frames, VPD_IN_SWAP, row) -
			   cell_ns(frames, VPD_CPU, row) +
			   cell_ns(frames, VPD_CPU_IN_SWAP, row) -
			   cell_ns(frames, VPD_DISPLAY_WAIT, row);

	return MAX(ns, 0);
}

static int64_t
main_cpu_ns(const struct vpd_table *frames, size_t row)
{
	return cell_ns(frames, VPD_MAIN_THREAD_CPU, row);
}

static int64_t
timer_sleep_ns(const struct vpd_table *frames, size_t row)
{
	return cell_ns(frames, VPD_TIMER_SLEEP, row);
}

static int64_t
frame_ns(const struct vpd_table *frames, size_t row)
{
	return cell_ns(frames, VPD_ELAPSED, row);
}

/* The hook reads the main thread's CPU time, where the recorder may not. */
static void
add_main_thread_cpu(const struct question *question, struct tally *tally)
{
	const struct scene *scene = &question->scene;
	const int64_t stretch_ns = question->end_ns - question->start_ns;
	int64_t cpu_ns = 0;

	tally->habit.cpu_ns = usual_ns(scene, main_cpu_ns);
	if (tally->habit.cpu_ns > share_ns(usual_ns(scene, frame_ns),
					   THREAD_ALWAYS_BUSY_PERCENT, 100) &&
	    question->render.ns[ACTIVITY_EVENT_LOOP] == 0)
		tally->habit.role = VPD_ROLE_BYSTANDER;
	if (scene->row == vpd_table_rows(scene->frames))
		return;
	for (size_t i = 0; i < (size_t)question->frames && i <= scene->row; i++)
		cpu_ns =
			MIN(cpu_ns + main_cpu_ns(scene->frames, scene->row - i),
			    stretch_ns);
	/* It may have begun this frame's work during the swap before. */
	if (question->frames == 1 && scene->row > 0)
		tally->ns[ACTIVITY_COMPUTING] =
			MIN(tally->ns[ACTIVITY_COMPUTING], cpu_ns);
	if (cpu_ns >= tally->ns[ACTIVITY_COMPUTING]) {
		tally->ns[ACTIVITY_COMPUTING] = cpu_ns;
		tally->error_ns = 0;
	}
}

/* Where no rounds were kept the frames were ordinary. */
static void
add_ordinary_work(const struct question *question, struct tally *tally)
{
	const int64_t stretch_ns = question->end_ns - question->start_ns;
	const int64_t unseen_ns = stretch_ns - question->render.seen_ns;
	const int64_t frames = MIN(
		question->frames,
		stretch_ns / MAX(tally->habit.cpu_ns + tally->habit.runqueue_ns,
				 1) +
			1);

	tally->ns[ACTIVITY_COMPUTING] +=
		share_ns(tally->habit.cpu_ns * frames, unseen_ns, stretch_ns);
	tally->ns[ACTIVITY_RUNNABLE] += share_ns(
		tally->habit.runqueue_ns * frames, unseen_ns, stretch_ns);
}

/* Its threads queue for the CPUs behind each other, and that is still work. */
static void
fold_software_queueing(const struct question *question, struct tally *tally)
{
	const struct activity_rival rival = scene_rival(
		&question->scene, &tally->thread, question->start_ns,
		question->end_ns, tally->ns[ACTIVITY_RUNNABLE]);

	if (rival.kind == ACTIVITY_RIVAL_PROCESS ||
	    rival.kind == ACTIVITY_RIVAL_QUOTA)
		return;
	tally->ns[ACTIVITY_COMPUTING] += tally->ns[ACTIVITY_RUNNABLE];
	tally->ns[ACTIVITY_RUNNABLE] = 0;
	tally->habit.cpu_ns += tally->habit.runqueue_ns;
	tally->habit.runqueue_ns = 0;
}

/* One that does not work for each frame must fit this wait to be its cause. */
static bool
fits_the_wait(const struct question *question, const struct tally *tally)
{
	const struct history *thread = &tally->thread;
	const bool has_frame =
		question->scene.row < vpd_table_rows(question->scene.frames);
	const int64_t earlier_ns = question->start_ns - THREAD_BRIEF_NS;
	/* At the earliest: the render thread did all its work after that. */
	const int64_t woken_ns = question->start_ns + question->left_ns;

	if (tally->excess_ns < question->left_ns / 3)
		return false;
	/*
	 * A tool that was started for the purpose is a wait for a child, and a
	 * process that ran while the render thread could not is a rival.
	 */
	if (thread->pid != question->scene.render.pid &&
	    (tally->habit.frame_ns == 0 ||
	     cell_ns(question->scene.frames, VPD_RUNQUEUE,
		     question->scene.row) >
		     tally->ns[ACTIVITY_COMPUTING] / 4 * 3 ||
	     2 * (tally->ns[ACTIVITY_COMPUTING] +
		  tally->ns[ACTIVITY_RUNNABLE]) <
		     tally_doing_ns(tally)))
		return false;
	if (history_held_ns(thread, woken_ns - THREAD_HAND_OVER_NS,
			    question->end_ns + THREAD_RUNS_ON_NS) == 0)
		return false;
	/* It does go on, if the next frame waits for it too. */
	return !history_runs_on(thread,
				has_frame ? question->end_ns : earlier_ns) ||
	       sleep_outside_swap_ns(question->scene.frames,
				     question->scene.row + 1) >
		       question->left_ns / 2;
}

/* A worker that each frame of a slow phase waits for is a frame thread then. */
static bool
fills_the_usual_sleep(const struct question *question,
		      const struct habit *habit)
{
	const int64_t work_ns = habit->cpu_ns + habit->runqueue_ns;
	int64_t sleep_ns;

	if (habit->role != VPD_ROLE_OCCASIONAL ||
	    work_ns < 4 * THREAD_LEAST_WORK_NS)
		return false;
	sleep_ns = usual_ns(&question->scene, sleep_outside_swap_ns) -
		   usual_ns(&question->scene, timer_sleep_ns);
	return llabs(sleep_ns - work_ns) < work_ns / 2;
}

static bool
works_for_frames(const struct tally *tally)
{
	return tally->thread.is_software_renderer ||
	       tally->habit.role == VPD_ROLE_FRAME;
}

static bool
is_suspect(const struct question *question, struct tally *tally)
{
	const struct habit *habit = &tally->habit;
	const int64_t stretch_ns = question->end_ns - question->start_ns;
	const bool is_software = tally->thread.is_software_renderer;
	const bool for_frames = works_for_frames(tally);
	const double usual_frames =
		for_frames
			? (double)question->frames
			: (double)stretch_ns / (double)MAX(habit->frame_ns, 1);
	double usual_busy_ns;

	if (!is_software &&
	    (habit->role == VPD_ROLE_BYSTANDER ||
	     habit->role == VPD_ROLE_COMPOSITOR ||
	     (question->in_swap && question->render.ns[ACTIVITY_LOCK] == 0)))
		return false;
	if (for_frames && question->scene.activity->learned)
		add_ordinary_work(question, tally);
	if (is_software)
		fold_software_queueing(question, tally);
	usual_busy_ns =
		(double)(habit->cpu_ns + habit->runqueue_ns) * usual_frames;
	if (usual_busy_ns + (double)THREAD_LEAST_WORK_NS <
	    (double)tally_doing_ns(tally))
		tally->excess_ns =
			tally_doing_ns(tally) - (int64_t)usual_busy_ns;
	return for_frames || (tally->excess_ns > 0 && !tally->thread.renders &&
			      fits_the_wait(question, tally));
}

static bool
comes_before(const struct tally *a, const struct tally *b)
{
	/* A frame thread comes before one that may only have been busy. */
	const int64_t a_ns =
		works_for_frames(a) ? a->excess_ns : a->excess_ns / 2;
	const int64_t b_ns =
		works_for_frames(b) ? b->excess_ns : b->excess_ns / 2;

	return a_ns != b_ns ? a_ns > b_ns
			    : tally_doing_ns(a) > tally_doing_ns(b);
}

/* Keeps them in order. A software renderer's threads work side by side. */
static void
add_suspect(struct question *question, const struct tally *tally)
{
	struct tally *suspects = question->suspects;
	size_t at = 0;

	while (at < question->suspect_count &&
	       !(suspects[at].thread.is_software_renderer &&
		 tally->thread.is_software_renderer))
		at++;
	if (at == question->suspect_count && at < MAX_SUSPECTS)
		question->suspect_count++;
	else if (!comes_before(tally,
			       &suspects[at = MIN(at, MAX_SUSPECTS - 1)]))
		return;
	for (; at > 0 && comes_before(tally, &suspects[at - 1]); at--)
		suspects[at] = suspects[at - 1];
	suspects[at] = *tally;
}

static void
consider(struct question *question, const struct history *thread)
{
	struct tally tally;

	if (thread->tid == question->scene.render.tid)
		return;
	tally = tally_of(thread, question->start_ns, question->end_ns, false);
	if (thread->tid == thread->drawer_pid &&
	    (!question->scene.activity->learned ||
	     (thread->span_count > 0 && !thread->has_runqueue)))
		add_main_thread_cpu(question, &tally);
	if (fills_the_usual_sleep(question, &tally.habit))
		tally.habit.role = VPD_ROLE_FRAME;
	if (is_suspect(question, &tally))
		add_suspect(question, &tally);
}

static void
find_suspects(struct question *question)
{
	const struct scene *scene = &question->scene;
	const int64_t pid = scene->render.pid;
	bool main_seen = false;

	for (size_t i = 0; i < scene->thread_count; i++) {
		main_seen |= scene->threads[i].tid == pid;
		consider(question, &scene->threads[i]);
	}
	if (!main_seen)
		consider(question, &(struct history){ .drawer_pid = pid,
						      .pid = pid,
						      .tid = pid });
}

static bool
may_be_fed(const char *call)
{
	return call && (strstr(call, " pipe:") || strstr(call, " socket:"));
}

static void
charge_suspects(struct question *question)
{
	const int64_t usual_sleep_ns =
		usual_ns(&question->scene, sleep_outside_swap_ns);
	int64_t room_ns = usual_sleep_ns > question->left_ns / question->frames
				  ? question->left_ns
				  : usual_sleep_ns * question->frames;
	const int64_t asleep_ns = question->left_ns;

	for (size_t i = 0; i < question->suspect_count; i++) {
		struct tally *suspect = &question->suspects[i];

		/* It would only fill in what the frame threads leave over. */
		if (!works_for_frames(suspect) &&
		    question->left_ns < asleep_ns / 3)
			continue;
		if (suspect->thread.is_software_renderer ||
		    3 * suspect->excess_ns >= tally_doing_ns(suspect))
			room_ns -=
				MAX(charge_doing(question, suspect, INT64_MAX) -
					    suspect->excess_ns,
				    0);
		else
			charge_doing(question, suspect, suspect->excess_ns);
	}

	for (size_t i = 0; i < question->suspect_count && room_ns > 0; i++) {
		if (question->suspects[i].habit.role == VPD_ROLE_FRAME)
			room_ns -= charge_doing(
				question, &question->suspects[i], room_ns);
	}
}

/* A look or two tells what the wait was, and the hook how long it took. */
static void
charge_what_is_left(struct question *question, enum activity_kind longest)
{
	struct tally *render = &question->render;

	for (size_t i = 0; i < ARRAY_LENGTH(other_waits); i++)
		charge(question, render, other_waits[i], INT64_MAX);
	render->ns[longest] = question->left_ns;
	charge(question, render, longest, INT64_MAX);
	render->ns[ACTIVITY_NOT_SEEN] = question->left_ns;
	charge(question, render, ACTIVITY_NOT_SEEN, INT64_MAX);
}

static int
by_falling_length(const void *left, const void *right)
{
	const struct activity_segment *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

static void
question_init(struct question *question, const struct activity *activity,
	      const struct vpd_stream *surface, int64_t start_ns,
	      int64_t end_ns, struct activity_holders *holders)
{
	const struct scene *scene = &question->scene;
	const struct vpd_column *times;

	holders->count = 0;
	question->scene = scene_at(activity, surface, end_ns);
	question->start_ns = start_ns;
	question->end_ns = MAX(end_ns, start_ns);
	question->left_ns = question->end_ns - start_ns;
	question->frames = 1;
	question->in_swap = false;
	question->suspect_count = 0;
	question->holders = holders;
	times = vpd_table_column(scene->frames, VPD_TIME);
	if (!times || scene->row >= times->count || end_ns <= start_ns)
		return;
	question->frames +=
		(int64_t)(scene->row - vpd_column_search(times, start_ns + 1));
	question->in_swap =
		start_ns + THREAD_LEAST_WORK_NS >=
		vpd_column_get(times, scene->row) -
			cell_ns(scene->frames, VPD_IN_SWAP, scene->row);
	if (question->frames == 1) {
		const int64_t shift_ns = scene_shift_to_twin_ns(scene);

		question->start_ns += shift_ns;
		question->end_ns += shift_ns;
	}
}

static void
sort_segments(struct activity_holders *holders)
{
	qsort(holders->segments, holders->count, sizeof(*holders->segments),
	      by_falling_length);
}

void
activity_follow(const struct activity *activity,
		const struct vpd_stream *surface, int64_t start_ns,
		int64_t end_ns, int64_t asleep_ns,
		struct activity_holders *holders)
{
	struct question question;
	struct tally *render = &question.render;
	enum activity_kind longest;
	int64_t fed_ns = 0;

	question_init(&question, activity, surface, start_ns, end_ns, holders);
	*render = tally_of(&question.scene.render, question.start_ns,
			   question.end_ns, true);
	if (!question.in_swap) {
		render->ns[ACTIVITY_LOCK] -= render->swap_lock_ns;
		render->ns[ACTIVITY_DISPLAY] += render->swap_lock_ns;
	}
	if (asleep_ns != VPD_NONE) {
		question.left_ns = MAX(asleep_ns, 0);
		render->ns[ACTIVITY_COMPUTING] = 0;

		render->ns[ACTIVITY_RUNNABLE] = 0;
		render->error_ns = 0;
		/* The rounds do not show just when a swap began or ended. */
		if (!question.in_swap &&
		    render->ns[ACTIVITY_DISPLAY] < THREAD_OVERDUE_NS)
			render->ns[ACTIVITY_DISPLAY] = 0;
	}
	longest = tally_longest(render);
	if (may_be_fed(render->calls[ACTIVITY_IO])) {
		fed_ns = render->ns[ACTIVITY_IO];
		render->ns[ACTIVITY_IO] = 0;
	}
	charge_doing(&question, render, INT64_MAX);
	if (longest == ACTIVITY_DISPLAY && !question.in_swap)
		charge(&question, render, ACTIVITY_DISPLAY, INT64_MAX);
	if (question.left_ns > 0)
		find_suspects(&question);
	/* The pipe's name says more than that its writer was waiting too. */
	for (size_t i = 0; fed_ns > 0 && i < question.suspect_count; i++) {
		struct tally *suspect = &question.suspects[i];

		if (!kind_is_busy(tally_longest(suspect)))
			memset(suspect->ns, 0, sizeof(suspect->ns));
	}
	charge_suspects(&question);
	render->ns[ACTIVITY_IO] += fed_ns;
	charge(&question, render, ACTIVITY_IO, INT64_MAX);
	charge(&question, render, ACTIVITY_OTHER_WAIT, INT64_MAX);
	for (size_t i = 0; i < question.suspect_count; i++) {
		struct tally *suspect = &question.suspects[i];

		if (suspect->habit.role != VPD_ROLE_FRAME)
			continue;
		charge(&question, suspect, ACTIVITY_OTHER_WAIT, INT64_MAX);
		if (longest != ACTIVITY_LOCK)
			charge(&question, suspect, ACTIVITY_LOCK, INT64_MAX);
	}
	charge_what_is_left(&question, longest);
	sort_segments(holders);
}

void
activity_of_compositor(const struct activity *activity,
		       const struct vpd_stream *surface, int64_t start_ns,
		       int64_t end_ns, struct activity_holders *holders)
{
	struct question question;
	const struct history *compositor;

	question_init(&question, activity, surface, start_ns, end_ns, holders);
	compositor = scene_compositor(&question.scene, end_ns);
	if (!compositor)
		return;
	question.render =
		tally_of(compositor, question.start_ns, question.end_ns, true);
	charge_doing(&question, &question.render, INT64_MAX);
	charge_what_is_left(&question, ACTIVITY_NOT_SEEN);
	sort_segments(holders);
}
