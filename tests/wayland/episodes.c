/* SPDX-License-Identifier: MIT */
#include "tests/wayland/episodes.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "tests/display/timing.h"
#include "tests/display/truth-log.h"

static FILE *truth;
static char **next;

void
episodes_init(int count, char **words)
{
	if (count % 2 == 0)
		errx(EXIT_FAILURE, "the last arguments are LOG [ACTION MS]...");
	truth = open_truth_log(words[0], "start_ns,end_ns");
	next = &words[1];
}

__attribute__((noinline)) static void
planted_computation(int64_t end_ns)
{
	while (clock_now_ns() < end_ns)
		for (volatile int turn = 0; turn < 20000; turn++)
			continue;
}

/* Nobody answers. */
__attribute__((noinline)) static void
planted_request(int64_t length_ns)
{
	const struct timeval limit = { length_ns / NS_PER_S,
				       length_ns % NS_PER_S / NS_PER_US };
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ||
	    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit,
		       sizeof(limit)) < 0 ||
	    recv(ends[0], &byte, 1, 0) >= 0)
		err(EXIT_FAILURE, "socket");
	close(ends[0]);
	close(ends[1]);
}

int
episodes_play_next(void)
{
	const int64_t start_ns = clock_now_ns();
	const char *action = *next;
	int length_ms;

	if (!action)
		return -1;
	length_ms = (int)strtol(next[1], NULL, 10);
	next += 2;
	if (strcmp(action, "compute") == 0)
		planted_computation(start_ns + length_ms * NS_PER_MS);
	else if (strcmp(action, "socket") == 0)
		planted_request(length_ms * NS_PER_MS);
	fprintf(truth, "%" PRId64 ",%" PRId64 "\n", start_ns,
		MAX(clock_now_ns(), start_ns + length_ms * NS_PER_MS));
	fflush(truth);
	return strcmp(action, "idle") == 0 ? length_ms : 0;
}
