/* SPDX-License-Identifier: MIT */
/* The load of etnaviv's 3D core: when to sample it, and when it is off. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/drm/device.h"
#include "capture/etnaviv/core.h"
#include "capture/etnaviv/meter.h"
#include "capture/etnaviv/units.h"
#include "capture/sysfs.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

#define DEFAULT_PERIOD_NS (100 * NS_PER_MS)
/* The cycle counters wrap. */
#define LONGEST_PERIOD_NS (2 * NS_PER_S)
/* The recorder learns of a frame up to this much later. */
#define FRAME_NEWS_NS (50 * NS_PER_MS)
#define SUSPEND_SLACK_NS (50 * NS_PER_MS)
/* To poll only while there is work would overstate the load. */
#define POLL_AFTER_WORK_NS NS_PER_S
#define POWER_PATH "%s/sys/bus/platform/devices/%s/power/%s"
#define WHAT "GPU busy time and memory traffic"

struct etnaviv {
	struct etnaviv_core core;
	int64_t period_ns;
	bool sampling;
	struct etnaviv_sampler sampler;
	struct etnaviv_meter meter;
	struct etnaviv_units units;
	int64_t due_ns;
	int64_t sampled_frame_ns; /* the last frame before the last sample */

	/* Runtime PM; the descriptors are -1 where the kernel has none. */
	int status_fd;
	int off_time_fd;
	bool is_off;
	int64_t off_time_ms;
	int64_t polled_ns;
};

static void
describe(const struct etnaviv *gpu, const char *name)
{
	struct vpd_stream *stream = gpu->meter.stream;
	uint64_t value;

	vpd_stream_set(stream, VPD_KEY_NAME, "%s", name);
	vpd_stream_set(stream, VPD_KEY_DRIVER, ETNAVIV_DRIVER);
	vpd_stream_set(stream, VPD_KEY_DRIVER_VERSION, "%d.%d",
		       gpu->core.driver.major, gpu->core.driver.minor);
	vpd_stream_set(stream, VPD_KEY_CORE, "3d");
	if (perfmon_parameter(device_ioctl, gpu->core.fd, gpu->core.index,
			      ETNAVIV_MODEL, &value))
		vpd_stream_set(stream, VPD_KEY_MODEL, "GC%" PRIx64, value);
	if (perfmon_parameter(device_ioctl, gpu->core.fd, gpu->core.index,
			      ETNAVIV_REVISION, &value))
		vpd_stream_set(stream, "revision", "%" PRIx64, value);
}

static void
open_power(struct etnaviv *gpu, const char *sysroot, const char *name)
{
	int64_t delay_ms;

	gpu->status_fd =
		sysfs_open(POWER_PATH, sysroot, name, "runtime_status");
	gpu->off_time_fd =
		sysfs_open(POWER_PATH, sysroot, name, "runtime_suspended_time");
	if (sysfs_read_number(&delay_ms, POWER_PATH, sysroot, name,
			      "autosuspend_delay_ms"))
		gpu->meter.autosuspend_ns = MAX(delay_ms, 0) * NS_PER_MS;
}

static void
start_sampling(struct etnaviv *gpu, const struct source_context *context)
{
	struct vpd_error error;

	if (context->options.passive) {
		vpd_recording_not_measured(
			context->batch, WHAT,
			"etnaviv stops the GPU to read its counters, which --passive forbids",
			"leave out --passive");
		return;
	}
	if (!etnaviv_sampler_init(&gpu->sampler, gpu->core.fd, gpu->core.index,
				  &error)) {
		vpd_recording_not_measured(
			context->batch, WHAT, error.message,
			"the counters are right from Linux 5.10 on");
		return;
	}
	gpu->sampling = true;
	gpu->meter.has_traffic = gpu->sampler.signals[SAMPLED_READ].found &&
				 gpu->sampler.signals[SAMPLED_WRITE].found;
	if (!gpu->meter.has_traffic)
		vpd_recording_not_measured(context->batch,
					   "the GPU's memory traffic",
					   "this etnaviv has no byte counters",
					   "they came with Linux 5.11");
	vpd_stream_set(gpu->meter.stream, VPD_KEY_METHOD, "cycle-registers");
}

static void *
etnaviv_open(struct source_context *context)
{
	const int64_t asked_ns = context->options.interval_ns;
	char name[NAME_MAX + 1];
	struct etnaviv *gpu;

	if (!platform_etnaviv_core(context->sysroot, name))
		return NULL;
	gpu = xcalloc(1, sizeof(*gpu));
	if (!etnaviv_core_open(&gpu->core, context->sysroot)) {
		vpd_recording_not_measured(
			context->batch, WHAT,
			"etnaviv's render node in /dev/dri cannot be opened",
			"record as root, or as a member of the group render");
		free(gpu);
		return NULL;
	}
	gpu->period_ns = asked_ns > 0 ? MIN(asked_ns, LONGEST_PERIOD_NS)
				      : DEFAULT_PERIOD_NS;
	gpu->meter.batch = context->batch;
	gpu->meter.stream =
		vpd_recording_add_stream(context->batch, VPD_STREAM_GPU);
	describe(gpu, name);
	open_power(gpu, context->sysroot, name);
	start_sampling(gpu, context);
	gpu->units.fd = -1;
	if (gpu->sampling)
		etnaviv_units_init(&gpu->units, context, gpu->meter.stream,
				   gpu->core.fd, name);
	return gpu;
}

static void
stop_sampling(struct etnaviv *gpu)
{
	if (gpu->sampling)
		etnaviv_sampler_finish(&gpu->sampler);
	etnaviv_units_finish(&gpu->units);
	gpu->sampling = false;
}

