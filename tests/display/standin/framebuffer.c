/* SPDX-License-Identifier: MIT */
/* The swap of a framebuffer EGL: wait for the GPU, then pan. */
#include <linux/fb.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include "tests/display/standin/internal.h"

#define MAX_BUFFERS 8

static struct fb_var_screeninfo screen;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct swapped_frame queue[MAX_BUFFERS];
static int64_t swapped;
static int64_t panned;

static void
show(const struct swapped_frame *frame)
{
	const int64_t earliest_ns =
		panel_last_shown_ns() +
		(frame->interval - 1) * settings()->period_ns;
	uint64_t timestamp = 0;

	panel_wait(settings()->gpu->wait, frame->job.done_ns);
	while (frame->interval > 1 && clock_now_ns() < earliest_ns)
		ioctl(standin_framebuffer(), FBIO_WAITFORVSYNC, &timestamp);
	device_set_back_buffer(frame);
	screen.yoffset =
		screen.yres * (uint32_t)(frame->number % settings()->buffers);
	ioctl(standin_framebuffer(), FBIOPAN_DISPLAY, &screen);
}

static void *
pan_forever(void *unused)
{
	pthread_setname_np(pthread_self(), "pan");
	pthread_mutex_lock(&lock);
	for (;;) {
		while (panned == swapped)
			pthread_cond_wait(&changed, &lock);

		const struct swapped_frame frame = queue[panned % MAX_BUFFERS];
		pthread_mutex_unlock(&lock);
		show(&frame);
		pthread_mutex_lock(&lock);
		panned++;
		pthread_cond_broadcast(&changed);
	}
	return unused;
}

void
framebuffer_start(void)
{
	pthread_t thread;

	if (screen.yres)
		return;
	ioctl(standin_framebuffer(), FBIOGET_VSCREENINFO, &screen);
	if (settings()->display == DISPLAY_FB_THREAD)
		pthread_create(&thread, NULL, pan_forever, NULL);
}

static void
wait_for_backlog(int64_t most_frames)
{
	pthread_mutex_lock(&lock);
	while (swapped - panned > most_frames)
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

void
framebuffer_swap(const struct swapped_frame *frame)
{
	if (settings()->display == DISPLAY_FB) {
		show(frame);
		return;
	}
	pthread_mutex_lock(&lock);
	queue[swapped++ % MAX_BUFFERS] = *frame;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	/* One buffer is on the screen, and the next frame needs another. */
	wait_for_backlog(MIN(settings()->buffers, MAX_BUFFERS) - 2);
}

void
framebuffer_drain(void)
{
	wait_for_backlog(0);
}
