/* SPDX-License-Identifier: MIT */
#include "capture/recorder/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/recorder/processes.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"
#include "vpd/column.h"

#define MAX_THREADS 256U
/* Of all processes together, so that descriptors remain for the rings. */
#define MAX_OPEN_THREADS 128U
/* A thread that ran this lately is read whenever its process has run. */
#define LATELY_NS (200 * NS_PER_MS)
/* CPU time that those do not explain sends the search to all the others. */
#define NOTICED_NS (300 * NS_PER_US)
#define NOTICED_CLOSELY_NS NS_PER_US

static size_t open_threads;

static void
close_files(struct thread *thread)
{
	if (thread->schedstat_fd < 0 && thread->syscall_fd < 0)
		return;
	if (thread->schedstat_fd >= 0)
		close(thread->schedstat_fd);
	if (thread->syscall_fd >= 0)
		close(thread->syscall_fd);
	thread->schedstat_fd = thread->syscall_fd = -1;
	open_threads--;
}

static void
open_files(struct thread *thread)
{
	if (thread->schedstat_fd >= 0 || thread->syscall_fd >= 0 ||
	    open_threads == MAX_OPEN_THREADS)
		return;
	thread->schedstat_fd = sysfs_open("/proc/%d/task/%d/schedstat",
					  (int)thread->pid, (int)thread->tid);
	thread->syscall_fd = sysfs_open("/proc/%d/task/%d/syscall",
					(int)thread->pid, (int)thread->tid);
	open_threads += thread->schedstat_fd >= 0 || thread->syscall_fd >= 0;
}

static int64_t
number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

/* How often it has left the CPU, or -1. */
static int64_t
read_switches(const struct thread *thread, bool forced_too)
{
	char text[4096];

	if (!sysfs_read(text, sizeof(text), "/proc/%d/task/%d/status",
			(int)thread->pid, (int)thread->tid))
		return -1;
	return number_after(text, "\nvoluntary_ctxt_switches:") +
	       (forced_too ? number_after(text, "\nnonvoluntary_ctxt_switches:")
			   : 0);
}

int64_t
thread_sleeps(const struct thread *thread)
{
	return read_switches(thread, false);
}

/* A kernel without the accounting has no such file, or one of zeros. */
static bool
read_schedstat(const struct thread *thread, struct thread_totals *totals)
{
	char text[80];
	char *end = text;

	if (thread->schedstat_fd >= 0
		    ? !sysfs_reread(thread->schedstat_fd, text, sizeof(text))
		    : !sysfs_read(text, sizeof(text),
				  "/proc/%d/task/%d/schedstat",
				  (int)thread->pid, (int)thread->tid))
		return false;
	totals->cpu_ns = strtoll(end, &end, 10);
	totals->runqueue_ns = strtoll(end, &end, 10);
	totals->runs = strtoll(end, &end, 10);
	return true;
}

/* CPU time is then known only to the tick. */
static bool
read_coarse_totals(struct thread *thread, struct thread_totals *totals)
{
	*totals = thread->totals;
	totals->runqueue_ns = VPD_NONE;
	totals->runs = read_switches(thread, true);
	if (totals->runs < 0 ||
	    ((totals->runs != thread->totals.runs ||
	      thread_is_running(thread) || !thread->stat.letter) &&
	     !thread_stat_read(&thread->stat, thread->pid, thread->tid)))
		return false;
	totals->cpu_ns = thread->stat.cpu_ns;
	return true;
}

static void
end_thread(struct thread *thread)
{
	close_files(thread);
	thread->state = (struct thread_state){ .state = VPD_THREAD_ENDED };
	thread->ran = true;
}

static void
measure_thread(struct threads *threads, struct thread *thread, int64_t now_ns)
{
	struct thread_totals totals;

	if (thread->tid == 0 || thread->state.state == VPD_THREAD_ENDED)
		return;
	if (threads->totals_missing ? !read_coarse_totals(thread, &totals)
				    : !read_schedstat(thread, &totals)) {
		end_thread(thread);
		return;
	}
	if (totals.runs != thread->totals.runs ||
	    totals.cpu_ns != thread->totals.cpu_ns) {
		thread->ran = true;
		thread->ran_ns = now_ns;
		thread->cpu_ns += totals.cpu_ns - thread->totals.cpu_ns;
		if (!threads->totals_missing)
			thread->runqueue_ns +=
				totals.runqueue_ns - thread->totals.runqueue_ns;
		threads->unexplained_ns -=
			totals.cpu_ns - thread->totals.cpu_ns;
	}
	thread->totals = totals;
}

static struct thread *
ensure_thread(struct threads *threads, pid_t tid, int64_t now_ns)
{
	struct thread *thread;

	for (size_t i = 0; i < threads->count; i++) {
		if (threads->threads[i]->tid == tid)
			return threads->threads[i];
	}
	thread = xcalloc(1, sizeof(*thread));
	thread->pid = threads->pid;
	thread->tid = tid;
	thread->schedstat_fd = thread->syscall_fd = -1;
	ARRAY_APPEND(threads->threads, threads->count) = thread;
	measure_thread(threads, thread, now_ns);
	return thread;
}

