/* SPDX-License-Identifier: MIT */
#include "capture/screen/screen.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "capture/clock.h"

#define OFF_INTERVAL_NS (100 * NS_PER_MS)

void
screen_sleep_until(int64_t time_ns)
{
	const struct timespec until = timespec_from_ns(time_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/*
 * Two buffers take turns, so one look that comes too late can hide two frames.
 * A longer gap than that explains is real.
 */
void
screen_add_frame(struct screen *screen, int64_t time_ns, int64_t vblank,
		 int64_t period_ns)
{
	const int64_t excess_ns =
		time_ns - screen->last_frame_ns - period_ns * 5 / 4;
	const struct screen_frame frame = {
		time_ns, vblank,
		excess_ns > 0 && excess_ns < 2 * screen->blind_ns
	};

	if (write(screen->queue[1], &frame, sizeof(frame)) < 0) {
		screen->blind_ns += time_ns - screen->last_frame_ns;
		return;
	}
	screen->last_frame_ns = time_ns;
	screen->blind_ns = 0;
}

/* A look takes microseconds, and is worthless if a busy program delays it. */
static void *
run(void *data)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	struct screen *screen = data;

	pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest);
	for (screen->watch(screen); !screen->stops; screen->watch(screen))
		screen_sleep_until(clock_now_ns() + OFF_INTERVAL_NS);
	return NULL;
}

static void
close_files(const struct screen *screen)
{
	close(screen->queue[0]);
	close(screen->queue[1]);
	close(screen->fd);
}

bool
screen_start(struct screen *screen)
{
	if (pipe2(screen->queue, O_CLOEXEC | O_NONBLOCK) != 0) {
		close(screen->fd);
		return false;
	}
	if (pthread_create(&screen->thread, NULL, run, screen) == 0)
		return true;
	close_files(screen);
	return false;
}

void
screen_finish(struct screen *screen)
{
	screen->stops = true;
	pthread_join(screen->thread, NULL);
	close_files(screen);
}

bool
screen_next_frame(const struct screen *screen, struct screen_frame *frame)
{
	return read(screen->queue[0], frame, sizeof(*frame)) ==
	       (ssize_t)sizeof(*frame);
}
