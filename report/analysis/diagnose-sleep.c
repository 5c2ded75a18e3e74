/* SPDX-License-Identifier: MIT */
/* Finds what the render thread waited for when it slept outside the swap. */
#include <math.h>

#include "report/analysis/diagnose.h"
#include "report/analysis/system/threads.h"

/* A main thread that always computes this much proves nothing by computing. */
#define ALWAYS_BUSY 0.85
#define STEADY_FRAMES_SEEN 64U
/* The recorder samples a frame from this much of the usual frame time on. */
#define OVERDUE_SHARE 1.2
#define SEVERAL_ROUNDS_MS 6.0

struct sleep {
	const struct suspect *suspect;
	struct threads_view threads;
	double ms;
	double extra_ms; /* more than usual */
	struct words *words;
};

/* A wait for vsync just before the swap is no part of the sleep. */
static int64_t
sleep_end_ns(const struct surface_analysis *surface, size_t row)
{
	const struct surface_model *model = surface->model;
	const int64_t call_ns = frame_swap_call_ns(surface, row);

	if (vpd_column_get(&model->vsync_waits, row) < call_ns - NS_PER_MS)
		return call_ns;
	return call_ns - length_ns(model->columns.display_wait, row);
}

static void
sleep_init(struct sleep *sleep, const struct suspect *suspect,
	   struct words *words)
{
	const struct surface_analysis *surface = suspect->surface;
	const size_t last =
		MIN(suspect->end_row, suspect->first_row + STEADY_FRAMES_SEEN) -
		1;
	const int64_t start_ns =
		frame_start_ns(surface, suspect->first_row) +
		length_ns(&surface->model->idle, suspect->first_row);

	sleep->suspect = suspect;
	sleep->words = words;
	sleep->ms = suspect->split.ms[SHARE_ASLEEP];
	sleep->extra_ms =
		sleep->ms -
		(suspect->usual ? suspect->usual->ms[SHARE_ASLEEP] : 0);
	threads_between(surface, last, start_ns, sleep_end_ns(surface, last),
			&sleep->threads);
}

/* A frame's sleep may begin or end with the display: that is not what held it.
 */
static enum vpd_thread_state
telling_state(const struct thread_view *thread)
{
	static const enum vpd_thread_state telling[] = {
		VPD_THREAD_IO,    VPD_THREAD_PAGE_FAULT, VPD_THREAD_RUNNING,
		VPD_THREAD_TIMER, VPD_THREAD_STOPPED,    VPD_THREAD_LOCK
	};

	for (size_t i = 0; i < ARRAY_LENGTH(telling); i++) {
		if (3 * thread->state_samples[telling[i]] > thread->samples)
			return telling[i];
	}
	return thread->state;
}

static void
say_slept(const struct sleep *sleep)
{
	words_add(sleep->words, "the render thread slept %.1f ms%s", sleep->ms,
		  sleep->suspect->usual ? "" : " a frame");
}

static enum cause
blame_thread(const struct sleep *sleep, const struct thread_view *thread,
	     const char *role)
{
	const enum vpd_thread_state state = telling_state(thread);
	const bool starved = state == VPD_THREAD_RUNNING &&
			     thread->runqueue_ms > thread->cpu_ms;

	say_slept(sleep);
	words_add(sleep->words, " while %s '%.30s' (%" PRId64 ") ", role,
		  thread->name, thread->tid);
	if (starved) {
		words_add(sleep->words,
			  "waited %.1f ms for a CPU and computed for %.1f ms",
			  thread->runqueue_ms, thread->cpu_ms);
		return CAUSE_PREEMPTED;
	}
	thread_describe(thread, state, sleep->words);
	words_add(sleep->words, " in %zu of %zu samples",
		  thread->state_samples[state], sleep->threads.rounds);
	return state == VPD_THREAD_RUNNING ? CAUSE_CPU : CAUSE_BLOCKED;
}