static void
list_threads(struct threads *threads, int64_t now_ns)
{
	const struct dirent *entry;
	char path[32];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", (int)threads->pid);
	tasks = opendir(path);
	if (!tasks)
		return;
	while (threads->count < MAX_THREADS && (entry = readdir(tasks))) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0)
			ensure_thread(threads, tid, now_ns);
	}
	closedir(tasks);
}

void
threads_init(struct threads *threads, pid_t pid, bool main_only, int64_t now_ns)
{
	const struct thread self = { .pid = getpid(),
				     .tid = getpid(),
				     .schedstat_fd = -1 };
	struct thread_totals totals;

	*threads = (struct threads){
		.pid = pid,
		.main_only = main_only,
		.cpu_ns = process_cpu_ns(pid),
		.totals_missing =
			!read_schedstat(&self, &totals) || totals.runs == 0,
	};
	sysfs_read(threads->name, sizeof(threads->name), "/proc/%d/comm",
		   (int)pid);
	ensure_thread(threads, pid, now_ns);
	if (!main_only)
		list_threads(threads, now_ns);
	threads->unexplained_ns = 0;
}

void
threads_drop_ended(struct threads *threads)
{
	size_t kept = 0;

	for (size_t i = 0; i < threads->count; i++) {
		if (threads->threads[i]->state.state == VPD_THREAD_ENDED)
			free(threads->threads[i]);
		else
			threads->threads[kept++] = threads->threads[i];
	}
	threads->count = kept;
}

void
threads_finish(struct threads *threads)
{
	for (size_t i = 0; i < threads->count; i++)
		end_thread(threads->threads[i]);
	threads_drop_ended(threads);
	free(threads->threads);
	threads->threads = NULL;
}

static bool
ran_lately(const struct thread *thread, int64_t now_ns)
{
	return now_ns - thread->ran_ns < LATELY_NS || thread_is_running(thread);
}

/* Old kernels count a running thread's last tick for its process alone. */
static void
credit_the_ended(struct threads *threads, int64_t now_ns)
{
	struct thread *unseen;

	for (size_t i = 0; i < threads->count; i++) {
		struct thread *thread = threads->threads[i];

		if (thread->tid != 0 && thread->cpu_ns > 0 &&
		    threads->unexplained_ns >= NOTICED_NS &&
		    thread_stat_read(&thread->stat, thread->pid, thread->tid) &&
		    thread->stat.letter == 'R')
			return;
	}
	if (threads->unexplained_ns >= NOTICED_NS) {
		unseen = ensure_thread(threads, 0, now_ns);
		unseen->ran = true;
		unseen->ran_ns = now_ns;
		unseen->cpu_ns = threads->unexplained_ns;
	}
	threads->unexplained_ns = 0;
}

void
threads_measure(struct threads *threads, bool closely, int64_t now_ns)
{
	const int64_t noticed_ns = closely ? NOTICED_CLOSELY_NS : NOTICED_NS;
	const int64_t cpu_ns = process_cpu_ns(threads->pid);
	const bool has_run = cpu_ns != threads->cpu_ns;

	/* A thread's total is read later, and so may have been ahead. */
	threads->unexplained_ns = MAX(
		threads->unexplained_ns + MAX(cpu_ns - threads->cpu_ns, 0), 0);
	threads->cpu_ns = cpu_ns;
	for (size_t i = 0; i < threads->count; i++) {
		struct thread *thread = threads->threads[i];

		thread->ran = false;
		thread->cpu_ns = thread->runqueue_ns = 0;
		if (has_run && (ran_lately(thread, now_ns) || cpu_ns == 0 ||
				threads->main_only))
			measure_thread(threads, thread, now_ns);
	}
	if (threads->main_only)
		return;
	if (threads->totals_missing && closely && has_run)
		threads->unexplained_ns =
			MAX(threads->unexplained_ns, noticed_ns);
	for (size_t i = 0;
	     threads->unexplained_ns >= noticed_ns && i < threads->count; i++) {
		struct thread *thread = threads->threads[i];

		if (!ran_lately(thread, now_ns)) {
			close_files(thread);
			measure_thread(threads, thread, now_ns);
		}
	}
	if (threads->unexplained_ns < noticed_ns)
		return;
	list_threads(threads, now_ns);
	if (threads->totals_missing)
		threads->unexplained_ns = 0;
	else if (threads->unexplained_ns > 0)
		credit_the_ended(threads, now_ns);
}

void
thread_look(struct thread *thread, bool closely)
{
	if (thread->tid == 0 || thread->state.state == VPD_THREAD_ENDED)
		return;
	if (!closely && thread->stat.letter)
		open_files(thread);
	thread->was_examined =
		closely ||
		!thread_state_glance(&thread->state, thread->syscall_fd,
				     &thread->last_wait);
	if (!thread->was_examined)
		return;
	if (!thread_stat_read(&thread->stat, thread->pid, thread->tid)) {
		end_thread(thread);
		return;
	}
	thread_state_read(&thread->state, thread->pid, thread->tid,
			  thread->stat.letter);
	if (thread->state.call_hash)
		thread->last_wait = thread->state;
}
