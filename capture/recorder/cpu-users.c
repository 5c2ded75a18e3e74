/* SPDX-License-Identifier: MIT */
#include "capture/recorder/cpu-users.h"

#include <dirent.h>
#include <stdlib.h>

#include "capture/clock.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

#define REPORTED_USERS 4U
#define LEAST_CPU_NS (500 * NS_PER_US)
#define CPUCLOCK_SCHED 2U

/* As clock_getcpuclockid(), without the system call that checks the pid. */
static clockid_t
process_clock(pid_t pid)
{
	return (clockid_t)(~(unsigned int)pid << 3 | CPUCLOCK_SCHED);
}

static int
by_pid(const void *left, const void *right)
{
	const struct cpu_user *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

static int
by_falling_cpu(const void *left, const void *right)
{
	const struct cpu_user *a = left, *b = right;

	return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

void
cpu_users_init(struct cpu_users *snapshot, int64_t now_ns)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	*snapshot = (struct cpu_users){ 0 };
	if (!processes)
		return;
	while ((entry = readdir(processes))) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			ARRAY_APPEND(snapshot->users, snapshot->count) =
				(struct cpu_user){
					pid, clock_read_ns(process_clock(pid))
				};
	}
	closedir(processes);
	if (snapshot->count == 0)
		return;
	qsort(snapshot->users, snapshot->count, sizeof(*snapshot->users),
	      by_pid);
	snapshot->time_ns = now_ns;
}

void
cpu_users_finish(struct cpu_users *snapshot)
{
	free(snapshot->users);
	*snapshot = (struct cpu_users){ 0 };
}

static void
add_row(struct vpd_recording *batch, const struct cpu_user *user,
	int64_t since_ns, int64_t now_ns)
{
	struct vpd_table *table =
		vpd_recording_add_row(batch, VPD_TABLE_PROCESSES, now_ns);
	char name[64];

	vpd_table_set(table, VPD_ELAPSED, now_ns - since_ns);
	vpd_table_set(table, VPD_PID, user->pid);
	vpd_table_set(table, VPD_CPU, user->cpu_ns);
	if (sysfs_read(name, sizeof(name), "/proc/%d/comm", (int)user->pid))
		vpd_table_set(table, VPD_NAME,
			      vpd_recording_intern(batch, name));
}

void
cpu_users_report(const struct cpu_users *before, struct vpd_recording *batch,
		 int64_t now_ns)
{
	struct cpu_users after;

	cpu_users_init(&after, now_ns);
	if (after.count == 0)
		return;
	for (size_t i = 0; i < after.count; i++) {
		const struct cpu_user *earlier =
			bsearch(&after.users[i], before->users, before->count,
				sizeof(*earlier), by_pid);

		after.users[i].cpu_ns -= earlier ? earlier->cpu_ns : 0;
	}
	qsort(after.users, after.count, sizeof(*after.users), by_falling_cpu);
	for (size_t i = 0; i < MIN(after.count, REPORTED_USERS) &&
			   after.users[i].cpu_ns >= LEAST_CPU_NS;
	     i++)
		add_row(batch, &after.users[i], before->time_ns, now_ns);
	cpu_users_finish(&after);
}