static enum cause
blame_render_thread(const struct sleep *sleep)
{
	const struct thread_view *render = &sleep->threads.render;

	say_slept(sleep);
	if (render->samples && telling_state(render) != VPD_THREAD_UNKNOWN) {
		words_add(sleep->words, ": thread '%.30s' (%" PRId64 ") ",
			  render->name, render->tid);
		thread_describe(render, telling_state(render), sleep->words);
	} else {
		words_add(sleep->words, " outside the swap");
	}
	return CAUSE_BLOCKED;
}

/* The main thread prepares a frame while the render thread swaps the last. */
static bool
main_thread_computed(const struct sleep *sleep)
{
	const struct suspect *suspect = sleep->suspect;
	const struct split *usual = suspect->usual;
	const struct thread_view *main_thread = &sleep->threads.main;
	double cpu_ms = suspect->split.main_cpu_ms;

	if (!usual) {
		if (cpu_ms < sleep->ms / 2 ||
		    cpu_ms + split_work_ms(&suspect->split) <
			    0.9 * suspect->budget_ms ||
		    (cpu_ms > ALWAYS_BUSY * suspect->split.elapsed_ms &&
		     telling_state(&sleep->threads.render) != VPD_THREAD_LOCK))
			return false;
	} else {
		if (suspect->first_row &&
		    frame_is_active(suspect->surface, suspect->first_row - 1) &&
		    !(suspect->surface->flags[suspect->first_row - 1] &
		      FRAME_STALL))
			cpu_ms += fmax(frame_split(suspect->surface,
						   suspect->first_row - 1)
						       .main_cpu_ms -
					       usual->main_cpu_ms,
				       0);
		if (usual->main_cpu_ms > ALWAYS_BUSY * usual->elapsed_ms ||
		    cpu_ms - usual->main_cpu_ms < fmax(sleep->extra_ms, 2) / 2)
			return false;
	}
	say_slept(sleep);
	words_add(sleep->words,
		  " while the main (GUI) thread '%.30s' (%" PRId64
		  ") computed for %.1f ms",
		  main_thread->samples ? main_thread->name
				       : suspect->surface->process,
		  suspect->surface->pid, cpu_ms);
	return true;
}

static bool
had_page_faults(const struct sleep *sleep)
{
	const struct suspect *suspect = sleep->suspect;
	const double faults =
		frames_column_mean(suspect->surface, VPD_MAJOR_FAULTS,
				   suspect->first_row, suspect->end_row);

	if (!(faults >= 1))
		return false;
	say_slept(sleep);
	words_add(sleep->words, ", with %.0f page fault%s that waited for I/O",
		  faults, plural(llround(faults)));
	return true;
}

/* A thread that was only caught waking up has next to no CPU time to show. */
static bool
worker_held_it_up(const struct sleep *sleep)
{
	const struct thread_view *worker = &sleep->threads.worker;

	return worker->samples &&
	       (telling_state(worker) != VPD_THREAD_RUNNING ||
		!(worker->most_busy_ms < sleep->extra_ms / 4));
}

/*
 * Time that is neither work nor a known wait counts as sleep. It was none if
 * the thread gave up the CPU no more often than usual, and the recorder never
 * saw it asleep in all the time that the frame was overdue.
 */
static bool
was_lost(const struct sleep *sleep)
{
	const struct suspect *suspect = sleep->suspect;
	const struct vpd_stream *system = vpd_recording_system(
		suspect->surface->model->system->recording);

	if (suspect->split.sleeps < 1 && sleep->threads.rounds < 2)
		return true;
	return suspect->usual && vpd_stream_table(system, VPD_TABLE_THREADS) &&
	       suspect->split.sleeps <= suspect->usual->sleeps &&
	       sleep->threads.rounds < 2 &&
	       sleep->ms > OVERDUE_SHARE * suspect->usual->elapsed_ms +
				   SEVERAL_ROUNDS_MS;
}

static enum cause
say_lost(const struct sleep *sleep)
{
	words_add(
		sleep->words,
		"the render thread lost %.1f ms in which it was not seen to run, sleep or queue for a CPU, as under an interrupt storm or a hypervisor",
		sleep->extra_ms);
	return CAUSE_UNKNOWN;
}

