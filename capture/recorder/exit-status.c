/* SPDX-License-Identifier: MIT */
#include "capture/recorder/exit-status.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* From the kernel's pidfd.h. Every CPU gives the call this number. */
#define SYS_PIDFD_OPEN 434
#define INFO_EXIT (UINT64_C(1) << 3)

struct process_info {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define GET_INFO _IOWR(0xff, 11, struct process_info)

int
exit_status_open(pid_t pid)
{
	return pid > 0 ? (int)syscall(SYS_PIDFD_OPEN, pid, 0) : -1;
}

bool
exit_status_read(pid_t pid, int fd, int *wait_status)
{
	struct process_info info = { .mask = INFO_EXIT };

	if (pid <= 0 || kill(pid, 0) == 0 || errno != ESRCH)
		return false;
	*wait_status = fd >= 0 && ioctl(fd, GET_INFO, &info) == 0 &&
				       info.mask & INFO_EXIT
			       ? info.wait_status
			       : EXIT_STATUS_UNKNOWN;
	return true;
}
