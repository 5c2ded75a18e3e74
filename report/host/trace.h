/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "vpd/recording.h"

/* Writes trace-event JSON one event at a time. Each call takes over `args`. */

struct trace {
	FILE *file;
	int64_t start_ns;
	int64_t next_id; /* for tracks, and for groups that are no process */
	bool has_events;
};

/** A line of slices that never overlap, since Perfetto would drop them. */
struct track {
	struct trace *trace;
	int64_t group;
	const char *name;
	int64_t id; /* 0 until its first slice */
	int64_t free_from_ns;
};

void trace_begin(struct trace *trace, FILE *file, int64_t start_ns);
void trace_end(struct trace *trace);

/** Names a group of tracks, and returns it. `pid` may be VPD_NONE. */
int64_t trace_group(struct trace *trace, int64_t pid, const char *name);

/** `name` must outlive the track. */
struct track trace_track(struct trace *trace, int64_t group, const char *name);

/** Starts it later if need be, and returns the start that it got. */
int64_t track_slice(struct track *track, const char *name, int64_t start_ns,
		    int64_t end_ns, json_t *args);

/** A slice inside the track's last one. */
void track_inner_slice(struct track *track, const char *name, int64_t start_ns,
		       int64_t end_ns);

void trace_counter(struct trace *trace, int64_t group, const char *name,
		   int64_t time_ns, double value);

/** A JSON string of any bytes. */
json_t *trace_text(const char *text);
