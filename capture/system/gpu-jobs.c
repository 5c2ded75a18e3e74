/* SPDX-License-Identifier: MIT */
/* Each process's jobs on etnaviv's 3D core, from the scheduler's tracepoints.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/sysfs.h"
#include "capture/system/platform.h"
#include "capture/system/sched-trace.h"
#include "capture/system/trace-instance.h"
#include "vpd/alloc.h"

#define WHAT "Exact GPU time per process"
#define EVENT_SYSTEM "gpu_scheduler"
/* It divides the intervals of `top`. */
#define PERIOD_NS (50 * NS_PER_MS)
#define READ_BYTES 4096
#define READS_PER_SAMPLE 256
#define SUBMITTER_SLOTS 64
/* Thread ids are reused, and a process may rename itself. */
#define SUBMITTER_LIFE_NS (5 * NS_PER_S)
/* The kernel gives the first PID namespace this fixed number. */
#define HOST_PID_NAMESPACE "pid:[4026531836]"

struct submitter {
	int32_t tid;
	int64_t pid;
	char name[SCHED_TRACE_THREAD_BYTES + 1];
	int64_t looked_up_ns;
};

struct gpu_jobs {
	struct source_context *context;
	char core[NAME_MAX + 1];
	pid_t own_pid;
	struct trace_instance instance;
	struct sched_trace trace;
	struct submitter submitters[SUBMITTER_SLOTS];
};

static const struct submitter *
submitter_of(struct gpu_jobs *jobs, const struct sched_job *job)
{
	struct submitter *known = &jobs->submitters[job->tid % SUBMITTER_SLOTS];
	const char *sysroot = jobs->context->sysroot;
	const char *tgid;
	char status[512];

	if (known->tid == job->tid &&
	    job->done_ns - known->looked_up_ns < SUBMITTER_LIFE_NS)
		return known;
	/* For a thread that has ended, the trace is all there is. */
	if (known->tid != job->tid) {
		*known = (struct submitter){ .tid = job->tid, .pid = job->tid };
		memcpy(known->name, job->thread, sizeof(known->name));
	}
	known->looked_up_ns = job->done_ns;
	if (sysfs_read(status, sizeof(status), "%s/proc/%d/status", sysroot,
		       (int)job->tid) &&
	    (tgid = strstr(status, "\nTgid:"))) {
		known->pid = strtol(tgid + strlen("\nTgid:"), NULL, 10);
		sysfs_read(known->name, sizeof(known->name), "%s/proc/%d/comm",
			   sysroot, (int)known->pid);
	}
	return known;
}

static void
add_job(void *user, const struct sched_job *job)
{
	struct gpu_jobs *jobs = user;
	struct vpd_recording *batch = jobs->context->batch;
	const struct submitter *submitter = submitter_of(jobs, job);
	struct vpd_table *table;

	/* Our own jobs are the counter samples. */
	if (submitter->pid == jobs->own_pid)
		return;
	table = vpd_recording_add_row(batch, VPD_TABLE_GPU_JOBS, job->done_ns);
	vpd_table_set(table, VPD_ELAPSED, job->done_ns - job->start_ns);
	vpd_table_set(table, VPD_GPU_QUEUED, job->start_ns - job->queued_ns);
	vpd_table_set(table, VPD_PID, submitter->pid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(batch, submitter->name));
}

static bool
missing(struct source_context *context, const char *why, const char *fix)
{
	vpd_recording_not_measured(context->batch, WHAT, why, fix);
	return false;
}

static bool
tracing_failed(struct source_context *context, const char *action)
{
	const int error = errno;
	char why[160];

	snprintf(why, sizeof(why), "cannot %s: %s", action, strerror(error));
	return missing(
		context, why,
		error == EACCES || error == EPERM || error == EROFS
			? "run as root, with tracefs mounted read-write"
			: "use Linux 5.7 or later, with CONFIG_FTRACE and CONFIG_ENABLE_DEFAULT_TRACERS");
}

/* The trace has the host's ids, which would name the wrong processes. */
static bool
is_in_container(const char *sysroot)
{
	char *path = xasprintf("%s/proc/self/ns/pid", sysroot);
	char target[32] = "";
	const bool known = readlink(path, target, sizeof(target) - 1) > 0;

	free(path);
	return known && strcmp(target, HOST_PID_NAMESPACE) != 0;
}

