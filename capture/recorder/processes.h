/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
	pid_t pid;
	pid_t parent; /* -1 until it is asked for */
	int64_t cpu_ns;
	/* Its CPU time between the last two scans, and the two before. */
	int64_t grown_ns;
	int64_t grown_before_ns;
};

/** Every process on the system, in order of pid. */
struct processes {
	struct process *list;
	size_t count;
	int64_t scanned_ns;
	int64_t window_ns;
	int64_t window_before_ns;
};

/** One system call for each process. */
void processes_scan(struct processes *processes, int64_t now_ns);
void processes_finish(struct processes *processes);

/** 0 if there is no such process. */
pid_t processes_parent(struct processes *processes, pid_t pid);

/** The CPU time of all its threads, ended ones too. 0 if it is gone. */
int64_t process_cpu_ns(pid_t pid);
