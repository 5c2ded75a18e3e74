/* SPDX-License-Identifier: MIT */
/* Tells idle time and pauses, which are no misses, from freezes, which are. */
#include <math.h>

#include "report/analysis/compositor.h"
#include "report/analysis/system/threads.h"

#define IDLE_MS 250.0
#define PAUSE_MS 1000.0
/* On a surface that draws on demand, this much sleep is idle time too. */
#define SHORT_IDLE_MS 45.0
/* Steady frames this far apart follow a clock, and are no animation. */
#define TICKING_MS 65.0
#define TICKING_FRAMES 4U
#define ON_DEMAND_IDLES 2U
#define LISTED_PAUSES 5U
/* The GPU at work for this share of a wait means that it was waited for. */
#define GPU_AT_WORK 0.5
#define MOSTLY 0.75

enum sleep_kind {
	SLEEP_HELD,       /* a thread that draws was busy or blocked */
	SLEEP_EVENT_LOOP, /* they all waited for events */
	SLEEP_OWN_CHOICE, /* on a timer or a condition: idle, if a habit */
};

static double
sleep_before_gl_ms(const struct surface_analysis *surface, size_t row)
{
	const struct frame_columns *columns = &surface->model->columns;

	if (!surface->model->has_split)
		return length_ms(columns->elapsed, row) -
		       length_ms(columns->cpu, row);
	return ms_from_ns(frame_first_gl_ns(surface, row) -
			  frame_start_ns(surface, row)) -
	       length_ms(columns->cpu_before_gl, row) -
	       length_ms(columns->runqueue, row);
}

static bool
gpu_was_working(const struct surface_analysis *surface, int64_t start_ns,
		int64_t end_ns)
{
	struct gpu_work work;

	if (!gpu_work_between(surface->model->system->gpu, start_ns, end_ns,
			      surface->pid, &work))
		return false;
	return (double)(work.own_ns != VPD_NONE ? work.own_ns : work.busy_ns) >
	       GPU_AT_WORK * (double)(end_ns - start_ns);
}

/* `*held_ms` is the part in which the thread that feeds frames was held up. */
static enum sleep_kind
judge_sleep(const struct surface_analysis *surface, size_t row, double sleep_ms,
	    double *held_ms)
{
	const struct frame_columns *columns = &surface->model->columns;
	struct threads_view threads;
	const struct thread_view *feeder;

	*held_ms = 0;
	threads_between(surface, row, frame_start_ns(surface, row),
			frame_first_gl_ns(surface, row), &threads);
	if (!threads.rounds) {
		if (length_ms(columns->main_cpu, row) > sleep_ms / 2 ||
		    vpd_table_get(surface->frames, VPD_MAJOR_FAULTS, row) > 0)
			return SLEEP_HELD;
		return length_ms(columns->timer_sleep, row) > sleep_ms / 2
			       ? SLEEP_OWN_CHOICE
			       : SLEEP_EVENT_LOOP;
	}

	/* A render thread that waits on a lock waits for the main thread. */
	feeder = threads.main.samples && threads.render.state == VPD_THREAD_LOCK
			 ? &threads.main
			 : &threads.render;
	if (feeder == &threads.render &&
	    threads.main.state == VPD_THREAD_RUNNING && !threads.main.runs_on &&
	    threads.main.held_ms > sleep_ms / 2)
		return SLEEP_HELD;
	if (feeder->held_state == VPD_THREAD_STOPPED)
		return SLEEP_EVENT_LOOP;
	if (feeder->held_ms < sleep_ms / 2 &&
	    feeder->blocked_ms < sleep_ms / 2) {
		*held_ms = feeder->held_ms;
		return SLEEP_EVENT_LOOP;
	}
	if ((feeder->state == VPD_THREAD_TIMER ||
	     feeder->state == VPD_THREAD_LOCK) &&
	    !threads.worker.samples)
		return SLEEP_OWN_CHOICE;
	return SLEEP_HELD;
}

