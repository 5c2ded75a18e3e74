/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/threads.h"
#include "vpd/recording.h"

/** The frames that ended since the round before. */
struct ended_frames {
	int64_t count;
	int64_t length_ns; /* together */
	int64_t longest_ns;
	enum frame_kind kind;
	/* The render thread mostly waits for a thread, below the full rate. */
	bool are_starved;
};

/** Learns from them whether the thread works for frames, and sets `role`. */
void thread_learn(struct thread *thread, const struct ended_frames *frames,
		  bool is_main, int64_t now_ns);

bool thread_works_for_most_frames(const struct thread *thread);

/** Adds a VPD_TABLE_THREAD_ROLES row, if there is anything to tell. */
void thread_tell_role(struct thread *thread, const char *process, pid_t drawer,
		      struct vpd_recording *batch, int64_t now_ns);
