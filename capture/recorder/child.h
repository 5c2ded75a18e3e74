/* SPDX-License-Identifier: MIT */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "vpd/error.h"

/* The command that `record` runs. */

#define HOOK_NAME "libvivscope-hook.so"

/** The absolute path of the hook, to be freed. NULL if it cannot be used. */
char *child_find_hook(struct vpd_error *error);

/**
 * Runs `command` with `hook` preloaded, `settings` ("NAME=value", or "NAME" to
 * unset; NULL ends them) in its environment, and this signal mask. Call it
 * before any thread is started. Returns -1 with errno set if it cannot run.
 */
pid_t child_start(char *const *command, const char *hook, char *const *settings,
		  const sigset_t *mask);

/** Whether `pid` is `ancestor`, or one of its descendants. */
bool child_descends_from(pid_t pid, pid_t ancestor);

/** A wait status in words, such as "exited with status 3". To be freed. */
char *child_describe_end(int wait_status);

/** A wait status as a shell gives it: 128 plus the number of a signal. */
int child_exit_status(int wait_status);
