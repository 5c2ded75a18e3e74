/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "vpd/recording.h"

/** The cgroup whose CPU quota limits a process, if there is one. */
struct quota {
	char *name; /* NULL if there is none */
	int stat_fd;
	int64_t throttled_ns;
	int64_t sought_ns;
};

/**
 * Adds a VPD_EVENT_THROTTLED if the quota has held the process since the last
 * call. Call it whenever one of its threads has waited for a CPU.
 */
void quota_check(struct quota *quota, pid_t pid, struct vpd_recording *batch,
		 int64_t since_ns, int64_t now_ns);

void quota_finish(struct quota *quota);
