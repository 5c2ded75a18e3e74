/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/child.h"
#include "capture/recorder/listener.h"
#include "capture/recorder/recorder.h"

/** Stands between the command and whoever sends signals or waits for it. */
struct supervisor {
	int signal_fd;
	sigset_t original_mask;
	bool keeps_sigusr1;
	pid_t child; /* 0 without a command */
	pid_t *descendants;
	size_t descendant_count;
	unsigned int interrupts;

	bool ended; /* the command has, with `wait_status` */
	int wait_status;
	bool stop_requested;
	bool save_requested;
};

/** Blocks the signals that it passes on. Call it before any thread starts. */
void supervisor_init(struct supervisor *supervisor, bool keeps_sigusr1);
void supervisor_finish(struct supervisor *supervisor);

/** Starts the command. False with errno set if it cannot run. */
bool supervisor_start(struct supervisor *supervisor,
		      const struct recorder_options *options, const char *hook,
		      const struct listener *listener);

/** Deals with the signals that wait at `signal_fd`. */
void supervisor_take_signals(struct supervisor *supervisor);

/** If the command started `pid`, it will be ended together with it. */
void supervisor_adopt(struct supervisor *supervisor, pid_t pid);

/**
 * Waits for the command and returns its wait status. At `deadline_ns` it ends
 * the command instead, and returns 0.
 */
int supervisor_wait(struct supervisor *supervisor, int64_t deadline_ns);
