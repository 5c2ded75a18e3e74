/* SPDX-License-Identifier: MIT */
#include "cli/host/remote/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/clock.h"
#include "vpd/alloc.h"

#define GOODBYE_NS (2 * NS_PER_S)
#define EXIT_POLL_US 2000

static void
take_over_signals(struct ssh *ssh)
{
	static const int taken[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
				     SIGUSR1, SIGUSR2, SIGWINCH };
	struct sigaction hangup;
	sigset_t signals;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_LENGTH(taken); i++)
		sigaddset(&signals, taken[i]);
	/* Under nohup, a hangup is to end nothing. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 &&
	    hangup.sa_handler == SIG_IGN)
		sigdelset(&signals, SIGHUP);
	ssh->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &ssh->original_mask);
}

/*
 * ssh stays in the terminal's job, where it may ask for a password, and must
 * outlive a Ctrl-C to bring the end of the file. A wrapper script unblocks
 * signals, and ssh on a shared connection stops ignoring them, so it gets both.
 */
static int
spawn(struct ssh *ssh, int in_fd, int out_fd)
{
	static const int spared[] = { SIGINT, SIGQUIT, SIGTERM };
	char words[][24] = { "ssh", "-T", "-oRemoteCommand=none", "--",
			     "exec sh" };
	char *host = xstrdup(ssh->host);
	char *const argv[] = { words[0], words[1], words[2], words[3],
			       host,     words[4], NULL };
	struct sigaction before[ARRAY_LENGTH(spared)];
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t mask = ssh->original_mask;
	int result;

	for (size_t i = 0; i < ARRAY_LENGTH(spared); i++) {
		sigaddset(&mask, spared[i]);
		sigaction(spared[i],
			  &(struct sigaction){ .sa_handler = SIG_IGN },
			  &before[i]);
	}
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
	result = posix_spawnp(&ssh->pid, argv[0], &actions, &attributes, argv,
			      environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	for (size_t i = 0; i < ARRAY_LENGTH(spared); i++)
		sigaction(spared[i], &before[i], NULL);
	free(host);
	return result;
}

bool
ssh_init(struct ssh *ssh, const char *host, struct vpd_error *error)
{
	int to_board[2], from_board[2];
	int result;

	*ssh = (struct ssh){ .host = host };
	if (pipe2(to_board, O_CLOEXEC) != 0 ||
	    pipe2(from_board, O_CLOEXEC) != 0)
		return vpd_fail(error, "cannot make a pipe: %s",
				strerror(errno));
	take_over_signals(ssh);
	result = spawn(ssh, to_board[0], from_board[1]);
	close(to_board[0]);
	close(from_board[1]);
	link_init(&ssh->link, from_board[0], to_board[1]);
	if (result == 0)
		return true;
	ssh->pid = 0;
	ssh_finish(ssh);
	return vpd_fail(error, "--on needs ssh, which cannot be run: %s",
			strerror(result));
}

static bool
exits_in_time(pid_t pid)
{
	const int64_t deadline_ns = clock_now_ns() + GOODBYE_NS;

	while (waitpid(pid, NULL, WNOHANG) == 0) {
		if (clock_now_ns() > deadline_ns)
			return false;
		usleep(EXIT_POLL_US);
	}
	return true;
}

/* After SIGHUP, ssh turns the echo back on if it was asking for a password. */
void
ssh_finish(struct ssh *ssh)
{
	const bool was_lost = ssh->link.is_lost;
	struct signalfd_siginfo spent;

	link_finish(&ssh->link);
	if (ssh->pid > 0 && (was_lost || !exits_in_time(ssh->pid))) {
		kill(ssh->pid, SIGHUP);
		if (!exits_in_time(ssh->pid)) {
			kill(ssh->pid, SIGKILL);
			waitpid(ssh->pid, NULL, 0);
		}
	}
	while (read(ssh->signal_fd, &spent, sizeof(spent)) > 0)
		continue;
	close(ssh->signal_fd);
	sigaddset(&ssh->original_mask, SIGPIPE);
	sigaddset(&ssh->original_mask, SIGXFSZ);
	sigprocmask(SIG_SETMASK, &ssh->original_mask, NULL);
}

char *
ssh_await_line(struct ssh *ssh)
{
	struct signalfd_siginfo info;
	char *line;

	while (!(line = link_next_line(&ssh->link)) && !ssh->link.is_lost) {
		link_wait(&ssh->link,
			  &(struct pollfd){ ssh->signal_fd, POLLIN, 0 }, 1, -1);
		if (read(ssh->signal_fd, &info, sizeof(info)) <= 0 ||
		    info.ssi_signo == SIGWINCH)
			continue;
		ssh->link.is_lost = true;
		ssh_finish(ssh);
		signal((int)info.ssi_signo, SIG_DFL);
		raise((int)info.ssi_signo);
	}
	return line;
}

bool
ssh_fail(const struct ssh *ssh, struct vpd_error *error)
{
	if (ssh->link.fell_silent)
		return vpd_fail(
			error,
			"%s has not answered for %.0f s: it hangs, or the link is down",
			ssh->host, s_from_ns(ssh->link.silence_ns));
	return vpd_fail(error, "the link to %s was lost", ssh->host);
}

void
ssh_send_texts(struct ssh *ssh, enum link_kind kind, const char *first,
	       const char *const *others)
{
	char *bytes = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&bytes, &size);

	if (!stream)
		out_of_memory();
	for (const char *text = first; text; text = *others++)
		fwrite(text, strlen(text) + 1, 1, stream);
	fclose(stream);
	link_send(&ssh->link, kind, bytes, size);
	free(bytes);
}
