/* SPDX-License-Identifier: MIT */
#include "report/host/trace.h"

#include <math.h>
#include <stdlib.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

/* Linux gives no process or thread an id this high. */
#define FIRST_OWN_ID 5000000
#define REAL_DIGITS 10

json_t *
trace_text(const char *text)
{
	char *plain = vpd_printable(xstrdup(text), true);
	json_t *string = json_string(plain);

	free(plain);
	return string;
}

/* Whole microseconds keep nested slices nested, which reals would not. */
static json_int_t
stamp_us(const struct trace *trace, int64_t time_ns)
{
	return MAX(time_ns / NS_PER_US - trace->start_ns / NS_PER_US, 0);
}

static void
put_event(struct trace *trace, json_t *event, json_t *args)
{
	if (!event || (args && json_object_set_new(event, "args", args) != 0))
		out_of_memory();
	fputs(trace->has_events ? ",\n" : "\n", trace->file);
	json_dumpf(event, trace->file,
		   JSON_COMPACT | JSON_REAL_PRECISION(REAL_DIGITS));
	json_decref(event);
	trace->has_events = true;
}

static void
put_name(struct trace *trace, const char *kind, int64_t group, int64_t track,
	 const char *name)
{
	put_event(trace,
		  json_pack("{sssssIsI}", "ph", "M", "name", kind, "pid",
			    (json_int_t)group, "tid", (json_int_t)track),
		  json_pack("{so}", "name", trace_text(name)));
}

void
trace_begin(struct trace *trace, FILE *file, int64_t start_ns)
{
	*trace = (struct trace){ file, start_ns, FIRST_OWN_ID, false };
	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", file);
}

void
trace_end(struct trace *trace)
{
	fputs("\n]}\n", trace->file);
}

int64_t
trace_group(struct trace *trace, int64_t pid, const char *name)
{
	const int64_t group =
		pid > 0 && pid < FIRST_OWN_ID ? pid : trace->next_id++;

	put_name(trace, "process_name", group, group, name);
	return group;
}

struct track
trace_track(struct trace *trace, int64_t group, const char *name)
{
	return (struct track){ trace, group, name, 0, VPD_NONE };
}

static void
put_slice(struct track *track, const char *name, int64_t start_ns,
	  int64_t end_ns, json_t *args)
{
	struct trace *trace = track->trace;
	const json_int_t start_us = stamp_us(trace, start_ns);

	if (!track->id) {
		track->id = trace->next_id++;
		put_name(trace, "thread_name", track->group, track->id,
			 track->name);
	}
	put_event(trace,
		  json_pack("{sssosIsIsIsI}", "ph", "X", "name",
			    trace_text(name), "pid", (json_int_t)track->group,
			    "tid", (json_int_t)track->id, "ts", start_us, "dur",
			    stamp_us(trace, end_ns) - start_us),
		  args);
}

int64_t
track_slice(struct track *track, const char *name, int64_t start_ns,
	    int64_t end_ns, json_t *args)
{
	start_ns = MAX(start_ns, track->free_from_ns);
	track->free_from_ns = MAX(end_ns, start_ns);
	put_slice(track, name, start_ns, track->free_from_ns, args);
	return start_ns;
}

void
track_inner_slice(struct track *track, const char *name, int64_t start_ns,
		  int64_t end_ns)
{
	if (stamp_us(track->trace, end_ns) > stamp_us(track->trace, start_ns))
		put_slice(track, name, start_ns, end_ns, NULL);
}

void
trace_counter(struct trace *trace, int64_t group, const char *name,
	      int64_t time_ns, double value)
{
	if (time_ns != VPD_NONE && isfinite(value))
		put_event(trace,
			  json_pack("{sssosIsI}", "ph", "C", "name",
				    trace_text(name), "pid", (json_int_t)group,
				    "ts", stamp_us(trace, time_ns)),
			  json_pack("{sf}", "value", value));
}
