/* SPDX-License-Identifier: MIT */
/* Memory traffic from the memory controller's perf counters. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/sysfs.h"
#include "capture/system/ddr-socs.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

#define WHAT "Memory bandwidth"
#define PMU_FOLDER "/sys/bus/event_source/devices"
#define PERIOD_NS (50 * NS_PER_MS)
/* The MMDC's 32-bit byte counters can wrap in half a second. */
#define LONGEST_PERIOD_NS (250 * NS_PER_MS)
/* A shorter stretch gives too coarse a clock rate. */
#define SHORTEST_CLOCK_NS (20 * NS_PER_MS)
/* No controller here runs above 1 GHz. */
#define MAX_CYCLES_PER_NS 1.1
#define PEAK_BASIS_KEY "ddr.peak_basis"

/** What read() gives for a group with both of its times. */
struct group_reading {
	uint64_t event_count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t counts[DDR_EVENT_COUNT];
};

struct ddr {
	const struct ddr_soc *soc;
	int lock_fd;
	int fds[DDR_EVENT_COUNT]; /* the first leads the group */
	struct group_reading last;
	bool has_last;
	bool gap_was_reported;
	bool wants_bus_width; /* asked for once the counters are seen to work */
	unsigned int bus_bits; /* 0 if unknown, or if the peak was given */
	long clock_mhz;        /* the highest seen: the clock drops when idle */
};

static void
report_missing(struct source_context *context, char *why, char *fix)
{
	vpd_recording_not_measured(context->batch, WHAT, why, fix);
	free(why);
	free(fix);
}

static const struct ddr_master *
choose_master(struct source_context *context, const struct ddr_soc *soc)
{
	const char *wanted = context->options.bus_master;
	char names[128] = "";

	for (const struct ddr_master *master = soc->masters; master->name;
	     master++) {
		const size_t used = strlen(names);

		if (!wanted || strcasecmp(wanted, master->name) == 0)
			return master;
		snprintf(names + used, sizeof(names) - used, " %s",
			 master->name);
	}
	report_missing(context,
		       xasprintf("this SoC has no bus master '%s'", wanted),
		       xasprintf("give --bus-master one of:%s", names));
	return NULL;
}

static void
close_ddr(void *state, struct source_context *context)
{
	struct ddr *ddr = state;

	(void)context;
	for (int i = DDR_EVENT_COUNT - 1; i >= 0; i--) {
		if (ddr->fds[i] >= 0)
			close(ddr->fds[i]);
	}
	close(ddr->lock_fd);
	free(ddr);
}

