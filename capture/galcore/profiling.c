/* SPDX-License-Identifier: MIT */
/*
 * Turning profiling on, and every commit while it is on, touches registers with
 * no power lock. If the core's clock is stopped just then, the kernel crashes
 * or hangs. So it is turned on only where power management is known to be off.
 */
#include "capture/galcore/profiling.h"

#include <fcntl.h>
#include <time.h>

#include "capture/sysfs.h"

#define WHAT "GPU counters"
#define PARAMETERS "%s/sys/module/galcore/parameters/"

/* Each try takes a millisecond. */
#define LOCK_TRIES 1000U
#define REST_TRIES 500U
#define RESTS_TO_SEE 10U

static void
nap(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
}

/* A stopped process may hold the lock for good, and then sends nothing. */
static void
lock_profiler(const struct galcore_device *device)
{
	for (unsigned int try = 0;
	     try < LOCK_TRIES && !galcore_try_lock_profiler(device); try++)
		nap();
}

static int32_t
set_profiling(const struct galcore_device *device,
	      const struct galcore_profiling *setting)
{
	int32_t status;

	lock_profiler(device);
	status = galcore_set_profiling(device, setting);
	galcore_unlock_profiler(device);
	return status;
}

static int32_t
get_profiling(struct galcore_device *device, struct galcore_profiling *setting)
{
	int32_t status;

	lock_profiler(device);
	status = galcore_get_profiling(device, setting);
	galcore_unlock_profiler(device);
	return status;
}

/* -1 if it cannot be read. */
static int64_t
parameter(const char *sysroot, const char *name)
{
	int64_t value;

	return sysfs_read_number(&value, PARAMETERS "%s", sysroot, name)
		       ? value != 0
		       : -1;
}

/* gpuProfiler went when the profiler's own request got a mode, in 6.4.3.p2. */
static bool
has_profiler_parameter(const struct galcore_device *device)
{
	return !device->release->profiler_size ||
	       !device->release->profiler_mode;
}

static void
ask_for_parameters(struct vpd_recording *batch, const char *what,
		   const char *why, bool with_profiler)
{
	vpd_recording_not_measured(
		batch, what, why,
		with_profiler
			? "add galcore.gpuProfiler=1 galcore.powerManagement=0 to the kernel's command line, or load the module with gpuProfiler=1 powerManagement=0"
			: "add galcore.powerManagement=0 to the kernel's command line, or load the module with powerManagement=0");
}

static const char without_profiler[] =
	"galcore was started without its profiler";
static const char power_is_managed[] =
	"galcore's power management is on, and profiling with it can crash the kernel";

void
galcore_examine_parameters(struct vpd_recording *batch, const char *sysroot)
{
	const int64_t profiler = parameter(sysroot, "gpuProfiler");

	if (profiler == 0 || parameter(sysroot, "powerManagement") == 1)
		ask_for_parameters(batch, WHAT ", for record --counters",
				   profiler == 0 ? without_profiler
						 : power_is_managed,
				   profiler >= 0);
}

/*
 * NULL if the core is held on. The parameter alone does not show that: writing
 * to it changes nothing, and a program can turn power management on again. Nor
 * does a core that rests with its clock running: it may have missed a suspend.
 */
static const char *
doubt_about_power(const struct galcore_device *device, const char *sysroot)
{
	const int64_t managed = parameter(sysroot, "powerManagement");
	unsigned int rests = 0;

	if (device->release->quirks & GALCORE_PROFILER_HOLDS_CORE)
		return NULL;
	if (managed != 0)
		return managed > 0
			       ? power_is_managed
			       : "galcore's parameters cannot be read in /sys/module, so its power management may be on";
	for (unsigned int try = 0; try < REST_TRIES; try++, nap()) {
		uint32_t idle_units;

		if (galcore_read_register(device, &device->core_3d,
					  GALCORE_IDLE_UNITS,
					  &idle_units) != GALCORE_OK)
			break;
		if (idle_units == 0)
			return power_is_managed;
		rests += !galcore_working_units(device, &device->core_3d,
						idle_units);
		if (rests == RESTS_TO_SEE)
			return NULL;
	}
	return "the GPU was not seen to rest, so galcore's power management may be on";
}

/* The driver keeps the setting after the last close, and it slows everyone. */
static void
restore_after_our_death(const void *state)
{
	const struct galcore_profiler *profiler = state;
	struct galcore_device device = *profiler->device;

	device.fd = open(GALCORE_PATH, O_RDWR | O_CLOEXEC);
	if (device.fd >= 0)
		set_profiling(&device, &profiler->found);
}

static void
report_refusal(const struct galcore_device *device, int32_t status,
	       struct vpd_recording *batch)
{
	if (status == GALCORE_NOT_SUPPORTED && has_profiler_parameter(device))
		ask_for_parameters(batch, WHAT, without_profiler, true);
	else
		vpd_recording_not_measured(
			batch, WHAT, "galcore refuses the profiler's commands",
			"look for galcore in dmesg, and build it with VIVANTE_PROFILER=1");
}

static bool
turn_on(struct galcore_profiler *profiler, struct source_context *context)
{
	struct galcore_device *device = profiler->device;
	const struct galcore_profiling wanted = {
		.enabled = 1,
		.modes = { device->release->profiler_mode },
	};
	const char *doubt = doubt_about_power(device, context->sysroot);
	int32_t status;

	if (doubt) {
		ask_for_parameters(context->batch, WHAT, doubt,
				   has_profiler_parameter(device));
		return false;
	}
	/* A request that fails may have changed the setting all the same. */
	profiler->changed = true;
	janitor_start(&profiler->janitor, restore_after_our_death, profiler);
	status = set_profiling(device, &wanted);
	if (status != GALCORE_OK) {
		report_refusal(device, status, context->batch);
		galcore_profiler_stop(profiler, context->batch);
	}
	return status == GALCORE_OK;
}

bool
galcore_profiler_start(struct galcore_profiler *profiler,
		       struct galcore_device *device,
		       struct source_context *context)
{
	int32_t status;

	*profiler = (struct galcore_profiler){ .device = device };
	status = get_profiling(device, &profiler->found);
	if (status != GALCORE_OK) {
		report_refusal(device, status, context->batch);
		return false;
	}
	if (!galcore_is_counting(device, &profiler->found) &&
	    !turn_on(profiler, context))
		return false;
	vpd_stream_set(
		vpd_recording_system(context->batch),
		VPD_KEY_MODE_PREFIX "counters",
		"galcore makes every commit of every process wait for the GPU, so CPU and GPU do not overlap");
	return true;
}

void
galcore_profiler_stop(struct galcore_profiler *profiler,
		      struct vpd_recording *batch)
{
	struct galcore_profiling left;

	if (!profiler->changed)
		return;
	profiler->changed = false;
	set_profiling(profiler->device, &profiler->found);
	if (get_profiling(profiler->device, &left) != GALCORE_OK ||
	    left.enabled != profiler->found.enabled)
		vpd_recording_note(
			batch, VPD_NONE,
			"galcore's profiling could not be turned off again, and slows every program until the module is reloaded.");
	janitor_dismiss(&profiler->janitor);
}