/* Reading these wakes nothing, and the time off says when a change came. */
static void
poll_power(struct etnaviv *gpu, int64_t now_ns)
{
	struct etnaviv_meter *meter = &gpu->meter;
	char status[sizeof("unsupported\n")];
	int64_t off_time_ms;
	int64_t off_ns;
	bool is_off;

	if (meter->covered_ns == 0)
		meter->covered_ns = now_ns;
	if (!sysfs_reread(gpu->status_fd, status, sizeof(status)) ||
	    !sysfs_reread_number(gpu->off_time_fd, &off_time_ms)) {
		gpu->is_off = false;
		return;
	}
	is_off = strcmp(status, "suspended") == 0;
	off_ns = gpu->polled_ns == 0
			 ? 0
			 : MIN((off_time_ms - gpu->off_time_ms) * NS_PER_MS,
			       now_ns - gpu->polled_ns);
	if (is_off && !gpu->is_off) {
		etnaviv_meter_power_off(meter, now_ns - off_ns);
	} else if (!is_off && gpu->is_off) {
		etnaviv_meter_power_on(meter, gpu->polled_ns + off_ns);
	} else if (!is_off && off_ns > 0) {
		/* It was off for a moment, at an unknown time. */
		etnaviv_meter_restart(meter);
	}
	if (is_off && gpu->sampling)
		etnaviv_meter_still_off(meter, now_ns);
	gpu->is_off = is_off;
	gpu->off_time_ms = off_time_ms;
	gpu->polled_ns = now_ns;
}

static void
collect(struct etnaviv *gpu, int64_t now_ns)
{
	struct etnaviv_sample sample;
	enum fence_state state;

	if (!gpu->sampling || gpu->sampler.fence_fd < 0)
		return;
	state = etnaviv_sampler_collect(&gpu->sampler, now_ns, &sample);
	if (state == FENCE_DONE)
		etnaviv_meter_add_sample(&gpu->meter, &sample);
	else if (state != FENCE_PENDING)
		etnaviv_meter_restart(&gpu->meter);
}

/* Polls keep the core on too, so they end when samples find no work. */
static enum core_activity
activity(const struct etnaviv *gpu, int64_t now_ns)
{
	if (gpu->is_off)
		return CORE_OFF;
	if (now_ns - gpu->meter.worked_ns <
		    gpu->period_ns + POLL_AFTER_WORK_NS ||
	    (gpu->sampler.fence_fd >= 0 && !gpu->meter.was_idle))
		return CORE_IN_USE;
	return CORE_RESTING;
}

/* A sample keeps the core on, so take none unless something else uses it. */
static bool
is_in_use(const struct etnaviv *gpu, const struct source_context *context,
	  int64_t now_ns)
{
	const struct etnaviv_meter *meter = &gpu->meter;

	if (gpu->is_off)
		return false;
	if (context->last_frame_ns > gpu->sampled_frame_ns ||
	    now_ns - context->last_frame_ns < FRAME_NEWS_NS)
		return true;
	if (gpu->units.fd >= 0 && activity(gpu, now_ns) == CORE_IN_USE)
		return true;
	/* One more, to learn the clock's rate. */
	if (meter->last.time_ns != 0 &&
	    meter->covered_ns < meter->last.time_ns &&
	    meter->cycles_per_ns <= 0)
		return true;
	return context->system_wide &&
	       (!meter->was_idle ||
		now_ns - meter->last.time_ns >
			MIN(meter->autosuspend_ns + SUSPEND_SLACK_NS,
			    LONGEST_PERIOD_NS));
}

static void
submit(struct etnaviv *gpu, const struct source_context *context,
       int64_t now_ns)
{
	gpu->sampled_frame_ns = context->last_frame_ns;
	if (etnaviv_sampler_submit(&gpu->sampler) || errno == ENOMEM ||
	    errno == EAGAIN || errno == EMFILE)
		return;
	vpd_recording_note(
		context->batch, now_ns,
		"The GPU was not read from here on, since etnaviv refused a sample: %s.",
		strerror(errno));
	stop_sampling(gpu);
}

static int64_t
etnaviv_sample(void *state, struct source_context *context, int64_t now_ns)
{
	struct etnaviv *gpu = state;
	int64_t poll_ns;

	collect(gpu, now_ns);
	poll_power(gpu, clock_now_ns());
	if (!gpu->sampling)
		return now_ns + DEFAULT_PERIOD_NS;
	poll_ns =
		etnaviv_units_poll(&gpu->units, activity(gpu, now_ns), now_ns);
	if (now_ns >= gpu->due_ns) {
		gpu->due_ns = now_ns + gpu->period_ns;
		if (gpu->sampler.fence_fd < 0 &&
		    is_in_use(gpu, context, now_ns))
			submit(gpu, context, now_ns);
	}
	return MIN(gpu->due_ns, poll_ns);
}

static void
etnaviv_close(void *state, struct source_context *context)
{
	struct etnaviv *gpu = state;

	(void)context;
	collect(gpu, clock_now_ns());
	poll_power(gpu, clock_now_ns());
	stop_sampling(gpu);
	if (gpu->status_fd >= 0)
		close(gpu->status_fd);
	if (gpu->off_time_fd >= 0)
		close(gpu->off_time_fd);
	close(gpu->core.fd);
	free(gpu);
}

static const struct source etnaviv_source = {
	.name = "etnaviv",
	.purpose = WHAT,
	.open = etnaviv_open,
	.sample = etnaviv_sample,
	.close = etnaviv_close,
};
CAPTURE_SOURCE(etnaviv_source);
