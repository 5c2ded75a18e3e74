/* SPDX-License-Identifier: MIT */
#include "capture/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/courtesy.h"

PRINTF_LIKE(1, 0)
static int
open_formatted(const char *format, va_list arguments)
{
	char path[PATH_MAX];

	if (vsnprintf(path, sizeof(path), format, arguments) >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	courtesy_pause();
	return open(path, O_RDONLY | O_CLOEXEC);
}

int
sysfs_open(const char *format, ...)
{
	va_list arguments;
	int fd;

	va_start(arguments, format);
	fd = open_formatted(format, arguments);
	va_end(arguments);
	return fd;
}

/* debugfs's one-number files cannot seek, and give one reading for each open.
 */
static ssize_t
read_reopened(int fd, char *text, size_t size)
{
	const int fresh_fd = sysfs_open("/proc/self/fd/%d", fd);
	ssize_t length;

	if (fresh_fd < 0)
		return -1;
	length = read(fresh_fd, text, size);
	close(fresh_fd);
	return length;
}

bool
sysfs_reread(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size - 1, 0);

	if (length < 0 && errno == ESPIPE)
		length = read_reopened(fd, text, size - 1);
	if (length < 0)
		return false;
	if (length > 0 && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return true;
}

bool
sysfs_reread_number(int fd, int64_t *number)
{
	char text[32];
	char *end;

	if (!sysfs_reread(fd, text, sizeof(text)))
		return false;
	*number = strtoll(text, &end, 10);
	if (end == text)
		errno = EINVAL;
	return end != text;
}

bool
sysfs_read(char *text, size_t size, const char *format, ...)
{
	va_list arguments;
	bool was_read;
	int fd;

	va_start(arguments, format);
	fd = open_formatted(format, arguments);
	va_end(arguments);
	if (fd < 0)
		return false;
	was_read = sysfs_reread(fd, text, size);
	close(fd);
	return was_read;
}

bool
sysfs_read_number(int64_t *number, const char *format, ...)
{
	va_list arguments;
	bool was_read;
	int fd;

	va_start(arguments, format);
	fd = open_formatted(format, arguments);
	va_end(arguments);
	if (fd < 0)
		return false;
	was_read = sysfs_reread_number(fd, number);
	close(fd);
	return was_read;
}
