/* SPDX-License-Identifier: MIT */
#include "capture/recorder/describe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "capture/hook/core/emit.h"
#include "capture/source-runner.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

const struct disturbing_mode disturbing_modes[] = {
	{ HOOK_MODE_COUNTERS, "counters",
	  "reads the GPU's counters for every frame, which stalls the GPU" },
	{ HOOK_MODE_CALLS, "calls",
	  "times every GL call, which adds CPU time to each" },
	{ HOOK_MODE_PER_DRAW, "per-draw",
	  "measures every draw call on the GPU, which slows frames greatly" },
	{ HOOK_MODE_FENCES, "fences",
	  "adds a fence, and with it a flush, to every frame" },
	{ HOOK_MODE_SYNC, "sync",
	  "waits for the GPU after every frame, so CPU and GPU no longer overlap" },
	{ HOOK_MODE_FINISH_FRAMES, "finish-frames",
	  "counts each glFinish as the end of a frame" },
	{ 0, NULL, NULL },
};

void
describe_modes(struct vpd_stream *system, unsigned int modes)
{
	for (const struct disturbing_mode *mode = disturbing_modes; mode->flag;
	     mode++) {
		char key[32];

		snprintf(key, sizeof(key), VPD_KEY_MODE_PREFIX "%s",
			 mode->name);
		if (modes & mode->flag)
			vpd_stream_set(system, key, "%s", mode->effect);
	}
	if (modes & HOOK_MODE_PASSIVE)
		vpd_stream_set(system, "passive", "1");
}

static void
set_from_file(struct vpd_stream *system, const char *key, const char *path)
{
	char text[256];

	if (sysfs_read(text, sizeof(text), "%s%s", source_sysroot(), path) &&
	    text[0])
		vpd_stream_set(system, key, "%s", text);
}

/* Never its arguments, which may hold a password. */
static void
set_program(struct vpd_stream *system, const char *program)
{
	char *escaped = xcalloc(strlen(program) + 1, 2);

	for (char *end = escaped; *program; program++) {
		if (*program == ' ')
			*end++ = '\\';
		*end++ = *program;
	}
	vpd_stream_set(system, VPD_KEY_COMMAND, "%s", escaped);
	free(escaped);
}

/* The only use of the system clock, which may be set at any moment. */
static void
set_date(struct vpd_stream *system)
{
	const time_t now = time(NULL);
	struct tm parts;
	char text[32];

	if (gmtime_r(&now, &parts) &&
	    strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S UTC", &parts) > 0)
		vpd_stream_set(system, "started", "%s", text);
}

void
describe_system(struct vpd_stream *system, char *const *command)
{
	struct utsname names;

	if (command)
		set_program(system, command[0]);
	set_date(system);
	set_from_file(system, "board", "/proc/device-tree/model");
	set_from_file(system, VPD_KEY_SOC, "/sys/devices/soc0/soc_id");
	set_from_file(system, "soc.revision", "/sys/devices/soc0/revision");
	if (uname(&names) == 0) {
		vpd_stream_set(system, VPD_KEY_KERNEL, "%s", names.release);
		vpd_stream_set(system, "architecture", "%s", names.machine);
	}
	vpd_stream_set(system, "cpu.count", "%ld",
		       sysconf(_SC_NPROCESSORS_ONLN));
	vpd_stream_set(system, "vivscope", "%s", VIVSCOPE_VERSION);
}
