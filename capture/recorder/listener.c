/* SPDX-License-Identifier: MIT */
#include "capture/recorder/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/clock.h"
#include "vpd/alloc.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static bool
make_token(uint64_t *token)
{
	const int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
	bool made;

	if (fd < 0)
		return false;
	made = read(fd, token, sizeof(*token)) == (ssize_t)sizeof(*token);
	close(fd);
	*token |= 1;
	return made;
}

static bool
watch(const struct listener *listener, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(listener->poll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* A recorder that was killed leaves its socket behind. */
static void
remove_if_stale(const struct sockaddr_un *address, socklen_t size)
{
	struct stat file;
	int fd;

	if (lstat(address->sun_path, &file) != 0 || !S_ISSOCK(file.st_mode) ||
	    file.st_uid != geteuid())
		return;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);
	if (fd < 0)
		return;
	if (connect(fd, (const struct sockaddr *)address, size) != 0 &&
	    errno == ECONNREFUSED)
		unlink(address->sun_path);
	close(fd);
}

static bool
bind_to(int fd, const char *name)
{
	struct sockaddr_un address;
	const socklen_t size = ring_address(&address, name);
	mode_t mask;
	bool bound;

	if (size == 0) {
		errno = ENAMETOOLONG;
		return false;
	}
	if (name[0] == '/')
		remove_if_stale(&address, size);
	/* The folder's permissions decide who may join. */
	mask = umask(0);
	bound = bind(fd, (const struct sockaddr *)&address, size) == 0;
	umask(mask);
	return bound;
}

bool
listener_init(struct listener *listener, const char *name,
	      struct vpd_error *error)
{
	char *own_name = name ? xstrdup(name)
			      : xasprintf("%d-%" PRIx64, (int)getpid(),
					  (uint64_t)clock_now_ns());

	*listener = (struct listener){
		.fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0),
		.poll_fd = epoll_create1(EPOLL_CLOEXEC),
	};
	if (listener->fd >= 0 && (name || make_token(&listener->token)) &&
	    watch(listener, listener->fd) && bind_to(listener->fd, own_name) &&
	    listen(listener->fd, SOMAXCONN) == 0) {
		listener->name = own_name;
		return true;
	}
	vpd_fail(error, "cannot listen as '%s': %s", own_name,
		 errno == EADDRINUSE
			 ? "the name is taken; choose another with --listen"
			 : strerror(errno));
	free(own_name);
	listener_finish(listener);
	return false;
}

/* A socket keeps its network alive, so the oldest gives way. */
bool
listener_add_socket(struct listener *listener, int fd)
{
	int *fds = listener->sandbox_fds;

	if (!bind_to(fd, listener->name) || listen(fd, SOMAXCONN) != 0 ||
	    !watch(listener, fd)) {
		close(fd);
		return false;
	}
	if (listener->sandbox_count == LISTENER_MAX_SANDBOXES) {
		close(fds[0]);
		memmove(fds, fds + 1, --listener->sandbox_count * sizeof(*fds));
	}
	fds[listener->sandbox_count++] = fd;
	return true;
}

static int
accept_any(const struct listener *listener)
{
	/* cppcheck-suppress nullPointer ; the address is optional */
	int fd = accept4(listener->fd, NULL, NULL, SOCKET_FLAGS);

	for (size_t i = 0; fd < 0 && i < listener->sandbox_count; i++)
		/* cppcheck-suppress nullPointer */
		fd = accept4(listener->sandbox_fds[i], NULL, NULL,
			     SOCKET_FLAGS);
	return fd;
}

static void
drop_pending(struct listener *listener, size_t index)
{
	close(listener->pending[index]);
	listener->pending_count--;
	memmove(&listener->pending[index], &listener->pending[index + 1],
		(listener->pending_count - index) * sizeof(int));
}

void
listener_finish(struct listener *listener)
{
	while (listener->pending_count > 0)
		drop_pending(listener, 0);
	for (size_t i = 0; i < listener->sandbox_count; i++)
		close(listener->sandbox_fds[i]);
	if (listener->name && listener->name[0] == '/')
		unlink(listener->name);
	if (listener->fd >= 0)
		close(listener->fd);
	if (listener->poll_fd >= 0)
		close(listener->poll_fd);
	free(listener->name);
	*listener = (struct listener){ .fd = -1, .poll_fd = -1 };
}

/* Returns what recvmsg() does. Descriptors past the first are closed. */
static ssize_t
receive(int fd, struct arrival *arrival)
{
	struct iovec part = { &arrival->greeting, sizeof(arrival->greeting) };
	union {
		char bytes[CMSG_SPACE(sizeof(int))];
		struct cmsghdr header;
	} control = { { 0 } };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	const ssize_t size = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);

	arrival->ring_fd = -1;
	if (size < 0 || control.header.cmsg_level != SOL_SOCKET ||
	    control.header.cmsg_type != SCM_RIGHTS)
		return size;
	for (size_t at = CMSG_LEN(0);
	     at + sizeof(int) <= control.header.cmsg_len; at += sizeof(int)) {
		if (arrival->ring_fd >= 0)
			close(arrival->ring_fd);
		memcpy(&arrival->ring_fd, control.bytes + at, sizeof(int));
	}
	return size;
}

static bool
is_welcome(struct listener *listener, int fd, ssize_t size,
	   struct arrival *arrival)
{
	struct ring_greeting *greeting = &arrival->greeting;
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);

	if (size <= 0)
		return false;
	if (size != (ssize_t)sizeof(*greeting) ||
	    greeting->protocol != RING_PROTOCOL) {
		listener->foreign_count++;
		return false;
	}
	if ((listener->token != 0 && greeting->token != listener->token) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0)
		return false;
	greeting->process[sizeof(greeting->process) - 1] = '\0';
	arrival->pid = peer.pid;
	return true;
}

static bool
take_pending(struct listener *listener, struct arrival *arrival)
{
	for (size_t i = 0; i < listener->pending_count;) {
		const int fd = listener->pending[i];
		const ssize_t size = receive(fd, arrival);
		bool welcome;

		if (size < 0 && errno == EAGAIN) {
			i++;
			continue;
		}
		welcome = is_welcome(listener, fd, size, arrival);
		drop_pending(listener, i);
		if (welcome)
			return true;
		if (arrival->ring_fd >= 0)
			close(arrival->ring_fd);
	}
	return false;
}

bool
listener_next(struct listener *listener, struct arrival *arrival)
{
	for (size_t tries = 0; tries < LISTENER_MAX_PENDING; tries++) {
		int fd;

		if (take_pending(listener, arrival))
			return true;
		fd = accept_any(listener);
		if (fd < 0)
			return false;
		/* Connections that stay silent must not keep others out. */
		if (listener->pending_count == LISTENER_MAX_PENDING)
			drop_pending(listener, 0);
		watch(listener, fd);
		listener->pending[listener->pending_count++] = fd;
	}
	return false;
}
