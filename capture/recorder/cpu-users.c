/* SPDX-License-Identifier: MIT */
/*
 * Reading every process costs too much to do for each frame. So the first wait
 * for a CPU is explained from two scans, a second or two apart. The processes
 * that stood out there are then read in every round, for a while.
 */
#include "capture/recorder/cpu-users.h"

#include <string.h>
#include <unistd.h>

#include "capture/sysfs.h"

#define LEAST_CPU_NS (500 * NS_PER_US)
#define FOLLOWED_NS (30 * NS_PER_S)
#define SHORTEST_SCAN_INTERVAL_NS (100 * NS_PER_MS)
#define CALM_SCAN_INTERVAL_NS (300 * NS_PER_MS)
/* With several CPUs, one that ran throughout may have been on another. */
#define LONG_WAIT_NS (8 * NS_PER_MS)
#define NEW_USERS_AT_ONCE 3U

void
cpu_users_read(struct cpu_users *users, int64_t now_ns)
{
	const size_t at = users->readings++ % CPU_USER_READINGS;

	users->times_ns[at] = now_ns;
	for (size_t i = 0; i < MAX_CPU_USERS; i++) {
		struct cpu_user *user = &users->users[i];
		const int64_t before_ns = user->cpu_ns;

		if (user->pid == 0)
			continue;
		user->cpu_ns = process_cpu_ns(user->pid);
		user->grown_ns[at] = MAX(user->cpu_ns - before_ns, 0);
		if (user->cpu_ns == 0 || now_ns - user->busy_ns > FOLLOWED_NS)
			user->pid = 0;
	}
}

static void
add_row(struct vpd_recording *batch, const struct cpu_user *user,
	int64_t cpu_ns, int64_t start_ns, int64_t end_ns)
{
	struct vpd_table *table =
		vpd_recording_add_row(batch, VPD_TABLE_PROCESSES, end_ns);

	vpd_table_set(table, VPD_ELAPSED, end_ns - start_ns);
	vpd_table_set(table, VPD_PID, user->pid);
	vpd_table_set(table, VPD_CPU, cpu_ns);
	vpd_table_set(table, VPD_NAME, vpd_recording_intern(batch, user->name));
}

/* Returns the most that one of them ran, the waiter's own process aside. */
static int64_t
report_followed(struct cpu_users *users, struct vpd_recording *batch,
		int64_t start_ns, int64_t now_ns, pid_t waiter)
{
	const size_t kept = MIN(users->readings, CPU_USER_READINGS);
	int64_t most_ns = 0;

	for (size_t i = 0; i < MAX_CPU_USERS; i++) {
		struct cpu_user *user = &users->users[i];
		int64_t since_ns = now_ns;
		int64_t cpu_ns = 0;

		for (size_t back = 1;
		     user->pid && back < kept && since_ns > start_ns; back++) {
			const size_t at = users->readings - back;

			cpu_ns += user->grown_ns[at % CPU_USER_READINGS];
			since_ns =
				users->times_ns[(at - 1) % CPU_USER_READINGS];
		}
		if (cpu_ns < LEAST_CPU_NS)
			continue;
		add_row(batch, user, cpu_ns, since_ns, now_ns);
		user->busy_ns = now_ns;
		if (user->pid != waiter)
			most_ns = MAX(most_ns, cpu_ns);
	}
	return most_ns;
}

static bool
is_followed(const struct cpu_users *users, pid_t pid)
{
	for (size_t i = 0; i < MAX_CPU_USERS; i++) {
		if (users->users[i].pid == pid)
			return true;
	}
	return false;
}

static struct cpu_user *
follow(struct cpu_users *users, const struct process *process, int64_t now_ns)
{
	struct cpu_user *user = users->users;

	for (size_t i = 1; user->pid && i < MAX_CPU_USERS; i++) {
		if (!users->users[i].pid ||
		    users->users[i].busy_ns < user->busy_ns)
			user = &users->users[i];
	}
	*user = (struct cpu_user){ .pid = process->pid,
				   .cpu_ns = process->cpu_ns,
				   .busy_ns = now_ns };
	sysfs_read(user->name, sizeof(user->name), "/proc/%d/comm",
		   (int)process->pid);
	return user;
}

/* Its earlier pace for the length of the stretch, and all that it ran above. */
static int64_t
estimate_ns(const struct processes *processes, const struct process *process,
	    int64_t length_ns)
{
	const double window_ns = (double)MAX(processes->window_ns, 1);
	const double pace =
		MIN((double)process->grown_before_ns /
			    (double)MAX(processes->window_before_ns, 1),
		    (double)process->grown_ns / window_ns);

	if (processes->window_ns < length_ns)
		return MIN(process->grown_ns + process->grown_before_ns,
			   length_ns);
	return MIN(
		process->grown_ns -
			(int64_t)(pace * MAX(window_ns - (double)length_ns, 0)),
		length_ns);
}

static void
report_new(struct cpu_users *users, const struct processes *processes,
	   struct vpd_recording *batch, int64_t start_ns, int64_t now_ns,
	   pid_t waiter)
{
	for (size_t n = 0; n < NEW_USERS_AT_ONCE; n++) {
		const struct process *busiest = NULL;
		const struct cpu_user *user;
		int64_t most_ns = LEAST_CPU_NS;

		for (size_t i = 0; i < processes->count; i++) {
			const struct process *process = &processes->list[i];
			const int64_t cpu_ns = estimate_ns(processes, process,
							   now_ns - start_ns);

			if (cpu_ns > most_ns && process->pid != waiter &&
			    !is_followed(users, process->pid)) {
				busiest = process;
				most_ns = cpu_ns;
			}
		}
		if (!busiest)
			return;
		user = follow(users, busiest, now_ns);
		/* The scans are its own bursts, so it needs a true reading. */
		if (user->pid != getpid())
			add_row(batch, user, most_ns, start_ns, now_ns);
	}
}

void
cpu_users_report(struct cpu_users *users, struct processes *processes,
		 struct vpd_recording *batch, int64_t start_ns, int64_t now_ns,
		 int64_t waited_ns, pid_t waiter)
{
	bool explained;

	start_ns = MAX(start_ns, users->written_ns);
	if (start_ns >= now_ns)
		return;
	users->written_ns = now_ns;
	explained = report_followed(users, batch, start_ns, now_ns, waiter) >=
			    waited_ns / 4 * 3 &&
		    waited_ns < LONG_WAIT_NS;
	if (now_ns - users->scanned_ns <
	    (explained ? CALM_SCAN_INTERVAL_NS : SHORTEST_SCAN_INTERVAL_NS))
		return;
	users->scanned_ns = now_ns;
	processes_scan(processes, now_ns);
	report_new(users, processes, batch, start_ns, now_ns, waiter);
}
