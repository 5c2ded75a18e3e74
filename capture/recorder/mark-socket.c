/* SPDX-License-Identifier: MIT */
#include "capture/recorder/mark-socket.h"

#include <sys/stat.h>
#include <sys/time.h>

#include "capture/clock.h"
#include "capture/recorder/collector.h"
#include "include/vivscope-mark.h"
#include "vpd/alloc.h"

#define MAX_MARKS_AT_ONCE 32
/* An older one means that the wall clock was set in between. */
#define OLDEST_NS NS_PER_S

static bool
bind_socket(const struct mark_socket *marks)
{
	struct sockaddr_un address;
	const socklen_t size = ring_address(&address, marks->name);
	const int on = 1;
	struct stat file;
	mode_t mask;
	bool bound;

	/* The listener holds the name, so this is what a killed recorder left.
	 */
	if (marks->name[0] == '/' && lstat(marks->name, &file) == 0 &&
	    S_ISSOCK(file.st_mode) && file.st_uid == geteuid())
		unlink(marks->name);
	mask = umask(0);
	bound = bind(marks->fd, (const struct sockaddr *)&address, size) == 0;
	umask(mask);
	return bound &&
	       setsockopt(marks->fd, SOL_SOCKET, SO_PASSCRED, &on,
			  sizeof(on)) == 0 &&
	       setsockopt(marks->fd, SOL_SOCKET, SO_TIMESTAMP, &on,
			  sizeof(on)) == 0;
}

void
mark_socket_init(struct mark_socket *marks, const struct listener *listener,
		 struct vpd_recording *batch)
{
	*marks = (struct mark_socket){
		.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			     0),
		.name = xasprintf("%s.marks", listener->name),
		.token = listener->token,
	};
	if (marks->fd >= 0 && bind_socket(marks))
		return;
	vpd_recording_not_measured(
		batch, "Marks", "their socket could not be made",
		"choose another, shorter name with --listen");
	if (marks->fd >= 0)
		close(marks->fd);
	marks->fd = -1;
}

void
mark_socket_finish(struct mark_socket *marks)
{
	if (marks->fd >= 0 && marks->name[0] == '/')
		unlink(marks->name);
	if (marks->fd >= 0)
		close(marks->fd);
	free(marks->name);
	free(marks->current);
}

static void
add_current(const struct mark_socket *marks, struct vpd_recording *batch,
	    int64_t time_ns)
{
	vpd_table_set(batch_add_event(batch, VPD_EVENT_MARK, time_ns),
		      VPD_DETAIL, vpd_recording_intern(batch, marks->current));
}

/* musl's macro compares a size with a difference of pointers. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
static struct cmsghdr *
next_part(struct msghdr *message, struct cmsghdr *part)
{
	return CMSG_NXTHDR(message, part);
}
#pragma GCC diagnostic pop

/* The kernel says who sent it and when, however late the recorder looks. */
static void
read_envelope(struct msghdr *message, bool *is_trusted, int64_t *time_ns)
{
	*time_ns = clock_now_ns();
	for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part;
	     part = next_part(message, part)) {
		struct ucred sender;
		struct timeval sent;
		int64_t age_ns;

		if (part->cmsg_type == SCM_CREDENTIALS) {
			memcpy(&sender, CMSG_DATA(part), sizeof(sender));
			*is_trusted |=
				sender.uid == 0 || sender.uid == geteuid();
		} else if (part->cmsg_type == SCM_TIMESTAMP) {
			memcpy(&sent, CMSG_DATA(part), sizeof(sent));
			age_ns = clock_read_ns(CLOCK_REALTIME) -
				 sent.tv_sec * NS_PER_S -
				 sent.tv_usec * NS_PER_US;
			if (age_ns > 0 && age_ns < OLDEST_NS)
				*time_ns -= age_ns;
		}
	}
}

void
mark_socket_take(struct mark_socket *marks, struct vpd_recording *batch)
{
	for (int i = 0; marks->fd >= 0 && i < MAX_MARKS_AT_ONCE; i++) {
		/* With room for no more, the kernel passes no descriptors. */
		union {
			struct cmsghdr aligned;
			char bytes[CMSG_SPACE(sizeof(struct timeval)) +
				   CMSG_SPACE(sizeof(struct ucred))];
		} envelope;
		char text[VIVSCOPE_MARK_MAX_BYTES + 32] = "";
		struct iovec content = { text, sizeof(text) - 1 };
		struct msghdr message = { .msg_iov = &content,
					  .msg_iovlen = 1,
					  .msg_control = &envelope,
					  .msg_controllen = sizeof(envelope) };
		bool is_trusted;
		int64_t time_ns;
		char *space;

		if (recvmsg(marks->fd, &message, 0) < 0)
			return;
		is_trusted = strtoull(text, &space, 10) == marks->token ||
			     marks->token == 0;
		read_envelope(&message, &is_trusted, &time_ns);
		if (!is_trusted || *space != ' ')
			continue;
		free(marks->current);
		marks->current = xstrdup(space + 1);
		add_current(marks, batch, time_ns);
	}
}

void
mark_socket_repeat(const struct mark_socket *marks, struct vpd_recording *batch)
{
	const int64_t now_ns = clock_now_ns();

	/* It must not come after a newer one that has been sent and not read.
	 */
	if (marks->current && recv(marks->fd, NULL, 0, MSG_PEEK) < 0)
		add_current(marks, batch, now_ns);
}
