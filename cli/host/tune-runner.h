/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "cli/command.h"
#include "report/host/tune/tune.h"

/** Records the program, each time with a `vivscope record` of its own. */
struct runner {
	char *const *command;
	const char *host; /* or NULL */
	double duration_s;
	struct input_options options;

	struct login *login; /* or NULL */
	char *folder;
	mode_t umask; /* the user's, which reading a recording tightens */
	struct kept_run {
		char *path;
		struct input input;
	} * runs;
	size_t run_count;
};

/**
 * Makes the folder, or takes an empty one; with NULL it finds a new name. From
 * now on, a signal to end only ends the run. On failure it has printed why.
 */
bool runner_start(struct runner *runner, const char *folder);
void runner_finish(struct runner *runner);

/**
 * Records into NAME.vpdx, and adds the run to `choice`. False if a signal has
 * come, or if the recorder failed, of which it has told.
 */
bool runner_record(struct runner *runner, const struct tuning *tuning,
		   struct choice *choice, const char *name);

/** Shows the end of what that run printed. */
void runner_show_log(const struct runner *runner, const char *name);

/** The signal that has asked for the end, or 0. */
int runner_signal(void);
