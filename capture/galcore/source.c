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
#include "capture/galcore/debugfs.h"
#include "capture/galcore/profiling.h"
#include "capture/galcore/punctual.h"
#include "capture/galcore/watch.h"
#include "capture/source.h"
#include "vpd/alloc.h"

#define DEFAULT_PERIOD_NS (3600 * NS_PER_US)
#define DEFAULT_ON_TIME_PERIOD_NS (50 * NS_PER_MS)
#define SHORTEST_PERIOD_NS NS_PER_MS
/* The cycle registers wrap in 4 s at 1 GHz. */
#define LONGEST_PERIOD_NS NS_PER_S
#define SCALE_REPEAT_NS (5 * NS_PER_S)
#define FULL_SCALE 64U
#define FAILURES_BEFORE_GIVING_UP 8U

#define WHAT "GPU load"

struct galcore_source {
	/* Either this has a stream, and the device is not open... */
	struct galcore_on_time on_time;
	/* ...or the first of these has. */
	struct galcore_watch core_3d;
	struct galcore_watch core_2d;
	struct galcore_device device;
	struct galcore_profiler profiler;

	int64_t period_ns;
	int64_t due_ns;
	unsigned short jitter[3];
	unsigned int failures;

	uint32_t scale;
	int64_t scale_written_ns;
};

/* Why the registers cannot be read. */
struct obstacle {
	char *why; /* NULL if the GPU is another driver's */
	const char *fix;
};

static int
plain_ioctl(int fd, uint32_t request, void *argument)
{
	return ioctl(fd, request, argument);
}

static bool
refuse(struct obstacle *obstacle, char *why, const char *fix)
{
	*obstacle = (struct obstacle){ why, fix };
	return false;
}

static bool
refuse_build(struct obstacle *obstacle, char *build)
{
	refuse(obstacle,
	       xasprintf(
		       "%s is not a build that vivscope knows, and a wrong command can crash the kernel, so it was sent nothing more",
		       build),
	       "use a release that docs/internals/galcore.md lists, or add this one from its kernel headers. From 6.4 on, root gets an upper bound from debugfs while power management is on");
	free(build);
	return false;
}

static char *
describe_unknown(const struct galcore_device *device)
{
	const struct galcore_version *version = &device->version;

	if (!device->accepted_size)
		return xstrdup(
			"this galcore, which accepts no known size of command,");
	if (!version->major)
		return xasprintf(
			"this galcore, which takes commands of %u bytes and gives no version,",
			device->accepted_size);
	return xasprintf("galcore %u.%u.%u.%u, with commands of %u bytes,",
			 version->major, version->minor, version->patch,
			 version->build, device->accepted_size);
}

static bool
reach_registers(struct galcore_device *device, const char *sysroot,
		struct obstacle *obstacle)
{
	char text[GALCORE_VERSION_TEXT_BYTES];
	struct galcore_version version;
	uint32_t idle_units;

	if (galcore_debugfs_version(sysroot, text, &version) &&
	    !galcore_find_release(&version))
		return refuse_build(obstacle, xasprintf("galcore %s", text));
	device->fd = open(GALCORE_PATH, O_RDWR | O_CLOEXEC);
	if (device->fd < 0 && errno == ENOENT)
		return false;
	if (device->fd < 0) {
		const int error = errno;

		return refuse(
			obstacle,
			xasprintf("cannot open " GALCORE_PATH ": %s",
				  strerror(error)),
			error == EACCES || error == EPERM
				? "run as root, or as a member of the group that owns " GALCORE_PATH
				: "load the galcore module");
	}
	if (!galcore_probe(device))
		return refuse_build(obstacle, describe_unknown(device));
	if (!device->core_3d.present)
		return refuse(obstacle, xstrdup("galcore lists no 3D core"),
			      "enable the 3D core in the device tree");
	if (galcore_read_register(device, &device->core_3d, GALCORE_IDLE_UNITS,
				  &idle_units) != GALCORE_OK)
		return refuse(
			obstacle,
			xstrdup("this galcore does not let programs read registers"),
			"build it with gcdREGISTER_ACCESS_FROM_USER=1, or from 6.4 on gcdREGISTER_READ_FROM_USER=1");
	return true;
}

