/* SPDX-License-Identifier: MIT */
#include "capture/recorder/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/sysfs.h"
#include "vpd/alloc.h"

#define HOOK_NAME "libvivscope-hook.so"
#define SIGNAL_STATUS_BASE 128
#define MAX_GENERATIONS 64

static char *
find_near_program(void)
{
	static const char *const folders[] = {
		".",
		"../lib/vivscope",
		"../lib64/vivscope",
		"../lib",
	};
	char *program = realpath("/proc/self/exe", NULL);
	char *hook = NULL;

	if (!program)
		return NULL;
	*strrchr(program, '/') = '\0';
	for (size_t i = 0; !hook && i < ARRAY_LENGTH(folders); i++) {
		char *path = xasprintf("%s/%s/" HOOK_NAME, program, folders[i]);

		hook = realpath(path, NULL);
		free(path);
	}
	free(program);
	return hook;
}

char *
child_find_hook(struct vpd_error *error)
{
	const char *chosen = getenv("VIVSCOPE_HOOK");
	char *hook;

	if (chosen && chosen[0]) {
		hook = realpath(chosen, NULL);
		if (!hook)
			vpd_fail(error, "VIVSCOPE_HOOK names %s: %s", chosen,
				 strerror(errno));
		return hook;
	}
	hook = find_near_program();
	if (!hook)
		vpd_fail(
			error,
			"cannot find " HOOK_NAME
			"; put it beside vivscope, or give its path in VIVSCOPE_HOOK");
	return hook;
}

/*
 * LD_PRELOAD is split at spaces and colons, and has no quoting. Such a hook is
 * reached through a descriptor that the recorder keeps open.
 */
static char *
preload_name(const char *hook)
{
	const int fd =
		strpbrk(hook, " :") ? open(hook, O_RDONLY | O_CLOEXEC) : -1;

	return fd < 0 ? xstrdup(hook)
		      : xasprintf("/proc/%d/fd/%d", (int)getpid(), fd);
}

/* systemd means its sockets and its watchdog for the pid that it started. */
static void
take_over_from_parent(const char *name)
{
	const char *value = getenv(name);
	char own[16];

	if (!value || strtol(value, NULL, 10) != getppid())
		return;
	snprintf(own, sizeof(own), "%d", (int)getpid());
	setenv(name, own, true);
}

static void
prepare_environment(const char *hook, char *const *settings)
{
	const char *earlier = getenv("LD_PRELOAD");

	putenv(earlier && earlier[0]
		       ? xasprintf("LD_PRELOAD=%s:%s", hook, earlier)
		       : xasprintf("LD_PRELOAD=%s", hook));
	for (; *settings; settings++) {
		if (strchr(*settings, '='))
			putenv(*settings);
		else
			unsetenv(*settings);
	}
	take_over_from_parent("LISTEN_PID");
	take_over_from_parent("WATCHDOG_PID");
}

pid_t
child_start(char *const *command, const char *hook, char *const *settings,
	    const sigset_t *mask)
{
	char *name;
	int report[2];
	int error;
	pid_t pid;

	if (pipe2(report, O_CLOEXEC) != 0)
		return -1;
	name = preload_name(hook);
	pid = fork();
	if (pid == 0) {
		prepare_environment(name, settings);
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(command[0], command);
		error = errno;
		_exit(write(report[1], &error, sizeof(error)) > 0 ? 1 : 2);
	}
	error = errno;
	free(name);
	close(report[1]);
	if (pid > 0 && read(report[0], &error, sizeof(error)) > 0) {
		waitpid(pid, NULL, 0);
		pid = -1;
	}
	close(report[0]);
	errno = error;
	return pid;
}

bool
child_descends_from(pid_t pid, pid_t ancestor)
{
	for (int i = 0; i < MAX_GENERATIONS && pid > 1 && pid != ancestor;
	     i++) {
		char stat[256];
		const char *name_end;

		if (!sysfs_read(stat, sizeof(stat), "/proc/%d/stat", (int)pid))
			return false;
		name_end = strrchr(stat, ')');
		if (!name_end || strlen(name_end) < strlen(") S "))
			return false;
		pid = (pid_t)strtol(name_end + strlen(") S "), NULL, 10);
	}
	return pid == ancestor;
}

char *
child_describe_end(int wait_status)
{
	if (WIFSIGNALED(wait_status))
		return xasprintf("was ended by signal %d (%s)",
				 WTERMSIG(wait_status),
				 strsignal(WTERMSIG(wait_status)));
	return xasprintf("exited with status %d", WEXITSTATUS(wait_status));
}

int
child_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status)
		       ? SIGNAL_STATUS_BASE + WTERMSIG(wait_status)
		       : WEXITSTATUS(wait_status);
}
