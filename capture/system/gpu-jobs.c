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
#define FORMAT_BYTES 4096
#define LARGEST_PAGE_BYTES (1U << 20)
#define PAGES_PER_SAMPLE 1024
/* More than a ring holds, or than were under way when tracing began. */
#define SURE_EVENT_COUNT 16
#define SUBMITTER_SLOTS 64
/* Thread ids are reused, and a process may rename itself. */
#define SUBMITTER_LIFE_NS (5 * NS_PER_S)

/* Up to Linux 6.16, and from 6.17. */
static const char *const event_names[][SCHED_STEP_COUNT] = {
	{ "drm_sched_job", "drm_run_job", "drm_sched_process_job" },
	{ "drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done" },
};

struct submitter {
	int32_t tid;
	int64_t pid;
	char name[PROCESS_NAME_BYTES + 1];
	int64_t looked_up_ns;
};

struct gpu_jobs {
	struct source_context *context;
	char core[NAME_MAX + 1];
	char tracefs[PATH_MAX];
	pid_t own_pid;
	struct trace_instance instance;
	uint8_t *page;
	size_t page_bytes;
	struct sched_trace trace;
	bool said_no_jobs;
	struct submitter submitters[SUBMITTER_SLOTS];
};

/* For a thread that has ended, the trace's list of names is all there is. */
static void
read_saved_name(const struct gpu_jobs *jobs, struct submitter *submitter)
{
	char *path = xasprintf("%s/saved_cmdlines", jobs->tracefs);
	FILE *file = fopen(path, "re");
	char line[64];

	free(path);
	snprintf(submitter->name, sizeof(submitter->name), "<...>");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		char *name;

		if (strtol(line, &name, 10) == submitter->tid && *name++ == ' ')
			snprintf(submitter->name, sizeof(submitter->name),
				 "%.*s", (int)strcspn(name, "\n"), name);
	}
	fclose(file);
}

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
	if (known->tid != job->tid)
		*known = (struct submitter){ .tid = job->tid, .pid = job->tid };
	known->looked_up_ns = job->done_ns;
	if (sysfs_read(status, sizeof(status), "%s/proc/%d/status", sysroot,
		       (int)job->tid) &&
	    (tgid = strstr(status, "\nTgid:"))) {
		known->pid = strtol(tgid + strlen("\nTgid:"), NULL, 10);
		sysfs_read(known->name, sizeof(known->name), "%s/proc/%d/comm",
			   sysroot, (int)known->pid);
	}
	if (known->name[0] == '\0')
		read_saved_name(jobs, known);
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

static bool
not_understood(struct source_context *context, const char *why)
{
	return missing(
		context, why,
		"report it, with the files events/header_page and events/" EVENT_SYSTEM
		"/*/format of tracefs");
}

static bool
read_format(const struct gpu_jobs *jobs, const char *event,
	    char format[FORMAT_BYTES])
{
	return sysfs_read(format, FORMAT_BYTES,
			  "%s/events/" EVENT_SYSTEM "/%s/format",
			  jobs->instance.path, event);
}

static bool
learn_formats(struct gpu_jobs *jobs, const char *const *events)
{
	struct trace_field *data = &jobs->trace.page_data;
	char format[FORMAT_BYTES];

	for (int step = 0; step < SCHED_STEP_COUNT; step++) {
		if (!read_format(jobs, events[step], format) ||
		    !sched_trace_set_format(&jobs->trace, (enum sched_step)step,
					    format))
			return false;
	}
	if (!sysfs_read(format, sizeof(format), "%s/events/header_page",
			jobs->instance.path))
		return false;
	*data = trace_format_field(format, "data");
	jobs->page_bytes = (size_t)data->offset + data->size;
	return data->size > 0 && jobs->page_bytes <= LARGEST_PAGE_BYTES;
}

/*
 * The kernel picks out the core's jobs, since before Linux 5.19 a record holds
 * only a pointer to its name. The last step is turned on first, so that every
 * job seen queued is also seen to end.
 */
