/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/event-loop.h"

struct thread_totals {
	int64_t cpu_ns;
	int64_t runqueue_ns; /* VPD_NONE without the kernel's statistics */
	int64_t runs;
};

/** What thread-roles.c has learned of a thread. */
struct thread_habits {
	uint32_t frames;
	uint32_t frames_worked;
	uint32_t frames_running; /* in a row, each time that one ended */
	int64_t sleeps_before;
	bool never_sleeps;
	/* In the frame under way, and in ordinary frames since its last row. */
	int64_t frame_cpu_ns;
	int64_t frame_runqueue_ns;
	int64_t ordinary_cpu_ns;
	int64_t ordinary_runqueue_ns;
	int64_t ordinary_ns;
	int64_t ordinary_frames;
	int64_t bystanding_frames;
};

struct thread {
	pid_t pid;
	pid_t tid; /* 0 stands for threads that ended unseen */
	int schedstat_fd;
	int syscall_fd;
	struct thread_totals totals;
	struct thread_stat stat;

	/* Since the round before. */
	bool ran;
	int64_t cpu_ns;
	int64_t runqueue_ns;
	int64_t ran_ns; /* the last round in which it had */

	struct thread_state state;
	struct thread_state last_wait;
	bool was_examined; /* `state` is from more than a glance */

	/* The rest is the application's to fill in. */
	bool renders;
	enum vpd_thread_role role;
	enum vpd_thread_rest rest;
	uint8_t wait;
	int64_t held_since_ns; /* 0 if it is not */
	int64_t suspected_ns;  /* when it last worked in an overdue frame */
	bool is_news; /* it may have a row in a round since its last role */
	struct event_loop loop;
	struct thread_habits habits;
};

/** The threads of one process, with the busy ones' /proc files held open. */
struct threads {
	pid_t pid;
	char name[16];
	bool main_only;
	struct thread **threads;
	size_t count;
	int64_t cpu_ns;
	int64_t unexplained_ns; /* of that, by the threads' own totals */
	bool totals_missing;
};

void threads_init(struct threads *threads, pid_t pid, bool main_only,
		  int64_t now_ns);
void threads_finish(struct threads *threads);

/**
 * Finds out which threads have run, and for how long. It takes one system call
 * if none has. With `closely`, no wake-up is too short to count.
 */
void threads_measure(struct threads *threads, bool closely, int64_t now_ns);

/** Frees those whose state is VPD_THREAD_ENDED. */
void threads_drop_ended(struct threads *threads);

/** Updates `state`. Without `closely`, a wait that looks the same is taken so.
 */
void thread_look(struct thread *thread, bool closely);

/** How often it has gone to sleep. */
int64_t thread_sleeps(const struct thread *thread);

static inline bool
thread_is_running(const struct thread *thread)
{
	return thread->state.state == VPD_THREAD_RUNNING;
}
