/* SPDX-License-Identifier: MIT */
#include "capture/recorder/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/ring.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

#define SIGNAL_STATUS_BASE 128
#define FIRST_ACTIVATED_FD 3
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

static bool
needs_glibc(int fd)
{
	static const char version[] = "GLIBC_2.";
	const off_t size = lseek(fd, 0, SEEK_END);
	void *file = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
	bool found;

	if (file == MAP_FAILED)
		return true;
	found = memmem(file, (size_t)size, version, strlen(version)) != NULL;
	munmap(file, (size_t)size);
	return found;
}

/*
 * LD_PRELOAD is split at spaces and colons, and has no quoting. Such a hook is
 * reached through a descriptor that the recorder keeps open.
 *
 * A glibc program does not start with a hook that needs musl. musl skips a tab
 * before a name; glibc looks for it as a folder, warns, and runs the program.
 */
static char *
preload_name(const char *hook)
{
	const int fd = open(hook, O_RDONLY | O_CLOEXEC);
	const char *lead;

	if (fd < 0)
		return xstrdup(hook);
	lead = needs_glibc(fd) ? "" : "\t";
	if (strpbrk(hook, " \t:"))
		return xasprintf("%s/proc/%d/fd/%d", lead, (int)getpid(), fd);
	close(fd);
	return xasprintf("%s%s", lead, hook);
}

static long
number_in(const char *name)
{
	const char *value = getenv(name);

	return value ? strtol(value, NULL, 10) : 0;
}

/* systemd means its sockets and its watchdog for the pid that it started. */
static bool
take_over_from_parent(const char *name)
{
	char own[16];

	if (number_in(name) != getppid())
		return false;
	snprintf(own, sizeof(own), "%d", (int)getpid());
	return setenv(name, own, true) == 0;
}

/* A peer must see the end of a connection when the command closes it. */
static void
close_activated_sockets(void)
{
	const long count = number_in("LISTEN_PID") == getpid()
				   ? number_in("LISTEN_FDS")
				   : 0;

	/* The recorder's own descriptors all have a flag. */
	for (int i = 0;
	     i < count && fcntl(FIRST_ACTIVATED_FD + i, F_GETFD) == 0; i++)
		close(FIRST_ACTIVATED_FD + i);
}

static void
prepend(const char *name, const char *item)
{
	const char *earlier = getenv(name);

	putenv(earlier && earlier[0]
		       ? xasprintf("%s=%s:%s", name, item, earlier)
		       : xasprintf("%s=%s", name, item));
}

static void
prepare_environment(const char *hook, char *const *settings)
{
	for (; *settings; settings++) {
		if (strchr(*settings, '='))
			putenv(*settings);
		else
			unsetenv(*settings);
	}
	prepend("LD_PRELOAD", hook);
	/* For a program with default options of its own, which hide the hook's.
	 */
	prepend("ASAN_OPTIONS", RING_ASAN_OPTION);
	/* That names the recorder too. Without it, systemd goes by the pid. */
	if (take_over_from_parent("LISTEN_PID"))
		unsetenv("LISTEN_PIDFDID");
	take_over_from_parent("SYSTEMD_EXEC_PID");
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
	close_activated_sockets();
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
