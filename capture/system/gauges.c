/* SPDX-License-Identifier: MIT */
/* Clocks and heat: sources that each read one number from one file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/etnaviv/core.h"
#include "capture/sysfs.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

/* A value is repeated this often, so that each block of a file has it. */
#define REPEAT_NS NS_PER_S
#define FULL_CLOCK_64THS 64
#define DEEPEST_COOLING_STATE 6

struct gauge;

struct gauge_kind {
	const char *what;
	uint32_t id;
	int64_t period_ns;
	/** The cell for a reading, or VPD_NONE. NULL to store it as it is. */
	int64_t (*convert)(const struct gauge *gauge, int64_t reading);
};

struct gauge {
	const struct gauge_kind *kind;
	int fd;
	int cooling_fd; /* if cooling lowers what is read; else -1 */
	int64_t value;
	int64_t written_ns;
	bool failed_before;
};

/** Takes `fd`. If that is -1, reports `why` and `fix` and returns NULL. */
static struct gauge *
gauge_create(struct source_context *context, const struct gauge_kind *kind,
	     int fd, const char *why, const char *fix)
{
	struct gauge *gauge;

	if (fd < 0) {
		vpd_recording_not_measured(context->batch, kind->what, why,
					   fix);
		return NULL;
	}
	gauge = xcalloc(1, sizeof(*gauge));
	*gauge = (struct gauge){
		.kind = kind, .fd = fd, .cooling_fd = -1, .value = VPD_NONE
	};
	return gauge;
}

static int64_t
gauge_sample(void *state, struct source_context *context, int64_t now_ns)
{
	struct gauge *gauge = state;
	const struct gauge_kind *kind = gauge->kind;
	int64_t value;

	/* A sensor that is not ready fails for a while, so keep trying. */
	if (!sysfs_reread_number(gauge->fd, &value)) {
		if (!gauge->failed_before)
			vpd_recording_note(context->batch, now_ns,
					   "%s could not be read: %s.",
					   kind->what, strerror(errno));
		gauge->failed_before = true;
		return platform_next_tick(context, now_ns, REPEAT_NS);
	}
	if (kind->convert)
		value = kind->convert(gauge, value);
	if (value != VPD_NONE &&
	    (value != gauge->value ||
	     now_ns / REPEAT_NS != gauge->written_ns / REPEAT_NS)) {
		vpd_table_set(vpd_recording_add_row(context->batch,
						    VPD_TABLE_SYSTEM, now_ns),
			      kind->id, value);
		gauge->value = value;
		gauge->written_ns = now_ns;
	}
	return platform_next_tick(context, now_ns, kind->period_ns);
}

static void
gauge_close(void *state, struct source_context *context)
{
	struct gauge *gauge = state;

	(void)context;
	close(gauge->fd);
	if (gauge->cooling_fd >= 0)
		close(gauge->cooling_fd);
	free(gauge);
}

/** Opens `file` in the first matching folder whose `type` starts so. */
static int
open_by_type(const char *sysroot, const char *folders, const char *type_start,
	     const char *file)
{
	glob_t paths;
	int fd = -1;

	platform_glob(sysroot, folders, &paths);
	for (size_t i = 0; i < paths.gl_pathc && fd < 0; i++) {
		const char *folder = paths.gl_pathv[i];
		char type[64];

		if (sysfs_read(type, sizeof(type), "%s/type", folder) &&
		    strncmp(type, type_start, strlen(type_start)) == 0)
			fd = sysfs_open("%s/%s", folder, file);
	}
	globfree(&paths);
	return fd;
}

#define CPU_FOLDER "/sys/devices/system/cpu"

static void *
open_cpu_clock(struct source_context *context)
{
	static const struct gauge_kind kind = { "CPU clock", VPD_CPU_CLOCK,
						50 * NS_PER_MS, NULL };
	glob_t policies;
	size_t clock_count;
	char governor[32];
	int64_t max_khz;

	if (sysfs_read(governor, sizeof(governor),
		       "%s" CPU_FOLDER "/cpu0/cpufreq/scaling_governor",
		       context->sysroot))
		vpd_stream_set(vpd_recording_system(context->batch),
			       "cpu.governor", "%s", governor);
	platform_glob(context->sysroot, CPU_FOLDER "/cpufreq/policy*",
		      &policies);
	clock_count = policies.gl_pathc;
	globfree(&policies);
	/* One core's clock would be blamed for another core's slow frame. */
	if (clock_count > 1)
		return gauge_create(
			context, &kind, -1, "the CPUs do not share one clock",
			"choose the 'performance' governor to rule the clock out");
	if (sysfs_read_number(&max_khz,
			      "%s" CPU_FOLDER "/cpu0/cpufreq/cpuinfo_max_freq",
			      context->sysroot))
		vpd_stream_set(vpd_recording_system(context->batch),
			       VPD_KEY_CPU_MAX_KHZ, "%lld", (long long)max_khz);
	return gauge_create(
		context, &kind,
		sysfs_open("%s" CPU_FOLDER "/cpu0/cpufreq/scaling_cur_freq",
			   context->sysroot),
		"the kernel has no cpufreq driver for this CPU",
		"build the kernel with CONFIG_CPU_FREQ and, on an i.MX6, CONFIG_ARM_IMX6Q_CPUFREQ");
}

