/* SPDX-License-Identifier: MIT */
#include "capture/system/sched-trace.h"

#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

#define NOT_YET (-1)
/* etnaviv keeps no more in the ring; any more are jobs whose end was lost. */
#define RING_JOBS 4U
#define ID_KEY "\nID: "

struct sched_event {
	int64_t time_ns;
	enum sched_step step;
	int32_t tid;
	struct sched_fence fence;
};

static void
forget(struct sched_trace *trace, struct sched_job *job)
{
	const size_t later =
		--trace->pending_count - (size_t)(job - trace->pending);

	memmove(job, job + 1, later * sizeof(*job));
}

static struct sched_job *
find(struct sched_trace *trace, struct sched_fence fence)
{
	for (size_t i = 0; i < trace->pending_count; i++) {
		if (memcmp(&trace->pending[i].fence, &fence, sizeof(fence)) ==
		    0)
			return &trace->pending[i];
	}
	return NULL;
}

static struct sched_job *
remember(struct sched_trace *trace, struct sched_fence fence)
{
	struct sched_job *job;

	if (trace->pending_count == SCHED_TRACE_PENDING)
		forget(trace, &trace->pending[0]);
	job = &trace->pending[trace->pending_count++];
	*job = (struct sched_job){ .fence = fence, .start_ns = NOT_YET };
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
		    job->start_ns <= done_ns) {
			trace->job_count++;
			trace->on_job(trace->user, job);
		}
	}
	forget(trace, job);
}

/*
 * The ring runs in order, but the driver signals the jobs of one interrupt in
 * any order. So whatever entered the ring before a finished job is done too.
 */
static void
finish_up_to(struct sched_trace *trace, struct sched_fence fence,
	     int64_t done_ns)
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
take_event(struct sched_trace *trace, const struct sched_event *event)
{
	struct sched_job *job;

	if (event->step == SCHED_DONE) {
		finish_up_to(trace, event->fence, event->time_ns);
		return;
	}
	job = find(trace, event->fence);
	/* Pointers are reused, so a new job replaces one that never ended. */
	if (job && event->step == SCHED_QUEUED) {
		forget(trace, job);
		job = NULL;
	}
	if (!job)
		job = remember(trace, event->fence);
	if (event->step == SCHED_RUN) {
		job->start_ns = event->time_ns;
	} else {
		job->tid = event->tid;
		job->queued_ns = event->time_ns;
	}
}

bool
sched_trace_set_format(struct sched_trace *trace, enum sched_step step,
		       const char *format)
{
	const struct trace_field pointer = trace_format_field(format, "fence");
	const char *id = strstr(format, ID_KEY);
	struct sched_format *known = &trace->formats[step];

	*known = (struct sched_format){
		.id = id ? strtoull(id + strlen(ID_KEY), NULL, 10) : 0,
		.type = trace_format_field(format, "common_type"),
		.tid = trace_format_field(format, "common_pid"),
		.pointer_or_context =
			pointer.size > 0
				? pointer
				: trace_format_field(format, "fence_context"),
		.number = trace_format_field(format, "fence_seqno"),
	};
	return id && known->type.size > 0 && known->tid.size > 0 &&
	       known->pointer_or_context.size > 0 &&
	       (pointer.size > 0 || known->number.size > 0);
}

static bool
add_event(struct sched_trace *trace, const struct trace_record *record)
{
	for (int step = 0; step < SCHED_STEP_COUNT; step++) {
		const struct sched_format *format = &trace->formats[step];
		struct sched_fence fence;
		uint64_t type;
		uint64_t tid;

		if (!trace_record_get(record, format->type, &type) ||
		    type != format->id ||
		    !trace_record_get(record, format->tid, &tid) ||
		    tid > INT32_MAX ||
		    !trace_record_get(record, format->pointer_or_context,
				      &fence.pointer_or_context) ||
		    !trace_record_get(record, format->number, &fence.number))
			continue;
		ARRAY_APPEND(trace->events, trace->event_count) =
			(struct sched_event){ record->time_ns,
					      (enum sched_step)step,
					      (int32_t)tid, fence };
		trace->event_counts[step]++;
		return true;
	}
	return false;
}

void
sched_trace_add_page(struct sched_trace *trace, const uint8_t *bytes,
		     size_t size)
{
	struct trace_record record;
	struct trace_page page;

	if (!trace_page_init(&page, trace->page_data, bytes, size)) {
		trace->unreadable_count++;
		return;
	}
	/* What the other CPUs saw meanwhile is half of the story. */
	if (page.follows_loss) {
		trace->overruns++;
		trace->pending_count = 0;
		trace->whole_from_ns = MAX(trace->whole_from_ns,
					   (int64_t)(page.time_ns & INT64_MAX));
	}
	while (trace_page_next(&page, &record))
		trace->unreadable_count += !add_event(trace, &record);
	trace->unreadable_count += page.rest_size > 0;
}

static int
compare_events(const void *left, const void *right)
{
	const struct sched_event *first = left;
	const struct sched_event *second = right;

	if (first->time_ns != second->time_ns)
		return first->time_ns < second->time_ns ? -1 : 1;
	return (int)first->step - (int)second->step;
}

void
sched_trace_flush(struct sched_trace *trace)
{
	if (!trace->events)
		return;
	qsort(trace->events, trace->event_count, sizeof(*trace->events),
	      compare_events);
	for (size_t i = 0; i < trace->event_count; i++) {
		if (trace->events[i].time_ns >= trace->whole_from_ns)
			take_event(trace, &trace->events[i]);
	}
	free(trace->events);
	trace->events = NULL;
	trace->event_count = 0;
}
