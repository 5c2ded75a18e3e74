/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/system/trace-page.h"

/*
 * Turns the GPU scheduler's tracepoints into finished jobs. Jobs must be queued
 * and run on one ring only, while those of any ring may end.
 */

#define SCHED_TRACE_PENDING 256 /* past this the oldest job is forgotten */

enum sched_step {
	SCHED_QUEUED,
	SCHED_RUN,
	SCHED_DONE,
	SCHED_STEP_COUNT,
};

/** A pointer up to Linux 6.16, and then a context and a number. */
struct sched_fence {
	uint64_t pointer_or_context;
	uint64_t number;
};

struct sched_job {
	struct sched_fence fence;
	int32_t tid; /* 0 if it was queued before tracing began */
	int64_t queued_ns;
	int64_t start_ns; /* in the ring, with no job ahead of it */
	int64_t done_ns;
};

struct sched_format {
	uint64_t id;
	struct trace_field type;
	struct trace_field tid;
	struct trace_field pointer_or_context;
	struct trace_field number;
};

struct sched_trace {
	/* Set these three, and leave the rest zero. */
	struct trace_field page_data;
	void (*on_job)(void *user, const struct sched_job *job);
	void *user;

	/* What was read so far. */
	uint64_t event_counts[SCHED_STEP_COUNT];
	uint64_t job_count;
	uint64_t unreadable_count;
	uint64_t overruns; /* times that the kernel said it lost events */

	struct sched_format formats[SCHED_STEP_COUNT];
	struct sched_event *events; /* since the last flush */
	size_t event_count;
	int64_t whole_from_ns;
	struct sched_job pending[SCHED_TRACE_PENDING];
	size_t pending_count;
	int64_t last_done_ns;
};

/** Takes an event's `format` file. False if it lacks what is needed. */
bool sched_trace_set_format(struct sched_trace *trace, enum sched_step step,
			    const char *format);

/** Takes a page of any CPU. */
void sched_trace_add_page(struct sched_trace *trace, const uint8_t *bytes,
			  size_t size);

/** Gives the jobs that have ended. Call it when no CPU has a page left. */
void sched_trace_flush(struct sched_trace *trace);
