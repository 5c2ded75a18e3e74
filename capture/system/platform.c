/* SPDX-License-Identifier: MIT */
#include "capture/system/platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/sysfs.h"
#include "vpd/alloc.h"

/* The kernel gives the first PID namespace this fixed number. */
#define HOST_PID_NAMESPACE "pid:[4026531836]"

void
platform_glob(const char *sysroot, const char *pattern, glob_t *paths)
{
	char *escaped = xcalloc(2 * strlen(sysroot) + strlen(pattern) + 1, 1);
	char *end = escaped;

	for (const char *letter = sysroot; *letter; letter++) {
		if (strchr("*?[\\", *letter))
			*end++ = '\\';
		*end++ = *letter;
	}
	memcpy(end, pattern, strlen(pattern) + 1);
	*paths = (glob_t){ 0 };
	glob(escaped, 0, NULL, paths);
	free(escaped);
}

/* A device tree list is strings, each with its NUL. */
static bool
list_holds(const char *folder, const char *file, const char *wanted)
{
	char list[512] = "";

	if (!sysfs_read(list, sizeof(list) - 1, "%s/%s", folder, file))
		return false;
	for (const char *entry = list; *entry; entry += strlen(entry) + 1) {
		if (strcmp(entry, wanted) == 0)
			return true;
	}
	return false;
}

bool
platform_is(const char *sysroot, const char *compatible)
{
	return list_holds(sysroot, "proc/device-tree/compatible", compatible);
}

bool
platform_is_container(const char *sysroot)
{
	char *path = xasprintf("%s/proc/self/ns/pid", sysroot);
	char target[32] = "";
	const bool known = readlink(path, target, sizeof(target) - 1) > 0;

	free(path);
	return known && strcmp(target, HOST_PID_NAMESPACE) != 0;
}

/* Of several cores, the 3D one has a shader clock. So has an NPU. */
bool
platform_etnaviv_core(const char *sysroot, char name[NAME_MAX + 1])
{
	bool found = false;
	glob_t cores;

	platform_glob(sysroot, "/sys/bus/platform/drivers/etnaviv-gpu/*.*",
		      &cores);
	for (size_t i = 0; i < cores.gl_pathc && !found; i++) {
		const char *path = cores.gl_pathv[i];

		found = strcmp(strrchr(path, '.'), ".npu") != 0 &&
			(cores.gl_pathc == 1 ||
			 list_holds(path, "of_node/clock-names", "shader"));
		snprintf(name, NAME_MAX + 1, "%s", strrchr(path, '/') + 1);
	}
	globfree(&cores);
	return found;
}

int64_t
platform_next_tick(const struct source_context *context, int64_t now_ns,
		   int64_t period_ns)
{
	const int64_t step_ns = MAX(period_ns, context->options.interval_ns);

	return (now_ns / step_ns + 1) * step_ns;
}
