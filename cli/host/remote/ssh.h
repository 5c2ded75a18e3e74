/* SPDX-License-Identifier: MIT */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "capture/link.h"
#include "vpd/error.h"

/* Set by a process that holds a connection open for its children. */
#define SSH_ENV_SOCKET "VIVSCOPE_SSH_SOCKET"

/** One run of the user's ssh, and so at most one prompt for a password. */
struct ssh {
	const char *host;
	pid_t pid;
	struct link link;
	int signal_fd;
	sigset_t original_mask;
};

/**
 * Starts a shell on the host. Until ssh_finish(), the signals that would end
 * this process wait at `signal_fd`. Call it before any thread starts.
 * With `shares`, others can use its connection through SSH_ENV_SOCKET.
 */
bool ssh_init(struct ssh *ssh, const char *host, bool shares,
	      struct vpd_error *error);

/** Lets signals act again before ssh_finish() does. */
void ssh_return_signals(struct ssh *ssh);

/** Hangs up, which ends whatever still runs on the board. */
void ssh_finish(struct ssh *ssh);

/** The next line, or NULL on a lost link. A signal ends the process here. */
char *ssh_await_line(struct ssh *ssh);

/** Says why the link is lost, and returns false. */
bool ssh_fail(const struct ssh *ssh, struct vpd_error *error);

/** Sends these texts, which end with NULL, as one message. */
void ssh_send_texts(struct ssh *ssh, enum link_kind kind, const char *first,
		    const char *const *others);
