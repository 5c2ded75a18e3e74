/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "capture/hook/module.h"

#define TOTAL_UNKNOWN INT64_MIN

/* Running totals of a thread. A frame's figure is the growth of one. */
enum thread_total {
	TOTAL_CPU,
	TOTAL_RUNQUEUE,
	TOTAL_MAIN_THREAD_CPU,
	TOTAL_VOLUNTARY_SWITCHES,
	TOTAL_INVOLUNTARY_SWITCHES,
	TOTAL_MINOR_FAULTS,
	TOTAL_MAJOR_FAULTS,
	TOTAL_COMPILE,
	TOTAL_UPLOAD,
	TOTAL_UPLOAD_BYTES,
	TOTAL_GPU_SYNC,
	TOTAL_SWAPS,
	TOTAL_DISPLAY_WAIT,
	TOTAL_DISPLAY_WAITS,
	TOTAL_GPU_WAIT,
	TOTAL_TIMER_SLEEP,
	TOTAL_SPIN,
	TOTAL_DISPLAY_SPIN,
	TOTAL_COUNT
};

struct instant {
	int64_t wall_ns;
	int64_t cpu_ns;
};

enum primitive_kind {
	PRIMITIVE_POINT,
	PRIMITIVE_LINE,
	PRIMITIVE_TRIANGLE,
	PRIMITIVE_KIND_COUNT
};

/* Drawing that no frame has claimed yet. */
struct work {
	uint32_t gl_calls;
	uint64_t primitives[PRIMITIVE_KIND_COUNT];
	uint32_t draw_calls;
	struct instant first_call; /* wall_ns is 0 until there is one */
};

struct hook_thread {
	bool in_swap;
	bool in_timed_call;
	bool in_ioctl_module;
	bool in_watched_ioctl;
	unsigned int entry_slot;
	struct work work;
	struct gl_context *context;
	struct surface *bound;      /* by frame_bind() */
	struct surface *recent;     /* bound or swapped, and has a stream */
	struct instant cpu_reading; /* the last that came from the kernel */
	int64_t latest_cpu_ns;      /* keeps CPU time from running backwards */

	/* Set by the first swap. Unlike a thread id, never used again. */
	uint32_t serial;
	pid_t tid;
	pid_t pid;
	int schedstat_fd;
	ino_t schedstat_inode;
	int64_t totals[TOTAL_COUNT];
	int64_t gpu_wait_in_swap_ns;
	struct gl_profile *profile;
};

/* A preloaded library may use the model that needs no function call. */
extern _Thread_local struct hook_thread hook_thread
	__attribute__((tls_model("initial-exec")));

struct instant instant_now(void);

/** Makes this a thread that renders. */
void thread_start(void);

/** Has what this thread holds released when it exits. */
void thread_end_on_exit(void);

/** Brings the totals that the kernel keeps up to date. */
void thread_read_totals(int64_t cpu_ns);

/** In the child of a fork: forgets the parent's thread. */
void thread_after_fork(void);
