/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/listener.h"
#include "capture/recorder/ring-reader.h"
#include "vpd/recording.h"

/* Turns the rings of every recorded process into rows of one batch. */

#define COLLECTOR_MAX_RINGS 256U
#define RECENT_FRAMES 7U

/** For a compositor's client, whose commits may stand for its frames. */
struct client_frames {
	enum {
		CLIENT_NEW,
		CLIENT_WATCHED,
		CLIENT_LEFT_ALONE
	} state;
	pid_t pid;
	int64_t from_ns;
	int64_t last_ns;     /* 0 before the first frame */
	int64_t next_commit; /* its number, unless records are lost */
	int64_t skipped;     /* commits that were no frames */
	int64_t shown;       /* frames that have their display time */
};

struct recorded_stream {
	uint32_t key;
	struct vpd_stream *stream;
	int64_t heard_ns;  /* when its last row came */
	int64_t closed_ns; /* when the recorder learnt of it, or 0 */
	struct client_frames client;
	/* The rest is for surfaces. */
	int64_t next_frame;
	int64_t last_swap_ns; /* 0 before the first */
	pid_t tid;
	int64_t recent_ns[RECENT_FRAMES]; /* frame times, in no order */
	int64_t video_frames;             /* in a row, at a video's pace */
	/* The frames since the sampler last cleared this. */
	struct new_frames {
		int64_t count;
		int64_t length_ns; /* together */
		int64_t longest_ns;
	} new_frames;
};

struct recorded_ring {
	struct ring_reader reader;
	pid_t tid;
	int64_t hung_since_ns; /* of the swap last reported as hung */
};

struct recorded_process {
	pid_t pid;   /* 0 outside the recorder's pid namespace */
	int exit_fd; /* or -1 */
	uint64_t instance;
	char *name;
	int64_t start_ns;       /* 0 if not known */
	int64_t first_frame_ns; /* on any surface; 0 until there is one */
	struct recorded_ring *rings;
	size_t ring_count;
	struct recorded_stream *streams;
	size_t stream_count;
	bool damage_noted;
};

struct collector {
	struct vpd_recording *batch;
	int64_t first_frame; /* of each surface; rows outside are left out */
	int64_t last_frame;
	int64_t start_ns;
	pid_t child; /* whose end the caller reports */

	struct recorded_process **processes;
	size_t process_count;
	size_t ring_count;
	/* When all streams in the file count to its limit, not only the open.
	 */
	bool keeps_every_stream;
	int64_t limit_noted_ns;

	/* Totals. */
	uint64_t frames_seen;
	uint64_t frames_kept;
	uint64_t records_dropped;
	unsigned int loads; /* of the hook */
	unsigned int ring_failures;
	unsigned int surfaces;
	unsigned int modes; /* that any hook runs in */
	int64_t last_frame_ns;

	int64_t frozen_ns; /* the longest hold that goes on, by the sampler */

	/* Since the caller last cleared them. */
	size_t batch_bytes;
	int64_t longest_stall_ns; /* that has ended; no rest is part of it */
	bool swap_hung;
	bool drawer_ended; /* a process that had drawn */
};

/** Takes a greeting, and closes its descriptor. */
void collector_admit(struct collector *collector, const struct arrival *arrival,
		     int64_t now_ns);

/** A process with no hook, whose rows the caller gives. Its instance is 0. */
struct recorded_process *collector_follow(struct collector *collector,
					  pid_t pid);

/** Empties every ring, and returns how full the fullest was, from 0 to 1. */
double collector_drain(struct collector *collector, int64_t now_ns);

/** Looks for processes and surfaces that have ended, and swaps that hang. */
void collector_check(struct collector *collector, int64_t now_ns);

/** Whether there are surfaces, and each is past `last_frame`. */
bool collector_has_all_frames(const struct collector *collector);

/** Drains for the last time, and lets every process go. */
void collector_finish(struct collector *collector, int64_t now_ns);

/** Adds a VPD_TABLE_EVENTS row, and returns the table. */
struct vpd_table *batch_add_event(struct vpd_recording *batch,
				  enum vpd_event kind, int64_t time_ns);

/** Says why frames may be missing, so that no gate passes the recording. */
#define batch_note_loss(batch, time_ns, ...)                                   \
	(batch_add_event(batch, VPD_EVENT_LOST, time_ns),                      \
	 vpd_recording_note(batch, time_ns, __VA_ARGS__))

/** Checks a record from `process` and adds it. False if it makes no sense. */
bool collector_take_row(struct collector *collector,
			struct recorded_process *process, pid_t tid,
			const struct hook_row *row, int64_t now_ns);

bool process_has_drawn(const struct recorded_process *process);

/** NULL if the process has written nothing with this key. */
struct recorded_stream *process_stream(const struct recorded_process *process,
				       uint32_t key);
