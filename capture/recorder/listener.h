/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "capture/ring.h"
#include "vpd/error.h"

#define LISTENER_MAX_PENDING 32U
#define LISTENER_MAX_SANDBOXES 16U

/** The socket at which hooks greet the recorder. */
struct listener {
	int fd;
	int poll_fd; /* readable when listener_next() has work */
	char *name;
	uint64_t token; /* a greeting must hold it; 0 lets anyone join */
	int sandbox_fds[LISTENER_MAX_SANDBOXES]; /* oldest first */
	size_t sandbox_count;
	int pending[LISTENER_MAX_PENDING];
	size_t pending_count;
	unsigned int foreign_count; /* greetings from another release's hook */
};

struct arrival {
	struct ring_greeting greeting;
	pid_t pid;
	int ring_fd; /* the caller's to close, or -1 */
};

/** With a NULL name, only those who are given the token can join. */
bool listener_init(struct listener *listener, const char *name,
		   struct vpd_error *error);
void listener_finish(struct listener *listener);

/** Also listens on this unbound socket of another network, and owns it. */
bool listener_add_socket(struct listener *listener, int fd);

/** Takes a greeting if one waits. Never blocks. */
bool listener_next(struct listener *listener, struct arrival *arrival);
