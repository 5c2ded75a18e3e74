/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/clock.h"

/*
 * The CPU clock always takes a system call. So soon after a reading, the
 * thread is taken to have run all along, which is wrong by at most this.
 */
#define FRESH_READING_NS (20 * NS_PER_US)

_Thread_local struct hook_thread hook_thread
	__attribute__((tls_model("initial-exec")));

struct instant
instant_now(void)
{
	struct instant now = { .wall_ns = clock_now_ns() };
	const struct instant *known = &hook_thread.cpu_reading;
	const int64_t since_ns = now.wall_ns - known->wall_ns;

	if (since_ns < FRESH_READING_NS) {
		now.cpu_ns = known->cpu_ns + since_ns;
	} else {
		now.cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		hook_thread.cpu_reading = now;
	}
	now.cpu_ns = MAX(now.cpu_ns, hook_thread.latest_cpu_ns);
	hook_thread.latest_cpu_ns = now.cpu_ns;
	return now;
}

static ino_t
inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static void
open_schedstat(void)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/schedstat",
		 (int)hook_thread.tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && fd <= STDERR_FILENO) {
		int standard_fd = fd;

		fd = fcntl(standard_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(standard_fd);
	}
	hook_thread.schedstat_fd = fd;
	hook_thread.schedstat_inode = fd >= 0 ? inode_of(fd) : 0;
}

/* The application may have closed it, and used the number again. */
static bool
owns_schedstat(void)
{
	return hook_thread.schedstat_fd >= 0 && hook_can_read_usage() &&
	       inode_of(hook_thread.schedstat_fd) ==
		       hook_thread.schedstat_inode;
}

/* The file holds time on the CPU, time waiting for it, and time slices. */
static int64_t
parse_schedstat(void)
{
	char text[72];
	ssize_t length =
		pread(hook_thread.schedstat_fd, text, sizeof(text) - 1, 0);
	const char *next = text;
	uint64_t fields[3] = { 0 };

	if (length <= 0)
		return TOTAL_UNKNOWN;
	text[length] = '\0';
	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
		for (; *next >= '0' && *next <= '9'; next++)
			fields[i] = fields[i] * 10 + (uint64_t)(*next - '0');
		if (*next++ != (i + 1 < ARRAY_LENGTH(fields) ? ' ' : '\n'))
			return TOTAL_UNKNOWN;
	}
	/* A kernel that keeps no statistics prints zeros. */
	return fields[2] != 0 ? (int64_t)fields[1] : TOTAL_UNKNOWN;
}

static int64_t
read_runqueue_ns(void)
{
	static atomic_flag has_told = ATOMIC_FLAG_INIT;
	int64_t waited_ns = TOTAL_UNKNOWN;

	if (hook_thread.schedstat_fd >= 0) {
		waited_ns = parse_schedstat();
		if (waited_ns != TOTAL_UNKNOWN)
			return waited_ns;
		if (owns_schedstat())
			close(hook_thread.schedstat_fd);
		else
			open_schedstat();
		waited_ns = parse_schedstat();
	}
	if (waited_ns != TOTAL_UNKNOWN)
		return waited_ns;
	hook_thread.schedstat_fd = -1;
	if (!atomic_flag_test_and_set(&has_told))
		hook_emit_not_measured(
			"time waiting for a CPU",
			"/proc/PID/task/TID/schedstat is missing or empty",
			"mount /proc, and build the kernel with CONFIG_SCHEDSTATS");
	return TOTAL_UNKNOWN;
}

/* As the kernel's MAKE_THREAD_CPUCLOCK(tid, CPUCLOCK_SCHED). */
static clockid_t
thread_cpu_clock(pid_t tid)
{
	return (clockid_t)((~(unsigned int)tid << 3) | 6);
}

void
thread_read_totals(int64_t cpu_ns)
{
	int64_t *totals = hook_thread.totals;
	struct rusage usage = { 0 };

	totals[TOTAL_CPU] = cpu_ns;
	if (!hook_can_read_usage() || getrusage(RUSAGE_THREAD, &usage) != 0) {
		for (size_t i = TOTAL_RUNQUEUE; i <= TOTAL_MAJOR_FAULTS; i++)
			totals[i] = TOTAL_UNKNOWN;
		return;
	}
	/* A thread that kept its CPU has not waited for one. */
	if (usage.ru_nvcsw != totals[TOTAL_VOLUNTARY_SWITCHES] ||
	    usage.ru_nivcsw != totals[TOTAL_INVOLUNTARY_SWITCHES])
		totals[TOTAL_RUNQUEUE] = read_runqueue_ns();
	totals[TOTAL_VOLUNTARY_SWITCHES] = usage.ru_nvcsw;
	totals[TOTAL_INVOLUNTARY_SWITCHES] = usage.ru_nivcsw;
	totals[TOTAL_MINOR_FAULTS] = usage.ru_minflt;
	totals[TOTAL_MAJOR_FAULTS] = usage.ru_majflt;
	totals[TOTAL_MAIN_THREAD_CPU] = TOTAL_UNKNOWN;
	if (hook_thread.tid != hook_thread.pid) {
		int64_t main_ns =
			clock_read_ns(thread_cpu_clock(hook_thread.pid));

		if (main_ns != 0)
			totals[TOTAL_MAIN_THREAD_CPU] = main_ns;
	}
}

static void
close_schedstat(void)
{
	if (hook_thread.serial != 0 && owns_schedstat())
		close(hook_thread.schedstat_fd);
	hook_thread.serial = 0;
}

static void
end_thread(void)
{
	registry_for_each(entry, hook_modules)
		if ((*entry)->thread_ending)
			(*entry)->thread_ending();
	close_schedstat();
}

static void
on_thread_exit(void *unused)
{
	(void)unused;
	HOOK_VISIT(end_thread());
}

void
thread_end_on_exit(void)
{
	static pthread_key_t key;
	static atomic_bool has_key;

	if (!has_key) {
		hook_lock();
		has_key = has_key ||
			  pthread_key_create(&key, on_thread_exit) == 0;
		hook_unlock();
	}
	if (has_key)
		pthread_setspecific(key, &hook_thread);
}

void
thread_start(void)
{
	static atomic_uint last_serial;

	if (hook_thread.serial != 0)
		return;
	hook_thread.serial = ++last_serial;
	hook_thread.tid = (pid_t)syscall(SYS_gettid);
	hook_thread.pid = getpid();
	hook_thread.totals[TOTAL_VOLUNTARY_SWITCHES] = TOTAL_UNKNOWN;
	hook_thread.schedstat_fd = -1;
	if (hook_can_read_usage())
		open_schedstat();
	thread_end_on_exit();
}

bool
hook_in_swap(void)
{
	return hook_thread.in_swap;
}

void
thread_after_fork(void)
{
	close_schedstat();
	hook_thread.recent = NULL;
	hook_thread.cpu_reading = (struct instant){ 0 };
	hook_thread.latest_cpu_ns = 0;
	memset(&hook_thread.work, 0, sizeof(hook_thread.work));
}
