/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "vpd/schema.h"

/** What one thread is doing, as /proc tells it. */
struct thread_state {
	enum vpd_thread_state state;
	char name[16];
	char detail[128];    /* the system call and its file, or empty */
	bool call_is_hidden; /* the kernel refused to name the system call */
};

/**
 * `stat_fd` is the thread's open stat file. With `has_not_run`, a thread that
 * still sleeps keeps the state that it had. False if the thread has ended.
 */
bool thread_state_read(struct thread_state *state, pid_t pid, pid_t tid,
		       int stat_fd, bool has_not_run);

/** The state that a kernel function from a wchan file stands for. */
enum vpd_thread_state thread_state_from_wchan(const char *function);
