/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "vpd/recording.h"

/* The kernel's samples of one thread, through perf_event_open(2). */

/* Three or four in 10 ms, and in step with no display. */
#define PERF_PERIOD_NS (2900 * NS_PER_US)
#define PERF_STACK_WORDS 2048U

/** What the kernel, and its settings, let this user have. */
enum perf_feature {
	PERF_SAMPLES = 1 << 0,
	PERF_STACKS = 1 << 1,    /* else the program counter alone */
	PERF_SLEEPS = 1 << 2,    /* and the time inside system calls */
	PERF_MONOTONIC = 1 << 3, /* Linux 4.1 */
	PERF_SWITCHES = 1 << 4,  /* Linux 4.3 */
};

/** Tries each feature on the calling thread, and says what is missing. */
unsigned int perf_probe(struct vpd_recording *batch);

/** ELF's name for the CPU that this was built for. */
extern const uint16_t perf_machine;

struct perf_thread {
	unsigned int features;
	int clock_fd;
	int sleep_fd; /* -1 without PERF_SLEEPS */
	uint8_t *map; /* a page of header, then the ring */
	size_t page_bytes;
	size_t ring_bytes;
	uint64_t head;
	uint64_t tail;
};

/** On failure errno says why, and there is nothing to close. */
bool perf_thread_open(struct perf_thread *thread, pid_t tid,
		      unsigned int features);
void perf_thread_close(struct perf_thread *thread);

enum perf_record_kind {
	PERF_COMPUTING,
	PERF_LEAVES_CPU,
	PERF_RESUMES,
	PERF_NO_SLEEP, /* it was preempted, or records were lost */
	PERF_MAPS_CODE,
};

struct perf_record {
	enum perf_record_kind kind;
	int64_t time_ns; /* on the scheduler's clock without PERF_MONOTONIC */
	uint64_t position;
};

/** Takes the next record, if one waits. */
bool perf_thread_next(struct perf_thread *thread, struct perf_record *record);

/** Gives the kernel back the room of the records that were taken. */
void perf_thread_release(struct perf_thread *thread);

/** The application's registers and stack. Registers not known are 0. */
struct raw_stack {
	uintptr_t pc, sp, lr, fp, thumb_fp;
	size_t word_count;
	uintptr_t words[];
};

/**
 * Copies a PERF_COMPUTING or PERF_LEAVES_CPU record that is not yet released.
 * The caller frees the result. NULL if it shows nothing of the application.
 */
struct raw_stack *perf_thread_stack(const struct perf_thread *thread,
				    const struct perf_record *record);
