/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/store.h"
#include "capture/source.h"

#define RECORDER_MAX_SETTINGS 32U

struct recorder_options {
	char *const *command;  /* NULL for what runs already */
	pid_t pid;             /* of the running process to record, or 0 */
	const char *listen;    /* the name by which others may join, or NULL */
	const char *process;   /* record only programs of this name, or NULL */
	unsigned int modes;    /* enum hook_mode */
	unsigned int ring_kib; /* 0 for the default */
	int64_t duration_ns;   /* 0 for no limit */
	int64_t first_frame;
	int64_t last_frame; /* INT64_MAX for no limit */
	int64_t stall_ns;   /* the flight recorder saves on a longer frame */
	bool no_stacks;
	/* For the command alone, as child_start() takes them. */
	char *settings[RECORDER_MAX_SETTINGS + 1];
	struct store_options store;
	struct source_options sources;
};

struct recorder_result {
	/* The command's, as from waitpid(); 0 if the recorder ended it. */
	int wait_status;
	int start_errno; /* why the command could not be run, or 0 */
	int file_fd; /* of what was written, if it can be read back; else -1 */
	uint64_t frames;
};

/**
 * Records until the command ends, the time is up or a signal says so, and
 * tells the user on stderr what happens. False if nothing could be started.
 */
bool recorder_run(const struct recorder_options *options,
		  struct recorder_result *result, struct vpd_error *error);
