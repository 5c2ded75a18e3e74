/* SPDX-License-Identifier: MIT */
#include "capture/recorder/processes.h"

#include <dirent.h>
#include <stdlib.h>

#include "capture/clock.h"
#include "capture/courtesy.h"
#include "capture/recorder/thread-state.h"
#include "vpd/alloc.h"

#define CPUCLOCK_SCHED 2U

/* As clock_getcpuclockid(), without the system call that checks the pid. */
int64_t
process_cpu_ns(pid_t pid)
{
	return clock_read_ns(
		(clockid_t)(~(unsigned int)pid << 3 | CPUCLOCK_SCHED));
}

static int
by_pid(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct process *
find(const struct processes *processes, pid_t pid)
{
	const struct process key = { .pid = pid };

	return processes->count > 0
		       ? bsearch(&key, processes->list, processes->count,
				 sizeof(key), by_pid)
		       : NULL;
}

static struct process
measure(const struct processes *earlier, pid_t pid)
{
	const struct process *known = find(earlier, pid);
	const int64_t cpu_ns = process_cpu_ns(pid);
	struct process process = { .pid = pid, .parent = -1 };

	if (known && known->cpu_ns <= cpu_ns)
		process = *known;
	process.grown_before_ns = process.grown_ns;
	process.grown_ns = earlier->scanned_ns ? cpu_ns - process.cpu_ns : 0;
	process.cpu_ns = cpu_ns;
	return process;
}

void
processes_scan(struct processes *processes, int64_t now_ns)
{
	struct processes fresh = {
		.scanned_ns = now_ns,
		.window_ns = now_ns - processes->scanned_ns,
		.window_before_ns = processes->window_ns,
	};
	DIR *folder = opendir("/proc");
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		courtesy_pause();
		if (pid > 0)
			ARRAY_APPEND(fresh.list, fresh.count) =
				measure(processes, pid);
	}
	if (folder)
		closedir(folder);
	if (fresh.count > 0)
		qsort(fresh.list, fresh.count, sizeof(*fresh.list), by_pid);
	free(processes->list);
	*processes = fresh;
}

void
processes_finish(struct processes *processes)
{
	free(processes->list);
	*processes = (struct processes){ 0 };
}

pid_t
processes_parent(struct processes *processes, pid_t pid)
{
	struct process *process = find(processes, pid);
	struct thread_stat stat = { 0 };

	if (!process)
		return 0;
	if (process->parent < 0) {
		courtesy_pause();
		thread_stat_read(&stat, pid, pid);
		process->parent = stat.parent;
	}
	return process->parent;
}
