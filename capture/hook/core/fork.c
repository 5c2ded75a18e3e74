/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <pthread.h>

#include "capture/hook/core/surface.h"

static void
forget_parent(void)
{
	thread_after_fork();
	surfaces_forget_streams();
	registry_for_each(entry, hook_modules)
		if ((*entry)->after_fork)
			(*entry)->after_fork();
}

/*
 * The parent takes no lock for a fork, which may come from a signal handler.
 * A child that finds the hook's work half done is not recorded.
 */
static void
start_over_in_child(void)
{
	const int saved_errno = errno;
	const bool is_whole =
		guard_after_fork() && !hook_thread.in_watched_ioctl;

	emit_after_fork();
	if (is_whole)
		HOOK_VISIT(forget_parent());
	else
		hook_stop();
	errno = saved_errno;
}

__attribute__((constructor)) static void
watch_forks(void)
{
	if (hook_is_following())
		pthread_atfork(NULL, NULL, start_over_in_child);
}
