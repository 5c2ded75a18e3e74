/* SPDX-License-Identifier: MIT */
#include "capture/recorder/inspect.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/courtesy.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

/* Its place in /proc/PID/stat, counting from 1. */
#define STAT_START_TIME 22

bool
process_each_open_file(pid_t pid, file_visitor visit, void *data)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	bool found = false;
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/fd", (int)pid);
	courtesy_pause();
	folder = opendir(path);
	if (!folder)
		return false;
	while (!found && (entry = readdir(folder))) {
		const ssize_t length = readlinkat(dirfd(folder), entry->d_name,
						  path, sizeof(path) - 1);

		path[MAX(length, 0)] = '\0';
		found = path[0] == '/' && visit(path, data);
	}
	closedir(folder);
	return found;
}

static FILE *
open_in_proc(pid_t pid, const char *name)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
	return fopen(path, "re");
}

bool
process_each_mapped_file(pid_t pid, file_visitor visit, void *data)
{
	FILE *maps = open_in_proc(pid, "maps");
	char *line = NULL;
	bool found = false;
	size_t size = 0;

	if (!maps)
		return false;
	while (!found && getline(&line, &size, maps) > 0) {
		const char *path = strchr(line, '/');

		courtesy_pause();
		line[strcspn(line, "\n")] = '\0';
		found = path && visit(path, data);
	}
	free(line);
	fclose(maps);
	return found;
}

static bool
holds(const char *path, void *part)
{
	return strstr(path, *(const char **)part) != NULL;
}

bool
process_maps(pid_t pid, const char *part)
{
	return process_each_mapped_file(pid, holds, (void *)&part);
}

static bool
take_backend(const char *path, void *backend)
{
	const char *name = strrchr(path, '/') + 1;
	const char *end = strstr(name, "-backend.so");

	if (end)
		*(char **)backend = xasprintf("%.*s", (int)(end - name), name);
	return end != NULL;
}

char *
process_weston_backend(pid_t pid)
{
	char *backend = NULL;

	process_each_mapped_file(pid, take_backend, (void *)&backend);
	return backend;
}

char *
process_variable(pid_t pid, const char *name)
{
	FILE *environment = open_in_proc(pid, "environ");
	const size_t length = strlen(name);
	char *entry = NULL;
	char *value = NULL;
	size_t size = 0;

	if (!environment)
		return NULL;
	while (!value && getdelim(&entry, &size, '\0', environment) > 0) {
		if (strncmp(entry, name, length) == 0 && entry[length] == '=' &&
		    entry[length + 1])
			value = xstrdup(entry + length + 1);
	}
	free(entry);
	fclose(environment);
	return value;
}

/* The kernel gives it in whole ticks, on a clock that runs on in suspend. */
int64_t
process_start_ns(pid_t pid)
{
	const int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	char text[1024];
	const char *field =
		sysfs_read(text, sizeof(text), "/proc/%d/stat", (int)pid)
			? strrchr(text, ')')
			: NULL;

	for (int number = 2; field && number < STAT_START_TIME; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;
	return strtoll(field, NULL, 10) * tick_ns + tick_ns / 2 -
	       (clock_read_ns(CLOCK_BOOTTIME) - clock_now_ns());
}
