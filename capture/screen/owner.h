/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/processes.h"

#define MAX_OWNERS 4U

/** The process that puts pictures on the screens of one device. */
struct screen_owner {
	char node[32]; /* "/dev/dri/card1" or "/dev/fb0" */
	pid_t pid;
	int64_t claim; /* the strongest wins */
};

/** Whether it has a display's device open. */
bool screen_is_open_in(pid_t pid);

/**
 * Looks through the processes that have run since the scan before, or through
 * all after a first scan. `favourite` may be 0. Returns how many it found.
 */
size_t screen_owners_find(const struct processes *processes, pid_t favourite,
			  struct screen_owner owners[MAX_OWNERS]);