static bool
find_tracefs(struct source_context *context, char tracefs[PATH_MAX])
{
	static const char *const mounts[] = { "/sys/kernel/tracing",
					      "/sys/kernel/debug/tracing" };
	bool refused = false;

	for (size_t i = 0; i < ARRAY_LENGTH(mounts); i++) {
		const int fd = sysfs_open("%s%s/instances", context->sysroot,
					  mounts[i]);

		if (fd >= 0) {
			close(fd);
			snprintf(tracefs, PATH_MAX, "%s%s", context->sysroot,
				 mounts[i]);
			return true;
		}
		refused |= errno == EACCES;
	}
	if (refused)
		return missing(context, "only root may trace", "run as root");
	return missing(
		context, "tracefs is not mounted, or the kernel has no ftrace",
		"mount -t tracefs none /sys/kernel/tracing; if that fails, build the kernel with CONFIG_FTRACE and CONFIG_ENABLE_DEFAULT_TRACERS");
}

/* Last step first, so that every job seen queued is also seen to end. */
static bool
enable_events(const struct trace_instance *instance)
{
	for (size_t era = 0; era < ARRAY_LENGTH(sched_event_names); era++) {
		int step = SCHED_DONE;

		while (step >= SCHED_QUEUED &&
		       trace_instance_enable(instance, EVENT_SYSTEM,
					     sched_event_names[era][step]))
			step--;
		if (step < SCHED_QUEUED)
			return true;
	}
	return false;
}

static bool
start_tracing(struct gpu_jobs *jobs, struct source_context *context)
{
	char tracefs[PATH_MAX];

	if (!platform_etnaviv_core(context->sysroot, jobs->core))
		return false;
	if (is_in_container(context->sysroot))
		return missing(
			context,
			"the kernel's trace does not use this container's process ids",
			"start the container with --pid=host");
	if (!find_tracefs(context, tracefs))
		return false;
	if (!trace_instance_init(&jobs->instance, tracefs))
		return tracing_failed(context, "make a tracefs instance");
	if (enable_events(&jobs->instance))
		return true;
	tracing_failed(context, "turn on the " EVENT_SYSTEM " events");
	trace_instance_finish(&jobs->instance);
	return false;
}

static void *
open_gpu_jobs(struct source_context *context)
{
	struct gpu_jobs *jobs = xcalloc(1, sizeof(*jobs));

	if (!start_tracing(jobs, context)) {
		free(jobs);
		return NULL;
	}
	jobs->own_pid = getpid();
	jobs->trace.ring = jobs->core;
	jobs->trace.on_job = add_job;
	jobs->trace.user = jobs;
	return jobs;
}

static void
drain(struct gpu_jobs *jobs, struct source_context *context)
{
	const uint64_t overruns = jobs->trace.overruns;
	char bytes[READ_BYTES];

	jobs->context = context;
	for (int i = 0; i < READS_PER_SAMPLE; i++) {
		const ssize_t size =
			read(jobs->instance.pipe_fd, bytes, sizeof(bytes));

		if (size <= 0)
			break;
		sched_trace_feed(&jobs->trace, bytes, (size_t)size);
	}
	if (overruns == 0 && jobs->trace.overruns > 0)
		vpd_recording_note(
			context->batch, VPD_NONE,
			"The kernel's trace overflowed, so some GPU jobs are missing.");
}

static int64_t
sample_gpu_jobs(void *state, struct source_context *context, int64_t now_ns)
{
	drain(state, context);
	return (now_ns / PERIOD_NS + 1) * PERIOD_NS;
}

static void
close_gpu_jobs(void *state, struct source_context *context)
{
	struct gpu_jobs *jobs = state;

	drain(jobs, context);
	trace_instance_finish(&jobs->instance);
	free(jobs);
}

static const struct source gpu_jobs_source = {
	.name = "gpu-jobs",
	.purpose = "exact GPU time per process on etnaviv",
	.open = open_gpu_jobs,
	.sample = sample_gpu_jobs,
	.close = close_gpu_jobs,
};
CAPTURE_SOURCE(gpu_jobs_source);
