/* SPDX-License-Identifier: MIT */
/*
 * A GLES program that follows its arguments, which are pairs of a step and a
 * value. After each step it prints the step, the frames swapped so far, and
 * when the step began and ended.
 */
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/ring.h"
#include "tests/recorder/pbuffer.h"
#include "tests/unit/seeded.h"

static struct pbuffer pbuffer;
static int pace_us = 1000;
static int64_t frame_count;
static int ring_fd = -1;
static char **rest;

/* The hook's call lands here, which gives this program its ring to abuse. */
int
posix_fallocate(int fd, off_t offset, off_t length)
{
	if (ring_fd < 0)
		ring_fd = dup(fd);
	return fallocate(fd, 0, offset, length) == 0 ? 0 : 1;
}

static int
number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static void
draw_frame(void)
{
	if (!pbuffer.surface)
		pbuffer = pbuffer_create();
	if (pace_us > 0)
		usleep((useconds_t)pace_us);
	glClear(GL_COLOR_BUFFER_BIT);
	if (!eglSwapBuffers(pbuffer.display, pbuffer.surface))
		errx(1, "the swap failed");
	frame_count++;
}

static void
set_pace(const char *microseconds)
{
	pace_us = number(microseconds);
}

static void
draw_frames(const char *count)
{
	for (int i = number(count); i > 0; i--)
		draw_frame();
}

static void
draw_until(const char *path)
{
	while (access(path, F_OK) != 0)
		draw_frame();
}

static void
await_file(const char *path)
{
	while (access(path, F_OK) != 0)
		poll(NULL, 0, 5);
}

static void
finish_frames(const char *count)
{
	pbuffer = pbuffer_create();
	for (int i = number(count); i > 0; i--) {
		glClear(GL_COLOR_BUFFER_BIT);
		glFinish();
	}
}

/* Each has two frames and is destroyed. The first surface waits meanwhile. */
static void
open_pop_ups(const char *count)
{
	static const EGLint size[] = { EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE };
	EGLContext context = eglGetCurrentContext();
	EGLDisplay display = pbuffer.display;
	EGLint wanted[] = { EGL_CONFIG_ID, 0, EGL_NONE };
	EGLConfig config;
	EGLint found;

	eglQuerySurface(display, pbuffer.surface, EGL_CONFIG_ID, &wanted[1]);
	eglChooseConfig(display, wanted, &config, 1, &found);
	for (int i = number(count); i > 0; i--) {
		EGLSurface pop_up =
			eglCreatePbufferSurface(display, config, size);

		if (!eglMakeCurrent(display, pop_up, pop_up, context))
			errx(1, "cannot open a pop-up");
		for (int frame = 0; frame < 2; frame++)
			eglSwapBuffers(display, pop_up);
		eglMakeCurrent(display, pbuffer.surface, pbuffer.surface,
			       context);
		eglDestroySurface(display, pop_up);
		usleep((useconds_t)pace_us);
	}
}

static void
send_signal(const char *value)
{
	raise(number(value));
}

static void
leave(const char *status)
{
	_exit(number(status));
}

static void
become_user(const char *id)
{
	if (setgroups(0, NULL) != 0 || setgid((gid_t)number(id)) != 0 ||
	    setuid((uid_t)number(id)) != 0)
		err(1, "cannot drop privileges");
}

static void
fork_and_draw(const char *count)
{
	const pid_t child = fork();

	if (child == 0) {
		/* A swap of a pbuffer needs none of the driver's threads. */
		for (int i = number(count); i > 0; i--)
			eglSwapBuffers(pbuffer.display, pbuffer.surface);
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

static void
exec_the_rest(const char *name)
{
	rest[-1] = strdup(name);
	execv("/proc/self/exe", rest - 1);
	err(1, "cannot exec");
}

static void
garble_ring(const char *seed)
{
	uint64_t state = (uint64_t)number(seed);
	uint64_t noise[RING_HEADER_BYTES / sizeof(uint64_t)];

	for (off_t at = 0; at <= RING_DEFAULT_BYTES; at += RING_HEADER_BYTES) {
		for (size_t i = 0; i < ARRAY_LENGTH(noise); i++)
			noise[i] = seeded_next(&state);
		if (pwrite(ring_fd, noise, sizeof(noise), at) < 0)
			err(1, "cannot garble the ring");
	}
}

static void
truncate_ring(const char *size)
{
	if (ftruncate(ring_fd, number(size)) != 0)
		err(1, "cannot truncate the ring");
}

static void
compute(const char *milliseconds)
{
	const int64_t end_ns =
		clock_now_ns() + number(milliseconds) * NS_PER_MS;

	while (clock_now_ns() < end_ns)
		continue;
}

static void
sleep_for(const char *milliseconds)
{
	usleep((useconds_t)number(milliseconds) * 1000);
}

static void
wait_for_events(const char *milliseconds)
{
	struct pollfd polled = { eventfd(0, 0), POLLIN, 0 };

	poll(&polled, 1, number(milliseconds));
	close(polled.fd);
}

static void
spin(const char *milliseconds)
{
	const int64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) +
			       number(milliseconds) * NS_PER_MS;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		poll(NULL, 0, 0);
}

static void
nap(const char *count)
{
	for (int i = number(count); i > 0; i--)
		usleep(5000);
}

static void
wait_on_lock(const char *milliseconds)
{
	const struct timespec end =
		timespec_from_ns(clock_read_ns(CLOCK_REALTIME) +
				 number(milliseconds) * NS_PER_MS);
	sem_t never;

	sem_init(&never, 0, 0);
	sem_timedwait(&never, &end);
}

static void
read_fifo(const char *path)
{
	const int fd = open(path, O_RDWR);
	char byte;

	if (fd < 0 || read(fd, &byte, 1) != 1)
		err(1, "cannot read %s", path);
	close(fd);
}

static void *
work_for_ever(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (;;)
		compute("1000");
	return NULL;
}

static void
start_worker(const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work_for_ever, strdup(name));
}

static const struct {
	const char *name;
	void (*run)(const char *value);
} steps[] = {
	{ "pace", set_pace },
	{ "frames", draw_frames },
	{ "until", draw_until },
	{ "await", await_file },
	{ "finishes", finish_frames },
	{ "pop-ups", open_pop_ups },
	{ "signal", send_signal },
	{ "exit", leave },
	{ "user", become_user },
	{ "fork", fork_and_draw },
	{ "exec", exec_the_rest },
	{ "garble", garble_ring },
	{ "truncate", truncate_ring },
	{ "compute", compute },
	{ "sleep", sleep_for },
	{ "events", wait_for_events },
	{ "lock", wait_on_lock },
	{ "read", read_fifo },
	{ "worker", start_worker },
	{ "spin", spin },
	{ "naps", nap },
};

int
main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		const int64_t start_ns = clock_now_ns();
		size_t step = 0;

		while (strcmp(steps[step].name, argv[i]) != 0) {
			if (++step == ARRAY_LENGTH(steps))
				errx(1, "no step is called '%s'", argv[i]);
		}
		rest = argv + i + 2;
		steps[step].run(argv[i + 1]);
		printf("%s %" PRId64 " %" PRId64 " %" PRId64 " %d\n", argv[i],
		       frame_count, start_ns, clock_now_ns(), (int)getpid());
		fflush(stdout);
	}
	return 0;
}
