/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into the recorder and its application. A fault lasts while a file
 * of its name is in the working folder, and NAME.met shows that it struck.
 */
#include <EGL/egl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "capture/clock.h"

#define SLOWNESS 50
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define CLOCK_STEP_S (10L * 365 * 24 * 3600)

static void
leave_mark(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "%s.met", name);
	close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

static bool
strikes(const char *name)
{
	const int saved_errno = errno;
	const bool present = access(name, F_OK) == 0;

	if (present)
		leave_mark(name);
	errno = saved_errno;
	return present;
}

static void
hang_during(const char *name)
{
	while (strikes(name))
		poll(NULL, 0, 5);
}

static bool
is_recorder(void)
{
	return strcmp(program_invocation_short_name, "vivscope") == 0;
}

static bool
path_holds(int fd, const char *part)
{
	char link[32], path[512] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, part);
}

ssize_t
write(int fd, const void *bytes, size_t size)
{
	if (!path_holds(fd, ".vpdx"))
		return NEXT(write)(fd, bytes, size);
	hang_during("slow-disk");
	if (!strikes("full-disk"))
		return NEXT(write)(fd, bytes, size);
	/* As on a real disk, some bytes fit before the error. */
	if (size > 1)
		return NEXT(write)(fd, bytes, size - 1);
	errno = ENOSPC;
	return -1;
}

int
fdatasync(int fd)
{
	const off_t size = lseek(fd, 0, SEEK_CUR);
	const int result = NEXT(fdatasync)(fd);
	FILE *log =
		path_holds(fd, ".vpdx") ? fopen("synced-sizes", "ae") : NULL;

	if (log) {
		fprintf(log, "%lld\n", (long long)size);
		fclose(log);
	}
	return result;
}

ssize_t
pread64(int fd, void *bytes, size_t size, off64_t offset)
{
	if (path_holds(fd, "thermal_zone"))
		hang_during("slow-sensor");
	return NEXT(pread64)(fd, bytes, size, offset);
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	const int result = NEXT(clock_gettime)(clock, now);

	if (clock == CLOCK_REALTIME && strikes("clock-set"))
		now->tv_sec -= CLOCK_STEP_S;
	if (clock == CLOCK_THREAD_CPUTIME_ID && is_recorder() &&
	    strikes("slow-cpu"))
		*now = timespec_from_ns(ns_from_timespec(now) * SLOWNESS);
	return result;
}

time_t
time(time_t *result)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (result)
		*result = now.tv_sec;
	return now.tv_sec;
}

EGLBoolean
eglSwapBuffers(EGLDisplay display, EGLSurface surface)
{
	hang_during("hung-swap");
	return NEXT(eglSwapBuffers)(display, surface);
}