static bool
neighbour_sleeps_too(const struct surface_analysis *surface, size_t row)
{
	return (row > 0 && sleep_before_gl_ms(surface, row - 1) >= IDLE_MS) ||
	       (row + 1 < surface->frames->row_count &&
		sleep_before_gl_ms(surface, row + 1) >= IDLE_MS);
}

/* The idle time at the start of this frame, given that it slept long enough. */
static double
idle_in_frame_ms(const struct surface_analysis *surface, size_t row)
{
	const double sleep_ms = sleep_before_gl_ms(surface, row);
	double held_ms;

	if (!surface->model->has_split)
		return gpu_was_working(surface, frame_start_ns(surface, row),
				       frame_end_ns(surface, row))
			       ? 0
			       : sleep_ms;

	switch (judge_sleep(surface, row, sleep_ms, &held_ms)) {
	case SLEEP_EVENT_LOOP:
		/* Qt and kmscube wait for a slow GPU's flip in this way. */
		if (length_ms(surface->model->columns.display_wait, row) +
				    length_ms(surface->model->columns.gpu_wait,
					      row) >
			    sleep_ms / 2 &&
		    gpu_was_working(surface, frame_start_ns(surface, row),
				    frame_first_gl_ns(surface, row)))
			return 0;
		return sleep_ms - held_ms;
	case SLEEP_OWN_CHOICE:
		return sleep_ms >= IDLE_MS && neighbour_sleeps_too(surface, row)
			       ? sleep_ms
			       : 0;
	default:
		return 0;
	}
}

static double
pause_in_frame_ms(const struct surface_analysis *surface, size_t row)
{
	const struct frame_columns *columns = &surface->model->columns;
	const double sleep_ms = length_ms(columns->in_swap, row) -
				length_ms(columns->cpu_in_swap, row) -
				length_ms(columns->runqueue, row);

	if (sleep_ms <= PAUSE_MS ||
	    (!surface->model->system->is_galcore &&
	     length_ms(columns->gpu_wait_in_swap, row) > sleep_ms / 2) ||
	    gpu_was_working(surface, frame_swap_call_ns(surface, row),
			    frame_end_ns(surface, row)))
		return 0;
	return sleep_ms;
}

/* SDL and Qt wait for a hidden window's frame callback outside the swap. */
static double
pause_outside_swap_ms(const struct surface_analysis *surface, size_t row)
{
	const double waited_ms =
		length_ms(surface->model->columns.display_wait, row);

	if (waited_ms <= PAUSE_MS ||
	    gpu_was_working(surface, frame_start_ns(surface, row),
			    frame_swap_call_ns(surface, row)))
		return 0;
	return waited_ms;
}

/* The frame that a window held when it was hidden is shown when it returns. */
static bool
was_shown_after_pause(const struct surface_analysis *surface, size_t row)
{
	const int64_t shown_ns = vpd_column_get(&surface->shown, row);
	const int64_t ready_ns =
		MAX(frame_end_ns(surface, row),
		    vpd_column_get(&surface->model->gpu_done, row));

	return shown_ns != VPD_NONE &&
	       ms_from_ns(shown_ns) - ms_from_ns(ready_ns) > PAUSE_MS &&
	       !gpu_was_working(surface, ready_ns, shown_ns);
}

/* Whether this frame is one of a run that each slept for several periods. */
static bool
is_ticking(const struct surface_analysis *surface, size_t row)
{
	size_t first = row;
	size_t end = row;

	while (first > 0 && row - first < TICKING_FRAMES &&
	       sleep_before_gl_ms(surface, first - 1) >= TICKING_MS)
		first--;
	while (end < surface->frames->row_count && end - row < TICKING_FRAMES &&
	       sleep_before_gl_ms(surface, end) >= TICKING_MS)
		end++;
	return end > row && end - first >= TICKING_FRAMES;
}

