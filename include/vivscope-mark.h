/* SPDX-License-Identifier: MIT */
#ifndef VIVSCOPE_MARK_H
#define VIVSCOPE_MARK_H

/*
 * vivscope_mark("Settings page") says which page or action is current, up to
 * the next mark. An empty text ends the last one.
 *
 * Copy this file into a C or C++ program; there is nothing to link. With no
 * recorder the call is one getenv(). It never blocks, and leaves errno alone.
 */

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define VIVSCOPE_MARK_MAX_BYTES 200

/* Returns 0, or why the recorder of this name did not get it. */
static inline int
vivscope_mark_send(const char *recorder, const char *text)
{
	const char *token = getenv("VIVSCOPE_TOKEN");
	const int is_path = recorder[0] == '/';
	char message[VIVSCOPE_MARK_MAX_BYTES + 32];
	struct sockaddr_un address;
	int length, fd, failure = 0;

	memset(&address, 0, sizeof(address));
	address.sun_family = AF_UNIX;
	length = snprintf(address.sun_path, sizeof(address.sun_path),
			  "%s%s.marks", is_path ? "" : "@vivscope/", recorder);
	if (length < 0 || (size_t)length >= sizeof(address.sun_path))
		return ENAMETOOLONG;
	if (!is_path)
		address.sun_path[0] = '\0';
	snprintf(message, sizeof(message), "%.20s %.*s", token ? token : "0",
		 VIVSCOPE_MARK_MAX_BYTES, text);
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return errno;
	if (sendto(fd, message, strlen(message), MSG_NOSIGNAL,
		   (const struct sockaddr *)&address,
		   (socklen_t)(offsetof(struct sockaddr_un, sun_path) +
			       (size_t)length)) < 0)
		failure = errno;
	close(fd);
	return failure;
}

static inline void
vivscope_mark(const char *text)
{
	const char *recorder = getenv("VIVSCOPE_RECORDER");

	if (recorder && text) {
		const int saved = errno;

		vivscope_mark_send(recorder, text);
		errno = saved;
	}
}

#endif
