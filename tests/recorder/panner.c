/* SPDX-License-Identifier: MIT */
/*
 * usage: panner ROOT STEP...
 *
 * Draws with no EGL to the framebuffer of a made-up system below ROOT, and
 * keeps its pan offset as sysfs does. It prints each step as that begins, and
 * logs the time of each short fault in ROOT/log.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/clock.h"

#define FAULT_MS 400
#define SHORT_FAULT_MS 55

static volatile unsigned int sink;
static int pan_fd, log_fd;
static int64_t period_ns = NS_PER_S / 30;

static void
log_now(const char *what)
{
	dprintf(log_fd, "%s %" PRId64 "\n", what, clock_now_ns());
}

static void
draw(int frames)
{
	static int shown;

	for (int i = 0; i < frames; i++) {
		const int64_t now_ns = clock_now_ns();
		const struct timespec vblank = timespec_from_ns(
			now_ns - now_ns % period_ns + period_ns);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &vblank, NULL);
		if (pwrite(pan_fd, ++shown % 2 ? "0,480\n" : "0,960\n", 6, 0) <
		    0)
			err(EXIT_FAILURE, "pan");
	}
}

static __attribute__((noinline)) void
planted_work(int length_ms)
{
	const int64_t end_ns =
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + length_ms * NS_PER_MS;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
		for (unsigned int i = 0; i < 100000; i++)
			sink += i;
	}
}

static void
take_step(const char *step)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	struct pollfd events[] = { { eventfd(0, 0), POLLIN, 0 },
				   { eventfd(0, 0), POLLIN, 0 } };
	int ends[2];

	printf("%s 0 0 0 %d\n", step, (int)getpid());
	if (strcmp(step, "draw") == 0) {
		draw(20);
	} else if (strcmp(step, "until") == 0) {
		while (access("go", F_OK) != 0)
			draw(1);
	} else if (strcmp(step, "work") == 0) {
		planted_work(FAULT_MS);
	} else if (strcmp(step, "60hz") == 0) {
		period_ns = NS_PER_S / 60;
	} else if (strcmp(step, "short-work") == 0) {
		log_now(step);
		planted_work(SHORT_FAULT_MS);
	} else if (strcmp(step, "short-rest") == 0) {
		log_now(step);
		poll(events, 2, SHORT_FAULT_MS);
	} else if (strcmp(step, "short-read") == 0) {
		log_now(step);
		if (pipe(ends) == 0)
			poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1,
			     SHORT_FAULT_MS);
	} else if (strcmp(step, "rest") == 0) {
		poll(events, 2, FAULT_MS);
	} else if (strcmp(step, "read") == 0) {
		sink += pipe(ends) == 0 && read(ends[0], ends, 1) > 0;
	} else {
		pthread_mutex_lock(&mutex);
		pthread_mutex_lock(&mutex);
	}
}

int
main(int argc, char **argv)
{
	const int root = argc > 1 ? open(argv[1], O_RDONLY) : -1;

	pan_fd = openat(root, "sys/class/graphics/fb0/pan", O_WRONLY);
	log_fd = openat(root, "log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (pan_fd < 0 || openat(root, "dev/fb0", O_RDWR) < 0)
		err(EXIT_FAILURE, "open the framebuffer");
	setlinebuf(stdout);
	for (int i = 2; i < argc; i++)
		take_step(argv[i]);
	return EXIT_SUCCESS;
}
