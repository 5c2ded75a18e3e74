/* SPDX-License-Identifier: MIT */
/*
 * A sandbox with a network of its own cannot reach the recorder's socket, so
 * the recorder makes another in there. The sandbox itself stays as it is, and
 * no code runs with its files.
 */
#include "capture/recorder/sandbox.h"

#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/sysfs.h"

/* NS_GET_USERNS, of Linux 4.9 and later. */
#define GET_OWNING_USERS _IO(0xb7, 0x1)
#define HELPER_STACK_BYTES (64U << 10)

struct errand {
	int network_fd;
	int users_fd;
	int socket_fd;
};

ino_t
sandbox_namespace(pid_t pid, const char *kind)
{
	struct stat file;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", (int)pid, kind);
	return stat(path, &file) == 0 ? file.st_ino : 0;
}

bool
sandbox_is_apart(pid_t pid, const char *kind)
{
	const ino_t theirs = sandbox_namespace(pid, kind);

	return theirs != 0 && theirs != sandbox_namespace(getpid(), kind);
}

/* The user who made a sandbox has root's rights in its user namespace. */
static int
run_errand(void *data)
{
	struct errand *errand = data;

	if (setns(errand->network_fd, CLONE_NEWNET) == 0 ||
	    (setns(errand->users_fd, CLONE_NEWUSER) == 0 &&
	     setns(errand->network_fd, CLONE_NEWNET) == 0))
		errand->socket_fd = socket(
			AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC,
			0);
	return 0;
}

/*
 * Only a process with one thread and its own memory may change its users. This
 * one shares the recorder's descriptors, and answers in a shared page.
 */
int
sandbox_make_socket(pid_t pid)
{
	struct errand *errand =
		mmap(NULL, HELPER_STACK_BYTES, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t helper;
	int fd;

	if (errand == MAP_FAILED)
		return -1;
	errand->network_fd = sysfs_open("/proc/%d/ns/net", (int)pid);
	errand->users_fd = ioctl(errand->network_fd, GET_OWNING_USERS);
	errand->socket_fd = -1;
	helper = clone(run_errand, (char *)errand + HELPER_STACK_BYTES,
		       CLONE_FILES, errand);
	if (helper > 0)
		waitpid(helper, NULL, (int)__WCLONE);
	if (errand->network_fd >= 0)
		close(errand->network_fd);
	if (errand->users_fd >= 0)
		close(errand->users_fd);
	fd = errand->socket_fd;
	munmap(errand, HELPER_STACK_BYTES);
	return fd;
}
