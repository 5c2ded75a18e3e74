/* SPDX-License-Identifier: MIT */
/* The ways in which programs wait for the display outside the swap. */
#include <drm.h>
#include <err.h>
#include <linux/fb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <unistd.h>

#include "tests/display/planter/planter.h"
#include "tests/display/standin.h"
#include "vpd/util.h"

static bool flip_pending;
static sem_t flip_done;

void
wait_for_vsync(void)
{
	uint64_t timestamp = 0;

	ioctl(standin_framebuffer(), FBIO_WAITFORVSYNC, &timestamp);
}

static void
wait_for_vblank(void)
{
	union drm_wait_vblank wait = { .request = { _DRM_VBLANK_RELATIVE, 1 } };

	ioctl(standin_card(), DRM_IOCTL_WAIT_VBLANK, &wait);
}

static void
flip(void)
{
	struct drm_mode_crtc_page_flip request = {
		.flags = DRM_MODE_PAGE_FLIP_EVENT,
	};

	if (ioctl(standin_card(), DRM_IOCTL_MODE_PAGE_FLIP, &request) < 0)
		err(EXIT_FAILURE, "page flip");
	flip_pending = true;
}

/* As a compositor does, with a trial first. */
static void
flip_atomically(void)
{
	struct drm_mode_atomic trial = { .flags = DRM_MODE_ATOMIC_TEST_ONLY };
	struct drm_mode_atomic request = {
		.flags = DRM_MODE_PAGE_FLIP_EVENT | DRM_MODE_ATOMIC_NONBLOCK,
	};

	if (ioctl(standin_card(), DRM_IOCTL_MODE_ATOMIC, &trial) < 0 ||
	    ioctl(standin_card(), DRM_IOCTL_MODE_ATOMIC, &request) < 0)
		err(EXIT_FAILURE, "atomic commit");
}

static void
read_event(void)
{
	char events[1024];

	if (read(standin_card(), events, sizeof(events)) <= 0)
		err(EXIT_FAILURE, "flip event");
}

static void
flip_and_select(void)
{
	fd_set readable;

	flip();
	FD_ZERO(&readable);
	FD_SET(standin_card(), &readable);
	select(standin_card() + 1, &readable, NULL, NULL, NULL);
	read_event();
}

static void
flip_and_read(void)
{
	flip();
	read_event();
}

static void
flip_and_epoll(void)
{
	static int epoll_fd = -1;
	struct epoll_event event = { .events = EPOLLIN };

	if (epoll_fd < 0) {
		epoll_fd = epoll_create1(EPOLL_CLOEXEC);
		epoll_ctl(epoll_fd, EPOLL_CTL_ADD, standin_card(), &event);
	}
	flip_atomically();
	epoll_wait(epoll_fd, &event, 1, -1);
	read_event();
}

static void
poll_for_event(void)
{
	struct pollfd card = { standin_card(), POLLIN, 0 };

	poll(&card, 1, -1);
	read_event();
}

static void
poll_for_previous_flip(void)
{
	if (flip_pending)
		poll_for_event();
}

static void *
read_events_forever(void *unused)
{
	pthread_setname_np(pthread_self(), "events");
	do
		poll_for_event();
	while (sem_post(&flip_done) == 0);
	return unused;
}

static void
start_event_thread(EGLNativeDisplayType *display, EGLNativeWindowType *window)
{
	pthread_t thread;

	standin_card();
	sem_init(&flip_done, 0, 0);
	pthread_create(&thread, NULL, read_events_forever, NULL);
}

static void
wait_for_event_thread(void)
{
	if (flip_pending)
		sem_wait(&flip_done);
}

const struct loop *
loop_named(const char *name)
{
	static const struct loop loops[] = {
		{ "swap" },
		/* Qt with QT_QPA_EGLFS_FORCEVSYNC */
		{ "wait-for-vsync", .before_swap = wait_for_vsync },
		{ "wait-vblank", .before_swap = wait_for_vblank },
		/* kmscube */
		{ "flip-select", .after_swap = flip_and_select },
		{ "flip-read", .after_swap = flip_and_read },
		{ "atomic-epoll", .after_swap = flip_and_epoll },
		/* Qt's eglfs_kms, without and with its event thread */
		{ "poll-flip", NULL, poll_for_previous_flip, flip },
		{ "thread-flip", start_event_thread, wait_for_event_thread,
		  flip },
		{ "wayland", wayland_open },
		{ "wayland-lose-window", wayland_open,
		  .close = wayland_swap_without_window },
		{ "wayland-disconnect", wayland_open,
		  .close = wayland_disconnect_and_poll },
		/* SDL, and with a swap interval of 1, two waits a frame */
		{ "wayland-callback", wayland_open, wayland_request_callback,
		  wayland_wait_for_callback },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(loops); i++)
		if (strcmp(name, loops[i].name) == 0)
			return &loops[i];
	errx(EXIT_FAILURE, "no loop is called %s", name);
}
