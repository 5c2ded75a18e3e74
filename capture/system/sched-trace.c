/* SPDX-License-Identifier: MIT */
#include "capture/system/sched-trace.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/util.h"

#define NOT_YET (-1)
#define US_PER_S 1000000
/* etnaviv keeps no more in the ring; any more are jobs whose end was lost. */
#define RING_JOBS 4U

const char *const sched_event_names[2][SCHED_STEP_COUNT] = {
	{ "drm_sched_job", "drm_run_job", "drm_sched_process_job" },
	{ "drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done" },
};

struct event {
	enum sched_step step;
	int32_t tid;
	int64_t time_ns;
	const char *fields;
};

static bool
parse_number(const char **cursor, int64_t highest, int64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**cursor))
		return false;
	*number = strtoll(*cursor, &end, 10);
	*cursor = end;
	return *number <= highest;
}

/** "41.211991: NAME: ", after the CPU and any flags. */
static bool
parse_time_and_name(const char *text, struct event *event)
{
	const char *colon = strchr(text, ':');
	const char *cursor = colon;
	int64_t seconds;
	int64_t microseconds;

	if (!colon || colon[1] != ' ')
		return false;
	while (cursor > text && cursor[-1] != ' ')
		cursor--;
	if (!parse_number(&cursor, INT32_MAX, &seconds) || *cursor++ != '.' ||
	    colon - cursor != 6 ||
	    !parse_number(&cursor, US_PER_S - 1, &microseconds))
		return false;
	event->time_ns = seconds * NS_PER_S + microseconds * NS_PER_US;

	cursor = colon + 2;
	for (size_t era = 0; era < ARRAY_LENGTH(sched_event_names); era++) {
		for (int step = 0; step < SCHED_STEP_COUNT; step++) {
			const char *name = sched_event_names[era][step];
			const size_t length = strlen(name);

			if (strncmp(cursor, name, length) == 0 &&
			    cursor[length] == ':') {
				event->step = (enum sched_step)step;
				event->fields = cursor + length + 1;
				return true;
			}
		}
	}
	return false;
}

/* The thread's name fills a fixed width, and may hold anything. */
static bool
parse_event(const char *line, size_t length, struct event *event)
{
	const char *cursor;
	int64_t tid;

	if (length <= SCHED_TRACE_THREAD_BYTES ||
	    line[SCHED_TRACE_THREAD_BYTES] != '-')
		return false;
	cursor = line + SCHED_TRACE_THREAD_BYTES + 1;
	if (!parse_number(&cursor, INT32_MAX, &tid))
		return false;
	event->tid = (int32_t)tid;
	return parse_time_and_name(cursor, event);
}

/** `key` is like " ring=". False if it is absent, empty or too long. */
static bool
copy_field(const struct event *event, const char *key, char *value, size_t size)
{
	const char *start = strstr(event->fields, key);
	size_t length;

	if (!start)
		return false;
	start += strlen(key);
	length = strcspn(start, ", ");
	if (length == 0 || length >= size)
		return false;
	memcpy(value, start, length);
	value[length] = '\0';
	return true;
}

static void
forget(struct sched_trace *trace, struct sched_job *job)
{
	const size_t later =
		--trace->pending_count - (size_t)(job - trace->pending);

	memmove(job, job + 1, later * sizeof(*job));
}

static struct sched_job *
find(struct sched_trace *trace, const char *fence)
{
	for (size_t i = 0; i < trace->pending_count; i++) {
		if (strcmp(trace->pending[i].fence, fence) == 0)
			return &trace->pending[i];
	}
	return NULL;
}

static struct sched_job *
remember(struct sched_trace *trace, const char *fence)
{
	struct sched_job *job;

	if (trace->pending_count == SCHED_TRACE_PENDING)
		forget(trace, &trace->pending[0]);
	job = &trace->pending[trace->pending_count++];
	*job = (struct sched_job){ .start_ns = NOT_YET };
	memcpy(job->fence, fence, strlen(fence));
	return job;
}

/* A job waits in the ring until the one before it is done. */
static void
finish(struct sched_trace *trace, struct sched_job *job, int64_t done_ns)
{
	if (job->start_ns != NOT_YET) {
		job->start_ns = MAX(job->start_ns, trace->last_done_ns);
		job->done_ns = done_ns;
		trace->last_done_ns = MAX(trace->last_done_ns, done_ns);
		if (job->tid != 0 && job->queued_ns <= job->start_ns &&
		    job->start_ns <= done_ns)
			trace->on_job(trace->user, job);
	}
	forget(trace, job);
}

/*
 * The ring runs in order, but the driver signals the jobs of one interrupt in
 * any order. So whatever entered the ring before a finished job is done too.
 */
static void
finish_up_to(struct sched_trace *trace, const char *fence, int64_t done_ns)
{
	struct sched_job *last;

	while ((last = find(trace, fence))) {
		struct sched_job *first = last;
		size_t ahead = 0;

		for (size_t i = 0; i < trace->pending_count; i++) {
			struct sched_job *job = &trace->pending[i];

			if (job->start_ns == NOT_YET ||
			    job->start_ns >= last->start_ns)
				continue;
			ahead++;
			if (job->start_ns < first->start_ns)
				first = job;
		}
		finish(trace, ahead < RING_JOBS ? first : last, done_ns);
	}
}

static void
take_event(struct sched_trace *trace, const struct event *event)
{
	char fence[SCHED_TRACE_FENCE_BYTES];
	char ring[SCHED_TRACE_LINE_BYTES];
	struct sched_job *job;

	/* Until the kernel has entropy, every pointer prints as "(ptrval)". */
	if (!copy_field(event, " fence=", fence, sizeof(fence)) ||
	    fence[0] == '(')
		return;
	if (event->step == SCHED_DONE) {
		finish_up_to(trace, fence, event->time_ns);
		return;
	}
	job = find(trace, fence);
	/* Pointers are reused, so a new job replaces one that never ended. */
	if (job && event->step == SCHED_QUEUED) {
		forget(trace, job);
		job = NULL;
	}
	if (!copy_field(event, " ring=", ring, sizeof(ring)) ||
	    strcmp(ring, trace->ring) != 0)
		return;
	if (!job)
		job = remember(trace, fence);
	if (event->step == SCHED_RUN) {
		job->start_ns = event->time_ns;
	} else {
		const size_t padding = strspn(trace->line, " ");

		job->tid = event->tid;
		job->queued_ns = event->time_ns;
		memcpy(job->thread, trace->line + padding,
		       SCHED_TRACE_THREAD_BYTES - padding);
	}
}

static void
take_line(struct sched_trace *trace)
{
	struct event event;

	trace->line[trace->line_length] = '\0';
	if (strncmp(trace->line, "CPU:", 4) == 0 &&
	    strstr(trace->line, " [LOST ")) {
		trace->overruns++;
		trace->pending_count = 0;
	} else if (parse_event(trace->line, trace->line_length, &event)) {
		take_event(trace, &event);
	}
}

void
sched_trace_feed(struct sched_trace *trace, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const bool fits = trace->line_length < SCHED_TRACE_LINE_BYTES;

		if (bytes[i] == '\n') {
			if (fits)
				take_line(trace);
			trace->line_length = 0;
		} else if (fits) {
			trace->line[trace->line_length++] = bytes[i];
		}
	}
}
