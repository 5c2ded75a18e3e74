/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/recording.h"

/*
 * Writes trace-event JSON as it goes. An hour has over a million events, and
 * making an object of each took five times as long as the CSV.
 */

struct trace {
	FILE *file;
	int64_t start_ns;
	int64_t next_id; /* for tracks, and for groups that are no process */
	bool has_events;
	bool has_args; /* the last event */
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
		    int64_t end_ns);

/** A slice inside the track's last one. */
void track_inner_slice(struct track *track, const char *name, int64_t start_ns,
		       int64_t end_ns);

void trace_counter(struct trace *trace, int64_t group, const char *name,
		   int64_t time_ns, double value);

/* Each adds an argument to the last event. `key` is the caller's constant. */
void trace_integer(struct trace *trace, const char *key, int64_t value);
void trace_ms(struct trace *trace, const char *key, int64_t time_ns);
void trace_real(struct trace *trace, const char *key, double value);
void trace_text(struct trace *trace, const char *key, const char *text);
