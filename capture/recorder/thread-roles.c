/* SPDX-License-Identifier: MIT */
/*
 * What a thread has to do with the frames:
 *
 *   frames         |      |      |      |      |
 *   frame thread   |==    |===   |==    |==    |
 *   occasional     |      |      |====  |      |
 *   bystander      |======|======|======|======|
 */
#include "capture/recorder/thread-roles.h"

#define LEAST_FRAMES 4U
#define REMEMBERED_FRAMES 256U
/* Work for a frame may have been done this long before its swap. */
#define LEAD_NS (100 * NS_PER_MS)
/* Between these two frames in a row, a frame thread sleeps a few times. */
#define FIRST_RUNNING_FRAME 2U
#define LAST_RUNNING_FRAME 5U
#define LEAST_SLEEPS 2
#define MOST_SLEEPS 48
/* A thread that only ever uses less of the CPU needs no row. */
#define LEAST_SHARE_DIVISOR 50

bool
thread_works_for_most_frames(const struct thread *thread)
{
	return thread->habits.frames >= LEAST_FRAMES &&
	       4 * thread->habits.frames_worked >= 3 * thread->habits.frames;
}

static void
check_for_sleeps(struct thread *thread)
{
	struct thread_habits *habits = &thread->habits;

	if (!thread_is_running(thread)) {
		habits->frames_running = 0;
		habits->never_sleeps = false;
	} else if (++habits->frames_running == FIRST_RUNNING_FRAME) {
		habits->sleeps_before = thread_sleeps(thread);
	} else if (habits->frames_running == LAST_RUNNING_FRAME) {
		const int64_t sleeps =
			thread_sleeps(thread) - habits->sleeps_before;

		habits->never_sleeps =
			sleeps < LEAST_SLEEPS || sleeps > MOST_SLEEPS;
	}
}

static void
count_frames(struct thread *thread, const struct ended_frames *frames,
	     int64_t now_ns)
{
	struct thread_habits *habits = &thread->habits;

	if (!thread->renders)
		check_for_sleeps(thread);
	habits->frames++;
	habits->frames_worked +=
		thread->role != VPD_ROLE_BYSTANDER &&
		now_ns - thread->ran_ns < MIN(frames->length_ns, LEAD_NS);
	if (habits->frames >= REMEMBERED_FRAMES) {
		habits->frames /= 2;
		habits->frames_worked /= 2;
	}
	if (frames->kind == FRAME_ORDINARY) {
		habits->ordinary_cpu_ns += habits->frame_cpu_ns;
		habits->ordinary_runqueue_ns += habits->frame_runqueue_ns;
		habits->ordinary_ns += frames->length_ns;
		habits->ordinary_frames += frames->count;
		if (thread->role == VPD_ROLE_BYSTANDER)
			habits->bystanding_frames += frames->count;
	}
	habits->frame_cpu_ns = habits->frame_runqueue_ns = 0;
	event_loop_end_frame(&thread->loop, frames->kind);
}

void
thread_learn(struct thread *thread, const struct ended_frames *frames,
	     bool is_main, int64_t now_ns)
{
	thread->habits.frame_cpu_ns += thread->cpu_ns;
	thread->habits.frame_runqueue_ns += thread->runqueue_ns;
	if (frames->count > 0)
		count_frames(thread, frames, now_ns);

	if (thread->habits.never_sleeps && !thread->renders &&
	    !frames->are_starved)
		thread->role = VPD_ROLE_BYSTANDER;
	else if (thread->renders || is_main ||
		 (thread_works_for_most_frames(thread) &&
		  (frames->are_starved || !event_loop_is_timer(&thread->loop))))
		thread->role = VPD_ROLE_FRAME;
	else
		thread->role = VPD_ROLE_OCCASIONAL;
}

void
thread_tell_role(struct thread *thread, const char *process, pid_t drawer,
		 struct vpd_recording *batch, int64_t now_ns)
{
	struct thread_habits *habits = &thread->habits;
	struct vpd_table *table;

	if (thread->role != VPD_ROLE_OCCASIONAL || thread->is_news ||
	    habits->ordinary_cpu_ns >
		    habits->ordinary_ns / LEAST_SHARE_DIVISOR) {
		table = vpd_recording_add_row(batch, VPD_TABLE_THREAD_ROLES,
					      now_ns);
		vpd_table_set(table, VPD_DRAWER_PID, drawer);
		vpd_table_set(table, VPD_PID, thread->pid);
		vpd_table_set(table, VPD_TID, thread->tid);
		vpd_table_set(table, VPD_KIND,
			      2 * habits->bystanding_frames >
					      habits->ordinary_frames
				      ? VPD_ROLE_BYSTANDER
				      : thread->role);
		if (thread->stat.name[0])
			vpd_table_set(
				table, VPD_NAME,
				vpd_recording_intern(batch, thread->stat.name));
		vpd_table_set(table, VPD_DETAIL,
			      vpd_recording_intern(batch, process));
		vpd_table_set(table, VPD_NICE, thread->stat.nice);
		vpd_table_set(table, VPD_COUNT, habits->ordinary_frames);
		vpd_table_set(table, VPD_ELAPSED, habits->ordinary_ns);
		vpd_table_set(table, VPD_CPU, habits->ordinary_cpu_ns);
		if (thread->totals.runqueue_ns != VPD_NONE)
			vpd_table_set(table, VPD_RUNQUEUE,
				      habits->ordinary_runqueue_ns);
	}
	thread->is_news = false;
	habits->ordinary_cpu_ns = habits->ordinary_runqueue_ns = 0;
	habits->ordinary_ns = habits->ordinary_frames = 0;
	habits->bystanding_frames = 0;
}