static int64_t
period_ns(const struct source_context *context, int64_t default_ns)
{
	const int64_t wanted_ns = context->options.interval_ns;

	return wanted_ns ? MIN(MAX(wanted_ns, SHORTEST_PERIOD_NS),
			       LONGEST_PERIOD_NS)
			 : default_ns;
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

static void
start_polling(struct galcore_source *source, struct source_context *context)
{
	struct galcore_device *device = &source->device;
	const int64_t now_ns = clock_now_ns();

	source->period_ns = period_ns(context, DEFAULT_PERIOD_NS);
	memcpy(source->jitter, &now_ns, sizeof(source->jitter));
	start_watch(source, &source->core_3d, &device->core_3d, context);
	if (device->core_2d.present)
		start_watch(source, &source->core_2d, &device->core_2d,
			    context);
	if (device->cores_3d > 1)
		vpd_recording_note(
			context->batch, VPD_NONE,
			"Only the first of the %u 3D cores was read.",
			device->cores_3d);
	if (galcore_is_gc600(&device->core_3d))
		vpd_recording_not_measured(
			context->batch, "The load of each GPU unit",
			"a GC600 tells only whether it works",
			"go by the busy figure, which is of the whole core");
	vpd_recording_not_measured(
		context->batch, "GPU memory per process",
		"galcore tells it only in ways that reset its idle timer for other tools",
		"read /sys/kernel/debug/gc/meminfo for the total");
	if (context->options.counters &&
	    galcore_profiler_start(&source->profiler, device, context))
		source->core_3d.counts_cycles = false;
}

static bool
start_on_time(struct galcore_source *source, struct source_context *context,
	      const struct obstacle *obstacle)
{
	const bool started = galcore_on_time_init(&source->on_time, context);

	vpd_recording_not_measured(
		context->batch,
		started ? WHAT " beyond an upper bound, and GPU counters"
			: WHAT,
		obstacle->why, obstacle->fix);
	source->period_ns = period_ns(context, DEFAULT_ON_TIME_PERIOD_NS);
	return started;
}

static void *
open_galcore(struct source_context *context)
{
	struct galcore_source *source = xcalloc(1, sizeof(*source));
	struct obstacle obstacle = { 0 };

	source->device =
		(struct galcore_device){ .fd = -1, .ioctl = plain_ioctl };
	if (reach_registers(&source->device, context->sysroot, &obstacle)) {
		start_polling(source, context);
		return source;
	}
	if (source->device.fd >= 0)
		close(source->device.fd);
	if (!obstacle.why || !start_on_time(source, context, &obstacle)) {
		free(source);
		source = NULL;
	}
	free(obstacle.why);
	return source;
}

static void
follow_clock_scale(struct galcore_source *source, struct vpd_recording *batch,
		   int64_t now_ns)
{
	struct galcore_payload reply = { { 0 } };
	uint32_t scale;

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

/* Each further commit would now risk the kernel. */
static void
abandon_profiling(struct galcore_source *source, struct vpd_recording *batch)
{
	galcore_profiler_stop(&source->profiler, batch);
	vpd_recording_not_measured(
		batch, "GPU counters to the end of the recording",
		"a program turned galcore's power management on, and profiling with it can crash the kernel",
		"stop other GPU profilers, and record again");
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
	int32_t status;
	char *why;

	if (source->on_time.stream) {
		galcore_on_time_sample(&source->on_time, context->sysroot);
		return now_ns + source->period_ns;
	}
	/* Only now are we on the thread that polls. */
	if (!source->due_ns)
		become_punctual();
	status = galcore_watch_poll(&source->core_3d);
	if (status == GALCORE_OK) {
		source->failures = 0;
		if (source->profiler.changed && source->core_3d.polled_ns &&
		    !source->core_3d.clocked)
			abandon_profiling(source, context->batch);
		if (source->core_2d.stream)
			galcore_watch_poll(&source->core_2d);
		follow_clock_scale(source, context->batch, now_ns);
	} else if (++source->failures == FAILURES_BEFORE_GIVING_UP) {
		why = xasprintf(
			"galcore stopped answering: %s",
			strerror(status == GALCORE_FAILED ? errno : EIO));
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

	galcore_profiler_stop(&source->profiler, context->batch);
	galcore_watch_flush(&source->core_3d);
	galcore_watch_flush(&source->core_2d);
	if (source->core_3d.misfits > 0)
		vpd_recording_note(
			context->batch, VPD_NONE,
			"The GPU's cycle counts did not fit the time %u time%s, and polls fill in there. Its clock stopped or changed, or another tool zeroed the registers.",
			source->core_3d.misfits,
			source->core_3d.misfits == 1 ? "" : "s");
	if (source->core_3d.stream)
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
