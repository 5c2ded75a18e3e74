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

/* A terminal or a RemoteCommand from the user's configuration would be in the
 * way. */
static char **
command_line(const char *host, bool shares)
{
	static const char *const options[] = { "ssh", "-T",
					       "-oRemoteCommand=none" };
	const char *socket = getenv(SSH_ENV_SOCKET);
	char **words = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
		ARRAY_APPEND(words, count) = xstrdup(options[i]);
	if (socket) {
		ARRAY_APPEND(words, count) = xasprintf("-S%s", socket);
		ARRAY_APPEND(words, count) =
			xasprintf("-oControlMaster=%s", shares ? "yes" : "no");
		ARRAY_APPEND(words, count) = xstrdup("-oControlPersist=no");
	}
	ARRAY_APPEND(words, count) = xstrdup("--");
	ARRAY_APPEND(words, count) = xstrdup(host);
	ARRAY_APPEND(words, count) = xstrdup("exec sh");
	ARRAY_APPEND(words, count) = NULL;
	return words;
}

/*
 * ssh stays in the terminal's job, where it may ask for a password, and must
 * outlive a Ctrl-C to bring the end of the file. A wrapper script unblocks
 * signals, and ssh on a shared connection stops ignoring them, so it gets both.
 */
static int
spawn(struct ssh *ssh, bool shares, int in_fd, int out_fd)
{
	static const int spared[] = { SIGINT, SIGQUIT, SIGTERM };
	char **argv = command_line(ssh->host, shares);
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
	for (char **word = argv; *word; word++)
		free(*word);
	free(argv);
	return result;
}

bool
ssh_init(struct ssh *ssh, const char *host, bool shares,
	 struct vpd_error *error)
{
	int to_board[2], from_board[2];
	int result;

	*ssh = (struct ssh){ .host = host,
			     .signal_fd = -1,
			     .link = { .in_fd = -1, .out_fd = -1 } };
	if (pipe2(to_board, O_CLOEXEC) != 0 ||
	    pipe2(from_board, O_CLOEXEC) != 0)
		return vpd_fail(error, "cannot make a pipe: %s",
				strerror(errno));
	take_over_signals(ssh);
	result = spawn(ssh, shares, to_board[0], from_board[1]);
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

void
ssh_return_signals(struct ssh *ssh)
{
	sigset_t taken;

	if (ssh->signal_fd < 0)
		return;
	/* Those that still wait were meant for the board, or come of a failed
	 * write. */
	sigprocmask(SIG_BLOCK, NULL, &taken);
	while (sigtimedwait(&taken, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	close(ssh->signal_fd);
	ssh->signal_fd = -1;
	sigprocmask(SIG_SETMASK, &ssh->original_mask, NULL);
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

	link_finish(&ssh->link);
	if (ssh->pid > 0 && (was_lost || !exits_in_time(ssh->pid))) {
		kill(ssh->pid, SIGHUP);
		if (!exits_in_time(ssh->pid)) {
			kill(ssh->pid, SIGKILL);
			waitpid(ssh->pid, NULL, 0);
		}
	}
	ssh_return_signals(ssh);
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
