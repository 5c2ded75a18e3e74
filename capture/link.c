/* SPDX-License-Identifier: MIT */
#include "capture/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "vpd/alloc.h"

#define HEADER_BYTES 5U
#define READ_BYTES 65536U
/* Twice the flight recorder's largest save. */
#define MAX_MESSAGE_BYTES (32U << 20)
#define PINGS_IN_A_SILENCE 10

void
link_init(struct link *link, int in_fd, int out_fd)
{
	*link = (struct link){ .in_fd = in_fd,
			       .out_fd = out_fd,
			       .heard_ns = clock_now_ns() };
	fcntl(in_fd, F_SETFL, O_NONBLOCK);
	fcntl(out_fd, F_SETFL, O_NONBLOCK);
}

void
link_finish(struct link *link)
{
	close(link->in_fd);
	close(link->out_fd);
	free(link->inbox);
	*link = (struct link){ .in_fd = -1, .out_fd = -1, .is_lost = true };
}

static size_t
waiting_bytes(const struct link *link)
{
	return link->inbox_bytes - link->taken_bytes;
}

/* Of the next message with its header, or of the header until that has come. */
static uint64_t
next_bytes(const struct link *link)
{
	uint32_t size = 0;

	if (waiting_bytes(link) >= HEADER_BYTES)
		memcpy(&size, link->inbox + link->taken_bytes + 1,
		       sizeof(size));
	return HEADER_BYTES + (uint64_t)ntohl(size);
}

/* An end that is slow to deal with what it has holds the other back. */
static bool
has_room(const struct link *link)
{
	return waiting_bytes(link) < MAX(next_bytes(link), READ_BYTES);
}

bool
link_read(struct link *link)
{
	const size_t kept = waiting_bytes(link);
	ssize_t count;

	link->is_lost |= kept > MAX_MESSAGE_BYTES;
	if (link->is_lost)
		return false;
	if (link->taken_bytes > 0)
		memmove(link->inbox, link->inbox + link->taken_bytes, kept);
	if (link->inbox_capacity < kept + READ_BYTES) {
		link->inbox_capacity = 2 * kept + READ_BYTES;
		link->inbox =
			xreallocarray(link->inbox, link->inbox_capacity, 1);
	}
	count = read(link->in_fd, link->inbox + kept, READ_BYTES);
	link->taken_bytes = 0;
	link->inbox_bytes = kept + (size_t)MAX(count, 0);
	link->is_lost =
		count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
	if (count > 0)
		link->heard_ns = clock_now_ns();
	return count > 0;
}

/* A full pipe refuses the ping whole, and then there is enough to hear. */
static void
ping(struct link *link, int64_t now_ns)
{
	static const char message[HEADER_BYTES] = { LINK_PING };

	if (!link->pings || link->is_sending || link->is_lost ||
	    now_ns - link->pinged_ns < link->silence_ns / PINGS_IN_A_SILENCE)
		return;
	link->pinged_ns = now_ns;
	if (write(link->out_fd, message, sizeof(message)) < 0)
		return;
}

void
link_wait(struct link *link, struct pollfd *watched, size_t count,
	  int timeout_ms)
{
	const bool listens = !link->is_lost && has_room(link);
	const bool is_timed = link->silence_ns > 0 && !link->is_lost;
	const int step_ms =
		(int)(link->silence_ns / PINGS_IN_A_SILENCE / NS_PER_MS);
	struct pollfd polled[LINK_MAX_WATCHED + 1] = {
		{ listens ? link->in_fd : -1, POLLIN, 0 }
	};
	int64_t now_ns;

	for (size_t i = 0; i < count; i++)
		polled[i + 1] = watched[i];
	if (is_timed && (timeout_ms < 0 || timeout_ms > step_ms))
		timeout_ms = step_ms;
	poll(polled, count + 1, timeout_ms);
	for (size_t i = 0; i < count; i++)
		watched[i].revents = polled[i + 1].revents;
	if (polled[0].revents)
		link_read(link);

	now_ns = clock_now_ns();
	if (!listens)
		link->heard_ns = now_ns;
	if (is_timed && now_ns - link->heard_ns > link->silence_ns)
		link->is_lost = link->fell_silent = true;
	ping(link, now_ns);
}

bool
link_next(struct link *link, struct link_message *message)
{
	const uint64_t size = next_bytes(link);
	char *start;

	if (waiting_bytes(link) < size)
		return false;
	start = link->inbox + link->taken_bytes;
	*message = (struct link_message){ (enum link_kind)(uint8_t)start[0],
					  start + HEADER_BYTES,
					  (size_t)size - HEADER_BYTES };
	link->taken_bytes += (size_t)size;
	return true;
}

char *
link_next_line(struct link *link)
{
	char *start, *end;

	if (waiting_bytes(link) == 0)
		return NULL;
	start = link->inbox + link->taken_bytes;
	end = memchr(start, '\n', waiting_bytes(link));
	if (!end) {
		link->is_lost |= waiting_bytes(link) >= READ_BYTES;
		return NULL;
	}
	*end = '\0';
	link->taken_bytes += (size_t)(end + 1 - start);
	return start;
}

void
link_write(struct link *link, const void *bytes, size_t size)
{
	link->is_sending = true;
	for (size_t done = 0; done < size && !link->is_lost;) {
		const ssize_t count = write(
			link->out_fd, (const char *)bytes + done, size - done);

		if (count > 0)
			done += (size_t)count;
		else if (errno == EAGAIN || errno == EINTR)
			link_wait(link,
				  &(struct pollfd){ link->out_fd, POLLOUT, 0 },
				  1, -1);
		else
			link->is_lost = true;
	}
	link->is_sending = false;
}

/* In one write, so that a small message is one packet. */
void
link_send(struct link *link, enum link_kind kind, const void *bytes,
	  size_t size)
{
	const uint32_t stated = htonl((uint32_t)size);
	char *message = xcalloc(HEADER_BYTES + size, 1);

	message[0] = (char)kind;
	memcpy(message + 1, &stated, sizeof(stated));
	memcpy(message + HEADER_BYTES, bytes, size);
	link_write(link, message, HEADER_BYTES + size);
	free(message);
}

void
link_send_number(struct link *link, enum link_kind kind, int64_t number)
{
	char text[sizeof("-9223372036854775808")];

	snprintf(text, sizeof(text), "%" PRId64, number);
	link_send(link, kind, text, strlen(text) + 1);
}

char *
link_take_text(struct link_message *message)
{
	char *text = message->bytes;
	const size_t size = strnlen(text, message->size) + 1;

	if (size > message->size)
		return NULL;
	message->bytes += size;
	message->size -= size;
	return text;
}

int64_t
link_take_number(struct link_message *message)
{
	const char *text = link_take_text(message);

	return text ? strtoll(text, NULL, 10) : 0;
}
