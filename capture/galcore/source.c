/* SPDX-License-Identifier: MIT */
/* The GPU's load, power and throttling under Vivante's driver. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/galcore/watch.h"
#include "capture/janitor.h"
#include "capture/source.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

#define DEFAULT_PERIOD_NS (3600 * NS_PER_US)
#define SHORTEST_PERIOD_NS NS_PER_MS
/* The cycle registers wrap in 4 s at 1 GHz. */
#define LONGEST_PERIOD_NS NS_PER_S
/* A 2D core that has rested this long is looked at less often. */
#define RESTED_NS NS_PER_S
#define RESTED_PERIOD_NS (30 * NS_PER_MS)
#define SCALE_PERIOD_WORKING_NS (10 * NS_PER_MS)
#define SCALE_PERIOD_NS (100 * NS_PER_MS)
#define SCALE_REPEAT_NS (5 * NS_PER_S)
#define FULL_SCALE 64U
#define FAILURES_BEFORE_GIVING_UP 8U

#define WHAT "GPU load"
#define WHAT_COUNTERS "GPU counters"

struct galcore_source {
	struct galcore_device device;
	struct galcore_watch core_3d;
	struct galcore_watch core_2d; /* with no stream if there is none */
	int64_t period_ns;
	int64_t due_ns;
	unsigned short jitter[3];
	unsigned int failures;

	uint32_t scale;
	int64_t scale_read_ns;
	int64_t scale_written_ns;

	bool changed_profiling;
	struct galcore_profiling found_profiling;
	struct janitor janitor;
};

static int
plain_ioctl(int fd, uint32_t request, void *argument)
{
	return ioctl(fd, request, argument);
}

static void
refuse_build(struct source_context *context, const char *build)
{
	char *why = xasprintf(
		"%s is not a build that vivscope knows, and a wrong command can crash the kernel, so it was sent nothing more",
		build);

	vpd_recording_not_measured(
		context->batch, WHAT, why,
		"use a release that docs/galcore.md lists, or add this one from its kernel headers");
	free(why);
}

/* "5.0.11.p4.25762 built at ...", or "6.2.2.93313". 4.6.9 has no such file. */
static bool
debugfs_allows(struct source_context *context)
{
	struct galcore_version version = { 0 };
	uint32_t *const fields[] = { &version.major, &version.minor,
				     &version.patch };
	char text[64];
	char *at = text;
	char *build;

	if (!sysfs_read(text, sizeof(text), "%s/sys/kernel/debug/gc/version",
			context->sysroot))
		return true;
	text[strcspn(text, " \n")] = '\0';
	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
		*fields[i] = (uint32_t)strtoul(at, &at, 10);
		if (*at++ != '.')
			return true;
	}
	version.build = (uint32_t)strtoul(strrchr(text, '.') + 1, NULL, 10);
	if (version.build == 0 || galcore_find_release(&version))
		return true;
	build = xasprintf("galcore %s", text);
	refuse_build(context, build);
	free(build);
	return false;
}

static bool
probe(struct galcore_device *device, struct source_context *context)
{
	const struct galcore_version *version = &device->version;
	char *build;

	if (!debugfs_allows(context))
		return false;
	if (galcore_probe(device)) {
		if (!device->core_3d.present)
			vpd_recording_not_measured(
				context->batch, WHAT,
				"galcore lists no 3D core",
				"enable the 3D core in the device tree");
		return device->core_3d.present;
	}
	if (!device->accepted_size)
		build = xstrdup(
			"this galcore, which accepts no known size of command,");
	else if (!version->major)
		build = xasprintf(
			"this galcore, which takes commands of %u bytes and gives no version,",
			device->accepted_size);
	else
		build = xasprintf(
			"galcore %u.%u.%u.%u, with commands of %u bytes,",
			version->major, version->minor, version->patch,
			version->build, device->accepted_size);
	refuse_build(context, build);
	free(build);
	return false;
}