static bool
enable_events(const struct gpu_jobs *jobs, const char *const *events)
{
	char filter[sizeof(jobs->core) + sizeof("name == \"\"")];

	snprintf(filter, sizeof(filter), "name == \"%s\"", jobs->core);
	for (int step = SCHED_DONE; step >= SCHED_QUEUED; step--) {
		if (!trace_instance_enable(&jobs->instance, EVENT_SYSTEM,
					   events[step],
					   step == SCHED_DONE ? NULL : filter))
			return false;
	}
	return true;
}

static bool
start_events(struct gpu_jobs *jobs, struct source_context *context)
{
	char format[FORMAT_BYTES];

	for (size_t era = 0; era < ARRAY_LENGTH(event_names); era++) {
		if (!read_format(jobs, event_names[era][SCHED_RUN], format))
			continue;
		if (!learn_formats(jobs, event_names[era]))
			return not_understood(
				context,
				"this kernel's " EVENT_SYSTEM
				" events have a layout that vivscope does not know");
		if (enable_events(jobs, event_names[era]))
			return true;
		break;
	}
	return tracing_failed(context, "turn on the " EVENT_SYSTEM " events");
}

static bool
start_tracing(struct gpu_jobs *jobs, struct source_context *context)
{
	if (!platform_etnaviv_core(context->sysroot, jobs->core))
		return false;
	/* The trace has the host's ids, which would name the wrong processes.
	 */
	if (platform_is_container(context->sysroot))
		return missing(
			context,
			"the kernel's trace does not use this container's process ids",
			"start the container with --pid=host");
	if (!find_tracefs(context, jobs->tracefs))
		return false;
	if (!trace_instance_init(&jobs->instance, jobs->tracefs))
		return tracing_failed(context, "make a tracefs instance");
	if (start_events(jobs, context))
		return true;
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
	jobs->page = xcalloc(jobs->page_bytes, 1);
	jobs->trace.on_job = add_job;
	jobs->trace.user = jobs;
	return jobs;
}

/* Once every CPU in a row has had nothing, no event is missing its cause. */
static void
read_pages(struct gpu_jobs *jobs)
{
	const struct trace_instance *instance = &jobs->instance;
	size_t empty_count = 0;
	size_t page_count = 0;

	for (size_t turn = 0; empty_count < instance->pipe_count &&
			      page_count < PAGES_PER_SAMPLE;
	     turn++) {
		const ssize_t size =
			read(instance->pipe_fds[turn % instance->pipe_count],
			     jobs->page, jobs->page_bytes);

		empty_count = size > 0 ? 0 : empty_count + 1;
		page_count += size > 0;
		if (size > 0)
			sched_trace_add_page(&jobs->trace, jobs->page,
					     (size_t)size);
	}
}

static void
drain(struct gpu_jobs *jobs, struct source_context *context)
{
	const uint64_t unreadable_count = jobs->trace.unreadable_count;
	const uint64_t overruns = jobs->trace.overruns;

	jobs->context = context;
	read_pages(jobs);
	sched_trace_flush(&jobs->trace);
	if (unreadable_count == 0 && jobs->trace.unreadable_count > 0)
		not_understood(
			context,
			"the kernel's trace holds events that vivscope does not understand");
	if (!jobs->said_no_jobs && jobs->trace.job_count == 0 &&
	    jobs->trace.event_counts[SCHED_RUN] >= SURE_EVENT_COUNT) {
		jobs->said_no_jobs = true;
		not_understood(
			context,
			"the events in the kernel's trace do not add up to any job");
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
	/* Right if only the 2D core or an NPU worked, and else the only sign.
	 */
	if (jobs->trace.event_counts[SCHED_DONE] >= SURE_EVENT_COUNT &&
	    jobs->trace.event_counts[SCHED_RUN] == 0)
		vpd_recording_note(
			context->batch, VPD_NONE,
			"The kernel's trace showed jobs ending, but none that ran on the 3D core, %s.",
			jobs->core);
	trace_instance_finish(&jobs->instance);
	free(jobs->page);
	free(jobs);
}

static const struct source gpu_jobs_source = {
	.name = "gpu-jobs",
	.purpose = WHAT,
	.open = open_gpu_jobs,
	.sample = sample_gpu_jobs,
	.close = close_gpu_jobs,
};
CAPTURE_SOURCE(gpu_jobs_source);
