/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/hook/module.h"

/* The kernel does the reading. A sanitizer would look at what write() gets. */
bool
hook_copy_safely(void *to, const void *from, size_t size)
{
	int ends[2];
	bool copied;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return false;
	copied = syscall(SYS_write, ends[1], from, size) == (long)size &&
		 read(ends[0], to, size) == (ssize_t)size;
	close(ends[0]);
	close(ends[1]);
	return copied;
}
