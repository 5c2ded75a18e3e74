/* SPDX-License-Identifier: MIT */
#include "capture/recorder/supervisor.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/clock.h"
#include "vpd/alloc.h"

#define GRACE_NS (3 * NS_PER_S)
#define WAIT_STEP_MS 50

void
supervisor_init(struct supervisor *supervisor, bool keeps_sigusr1)
{
	static const int taken[] = { SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
				     SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
	sigset_t signals;

	*supervisor = (struct supervisor){ .keeps_sigusr1 = keeps_sigusr1 };
	/* Were it left ignored, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_LENGTH(taken); i++) {
		struct sigaction action;

		/* Under nohup, a hangup is to end nothing. */
		sigaction(taken[i], NULL, &action);
		if (taken[i] != SIGHUP || action.sa_handler != SIG_IGN)
			sigaddset(&signals, taken[i]);
	}
	supervisor->signal_fd =
		signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	/* A closed pipe or a file size limit fails the write, and no more. */
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &supervisor->original_mask);
}

void
supervisor_finish(struct supervisor *supervisor)
{
	close(supervisor->signal_fd);
	free(supervisor->descendants);
}

bool
supervisor_start(struct supervisor *supervisor,
		 const struct recorder_options *options, const char *hook,
		 const struct listener *listener)
{
	char *own[] = {
		xasprintf(RING_ENV_RECORDER "=%s", listener->name),
		xasprintf(RING_ENV_TOKEN "=%" PRIu64, listener->token),
		xasprintf(RING_ENV_MODES "=%u", options->modes),
		options->ring_kib
			? xasprintf(RING_ENV_KIB "=%u", options->ring_kib)
			: xstrdup(RING_ENV_KIB),
		options->process
			? xasprintf(RING_ENV_PROCESS "=%s", options->process)
			: xstrdup(RING_ENV_PROCESS),
	};
	char *settings[RECORDER_MAX_SETTINGS + ARRAY_LENGTH(own) + 1] = { 0 };
	size_t count = 0;
	pid_t child;
	int error;

	for (; options->settings[count]; count++)
		settings[count] = options->settings[count];
	memcpy(settings + count, own, sizeof(own));
	child = child_start(options->command, hook, settings,
			    &supervisor->original_mask);
	error = errno;
	for (size_t i = 0; i < ARRAY_LENGTH(own); i++)
		free(own[i]);
	supervisor->child = MAX(child, 0);
	errno = error;
	return child > 0;
}

static bool
is_running(const struct supervisor *supervisor)
{
	return supervisor->child > 0 && !supervisor->ended;
}

/* The terminal sends its keys to the whole job, so the command has those. */
static bool
command_got_it_too(const struct supervisor *supervisor,
		   const struct signalfd_siginfo *info)
{
	return info->ssi_code == SI_KERNEL &&
	       (info->ssi_signo == SIGINT || info->ssi_signo == SIGQUIT) &&
	       getpgid(supervisor->child) == getpgrp();
}

static void
take_signal(struct supervisor *supervisor, const struct signalfd_siginfo *info)
{
	const int number = (int)info->ssi_signo;

	if (number == SIGCHLD) {
		if (is_running(supervisor))
			supervisor->ended =
				waitpid(supervisor->child,
					&supervisor->wait_status, WNOHANG) > 0;
	} else if (number == SIGUSR1 && supervisor->keeps_sigusr1) {
		supervisor->save_requested = true;
	} else if (supervisor->child == 0) {
		supervisor->stop_requested |=
			number != SIGUSR1 && number != SIGUSR2;
	} else if (is_running(supervisor)) {
		if (!command_got_it_too(supervisor, info))
			kill(supervisor->child, number);
		/* A second Ctrl-C is for a command that ignored the first. */
		if (number == SIGINT && info->ssi_code == SI_KERNEL &&
		    ++supervisor->interrupts > 1)
			supervisor->stop_requested = true;
	}
}

void
supervisor_take_signals(struct supervisor *supervisor)
{
	struct signalfd_siginfo info;

	while (read(supervisor->signal_fd, &info, sizeof(info)) ==
	       (ssize_t)sizeof(info))
		take_signal(supervisor, &info);
}

void
supervisor_adopt(struct supervisor *supervisor, pid_t pid)
{
	if (is_running(supervisor) && pid > 0 && pid != supervisor->child &&
	    child_descends_from(pid, supervisor->child))
		ARRAY_APPEND(supervisor->descendants,
			     supervisor->descendant_count) = pid;
}

static void
wait_a_moment(struct supervisor *supervisor)
{
	struct pollfd polled = { supervisor->signal_fd, POLLIN, 0 };

	poll(&polled, 1, WAIT_STEP_MS);
	supervisor_take_signals(supervisor);
}

/* False if the command outlives the grace period. */
static bool
end_with(struct supervisor *supervisor, int number)
{
	const int64_t deadline_ns = clock_now_ns() + GRACE_NS;

	for (size_t i = 0; i < supervisor->descendant_count; i++) {
		const pid_t pid = supervisor->descendants[i];

		if (child_descends_from(pid, supervisor->child))
			kill(pid, number);
	}
	kill(supervisor->child, number);
	while (is_running(supervisor) && clock_now_ns() < deadline_ns)
		wait_a_moment(supervisor);
	return !is_running(supervisor);
}

int
supervisor_wait(struct supervisor *supervisor, int64_t deadline_ns)
{
	supervisor_take_signals(supervisor);
	while (is_running(supervisor) && !supervisor->stop_requested &&
	       clock_now_ns() < deadline_ns)
		wait_a_moment(supervisor);
	if (!is_running(supervisor))
		return supervisor->wait_status;
	if (!end_with(supervisor, SIGTERM))
		end_with(supervisor, SIGKILL);
	return 0;
}
