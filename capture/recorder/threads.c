/* SPDX-License-Identifier: MIT */
#include "capture/recorder/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/recorder/thread-state.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

struct totals {
	int64_t cpu_ns;
	int64_t runqueue_ns;
	int64_t runs;
};

struct sampled_thread {
	pid_t tid;
	int stat_fd;
	int schedstat_fd;
	struct totals totals;
	struct thread_state state;
	bool was_read;
};

static void
add_thread(struct threads *threads, pid_t pid, pid_t tid)
{
	int stat_fd;

	for (size_t i = 0; i < threads->count; i++) {
		if (threads->threads[i].tid == tid)
			return;
	}
	stat_fd = sysfs_open("/proc/%d/task/%d/stat", (int)pid, (int)tid);
	if (stat_fd >= 0)
		ARRAY_APPEND(threads->threads,
			     threads->count) = (struct sampled_thread){
			.tid = tid,
			.stat_fd = stat_fd,
			.schedstat_fd = sysfs_open("/proc/%d/task/%d/schedstat",
						   (int)pid, (int)tid),
		};
}

static void
remove_thread(struct threads *threads, size_t index)
{
	const struct sampled_thread *thread = &threads->threads[index];

	close(thread->stat_fd);
	if (thread->schedstat_fd >= 0)
		close(thread->schedstat_fd);
	threads->threads[index] = threads->threads[--threads->count];
}

void
threads_list(struct threads *threads, const struct recorded_process *process)
{
	const struct dirent *entry;
	char path[32];
	DIR *tasks;

	add_thread(threads, process->pid, process->pid);
	for (size_t i = 0; i < process->ring_count; i++)
		add_thread(threads, process->pid, process->rings[i].tid);
	snprintf(path, sizeof(path), "/proc/%d/task", (int)process->pid);
	tasks = opendir(path);
	if (!tasks)
		return;
	while (threads->count < MAX_SAMPLED_THREADS &&
	       (entry = readdir(tasks))) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0)
			add_thread(threads, process->pid, tid);
	}
	closedir(tasks);
}

void
threads_finish(struct threads *threads)
{
	while (threads->count > 0)
		remove_thread(threads, 0);
	free(threads->threads);
	threads->threads = NULL;
}

/* A kernel without the accounting has no such file, or one of zeros. */
static bool
read_totals(const struct sampled_thread *thread, struct totals *totals)
{
	char text[80];
	char *end = text;

	if (thread->schedstat_fd < 0 ||
	    !sysfs_reread(thread->schedstat_fd, text, sizeof(text)))
		return false;
	totals->cpu_ns = strtoll(end, &end, 10);
	totals->runqueue_ns = strtoll(end, &end, 10);
	totals->runs = strtoll(end, &end, 10);
	return totals->runs > 0;
}

/* False for a thread that does not render. */
static bool
phase_of(struct recorded_process *process, pid_t tid, enum hook_phase *phase)
{
	bool renders = false;

	*phase = HOOK_PHASE_BEFORE_GL;
	for (size_t i = 0; i < process->stream_count; i++)
		renders |= process->streams[i].tid == tid;
	for (size_t i = 0; renders && i < process->ring_count; i++) {
		struct ring_phase current;

		if (process->rings[i].tid == tid &&
		    ring_reader_phase(&process->rings[i].reader, &current))
			*phase = current.phase;
	}
	return renders;
}

static void
add_row(struct vpd_recording *batch, pid_t pid,
	const struct sampled_thread *thread, int64_t now_ns)
{
	struct vpd_table *table =
		vpd_recording_add_row(batch, VPD_TABLE_THREADS, now_ns);
	const struct thread_state *state = &thread->state;

	vpd_table_set(table, VPD_PID, pid);
	vpd_table_set(table, VPD_TID, thread->tid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(batch, state->name));
	vpd_table_set(table, VPD_THREAD_STATE, state->state);
	if (state->detail[0])
		vpd_table_set(table, VPD_DETAIL,
			      vpd_recording_intern(batch, state->detail));
	if (thread->totals.runs > 0) {
		vpd_table_set(table, VPD_CPU_TOTAL, thread->totals.cpu_ns);
		vpd_table_set(table, VPD_RUNQUEUE_TOTAL,
			      thread->totals.runqueue_ns);
	}
}

static void
summarise(struct round_summary *summary, const struct sampled_thread *thread,
	  bool is_main, enum hook_phase phase)
{
	const enum vpd_thread_state state = thread->state.state;

	summary->any_running |= state == VPD_THREAD_RUNNING;
	summary->idle &=
		phase == HOOK_PHASE_BEFORE_GL &&
		(state == VPD_THREAD_EVENT_LOOP || state == VPD_THREAD_TIMER ||
		 (state == VPD_THREAD_LOCK && !is_main));
	summary->runqueue_total_ns += thread->totals.runqueue_ns;
	summary->calls_hidden |= thread->state.call_is_hidden;
	summary->totals_missing |= thread->totals.runs == 0;
}

/* False if the thread has ended. */
static bool
sample_thread(struct sampled_thread *thread, struct recorded_process *process,
	      struct vpd_recording *batch, int64_t now_ns,
	      struct round_summary *summary)
{
	const bool is_main = thread->tid == process->pid;
	const bool was_running = thread->state.state == VPD_THREAD_RUNNING;
	enum hook_phase phase;
	const bool matters = phase_of(process, thread->tid, &phase) || is_main;
	struct totals totals = { 0 };
	const bool has_totals = read_totals(thread, &totals);
	const bool has_slept = has_totals && thread->was_read && !was_running &&
			       totals.runs == thread->totals.runs &&
			       totals.cpu_ns == thread->totals.cpu_ns;

	if (has_slept && !matters)
		return true;
	if (!thread_state_read(&thread->state, process->pid, thread->tid,
			       thread->stat_fd, has_slept))
		return false;
	thread->totals = totals;
	thread->was_read = true;
	/* Inside a swap, a wait for events is a wait for the compositor. */
	if (phase == HOOK_PHASE_IN_SWAP &&
	    thread->state.state == VPD_THREAD_EVENT_LOOP)
		thread->state.state = VPD_THREAD_DISPLAY;
	if (matters)
		summarise(summary, thread, is_main, phase);
	if (matters || has_totals || was_running ||
	    thread->state.state == VPD_THREAD_RUNNING ||
	    thread->state.state == VPD_THREAD_IO)
		add_row(batch, process->pid, thread, now_ns);
	return true;
}

void
threads_sample(struct threads *threads, struct recorded_process *process,
	       struct vpd_recording *batch, int64_t now_ns,
	       struct round_summary *summary)
{
	*summary = (struct round_summary){ .idle = true };
	for (size_t i = 0; i < threads->count;) {
		if (sample_thread(&threads->threads[i], process, batch, now_ns,
				  summary))
			i++;
		else
			remove_thread(threads, i);
	}
}
