/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/listener.h"
#include "vpd/recording.h"

/** The socket to which include/vivscope-mark.h sends. */
struct mark_socket {
	int fd; /* -1 if it could not be made */
	char *name;
	uint64_t token;
	char *current; /* or NULL */
};

/** A failure is noted in `batch`, and ends nothing. */
void mark_socket_init(struct mark_socket *marks,
		      const struct listener *listener,
		      struct vpd_recording *batch);
void mark_socket_finish(struct mark_socket *marks);

/** Adds the marks that wait. Never blocks. */
void mark_socket_take(struct mark_socket *marks, struct vpd_recording *batch);

/** For the flight recorder, which may forget the block that set the mark. */
void mark_socket_repeat(const struct mark_socket *marks,
			struct vpd_recording *batch);
