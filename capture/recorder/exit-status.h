/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* How a process ended that is not the recorder's child. */

#define EXIT_STATUS_UNKNOWN (-1)

/** A descriptor that keeps its wait status from Linux 6.15 on, or -1. */
int exit_status_open(pid_t pid);

/** Whether it has ended. `*wait_status` may be EXIT_STATUS_UNKNOWN. */
bool exit_status_read(pid_t pid, int fd, int *wait_status);
