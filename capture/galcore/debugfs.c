/* SPDX-License-Identifier: MIT */
#include "capture/galcore/debugfs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/sysfs.h"

#define FOLDER "%s/sys/kernel/debug/gc/"
#define LONGEST_STATE_NS (INT64_MAX / 64)

/* "5.0.11.p4.25762 built at ...", or "6.2.2.93313". */
bool
galcore_debugfs_version(const char *sysroot,
			char text[GALCORE_VERSION_TEXT_BYTES],
			struct galcore_version *version)
{
	uint32_t *const fields[] = { &version->major, &version->minor,
				     &version->patch };
	char *at = text;

	if (!sysfs_read(text, GALCORE_VERSION_TEXT_BYTES, FOLDER "version",
			sysroot))
		return false;
	text[strcspn(text, " \n")] = '\0';
	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
		*fields[i] = (uint32_t)strtoul(at, &at, 10);
		if (*at++ != '.')
			return false;
	}
	version->build = (uint32_t)strtoul(strrchr(text, '.') + 1, NULL, 10);
	return version->build != 0;
}

/* "On:      1,234,567 ns". -1 if there is no such line. */
static int64_t
state_ns(const char *text, const char *label)
{
	const char *at = strstr(text, label);
	int64_t time_ns = 0;

	if (!at)
		return -1;
	at += strlen(label);
	for (at += strspn(at, " "); isdigit((unsigned char)*at) || *at == ',';
	     at++) {
		if (time_ns > LONGEST_STATE_NS)
			return -1;
		if (*at != ',')
			time_ns = 10 * time_ns + (*at - '0');
	}
	return strncmp(at, " ns", strlen(" ns")) == 0 ? time_ns : -1;
}

static bool
read_states(const char *sysroot, int64_t *on_ns, int64_t *total_ns)
{
	static const char *const rests[] = { "Off:", "Idle:", "Suspend:" };
	char text[256];

	if (!sysfs_read(text, sizeof(text), FOLDER "idle", sysroot))
		return false;
	*total_ns = *on_ns = state_ns(text, "On:");
	for (size_t i = 0; i < ARRAY_LENGTH(rests); i++) {
		const int64_t rest_ns = state_ns(text, rests[i]);

		if (rest_ns < 0 || *total_ns > INT64_MAX - rest_ns)
			return false;
		*total_ns += rest_ns;
	}
	return *on_ns >= 0;
}

/* The first core's: "model    : 7000". */
static void
describe_core(struct vpd_stream *stream, const char *sysroot)
{
	char text[128];
	const char *at = sysfs_read(text, sizeof(text), FOLDER "info", sysroot)
				 ? strstr(text, "model")
				 : NULL;

	if (at && (at = strchr(at, ':')))
		vpd_stream_set(stream, VPD_KEY_MODEL, "GC%lx",
			       strtoul(at + 1, NULL, 16));
}

bool
galcore_on_time_init(struct galcore_on_time *meter,
		     struct source_context *context)
{
	const char *sysroot = context->sysroot;
	char text[GALCORE_VERSION_TEXT_BYTES];
	struct galcore_version version;
	int64_t managed;

	/* Before 6.4, reading the file resets it for every other tool. */
	if (!galcore_debugfs_version(sysroot, text, &version) ||
	    version.major < 6 || (version.major == 6 && version.minor < 4))
		return false;
	if (sysfs_read_number(
		    &managed,
		    "%s/sys/module/galcore/parameters/powerManagement",
		    sysroot) &&
	    !managed)
		return false;
	if (!read_states(sysroot, &meter->on_ns, &meter->total_ns))
		return false;
	meter->read_ns = clock_now_ns();
	meter->stream =
		vpd_recording_add_stream(context->batch, VPD_STREAM_GPU);
	vpd_stream_set(meter->stream, VPD_KEY_DRIVER, "galcore");
	vpd_stream_set(meter->stream, VPD_KEY_DRIVER_VERSION, "%s", text);
	describe_core(meter->stream, sysroot);
	vpd_stream_set(meter->stream, VPD_KEY_CORE, "3d");
	vpd_stream_set(meter->stream, VPD_KEY_METHOD, "powered-time");
	return true;
}

void
galcore_on_time_sample(struct galcore_on_time *meter, const char *sysroot)
{
	const struct galcore_on_time last = *meter;
	struct galcore_on_time now = last;
	struct vpd_table *table;
	int64_t length_ns;

	if (!read_states(sysroot, &now.on_ns, &now.total_ns))
		return;
	now.read_ns = clock_now_ns();
	*meter = now;
	if (now.total_ns <= last.total_ns || now.on_ns < last.on_ns)
		return;
	length_ns = now.read_ns - last.read_ns;
	table = vpd_stream_add_row(meter->stream, VPD_TABLE_GPU_INTERVALS,
				   now.read_ns);
	vpd_table_set(table, VPD_ELAPSED, length_ns);
	vpd_table_set(table, VPD_GPU_BUSY,
		      MIN(now.on_ns - last.on_ns, length_ns));
	vpd_table_set(table, VPD_FLAGS, VPD_READING_UPPER_BOUND);
}
