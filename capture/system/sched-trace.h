/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Turns the text of the GPU scheduler's tracepoints into finished jobs. */

#define SCHED_TRACE_LINE_BYTES 512 /* longer lines are skipped */
#define SCHED_TRACE_PENDING 256    /* past this the oldest job is forgotten */
#define SCHED_TRACE_FENCE_BYTES 48
#define SCHED_TRACE_THREAD_BYTES 16

enum sched_step {
	SCHED_QUEUED,
	SCHED_RUN,
	SCHED_DONE,
	SCHED_STEP_COUNT,
};

/** The events' names up to Linux 6.16, and from 6.17. */
extern const char *const sched_event_names[2][SCHED_STEP_COUNT];

struct sched_job {
	char fence[SCHED_TRACE_FENCE_BYTES];
	char thread[SCHED_TRACE_THREAD_BYTES + 1]; /* the submitter's name */
	int32_t tid; /* 0 if it was queued before tracing began */
	int64_t queued_ns;
	int64_t start_ns; /* in the ring, with no job ahead of it */
	int64_t done_ns;
};

struct sched_trace {
	/* Set these three, and leave the rest zero. */
	const char *ring; /* jobs of other rings are ignored */
	void (*on_job)(void *user, const struct sched_job *job);
	void *user;

	uint64_t overruns; /* times that the kernel said it lost events */

	char line[SCHED_TRACE_LINE_BYTES];
	size_t line_length;
	struct sched_job pending[SCHED_TRACE_PENDING];
	size_t pending_count;
	int64_t last_done_ns;
};

/** Takes the next bytes of trace_pipe, which may end inside a line. */
void sched_trace_feed(struct sched_trace *trace, const char *bytes,
		      size_t size);
