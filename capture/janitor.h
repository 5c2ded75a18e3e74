/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

/** A small process that undoes a change to the system if ours is killed. */
struct janitor {
	pid_t pid; /* 0 or less if there is none */
	int lifeline_fd;
};

/**
 * `clean_up` sees `argument` as it is now, and has none of our descriptors. It
 * must not allocate.
 */
void janitor_start(struct janitor *janitor,
		   void (*clean_up)(const void *argument),
		   const void *argument);

/** Ends it without the clean-up. Accepts a zeroed one. */
void janitor_dismiss(struct janitor *janitor);
