/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "vpd/schema.h"

enum wait_form {
	WAIT_PLAIN,     /* never an event loop: a mutex, a file, a child */
	WAIT_POLL,      /* on descriptors, or for a signal */
	WAIT_READ,      /* of a pipe, a socket or a device */
	WAIT_CONDITION, /* a futex that is no mutex */
	WAIT_SLEEP,
};

enum wait_source {
	/* What event loops are made of: eventfd, timerfd, input, a terminal. */
	WAIT_ON_EVENTS = 1 << 0,
	WAIT_ON_SOCKET = 1 << 1,
	WAIT_ON_EPOLL = 1 << 2,
	WAIT_ON_FILE = 1 << 3, /* a pipe, or anything else */
};

/** What tells one wait of a thread from its others. */
struct wait_site {
	enum wait_form form;
	uint64_t stack;  /* the stack pointer, so the place in the code */
	uint64_t object; /* a futex's address, or a bit for each descriptor */
	uint32_t descriptors; /* how many */
	uint32_t sources;     /* enum wait_source */
};

/** What one thread is doing, as /proc tells it. */
struct thread_state {
	enum vpd_thread_state state;
	struct wait_site site;
	char detail[128];    /* the system call and its file, or empty */
	bool call_is_hidden; /* the kernel refused to name the system call */
	uint64_t call_hash;  /* of its number, first arguments and stack */
};

/** From a thread's stat file. */
struct thread_stat {
	char name[16];
	char letter;
	pid_t parent;
	int32_t nice;   /* 20 under SCHED_IDLE */
	int64_t cpu_ns; /* to the tick */
};

/** False if the thread has ended. */
bool thread_stat_read(struct thread_stat *stat, pid_t pid, pid_t tid);

/** `letter` is that of its stat file. */
void thread_state_read(struct thread_state *state, pid_t pid, pid_t tid,
		       char letter);

/**
 * With one read of its open syscall file: whether the thread runs, or is in
 * the call of `known`. `state` is then set.
 */
bool thread_state_glance(struct thread_state *state, int syscall_fd,
			 const struct thread_state *known);

/** The state that a kernel function from a wchan file stands for. */
enum vpd_thread_state thread_state_from_wchan(const char *function);
