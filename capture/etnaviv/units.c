/* SPDX-License-Identifier: MIT */
#include "capture/etnaviv/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/sysfs.h"

/* For each core of each poll, the kernel reads up to a thousand registers. */
#define POLL_HZ 80
#define UNIT_BITS 0xfeU
#define IDLE_FIELD "\tidle: 0x"
#define WHAT "The load of each GPU unit"

void
etnaviv_units_init(struct etnaviv_units *units,
		   const struct source_context *context,
		   struct vpd_stream *stream, int render_fd, const char *core)
{
	const struct source_options *options = &context->options;
	const int64_t now_ns = clock_now_ns();
	struct stat node;

	*units = (struct etnaviv_units){ .fd = -1, .stream = stream };
	if (!options->counters && !options->unit_loads) {
		vpd_recording_not_measured(
			context->batch, WHAT,
			"on etnaviv, each reading wakes every GPU core",
			"record with --counters, or run 'vivscope top'");
		return;
	}
	if (fstat(render_fd, &node) == 0)
		units->fd = sysfs_open("%s/sys/kernel/debug/dri/%u/gpu",
				       context->sysroot, minor(node.st_rdev));
	if (units->fd < 0) {
		vpd_recording_not_measured(
			context->batch, WHAT,
			"etnaviv's debugfs file cannot be opened",
			"run as root, with debugfs on /sys/kernel/debug");
		return;
	}
	snprintf(units->heading, sizeof(units->heading), "%.50s Status:", core);
	memcpy(units->jitter, &now_ns, sizeof(units->jitter));
	vpd_stream_set(stream, VPD_KEY_POLL_HZ, "%d", POLL_HZ);
}

void
etnaviv_units_finish(struct etnaviv_units *units)
{
	if (units->fd >= 0)
		close(units->fd);
	units->fd = -1;
}

/* The front end is left out, since it spins whenever the core is on. */
int64_t
etnaviv_units_parse(const char *text, const char *heading)
{
	const char *block = strstr(text, heading);
	const char *field = block ? strstr(block, IDLE_FIELD) : NULL;
	unsigned long working;
	char *end;

	if (!field)
		return VPD_NONE;
	working = ~strtoul(field + strlen(IDLE_FIELD), &end, 16) & UNIT_BITS;
	if (*end != '\n')
		return VPD_NONE;
	return working ? (int64_t)working | VPD_GPU_WORKING : 0;
}

static int64_t
read_units(const struct etnaviv_units *units)
{
	char text[8192];

	return sysfs_reread(units->fd, text, sizeof(text))
		       ? etnaviv_units_parse(text, units->heading)
		       : VPD_NONE;
}

int64_t
etnaviv_units_poll(struct etnaviv_units *units, enum core_activity activity,
		   int64_t now_ns)
{
	if (units->fd < 0)
		return SOURCE_NEVER;
	if (now_ns < units->due_ns)
		return units->due_ns;
	if (activity != CORE_RESTING)
		vpd_table_set(vpd_stream_add_row(units->stream,
						 VPD_TABLE_GPU_POLLS, now_ns),
			      VPD_GPU_UNITS,
			      activity == CORE_OFF ? 0 : read_units(units));
	/* Steps of random length cannot keep pace with any frame rate. */
	units->due_ns = now_ns + (int64_t)((double)NS_PER_S / POLL_HZ *
					   (0.5 + erand48(units->jitter)));
	return units->due_ns;
}
