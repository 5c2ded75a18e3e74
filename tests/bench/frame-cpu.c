/* SPDX-License-Identifier: MIT */
/*
 * A preload that adds a line to $FRAME_CPU_LOG for each frame: the thread, and
 * its CPU time in ns. Mesa sends etnaviv one WAIT_FENCE in each swap, whichever
 * way a program reaches that.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/clock.h"

#define ETNAVIV_WAIT_FENCE 0x40206447UL

int ioctl(int fd, unsigned long request, void *argument);

static __typeof__(&ioctl) next_ioctl;
static int log_fd = -1;

int
ioctl(int fd, unsigned long request, void *argument)
{
	if (!next_ioctl) {
		next_ioctl = dlsym(RTLD_NEXT, __func__);
		log_fd = open(getenv("FRAME_CPU_LOG") ?: "",
			      O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	}
	if (request == ETNAVIV_WAIT_FENCE)
		dprintf(log_fd, "%d %" PRId64 "\n", (int)gettid(),
			clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
	return next_ioctl(fd, request, argument);
}
