/* SPDX-License-Identifier: MIT */
/* The device node. Its descriptors are real ones, of an empty file. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "tests/galcore/standin.h"

#define MAX_FD 1024

static bool is_galcore[MAX_FD];

static int
open_node(const char *path, int flags, va_list arguments)
{
	const bool is_node = strcmp(path, "/dev/galcore") == 0;
	const bool has_mode =
		(flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
	const int error = is_node ? driver_open() : 0;
	int fd;

	if (error) {
		errno = error;
		return -1;
	}
	fd = is_node ? open_node_file(flags) : open_driver_file(path);
	if (fd < 0 && !is_node)
		fd = openat64(AT_FDCWD, path, flags,
			      has_mode ? va_arg(arguments, mode_t) : 0);
	if (fd >= 0 && fd < MAX_FD)
		is_galcore[fd] = is_node;
	return fd;
}

int
open(const char *file, int oflag, ...)
{
	va_list arguments;
	int fd;

	va_start(arguments, oflag);
	fd = open_node(file, oflag, arguments);
	va_end(arguments);
	return fd;
}

int open64(const char *file, int oflag, ...) __attribute__((alias("open")));

int
ioctl(int fd, unsigned long request, ...)
{
	static int (*next)(int, unsigned long, ...);
	va_list arguments;
	void *argument;
	int error;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (!next)
		next = dlsym(RTLD_NEXT, "ioctl");
	if (fd < 0 || fd >= MAX_FD || !is_galcore[fd])
		return next(fd, request, argument);
	error = driver_ioctl((uint32_t)request, argument);
	if (error)
		errno = error;
	return error ? -1 : 0;
}