static int
open_device(struct source_context *context)
{
	const int fd = open(GALCORE_PATH, O_RDWR | O_CLOEXEC);
	char *why;

	/* With no node, the GPU is another driver's. */
	if (fd >= 0 || errno == ENOENT)
		return fd;
	why = xasprintf("cannot open " GALCORE_PATH ": %s", strerror(errno));
	vpd_recording_not_measured(
		context->batch, WHAT, why,
		errno == EACCES || errno == EPERM
			? "run as root, or as a member of the group that owns " GALCORE_PATH
			: "load the galcore module");
	free(why);
	return -1;
}

/* The driver keeps the setting after the last close, and it slows everyone. */
static void
restore_after_our_death(const void *state)
{
	const struct galcore_source *source = state;
	struct galcore_device device = source->device;

	device.fd = open(GALCORE_PATH, O_RDWR | O_CLOEXEC);
	if (device.fd >= 0)
		galcore_set_profiling(&device, &source->found_profiling);
}

static void
refuse_counters(struct source_context *context, int32_t status)
{
	if (status == GALCORE_NOT_SUPPORTED)
		vpd_recording_not_measured(
			context->batch, WHAT_COUNTERS,
			"galcore was started without its profiler",
			"add galcore.gpuProfiler=1 to the kernel's command line, or load the module with gpuProfiler=1");
	else
		vpd_recording_not_measured(
			context->batch, WHAT_COUNTERS,
			"galcore refuses the profiler's commands",
			"build it with VIVANTE_PROFILER=1");
}

/* The hook reads the counters, since that takes the application's context. */
static void
start_profiling(struct galcore_source *source, struct source_context *context)
{
	const struct galcore_profiling wanted = {
		.enabled = 1,
		.modes = { source->device.release->profiler_mode },
	};
	const struct galcore_profiling *found = &source->found_profiling;
	int32_t status = galcore_get_profiling(&source->device,
					       &source->found_profiling);

	if (status == GALCORE_OK &&
	    (!found->enabled || found->modes[0] != wanted.modes[0])) {
		janitor_start(&source->janitor, restore_after_our_death,
			      source);
		status = galcore_set_profiling(&source->device, &wanted);
		source->changed_profiling = status == GALCORE_OK;
		if (!source->changed_profiling)
			janitor_dismiss(&source->janitor);
	}
	if (status != GALCORE_OK) {
		refuse_counters(context, status);
		return;
	}
	source->core_3d.counts_cycles = false;
	vpd_stream_set(
		vpd_recording_system(context->batch),
		VPD_KEY_MODE_PREFIX "counters",
		"galcore makes every commit of every process wait for the GPU, so CPU and GPU do not overlap");
}

static void
start_watch(struct galcore_source *source, struct galcore_watch *watch,
	    const struct galcore_core *core, struct source_context *context)
{
	galcore_watch_init(watch, &source->device, core, context->batch);
	watch->counts_each_poll = context->options.interval_ns > 0;
	vpd_stream_set(watch->stream, VPD_KEY_POLL_HZ, "%lld",
		       (long long)(NS_PER_S / source->period_ns));
}

static void *
open_galcore(struct source_context *context)
{
	const int64_t interval_ns = context->options.interval_ns;
	const int64_t now_ns = clock_now_ns();
	struct galcore_device device = { .fd = open_device(context),
					 .ioctl = plain_ioctl };
	struct galcore_source *source;

	if (device.fd < 0)
		return NULL;
	if (!probe(&device, context)) {
		close(device.fd);
		return NULL;
	}
	source = xcalloc(1, sizeof(*source));
	source->device = device;
	source->period_ns = interval_ns ? MAX(interval_ns, SHORTEST_PERIOD_NS)
					: DEFAULT_PERIOD_NS;
	source->period_ns = MIN(source->period_ns, LONGEST_PERIOD_NS);
	memcpy(source->jitter, &now_ns, sizeof(source->jitter));

	start_watch(source, &source->core_3d, &source->device.core_3d, context);
	if (device.core_2d.present)
		start_watch(source, &source->core_2d, &source->device.core_2d,
			    context);
	if (device.cores_3d > 1)
		vpd_recording_note(
			context->batch, VPD_NONE,
			"Only the first of the %u 3D cores was read.",
			device.cores_3d);
	vpd_recording_not_measured(
		context->batch, "GPU memory per process",
		"galcore tells it only in ways that reset its idle timer for other tools",
		"read /sys/kernel/debug/gc/meminfo for the total");
	if (context->options.counters)
		start_profiling(source, context);
	return source;
}