/* A steady rate that was asked for, or a slow GPU, is not drawing on demand. */
static bool
is_short_idle(const struct surface_analysis *surface, size_t row,
	      bool on_demand)
{
	const double target_fps =
		surface->model->system->analysis->options.target_fps;
	const double sleep_ms = sleep_before_gl_ms(surface, row);

	if (!surface->model->has_split || sleep_ms < SHORT_IDLE_MS ||
	    (target_fps > 0 && sleep_ms < 3 * MS_PER_S / target_fps) ||
	    length_ms(surface->model->columns.display_wait, row) >
		    sleep_ms - SHORT_IDLE_MS / 2)
		return false;
	if (row > 0 && vpd_column_get(&surface->shown, row - 1) >
			       frame_first_gl_ns(surface, row) -
				       llround(SHORT_IDLE_MS / 2 * NS_PER_MS))
		return false;
	return (on_demand || is_ticking(surface, row)) &&
	       !gpu_was_working(surface, frame_start_ns(surface, row),
				frame_first_gl_ns(surface, row));
}

/* No frame is due from a compositor that has nothing new to show. */
static double
unprompted_ms(const struct surface_analysis *surface, size_t row)
{
	const double waited_ms = compositor_unprompted_ms(surface, row);
	double held_ms;

	/* One that is busy also reads its clients' commits late. */
	if (waited_ms <= 0 ||
	    sleep_before_gl_ms(surface, row) < MOSTLY * waited_ms ||
	    judge_sleep(surface, row, waited_ms, &held_ms) !=
		    SLEEP_EVENT_LOOP ||
	    gpu_was_working(surface, frame_start_ns(surface, row),
			    frame_first_gl_ns(surface, row)))
		return 0;
	return fmin(waited_ms, sleep_before_gl_ms(surface, row));
}

void
surface_find_idle(struct surface_analysis *surface)
{
	const size_t rows = surface->frames->row_count;
	size_t long_idles = 0;
	size_t pauses = 0;

	for (size_t row = 0; row < rows && long_idles < ON_DEMAND_IDLES; row++)
		long_idles += sleep_before_gl_ms(surface, row) >= IDLE_MS &&
			      idle_in_frame_ms(surface, row) > 0;

	for (size_t row = 0; row < rows; row++) {
		double idle_ms = unprompted_ms(surface, row);
		double pause_ms = pause_outside_swap_ms(surface, row);

		if (was_shown_after_pause(surface, row))
			surface->flags[row] |= FRAME_PAUSE;
		if ((idle_ms <= 0 &&
		     frame_elapsed_ms(surface, row) < SHORT_IDLE_MS) ||
		    surface->model->system->sampled)
			continue;
		if (idle_ms + pause_ms <= 0 &&
		    (sleep_before_gl_ms(surface, row) >= IDLE_MS ||
		     is_short_idle(surface, row,
				   long_idles == ON_DEMAND_IDLES)))
			idle_ms = idle_in_frame_ms(surface, row);
		pause_ms += pause_in_frame_ms(surface, row);
		if (idle_ms + pause_ms <= 0)
			continue;

		surface->flags[row] |= (idle_ms > 0 ? FRAME_IDLE : 0) |
				       (pause_ms > 0 ? FRAME_PAUSE : 0);
		idle_ms =
			MIN(idle_ms + pause_ms, frame_elapsed_ms(surface, row));
		vpd_column_set(&surface->model->idle, row,
			       llround(idle_ms * NS_PER_MS));
		surface->idle_ns =
			MIN(surface->idle_ns +
				    length_ns(&surface->model->idle, row),
			    VPD_MAX_TIME_NS);
		if (pause_ms > 0 && pauses++ < LISTED_PAUSES)
			surface_note(
				surface,
				"Waiting for the display, frame %" PRId64
				" slept %.1f s with no sign of GPU work. That is a pause, as in a hidden window or a blanked display, and no miss.",
				surface_frame_number(surface, row),
				pause_ms / MS_PER_S);
	}
	if (pauses > LISTED_PAUSES)
		surface_note(surface, "There were %zu such pauses in all.",
			     pauses);
}
