/* SPDX-License-Identifier: MIT */
/*
 * Preloaded ahead of the hook into a program that pans, flips or swaps by GLX.
 * Before its picture number $FAULT_AT it computes, and before twice that number
 * it waits for a lock. It writes "shown NS" to $FAULT_LOG for each flip's
 * event, and as a call returns that waits for its vblank.
 */
#include <dlfcn.h>
#include <drm.h>
#include <inttypes.h>
#include <linux/fb.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/clock.h"

#define SPIKE_NS (60 * NS_PER_MS)
#define FREEZE_NS (400 * NS_PER_MS)

void glXSwapBuffers(void *display, unsigned long drawable);

static int card_fd = -1;
static volatile unsigned int sink;

static void
log_shown(int64_t time_ns)
{
	static FILE *log;

	if (!log) {
		const char *path = getenv("FAULT_LOG");

		log = path ? fopen(path, "we") : NULL;
		if (!log)
			abort();
		setlinebuf(log);
	}
	fprintf(log, "shown %" PRId64 "\n", time_ns);
}

static __attribute__((noinline)) void
planted_spike(void)
{
	const int64_t end_ns =
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + SPIKE_NS;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
		for (unsigned int i = 0; i < 50000; i++)
			sink += i;
	}
}

static __attribute__((noinline)) void
planted_freeze(void)
{
	const struct timespec end =
		timespec_from_ns(clock_read_ns(CLOCK_REALTIME) + FREEZE_NS);
	sem_t never;

	sem_init(&never, 0, 0);
	while (sem_timedwait(&never, &end) == 0)
		sink++;
}

/* Returns whether as many pictures have followed the freeze as the spike. */
static bool
before_picture(void)
{
	static long pictures;
	const char *text = getenv("FAULT_AT");
	const long at = text ? strtol(text, NULL, 10) : -1;

	if (pictures == at)
		planted_spike();
	else if (pictures == 2 * at)
		planted_freeze();
	return ++pictures == 3 * at;
}

void
glXSwapBuffers(void *display, unsigned long drawable)
{
	void (*next)(void *, unsigned long) = dlsym(RTLD_NEXT, __func__);
	const bool is_last = before_picture();

	next(display, drawable);
	/* glxgears has no end of its own. */
	if (is_last)
		exit(EXIT_SUCCESS);
}

static bool
is_flip(uint32_t request, const struct drm_mode_atomic *commit)
{
	return request == DRM_IOCTL_MODE_PAGE_FLIP ||
	       (request == DRM_IOCTL_MODE_ATOMIC &&
		commit->flags & DRM_MODE_PAGE_FLIP_EVENT);
}

int
ioctl(int fd, unsigned long request, ...)
{
	static int (*next)(int, unsigned long, ...);
	const bool blocks = request == FBIOPAN_DISPLAY ||
			    request == DRM_IOCTL_MODE_SETPLANE;
	va_list rest;
	void *argument;
	int result;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	if (!next)
		next = dlsym(RTLD_NEXT, __func__);
	if (blocks || is_flip((uint32_t)request, argument)) {
		card_fd = fd;
		before_picture();
	}
	result = next(fd, request, argument);
	if (blocks && result == 0)
		log_shown(clock_now_ns());
	return result;
}

ssize_t
read(int fd, void *buffer, size_t size)
{
	static ssize_t (*next)(int, void *, size_t);
	struct drm_event_vblank event;
	ssize_t length;

	if (!next)
		next = dlsym(RTLD_NEXT, __func__);
	length = next(fd, buffer, size);
	if (fd != card_fd || length < (ssize_t)sizeof(event))
		return length;
	memcpy(&event, buffer, sizeof(event));
	if (event.base.type == DRM_EVENT_FLIP_COMPLETE)
		log_shown(event.tv_sec * NS_PER_S + event.tv_usec * NS_PER_US);
	return length;
}
