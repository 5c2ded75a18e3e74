/* SPDX-License-Identifier: MIT */
/* The module's parameters, and with GALCORE_DEBUGFS its files in debugfs. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/galcore/standin.h"

#define NUMBER_BYTES 32

int
open_node_file(int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/node", getenv("GALCORE_STANDIN"));
	return openat(AT_FDCWD, path, flags | O_CREAT, 0600);
}

PRINTF_LIKE(1, 2)
static int
file_of(const char *format, ...)
{
	const int fd = memfd_create("galcore", MFD_CLOEXEC);
	va_list arguments;

	va_start(arguments, format);
	vdprintf(fd, format, arguments);
	va_end(arguments);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

static const char *
name_in(const char *path, const char *folder)
{
	const char *at = strstr(path, folder);

	return at ? at + strlen(folder) : NULL;
}

/* 5.0.11's default is -1. A write changes the number, and nothing else. */
static int
open_parameter(const char *name)
{
	const int on = release_from("5") && !release_from("6") ? -1 : 1;

	if (strcmp(name, "powerManagement") == 0)
		return file_of("%ld\n", setting("GALCORE_POWER_PARAMETER",
						power_parameter() ? on : 0));
	if (strcmp(name, "gpuProfiler") == 0 && !release_from("6.4.3.p2"))
		return file_of("%ld\n", setting("GALCORE_PROFILER", 0));
	return -1;
}

static const char *
with_commas(char text[NUMBER_BYTES], int64_t number)
{
	char *at = &text[NUMBER_BYTES - 1];

	*at = '\0';
	for (int digits = 0; number > 0 || digits == 0;
	     digits++, number /= 10) {
		if (digits > 0 && digits % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + number % 10);
	}
	return at;
}

static int
open_state_times(void)
{
	const struct machine *machine = machine_lock();
	const struct core *core = &machine->cores[CORE_3D];
	const int64_t total_ns = core->time_ns - machine->boot_ns;
	const int64_t on_ns =
		power_is_managed() ? core->busy_total_ns : total_ns;
	char on[NUMBER_BYTES];
	char suspend[NUMBER_BYTES];

	machine_unlock();
	return file_of(
		"On:      %27s ns\nOff:     %27d ns\nIdle:    %27d ns\nSuspend: %27s ns\n",
		with_commas(on, on_ns), 0, 0,
		with_commas(suspend, total_ns - on_ns));
}

static int
open_debugfs(const char *name)
{
	if (strcmp(name, "version") == 0)
		return file_of("%s.%" PRIu32 " built at a host\n",
			       release()->name, release()->version[3]);
	if (strcmp(name, "info") == 0)
		return file_of(
			"gpu      : 0\nmodel    : %4lx\nrevision : 5108\n\n",
			setting("GALCORE_MODEL", 0x2000));
	if (strcmp(name, "idle") == 0 && release_from("6.4"))
		return open_state_times();
	harm("a file that resets or wakes something", name);
	return -1;
}

int
open_driver_file(const char *path)
{
	const char *parameter =
		name_in(path, "/sys/module/galcore/parameters/");
	const char *debug = name_in(path, "/sys/kernel/debug/gc/");

	if (parameter && setting("GALCORE_SYSFS", 1))
		return open_parameter(parameter);
	if (debug && setting("GALCORE_DEBUGFS", 0))
		return open_debugfs(debug);
	return -1;
}
