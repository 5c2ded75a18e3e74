/* SPDX-License-Identifier: MIT */
#include "capture/system/trace-instance.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/system/platform.h"
#include "vpd/alloc.h"

#define NAME_PREFIX "vivscope-"
/* For each CPU: over a thousand jobs. The default is 1408. */
#define BUFFER_KIB "256"
#define REMOVE_TRIES 100
#define REMOVE_PAUSE_US 20000

static bool
write_setting(const struct trace_instance *instance, const char *file,
	      const char *value)
{
	char *path = xasprintf("%s/%s", instance->path, file);
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	const bool written = fd >= 0 && write(fd, value, strlen(value)) > 0;
	const int error = errno;

	if (fd >= 0)
		close(fd);
	free(path);
	errno = error;
	return written;
}

/* It is busy while any process, even a dying one, has a file of it open. */
static void
remove_instance(const void *path)
{
	for (int i = 0; i < REMOVE_TRIES; i++) {
		if (rmdir(path) == 0 || errno != EBUSY)
			return;
		usleep(REMOVE_PAUSE_US);
	}
}

static void
remove_abandoned(const char *tracefs)
{
	glob_t paths;

	platform_glob(tracefs, "/instances/" NAME_PREFIX "*", &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		const char *path = paths.gl_pathv[i];
		const pid_t owner =
			(pid_t)strtol(strrchr(path, '-') + 1, NULL, 10);

		if (owner == getpid() ||
		    (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH))
			rmdir(path);
	}
	globfree(&paths);
}

static bool
open_pipes(struct trace_instance *instance)
{
	int error = ENOENT;
	glob_t paths;

	platform_glob(instance->path, "/per_cpu/cpu*/trace_pipe_raw", &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		const int fd = open(paths.gl_pathv[i],
				    O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		error = fd < 0 ? errno : 0;
		if (fd < 0)
			break;
		ARRAY_APPEND(instance->pipe_fds, instance->pipe_count) = fd;
	}
	globfree(&paths);
	errno = error;
	return error == 0;
}

bool
trace_instance_init(struct trace_instance *instance, const char *tracefs)
{
	int error;

	*instance = (struct trace_instance){
		.path = xasprintf("%s/instances/" NAME_PREFIX "%d", tracefs,
				  (int)getpid()),
	};
	remove_abandoned(tracefs);
	janitor_start(&instance->janitor, remove_instance, instance->path);
	if (mkdir(instance->path, S_IRWXU) == 0 &&
	    write_setting(instance, "buffer_size_kb", BUFFER_KIB) &&
	    write_setting(instance, "trace_clock", "mono") &&
	    open_pipes(instance))
		return true;
	error = errno;
	trace_instance_finish(instance);
	errno = error;
	return false;
}

bool
trace_instance_enable(const struct trace_instance *instance, const char *system,
		      const char *event, const char *filter)
{
	char *filter_file = xasprintf("events/%s/%s/filter", system, event);
	char *enable_file = xasprintf("events/%s/%s/enable", system, event);
	const bool enabled =
		(!filter || write_setting(instance, filter_file, filter)) &&
		write_setting(instance, enable_file, "1");

	free(filter_file);
	free(enable_file);
	return enabled;
}

void
trace_instance_finish(struct trace_instance *instance)
{
	for (size_t i = 0; i < instance->pipe_count; i++)
		close(instance->pipe_fds[i]);
	free(instance->pipe_fds);
	remove_instance(instance->path);
	janitor_dismiss(&instance->janitor);
	free(instance->path);
}