static int
open_cooling_state(const char *sysroot, const char *core)
{
	return open_by_type(sysroot, "/sys/class/thermal/cooling_device*", core,
			    "cur_state");
}

static bool
is_throttled(const struct gauge *gauge)
{
	int64_t state;

	return sysfs_reread_number(gauge->cooling_fd, &state) && state > 0;
}

/*
 * Throttling has a gauge of its own, so this one is the rate before it. On
 * cores that have no divider inside, etnaviv lowers the rate itself, and puts
 * it back only once the core is on. There the full rate is the highest seen.
 */
static int64_t
unthrottled_khz(const struct gauge *gauge, int64_t rate_hz)
{
	if (gauge->cooling_fd < 0)
		return rate_hz / 1000;
	return is_throttled(gauge) ? gauge->value
				   : MAX(gauge->value, rate_hz / 1000);
}

static void
watch_cooling(struct gauge *gauge, struct source_context *context)
{
	char core[NAME_MAX + 1];

	if (!platform_etnaviv_core(context->sysroot, core) ||
	    !etnaviv_core_scales_clock(context->sysroot))
		return;
	gauge->cooling_fd = open_cooling_state(context->sysroot, core);
	if (is_throttled(gauge))
		vpd_recording_not_measured(
			context->batch, "GPU clock, until throttling ends",
			"the GPU was throttled from the start, which hides its full rate",
			"start while the board is cool");
}

#define CLOCK_FOLDER "/sys/kernel/debug/clk"

static void *
open_gpu_clock(struct source_context *context)
{
	static const struct gauge_kind kind = { "GPU clock", VPD_GPU_CLOCK,
						250 * NS_PER_MS,
						unthrottled_khz };
	static const char *const names[] = {
		"gpu3d_core",     /* i.MX6Q, 6DL, 8MM and 8MP */
		"gpu_core",       /* 8MQ and 8MN */
		"gpu",            /* 6SX */
		"gpu3d",          /* 7ULP */
		"gpu3d_div",      /* 8MM, on older kernels */
		"gpu3d_core_div", /* 8MP, the same */
		"gpu_core_div",   /* 8MQ and 8MN, the same */
	};
	struct gauge *gauge;
	int fd = sysfs_open("%s" CLOCK_FOLDER, context->sysroot);

	if (fd < 0)
		return gauge_create(
			context, &kind, -1, CLOCK_FOLDER " cannot be read",
			"run as root, after: mount -t debugfs none /sys/kernel/debug");
	close(fd);
	fd = -1;
	for (size_t i = 0; i < ARRAY_LENGTH(names) && fd < 0; i++)
		fd = sysfs_open("%s" CLOCK_FOLDER "/%s/clk_rate",
				context->sysroot, names[i]);
	gauge = gauge_create(
		context, &kind, fd, "the clock tree has no i.MX 3D core clock",
		"look for the GPU in " CLOCK_FOLDER "/clk_summary");
	if (gauge)
		watch_cooling(gauge, context);
	return gauge;
}

static int64_t
clock_64ths_from_state(const struct gauge *gauge, int64_t state)
{
	(void)gauge;
	return state >= 0 && state <= DEEPEST_COOLING_STATE
		       ? FULL_CLOCK_64THS >> state
		       : VPD_NONE;
}

static void *
open_gpu_cooling(struct source_context *context)
{
	static const struct gauge_kind kind = { "GPU throttling",
						VPD_GPU_CLOCK_64THS,
						50 * NS_PER_MS,
						clock_64ths_from_state };
	char core[NAME_MAX + 1];

	if (!platform_etnaviv_core(context->sysroot, core))
		return NULL;
	return gauge_create(
		context, &kind, open_cooling_state(context->sysroot, core),
		"etnaviv has no cooling device, so it does not throttle",
		"build the kernel with CONFIG_DRM_ETNAVIV_THERMAL");
}

static void *
open_temperature(struct source_context *context)
{
	static const struct gauge_kind kind = { "Temperature", VPD_TEMPERATURE,
						NS_PER_S, NULL };
	/* Nearest the GPU first. Other zones may be a battery or a radio. */
	static const char *const zones[] = { "gpu", "imx_thermal_zone", "soc",
					     "cpu", "x86_pkg_temp" };
	int fd = -1;

	for (size_t i = 0; i < ARRAY_LENGTH(zones) && fd < 0; i++)
		fd = open_by_type(context->sysroot,
				  "/sys/class/thermal/thermal_zone*", zones[i],
				  "temp");
	return gauge_create(
		context, &kind, fd, "no thermal zone belongs to the SoC",
		"build the kernel with CONFIG_IMX_THERMAL, or your SoC's thermal driver");
}

#define GAUGE_SOURCE(object, source_name, source_purpose)                      \
	static const struct source object = { .name = (source_name),           \
					      .purpose = (source_purpose),     \
					      .open = open_##object,           \
					      .sample = gauge_sample,          \
					      .close = gauge_close };          \
	CAPTURE_SOURCE(object)

GAUGE_SOURCE(cpu_clock, "cpu-clock", "the CPU clock");
GAUGE_SOURCE(gpu_clock, "gpu-clock", "the GPU clock");
GAUGE_SOURCE(gpu_cooling, "etnaviv-cooling", "GPU throttling on etnaviv");
GAUGE_SOURCE(temperature, "temperature", "the SoC's temperature");
