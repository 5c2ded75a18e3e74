/* SPDX-License-Identifier: MIT */
#include "capture/janitor.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "vpd/alloc.h"

#define STACK_BYTES 262144
#define FDS_TO_CLOSE 1024

struct orders {
	void (*clean_up)(const void *argument);
	const void *argument;
	int lifeline_fd;
};

static int
run_janitor(void *argument)
{
	const struct orders *orders = argument;
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	for (int fd = 0; fd < FDS_TO_CLOSE; fd++) {
		if (fd != orders->lifeline_fd)
			close(fd);
	}
	if (read(orders->lifeline_fd, &byte, 1) == 0)
		orders->clean_up(orders->argument);
	return 0;
}

void
janitor_start(struct janitor *janitor, void (*clean_up)(const void *argument),
	      const void *argument)
{
	struct orders orders = { clean_up, argument, -1 };
	char *stack;
	int ends[2];

	*janitor = (struct janitor){ 0 };
	if (pipe2(ends, O_CLOEXEC) != 0)
		return;
	orders.lifeline_fd = ends[0];
	janitor->lifeline_fd = ends[1];
	stack = xcalloc(1, STACK_BYTES);
	/* With no exit signal, the recorder's wait for its command misses it.
	 */
	janitor->pid = clone(run_janitor, stack + STACK_BYTES, 0, &orders);
	free(stack);
	close(ends[0]);
	if (janitor->pid < 0)
		close(ends[1]);
}

void
janitor_dismiss(struct janitor *janitor)
{
	if (janitor->pid <= 0)
		return;
	kill(janitor->pid, SIGKILL);
	waitpid(janitor->pid, NULL, __WALL);
	close(janitor->lifeline_fd);
	janitor->pid = 0;
}
