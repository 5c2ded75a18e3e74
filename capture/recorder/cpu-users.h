/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/processes.h"
#include "vpd/recording.h"

#define MAX_CPU_USERS 8U
#define CPU_USER_READINGS 32U

/** The processes that lately had the CPU while a recorded thread waited. */
struct cpu_users {
	struct cpu_user {
		pid_t pid;
		char name[16];
		int64_t cpu_ns;
		int64_t busy_ns; /* when it last had the CPU in such a wait */
		int64_t grown_ns[CPU_USER_READINGS];
	} users[MAX_CPU_USERS];
	int64_t times_ns[CPU_USER_READINGS];
	size_t readings;
	int64_t written_ns;
	int64_t scanned_ns;
};

/** Reads the CPU time of those that are followed: one system call each. */
void cpu_users_read(struct cpu_users *users, int64_t now_ns);

/**
 * Adds VPD_TABLE_PROCESSES rows for a stretch that has just ended, and in which
 * a thread waited `waited_ns` for a CPU. It may scan `processes` for more.
 */
void cpu_users_report(struct cpu_users *users, struct processes *processes,
		      struct vpd_recording *batch, int64_t start_ns,
		      int64_t now_ns, int64_t waited_ns, pid_t waiter);
