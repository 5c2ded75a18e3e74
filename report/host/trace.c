/* SPDX-License-Identifier: MIT */
#include "report/host/trace.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

/* Linux gives no process or thread an id this high. */
#define FIRST_OWN_ID 5000000
#define MS_DECIMALS 6

static void
put(const struct trace *trace, const char *text)
{
	for (; *text; text++)
		putc_unlocked(*text, trace->file);
}

/** `value` counts units of the last of so many decimals. */
static void
put_number(const struct trace *trace, int64_t value, int decimals)
{
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
	char text[32];
	char *at = &text[sizeof(text) - 1];

	for (; decimals > 1 && rest % 10 == 0; decimals--)
		rest /= 10;
	*at = '\0';
	for (int place = 0; rest > 0 || place <= decimals;
	     place++, rest /= 10) {
		if (place == decimals && place > 0)
			*--at = '.';
		*--at = (char)('0' + rest % 10);
	}
	if (value < 0)
		*--at = '-';
	put(trace, at);
}

static void
put_string(const struct trace *trace, const char *text)
{
	const char *special = text;
	char *plain;
	json_t *string;

	while (*special >= ' ' && *special <= '~' && *special != '"' &&
	       *special != '\\')
		special++;
	if (*special == '\0') {
		put(trace, "\"");
		put(trace, text);
		put(trace, "\"");
		return;
	}
	plain = vpd_printable(xstrdup(text), true);
	string = json_string(plain);
	if (!string)
		out_of_memory();
	json_dumpf(string, trace->file, JSON_ENCODE_ANY);
	json_decref(string);
	free(plain);
}

static void
put_field(const struct trace *trace, const char *head, int64_t value)
{
	put(trace, head);
	put_number(trace, value, 0);
}

static void
end_event(struct trace *trace)
{
	put(trace, trace->has_args ? "}}" : trace->has_events ? "}" : "");
	trace->has_args = false;
}

static void
begin_event(struct trace *trace, const char *phase, const char *name,
	    int64_t group)
{
	end_event(trace);
	put(trace, trace->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	put(trace, phase);
	put(trace, "\",\"name\":");
	put_string(trace, name);
	put_field(trace, ",\"pid\":", group);
	trace->has_events = true;
}

static void
begin_arg(struct trace *trace, const char *key)
{
	put(trace, trace->has_args ? ",\"" : ",\"args\":{\"");
	put(trace, key);
	put(trace, "\":");
	trace->has_args = true;
}

void
trace_integer(struct trace *trace, const char *key, int64_t value)
{
	begin_arg(trace, key);
	put_number(trace, value, 0);
}

void
trace_ms(struct trace *trace, const char *key, int64_t time_ns)
{
	begin_arg(trace, key);
	put_number(trace, time_ns, MS_DECIMALS);
}

void
trace_real(struct trace *trace, const char *key, double value)
{
	if (!isfinite(value))
		return;
	begin_arg(trace, key);
	fprintf(trace->file, "%.10g", value);
}

void
trace_text(struct trace *trace, const char *key, const char *text)
{
	begin_arg(trace, key);
	put_string(trace, text ? text : "");
}

/* Whole microseconds keep nested slices nested, which reals would not. */
static int64_t
stamp_us(const struct trace *trace, int64_t time_ns)
{
	return MAX(time_ns / NS_PER_US - trace->start_ns / NS_PER_US, 0);
}

static void
put_name(struct trace *trace, const char *kind, int64_t group, int64_t track,
	 const char *name)
{
	begin_event(trace, "M", kind, group);
	put_field(trace, ",\"tid\":", track);
	trace_text(trace, "name", name);
}

void
trace_begin(struct trace *trace, FILE *file, int64_t start_ns)
{
	*trace = (struct trace){ .file = file,
				 .start_ns = start_ns,
				 .next_id = FIRST_OWN_ID };
	put(trace, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
}

void
trace_end(struct trace *trace)
{
	end_event(trace);
	put(trace, "\n]}\n");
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
	  int64_t end_ns)
{
	struct trace *trace = track->trace;
	const int64_t start_us = stamp_us(trace, start_ns);

	if (!track->id) {
		track->id = trace->next_id++;
		put_name(trace, "thread_name", track->group, track->id,
			 track->name);
	}
	begin_event(trace, "X", name, track->group);
	put_field(trace, ",\"tid\":", track->id);
	put_field(trace, ",\"ts\":", start_us);
	put_field(trace, ",\"dur\":", stamp_us(trace, end_ns) - start_us);
}

int64_t
track_slice(struct track *track, const char *name, int64_t start_ns,
	    int64_t end_ns)
{
	start_ns = MAX(start_ns, track->free_from_ns);
	track->free_from_ns = MAX(end_ns, start_ns);
	put_slice(track, name, start_ns, track->free_from_ns);
	return start_ns;
}

void
track_inner_slice(struct track *track, const char *name, int64_t start_ns,
		  int64_t end_ns)
{
	if (stamp_us(track->trace, end_ns) > stamp_us(track->trace, start_ns))
		put_slice(track, name, start_ns, end_ns);
}

void
trace_counter(struct trace *trace, int64_t group, const char *name,
	      int64_t time_ns, double value)
{
	if (time_ns == VPD_NONE || !isfinite(value))
		return;
	begin_event(trace, "C", name, group);
	put_field(trace, ",\"ts\":", stamp_us(trace, time_ns));
	trace_real(trace, "value", value);
}
