/* SPDX-License-Identifier: MIT */
/*
 * Which processes belong to an application. A browser draws in one process and
 * runs scripts in a cousin of it:
 *
 *   shell - browser -+- gpu process (draws)
 *                    +- zygote - renderer
 *
 * So the family is everything below the oldest ancestor that runs the same
 * program. A compositor's children are its clients, and no part of it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/recorder/application.h"
#include "capture/recorder/inspect.h"
#include "vpd/alloc.h"

#define MAX_MEMBERS 32U
#define MAX_GENERATIONS 16

static bool
stat_program(pid_t pid, struct stat *program)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", (int)pid);
	return stat(path, program) == 0;
}

static pid_t
find_root(struct processes *processes, pid_t pid)
{
	struct stat own, other;

	if (!stat_program(pid, &own))
		return pid;
	for (int i = 0; i < MAX_GENERATIONS; i++) {
		const pid_t parent = processes_parent(processes, pid);

		if (parent <= 1 || !stat_program(parent, &other) ||
		    other.st_dev != own.st_dev || other.st_ino != own.st_ino)
			break;
		pid = parent;
	}
	return pid;
}

static bool
descends(struct processes *processes, pid_t pid, pid_t root)
{
	for (int i = 0; pid > 0 && pid != root && i < MAX_GENERATIONS; i++)
		pid = processes_parent(processes, pid);
	return pid == root;
}

static bool
draws(const struct collector *collector, pid_t pid)
{
	for (size_t i = 0; i < collector->process_count; i++) {
		const struct recorded_process *process =
			collector->processes[i];

		if (process->pid == pid && process_has_drawn(process))
			return true;
	}
	return false;
}

static void
add_member(struct application *application, pid_t pid, bool main_only,
	   int64_t now_ns)
{
	for (size_t i = 0; i < application->member_count; i++) {
		if (application->members[i].pid == pid)
			return;
	}
	if (application->member_count < MAX_MEMBERS)
		threads_init(&ARRAY_APPEND(application->members,
					   application->member_count),
			     pid, main_only, now_ns);
}

void
application_init(struct application *application, pid_t drawer, int64_t now_ns)
{
	*application = (struct application){ .drawer = drawer,
					     .journal.drawer = drawer,
					     .round_ns = now_ns };
	add_member(application, drawer, false, now_ns);
}

void
application_finish(struct application *application)
{
	for (size_t i = 0; i < application->member_count; i++)
		threads_finish(&application->members[i]);
	free(application->members);
	journal_finish(&application->journal);
}

static void
drop_strangers(struct application *application,
	       const struct collector *collector)
{
	for (size_t i = application->member_count; i-- > 1;) {
		struct threads *member = &application->members[i];

		if (member->cpu_ns != 0 && member->count > 0 &&
		    (member->main_only || !draws(collector, member->pid)))
			continue;
		threads_finish(member);
		*member = application->members[--application->member_count];
	}
}

/* Some back ends take their display times from a timer. */
static void
name_weston_backend(struct vpd_stream *stream, const char *name_key, pid_t pid)
{
	char *backend;

	if (strcmp(vpd_stream_get(stream, name_key, ""), "weston") != 0 ||
	    vpd_stream_get(stream, VPD_KEY_WESTON_BACKEND, NULL))
		return;
	backend = process_weston_backend(pid);
	if (backend)
		vpd_stream_set(stream, VPD_KEY_WESTON_BACKEND, "%s", backend);
	free(backend);
}

void
application_find_members(struct application *application,
			 const struct recorded_process *drawer,
			 const struct collector *collector,
			 struct processes *processes, int64_t now_ns)
{
	bool has_clients = false;
	pid_t root;

	drop_strangers(application, collector);
	for (size_t i = 0; i < drawer->stream_count; i++) {
		struct vpd_stream *stream = drawer->streams[i].stream;
		const char *platform =
			vpd_stream_get(stream, VPD_KEY_PLATFORM, "");
		const double compositor =
			vpd_stream_number(stream, VPD_KEY_COMPOSITOR_PID, 0);

		has_clients |= stream->kind == VPD_STREAM_CLIENT;
		application->has_socket |= strcmp(platform, "wayland") == 0 ||
					   strcmp(platform, "x11") == 0;
		if (compositor > 0 && compositor <= INT32_MAX) {
			add_member(application, (pid_t)compositor, true,
				   now_ns);
			name_weston_backend(stream, VPD_KEY_COMPOSITOR,
					    (pid_t)compositor);
		}
		name_weston_backend(stream, VPD_KEY_PROCESS, drawer->pid);
	}
	if (has_clients)
		return;
	root = find_root(processes, application->drawer);
	for (size_t i = 0; i < processes->count; i++) {
		const pid_t pid = processes->list[i].pid;

		if (descends(processes, pid, root) && pid != getpid() &&
		    !draws(collector, pid))
			add_member(application, pid, false, now_ns);
	}
}