static void
follow_clock_scale(struct galcore_source *source, struct vpd_recording *batch,
		   int64_t now_ns)
{
	const bool working = source->core_3d.worked_ns == now_ns;
	struct galcore_payload reply = { { 0 } };
	uint32_t scale;

	if (now_ns - source->scale_read_ns <
	    (working ? SCALE_PERIOD_WORKING_NS : SCALE_PERIOD_NS))
		return;
	source->scale_read_ns = now_ns;
	if (galcore_send(&source->device, &source->device.core_3d,
			 GALCORE_CLOCK_SCALE, &reply) != GALCORE_OK)
		return;
	scale = reply.words[0];
	if (scale == 0 || scale > FULL_SCALE ||
	    (scale == source->scale &&
	     now_ns - source->scale_written_ns < SCALE_REPEAT_NS))
		return;
	vpd_table_set(vpd_recording_add_row(batch, VPD_TABLE_SYSTEM, now_ns),
		      VPD_GPU_CLOCK_64THS, scale);
	source->scale = scale;
	source->scale_written_ns = now_ns;
}

static void
poll_2d_core(struct galcore_watch *watch, int64_t now_ns)
{
	if (watch->stream && (now_ns - watch->worked_ns < RESTED_NS ||
			      now_ns - watch->polled_ns >= RESTED_PERIOD_NS))
		galcore_watch_poll(watch, now_ns);
}

/* Steps of random length cannot keep pace with any frame rate. */
static int64_t
next_poll_ns(struct galcore_source *source, int64_t now_ns)
{
	const int64_t step_ns = (int64_t)((double)source->period_ns *
					  (0.5 + erand48(source->jitter)));

	source->due_ns =
		MAX(source->due_ns, now_ns - source->period_ns / 4) + step_ns;
	return source->due_ns;
}

static int64_t
sample_galcore(void *state, struct source_context *context, int64_t now_ns)
{
	struct galcore_source *source = state;
	char *why;

	if (galcore_watch_poll(&source->core_3d, now_ns)) {
		source->failures = 0;
		poll_2d_core(&source->core_2d, now_ns);
		follow_clock_scale(source, context->batch, now_ns);
	} else if (++source->failures == FAILURES_BEFORE_GIVING_UP) {
		why = xasprintf("galcore stopped answering: %s",
				strerror(errno));
		vpd_recording_not_measured(context->batch,
					   WHAT " to the end of the recording",
					   why, "look for galcore in dmesg");
		free(why);
		return SOURCE_NEVER;
	}
	return next_poll_ns(source, now_ns);
}

static void
close_galcore(void *state, struct source_context *context)
{
	struct galcore_source *source = state;

	if (source->changed_profiling) {
		if (galcore_set_profiling(&source->device,
					  &source->found_profiling) !=
		    GALCORE_OK)
			vpd_recording_note(
				context->batch, VPD_NONE,
				"galcore's profiling could not be turned off again, and slows every program until the module is reloaded.");
		janitor_dismiss(&source->janitor);
	}
	galcore_watch_flush(&source->core_3d);
	galcore_watch_flush(&source->core_2d);
	if (source->core_3d.misfits > 0)
		vpd_recording_note(
			context->batch, VPD_NONE,
			"The GPU's cycle counts did not fit the time %u time%s, and polls fill in there. Its clock changed, or another tool zeroed the registers.",
			source->core_3d.misfits,
			source->core_3d.misfits == 1 ? "" : "s");
	close(source->device.fd);
	free(source);
}

static const struct source galcore_source = {
	.name = "galcore",
	.purpose = "GPU load under Vivante's driver",
	.open = open_galcore,
	.sample = sample_galcore,
	.close = close_galcore,
};
CAPTURE_SOURCE(galcore_source);
