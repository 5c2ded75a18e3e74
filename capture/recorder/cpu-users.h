/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "vpd/recording.h"

/** The CPU time of every process at one moment. */
struct cpu_users {
	int64_t time_ns; /* 0 if there is no snapshot */
	struct cpu_user {
		pid_t pid;
		int64_t cpu_ns;
	} * users;
	size_t count;
};

/** One system call for each process. */
void cpu_users_init(struct cpu_users *snapshot, int64_t now_ns);
void cpu_users_finish(struct cpu_users *snapshot);

/** Adds VPD_TABLE_PROCESSES rows for the few that ran most since `before`. */
void cpu_users_report(const struct cpu_users *before,
		      struct vpd_recording *batch, int64_t now_ns);