/* The render thread waits on a lock or for events. Whom for? */
static enum cause
follow_the_wait(const struct sleep *sleep)
{
	const struct threads_view *threads = &sleep->threads;
	const struct split *usual = sleep->suspect->usual;
	const bool on_lock = telling_state(&threads->render) == VPD_THREAD_LOCK;
	const enum vpd_thread_state main_state = telling_state(&threads->main);
	const bool main_always_busy =
		!usual || usual->main_cpu_ms > ALWAYS_BUSY * usual->elapsed_ms;

	if (threads->main.samples && (on_lock || !threads->main.runs_on)) {
		if (main_state == VPD_THREAD_IO ||
		    main_state == VPD_THREAD_PAGE_FAULT ||
		    (main_state == VPD_THREAD_RUNNING && !main_always_busy))
			return blame_thread(sleep, &threads->main,
					    "the main (GUI) thread");
	}
	if (on_lock && worker_held_it_up(sleep) &&
	    main_state != VPD_THREAD_TIMER)
		return blame_thread(sleep, &threads->worker,
				    "it waited on a lock, and thread");
	if (on_lock && main_state == VPD_THREAD_TIMER)
		return blame_thread(sleep, &threads->main,
				    "the main (GUI) thread");
	if (on_lock && !threads->main.samples &&
	    !sleep->suspect->surface->model->is_composited)
		return blame_render_thread(sleep);
	return CAUSE_NONE;
}

enum cause
diagnose_sleep(const struct suspect *suspect, struct words *words)
{
	const struct surface_model *model = suspect->surface->model;
	struct sleep sleep;
	enum vpd_thread_state state;
	enum cause cause;

	sleep_init(&sleep, suspect, words);
	if (suspect->usual &&
	    suspect->split.ms[SHARE_TIMER] - suspect->usual->ms[SHARE_TIMER] >
		    sleep.extra_ms / 2 &&
	    suspect->split.ms[SHARE_TIMER] > WAITED_MS) {
		words_add(
			words,
			"the render thread slept %.1f ms in usleep or nanosleep",
			suspect->split.ms[SHARE_TIMER]);
		return CAUSE_BLOCKED;
	}

	state = telling_state(&sleep.threads.render);
	if (thread_state_is_blocked(state) && state != VPD_THREAD_LOCK &&
	    (suspect->usual || state != VPD_THREAD_TIMER))
		return blame_render_thread(&sleep);
	if (had_page_faults(&sleep))
		return CAUSE_BLOCKED;
	if (state == VPD_THREAD_DISPLAY || state == VPD_THREAD_GPU)
		return CAUSE_NONE;
	if (main_thread_computed(&sleep))
		return CAUSE_CPU;
	if (suspect->usual && was_lost(&sleep) && !worker_held_it_up(&sleep))
		return model->is_composited ? CAUSE_NONE : say_lost(&sleep);
	cause = follow_the_wait(&sleep);
	if (cause != CAUSE_NONE || !suspect->usual || model->waits_outside_swap)
		return cause;
	/* Mesa waits for a compositor's buffer in poll(), inside a draw call.
	 */
	if (model->is_composited && state == VPD_THREAD_EVENT_LOOP)
		return CAUSE_NONE;
	return blame_render_thread(&sleep);
}

enum cause
diagnose_plain_sleep(const struct suspect *suspect, struct words *words)
{
	const struct surface_model *model = suspect->surface->model;
	struct sleep sleep;
	enum vpd_thread_state state;

	sleep_init(&sleep, suspect, words);
	state = telling_state(&sleep.threads.render);
	if (was_lost(&sleep))
		return say_lost(&sleep);
	if (state == VPD_THREAD_LOCK &&
	    telling_state(&sleep.threads.main) == VPD_THREAD_LOCK)
		return blame_thread(&sleep, &sleep.threads.main,
				    "the main (GUI) thread");
	if (!model->is_composited && state != VPD_THREAD_DISPLAY &&
	    state != VPD_THREAD_GPU && suspect->usual &&
	    suspect->split.sleeps > suspect->usual->sleeps)
		return blame_render_thread(&sleep);

	blame_render_thread(&sleep);
	words_add(
		words,
		"; it also waits for the display there, so this may be either");
	return CAUSE_UNKNOWN;
}
