/* SPDX-License-Identifier: MIT */
#include "cli/host/remote/job.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The first is the program's, and the second makes the recorder end it. */
#define INTERRUPTS_TO_HANG_UP 3

struct streams {
	unsigned int terminals; /* a bit for each descriptor that is one */
	bool input_is_wanted;
	bool output_is_closed;
	unsigned int interrupts;
};

static bool
is_terminal(const struct streams *streams, int fd)
{
	return streams->terminals & (1U << fd);
}

static int
screen_fd(const struct streams *streams)
{
	return is_terminal(streams, STDOUT_FILENO) ? STDOUT_FILENO
						   : STDERR_FILENO;
}

static void
send_window(struct ssh *ssh, const struct streams *streams)
{
	struct winsize size = { 0 };
	char rows[8], columns[8];

	ioctl(screen_fd(streams), TIOCGWINSZ, &size);
	snprintf(rows, sizeof(rows), "%u", size.ws_row);
	snprintf(columns, sizeof(columns), "%u", size.ws_col);
	ssh_send_texts(ssh, LINK_WINDOW, rows,
		       (const char *[]){ columns, NULL });
}

/* The VP_ variables stand for options, so they go with the command line. */
static void
send_command(struct ssh *ssh, const struct streams *streams, char *const *argv)
{
	char terminals[4];

	for (char **variable = environ; *variable; variable++) {
		if (strncmp(*variable, "VP_", 3) == 0 ||
		    (streams->terminals && strncmp(*variable, "TERM=", 5) == 0))
			link_send(&ssh->link, LINK_VARIABLE, *variable,
				  strlen(*variable) + 1);
	}
	send_window(ssh, streams);
	snprintf(terminals, sizeof(terminals), "%u", streams->terminals & 7);
	ssh_send_texts(ssh, LINK_RUN, terminals, (const char *const *)argv);
}

/* A slow reader, such as a pager, must not let the link fall silent. */
static bool
print(struct link *link, int fd, const struct link_message *message)
{
	char chunk[LINK_CHUNK_BYTES];
	const size_t size = MIN(message->size, sizeof(chunk));

	memcpy(chunk, message->bytes, size);
	for (size_t done = 0; done < size;) {
		struct pollfd room = { fd, POLLOUT, 0 };
		ssize_t count;

		link_wait(link, &room, 1, -1);
		if (!room.revents)
			continue;
		count = write(fd, chunk + done, size - done);
		if (count < 0 && errno != EAGAIN && errno != EINTR)
			return false;
		done += (size_t)MAX(count, 0);
	}
	return true;
}

static void
take_message(struct ssh *ssh, const struct job *job, struct streams *streams,
	     const struct link_message *message)
{
	switch (message->kind) {
	case LINK_TAKEN:
		streams->input_is_wanted = true;
		break;
	case LINK_STDOUT:
		/* As into head: the reader has had enough. */
		if (!streams->output_is_closed &&
		    !print(&ssh->link, STDOUT_FILENO, message)) {
			streams->output_is_closed = true;
			link_send_number(&ssh->link, LINK_SIGNAL, SIGTERM);
		}
		break;
	case LINK_STDERR:
		print(&ssh->link, STDERR_FILENO, message);
		break;
	case LINK_TERMINAL:
		print(&ssh->link, screen_fd(streams), message);
		break;
	case LINK_BLOCKS:
	case LINK_LAST_BLOCKS:
		if (job->take_blocks)
			job->take_blocks(message, job->data);
		break;
	default:
		break;
	}
}

/* A job in the background would be stopped for reading the terminal. */
static bool
may_read_input(const struct streams *streams)
{
	return streams->input_is_wanted &&
	       (!is_terminal(streams, STDIN_FILENO) ||
		tcgetpgrp(STDIN_FILENO) == getpgrp());
}

static void
send_input(struct ssh *ssh, struct streams *streams)
{
	char chunk[LINK_CHUNK_BYTES];
	const ssize_t count = read(STDIN_FILENO, chunk, sizeof(chunk));

	if (count < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	streams->input_is_wanted = false;
	link_send(&ssh->link, LINK_INPUT, chunk, (size_t)MAX(count, 0));
}

static void
send_signals(struct ssh *ssh, struct streams *streams)
{
	struct signalfd_siginfo info;

	while (read(ssh->signal_fd, &info, sizeof(info)) > 0) {
		const int number = (int)info.ssi_signo;
		const bool is_key = info.ssi_code == SI_KERNEL &&
				    (number == SIGINT || number == SIGQUIT);

		if (number == SIGWINCH)
			send_window(ssh, streams);
		else if (number == SIGINT &&
			 ++streams->interrupts == INTERRUPTS_TO_HANG_UP)
			ssh->link.is_lost = true;
		else
			link_send_number(&ssh->link,
					 is_key ? LINK_KEY : LINK_SIGNAL,
					 number);
	}
}

bool
job_run(struct ssh *ssh, const struct job *job, int *wait_status,
	struct vpd_error *error)
{
	struct streams streams = { .input_is_wanted = true };
	struct link_message message;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		streams.terminals |= (unsigned int)isatty(fd) << fd;
	send_command(ssh, &streams, job->argv);
	for (;;) {
		struct pollfd watched[] = {
			{ ssh->signal_fd, POLLIN, 0 },
			{ may_read_input(&streams) ? STDIN_FILENO : -1, POLLIN,
			  0 },
		};
		const bool has_message = link_next(&ssh->link, &message);

		if (has_message && message.kind == LINK_ENDED) {
			*wait_status = (int)link_take_number(&message);
			return true;
		}
		if (has_message)
			take_message(ssh, job, &streams, &message);
		else if (ssh->link.is_lost)
			return ssh_fail(ssh, error);
		link_wait(&ssh->link, watched, ARRAY_LENGTH(watched),
			  has_message ? 0 : -1);
		if (watched[0].revents)
			send_signals(ssh, &streams);
		if (watched[1].revents && may_read_input(&streams))
			send_input(ssh, &streams);
	}
}
