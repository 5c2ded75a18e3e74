/* SPDX-License-Identifier: MIT */
/*
 * Which processes have the GPU's device open. Without a trace of its jobs, that
 * is all that is known of who else may be using it.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/sysfs.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

/* A pass over all processes is spread out, so that it delays no frame. */
#define STEP_NS (50 * NS_PER_MS)
#define CALLS_PER_STEP 48
#define PASS_NS (5 * NS_PER_S)

struct gpu_users {
	DIR *processes;
	DIR *descriptors; /* of `pid`, or NULL between processes */
	pid_t pid;
	int64_t pass_ns;
};

static bool
exists(const char *sysroot, const char *pattern)
{
	glob_t paths;
	bool found;

	platform_glob(sysroot, pattern, &paths);
	found = paths.gl_pathc > 0;
	globfree(&paths);
	return found;
}

static void *
open_gpu_users(struct source_context *context)
{
	struct gpu_users *users;
	char path[PATH_MAX];
	DIR *processes = NULL;

	snprintf(path, sizeof(path), "%s/proc", context->sysroot);
	if (exists(context->sysroot, "/dev/galcore") ||
	    exists(context->sysroot, "/dev/dri/renderD*"))
		processes = opendir(path);
	if (!processes)
		return NULL;
	users = xcalloc(1, sizeof(*users));
	users->processes = processes;
	return users;
}

static bool
is_gpu(DIR *descriptors, const char *name)
{
	char file[32] = "";

	return readlinkat(dirfd(descriptors), name, file, sizeof(file) - 1) >
		       0 &&
	       (strcmp(file, "/dev/galcore") == 0 ||
		strncmp(file, "/dev/dri/renderD", 16) == 0);
}

static void
tell_user(struct source_context *context, pid_t pid, int64_t now_ns)
{
	char name[PROCESS_NAME_BYTES + 1];
	struct vpd_table *table;

	if (!sysfs_read(name, sizeof(name), "%s/proc/%d/comm", context->sysroot,
			(int)pid))
		return;
	table = vpd_recording_add_row(context->batch, VPD_TABLE_EVENTS, now_ns);
	vpd_table_set(table, VPD_KIND, VPD_EVENT_GPU_USER);
	vpd_table_set(table, VPD_PID, pid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(context->batch, name));
}

/* False at the end of the pass. */
static bool
next_process(struct gpu_users *users, const char *sysroot)
{
	const struct dirent *entry = readdir(users->processes);
	char path[PATH_MAX];

	if (!entry)
		return false;
	users->pid = (pid_t)strtol(entry->d_name, NULL, 10);
	snprintf(path, sizeof(path), "%s/proc/%d/fd", sysroot, (int)users->pid);
	if (users->pid > 0 && users->pid != getpid())
		users->descriptors = opendir(path);
	return true;
}

static void
next_descriptor(struct gpu_users *users, struct source_context *context,
		int64_t now_ns)
{
	const struct dirent *entry = readdir(users->descriptors);

	if (entry && !is_gpu(users->descriptors, entry->d_name))
		return;
	if (entry)
		tell_user(context, users->pid, now_ns);
	closedir(users->descriptors);
	users->descriptors = NULL;
}

static int64_t
sample_gpu_users(void *state, struct source_context *context, int64_t now_ns)
{
	struct gpu_users *users = state;

	/* While nothing is drawn, nobody is in the way. */
	if (users->pass_ns > context->last_frame_ns + PASS_NS)
		return platform_next_tick(context, now_ns, NS_PER_S);
	for (int calls = 0; calls < CALLS_PER_STEP; calls++) {
		if (users->descriptors) {
			next_descriptor(users, context, now_ns);
		} else if (!next_process(users, context->sysroot)) {
			rewinddir(users->processes);
			users->pass_ns = now_ns;
			return platform_next_tick(context, now_ns + PASS_NS,
						  STEP_NS);
		}
	}
	return platform_next_tick(context, now_ns, STEP_NS);
}

static void
close_gpu_users(void *state, struct source_context *context)
{
	struct gpu_users *users = state;

	(void)context;
	if (users->descriptors)
		closedir(users->descriptors);
	closedir(users->processes);
	free(users);
}

static const struct source gpu_users_source = {
	.name = "gpu-users",
	.purpose = "who has the GPU open",
	.open = open_gpu_users,
	.sample = sample_gpu_users,
	.close = close_gpu_users,
};
CAPTURE_SOURCE(gpu_users_source);
