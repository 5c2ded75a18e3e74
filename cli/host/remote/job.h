/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/host/remote/ssh.h"

struct job {
	char *const *argv;
	/* Takes what the board has recorded. May be NULL. */
	void (*take_blocks)(const struct link_message *blocks, void *data);
	void *data;
};

/**
 * Runs a command of vivscope on the board as if it ran here, with this
 * process's standard streams and signals. False if its end was not seen.
 */
bool job_run(struct ssh *ssh, const struct job *job, int *wait_status,
	     struct vpd_error *error);
