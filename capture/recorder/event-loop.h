/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/thread-state.h"

#define MAX_KNOWN_WAITS 8U

struct known_wait {
	struct wait_site site;
	uint8_t number; /* for VPD_THREAD_WAIT; 0 if this place is free */
	bool is_loop;
	bool is_swaps;    /* seen inside a swap */
	bool in_frame;    /* seen since the last frame */
	uint32_t votes;   /* frames that it was seen in */
	uint32_t returns; /* to it, with no frame or no work between */
	int64_t longest_ns;
	int64_t stay_ns; /* its longest since the last frame */
	int64_t seen_ns;
};

/** The waits of one thread, and which of them it returns to between frames. */
struct event_loop {
	struct known_wait waits[MAX_KNOWN_WAITS];
	uint8_t last_number;
	uint8_t previous; /* the wait at the last look, if no frame came since
			   */
	uint8_t first;    /* the first that it stayed in after the last frame */
	uint8_t at_frame; /* the one that it was in before the last frame */
	uint32_t frames;
};

/** The circumstances of one look at a thread that sleeps. */
struct loop_look {
	int64_t now_ns;
	int64_t asleep_ns; /* 0 if it has run since the last look */
	bool in_swap;
	bool renders;
	bool is_compositor; /* its main thread, whose loop is always a poll */
	bool is_fed;        /* the main thread wakes it for each frame */
	bool others_held;   /* a thread that it may have asked is at work */
	bool has_socket;    /* to its display */
	bool is_sparse;     /* the surface has no rhythm, or none yet */
};

/** `*number` is the same for looks that deserve the same answer, or 0. */
enum vpd_thread_rest event_loop_judge(struct event_loop *loop,
				      const struct thread_state *state,
				      const struct loop_look *look,
				      uint8_t *number);

enum frame_kind {
	FRAME_ORDINARY,
	FRAME_LATE,
	FRAME_SPARSE, /* of a surface with no rhythm */
};

void event_loop_end_frame(struct event_loop *loop, enum frame_kind kind);

/** Whether the thread paces itself by sleeping. */
bool event_loop_is_timer(const struct event_loop *loop);

/** Whether it has been seen in this wait inside a swap. */
bool event_loop_swaps_in(const struct event_loop *loop,
			 const struct wait_site *site);

/** Whether it is in another wait than before the last frame. */
bool event_loop_has_moved(const struct event_loop *loop);