/* One group with one filter: starting any MMDC event resets all of them. */
static bool
open_group(struct ddr *ddr, uint32_t pmu_type, int cpu, uint32_t filter)
{
	for (int i = 0; i < DDR_EVENT_COUNT; i++) {
		struct perf_event_attr event = {
			.type = pmu_type,
			.size = sizeof(event),
			.config = ddr->soc->controller->events[i],
			.config1 = filter,
			.disabled = i == 0,
			.read_format = PERF_FORMAT_GROUP |
				       PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_TOTAL_TIME_RUNNING,
		};

		ddr->fds[i] = (int)syscall(SYS_perf_event_open, &event, -1, cpu,
					   ddr->fds[0], 0UL);
		if (ddr->fds[i] < 0)
			return false;
		fcntl(ddr->fds[i], F_SETFD, FD_CLOEXEC);
	}
	return ioctl(ddr->fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static void
report_refusal(struct source_context *context, const char *pmu, int error)
{
	report_missing(
		context,
		xasprintf("perf_event_open on %s: %s", pmu, strerror(error)),
		xstrdup(error == EACCES || error == EPERM
				? "run as root, or: sysctl kernel.perf_event_paranoid=0"
				: "stop other users of the counters, such as perf"));
}

static const char *
find_pmu(const char *sysroot, const struct ddr_controller *controller,
	 int64_t *type, int64_t *cpu)
{
	for (size_t i = 0; i < ARRAY_LENGTH(controller->pmus); i++) {
		const char *pmu = controller->pmus[i];

		if (sysfs_read_number(type, "%s" PMU_FOLDER "/%s/type", sysroot,
				      pmu) &&
		    sysfs_read_number(cpu, "%s" PMU_FOLDER "/%s/cpumask",
				      sysroot, pmu))
			return pmu;
	}
	return NULL;
}

/* A driver with no filter takes one all the same, and counts every master. */
static bool
has_filter(const char *sysroot, const char *pmu)
{
	char bits[32];

	return sysfs_read(bits, sizeof(bits),
			  "%s" PMU_FOLDER "/%s/format/axi_id", sysroot, pmu);
}

static struct ddr *
start_counters(struct source_context *context, const struct ddr_soc *soc,
	       const struct ddr_master *master)
{
	const struct ddr_controller *controller = soc->controller;
	int64_t type;
	int64_t cpu;
	const char *pmu = find_pmu(context->sysroot, controller, &type, &cpu);
	struct ddr *ddr;

	if (!pmu) {
		report_missing(context,
			       xasprintf(PMU_FOLDER " has neither %s nor %s",
					 controller->pmus[0],
					 controller->pmus[1]),
			       xasprintf("build the kernel with %s",
					 controller->kernel_option));
		return NULL;
	}
	if (master != &soc->masters[0] && !has_filter(context->sysroot, pmu)) {
		report_missing(
			context,
			xasprintf(
				"this kernel's %s driver cannot count one bus master alone",
				pmu),
			xasprintf(
				"leave out --bus-master, or use a kernel that has %s/format/axi_id",
				pmu));
		return NULL;
	}
	ddr = xcalloc(1, sizeof(*ddr));
	*ddr = (struct ddr){
		.soc = soc,
		.lock_fd = sysfs_open("%s" PMU_FOLDER "/%s/type",
				      context->sysroot, pmu),
		.fds = { -1, -1, -1 },
	};
	/* Even a second user that is refused resets the first one's filter. */
	if (flock(ddr->lock_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		vpd_recording_not_measured(
			context->batch, WHAT,
			"another vivscope is using the counters",
			"stop that one first");
	else if (open_group(ddr, (uint32_t)type, (int)cpu, master->filter))
		return ddr;
	else
		report_refusal(context, pmu, errno);
	close_ddr(ddr, context);
	return NULL;
}

static void
find_bus_width(struct ddr *ddr, struct source_context *context)
{
	char why[128];

	ddr->wants_bus_width = false;
	ddr->bus_bits = ddr_soc_bus_bits(ddr->soc, context->sysroot);
	if (ddr->bus_bits > 0)
		return;
	snprintf(why, sizeof(why),
		 "the width of the memory bus cannot be read from /dev/mem: %s",
		 strerror(errno));
	vpd_recording_not_measured(
		context->batch, "Memory traffic as a share of the peak", why,
		"run as root on a kernel with CONFIG_DEVMEM, or give the peak with --ddr-peak");
}

static void *
open_ddr(struct source_context *context)
{
	struct vpd_stream *system = vpd_recording_system(context->batch);
	const struct ddr_soc *soc = ddr_soc_find(context->sysroot);
	const int64_t given_peak = context->options.ddr_peak_bytes_per_s;
	const struct ddr_master *master;
	struct ddr *ddr;

	if (!soc) {
		vpd_recording_not_measured(
			context->batch, WHAT,
			"vivscope does not know this system's memory controller",
			"record on an i.MX6 or i.MX8M");
		return NULL;
	}
	master = choose_master(context, soc);
	ddr = master ? start_counters(context, soc, master) : NULL;
	if (!ddr)
		return NULL;
	vpd_stream_set(system, VPD_KEY_DDR_MASTER, "%s", master->name);
	ddr->wants_bus_width = given_peak <= 0;
	if (given_peak > 0) {
		vpd_stream_set(system, VPD_KEY_DDR_PEAK, "%lld",
			       (long long)given_peak);
		vpd_stream_set(system, PEAK_BASIS_KEY, "--ddr-peak");
	}
	return ddr;
}

static double
peak_bytes_per_s(const struct ddr *ddr)
{
	return 1e6 * (double)ddr->clock_mhz * ddr->soc->transfers_per_cycle *
	       ddr->bus_bits / 8;
}

static void
update_peak(struct ddr *ddr, struct source_context *context, uint64_t cycles,
	    int64_t elapsed_ns)
{
	struct vpd_stream *system = vpd_recording_system(context->batch);
	const long clock_mhz =
		lround(1e3 * (double)cycles / (double)elapsed_ns);

	if (ddr->bus_bits == 0 || elapsed_ns < SHORTEST_CLOCK_NS ||
	    (double)clock_mhz <= 1.01 * (double)ddr->clock_mhz)
		return;
	ddr->clock_mhz = clock_mhz;
	vpd_stream_set(system, VPD_KEY_DDR_PEAK, "%.0f", peak_bytes_per_s(ddr));
	vpd_stream_set(system, PEAK_BASIS_KEY,
		       "%ld MHz measured, %u-bit bus %s", clock_mhz,
		       ddr->bus_bits,
		       ddr->soc->bus_bits > 0 ? "assumed"
					      : "read from the controller");
}

static void
report_gap(struct ddr *ddr, struct source_context *context, const char *why,
	   const char *fix)
{
	if (!ddr->gap_was_reported)
		vpd_recording_not_measured(context->batch, WHAT, why, fix);
	ddr->gap_was_reported = true;
}

static void
add_traffic(struct ddr *ddr, struct source_context *context,
	    const struct group_reading *reading, int64_t now_ns)
{
	const int64_t elapsed_ns =
		(int64_t)(reading->enabled_ns - ddr->last.enabled_ns);
	const int64_t running_ns =
		(int64_t)(reading->running_ns - ddr->last.running_ns);
	uint64_t growth[DDR_EVENT_COUNT];
	struct vpd_table *table;

	if (elapsed_ns <= 0)
		return;
	if (running_ns < elapsed_ns) {
		report_gap(
			ddr, context,
			"another program held the counters for some or all of the time",
			"stop other users of the counters, such as perf");
		return;
	}
	for (int i = 0; i < DDR_EVENT_COUNT; i++)
		growth[i] = reading->counts[i] - ddr->last.counts[i];
	/* A working memory controller's clock never stands. */
	if (growth[DDR_CYCLES] == 0) {
		if (elapsed_ns >= SHORTEST_CLOCK_NS)
			report_gap(
				ddr, context,
				"the memory controller counts no cycles",
				"record on real hardware; an emulator has no such counters");
		return;
	}
	/* Wraps may be lost, and a reset by another user reads as a jump. */
	if (elapsed_ns > 2 * LONGEST_PERIOD_NS ||
	    (double)growth[DDR_CYCLES] > MAX_CYCLES_PER_NS * (double)elapsed_ns)
		return;
	if (ddr->wants_bus_width)
		find_bus_width(ddr, context);
	update_peak(ddr, context, growth[DDR_CYCLES], elapsed_ns);
	table = vpd_recording_add_row(context->batch, VPD_TABLE_SYSTEM, now_ns);
	vpd_table_set(table, VPD_ELAPSED, elapsed_ns);
	vpd_table_set(table, VPD_DDR_READ_BYTES,
		      (int64_t)(growth[DDR_READS] * ddr->soc->bytes_per_count));
	vpd_table_set(
		table, VPD_DDR_WRITE_BYTES,
		(int64_t)(growth[DDR_WRITES] * ddr->soc->bytes_per_count));
}

static int64_t
sample_ddr(void *state, struct source_context *context, int64_t now_ns)
{
	struct ddr *ddr = state;
	struct group_reading reading;

	if (read(ddr->fds[0], &reading, sizeof(reading)) != sizeof(reading)) {
		vpd_recording_not_measured(context->batch, WHAT,
					   "the counters stopped answering",
					   "see the kernel's log");
		return SOURCE_NEVER;
	}
	if (ddr->has_last)
		add_traffic(ddr, context, &reading, now_ns);
	ddr->last = reading;
	ddr->has_last = true;
	return MIN(platform_next_tick(context, now_ns, PERIOD_NS),
		   now_ns + LONGEST_PERIOD_NS);
}

static const struct source ddr_source = {
	.name = "ddr",
	.purpose = "memory bandwidth",
	.open = open_ddr,
	.sample = sample_ddr,
	.close = close_ddr,
};
CAPTURE_SOURCE(ddr_source);
