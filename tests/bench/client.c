/* SPDX-License-Identifier: MIT */
/*
 * client frame-cost FRAMES   prints the median ns of one draw and one swap
 * client call-cost BATCHES   prints the median ns of one cheap GL call
 * client frames FRAMES       draws on a thread, sleeping between frames
 * client paced FRAMES        draws at 60 fps by the monotonic clock
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"
#include "tests/recorder/pbuffer.h"

#define WORK_NS (300 * NS_PER_US)
#define BATCH_CALLS 2000
#define PERIOD_NS (NS_PER_S / 60)

static struct pbuffer pbuffer;

static void
spin_until(int64_t end_ns)
{
	while (clock_now_ns() < end_ns)
		continue;
}

static void
draw_frame(void)
{
	glDrawArrays(GL_TRIANGLES, 0, 0);
	eglSwapBuffers(pbuffer.display, pbuffer.surface);
}

static void
call_batch(void)
{
	for (int i = 0; i < BATCH_CALLS; i++)
		glDepthMask(GL_TRUE);
}

static int
ascending(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static double
median_ns(void (*measured)(void), size_t count, int64_t pause_ns)
{
	int64_t *lengths_ns = calloc(count, sizeof(*lengths_ns));
	double median;

	if (!lengths_ns)
		err(1, "calloc");
	for (size_t i = 0; i < count; i++) {
		int64_t start_ns;

		spin_until(clock_now_ns() + pause_ns);
		start_ns = clock_now_ns();
		measured();
		lengths_ns[i] = clock_now_ns() - start_ns;
	}
	qsort(lengths_ns, count, sizeof(*lengths_ns), ascending);
	median = (double)lengths_ns[count >> 1];
	free(lengths_ns);
	return median;
}

/* A thread of its own that sleeps each frame costs the hook the most calls. */
static void *
draw_with_sleeps(void *count)
{
	pbuffer = pbuffer_create();
	for (size_t i = 0; i < *(size_t *)count; i++) {
		poll(NULL, 0, 1);
		draw_frame();
	}
	return NULL;
}

static void
draw_paced(size_t count)
{
	int64_t due_ns = clock_now_ns();

	for (size_t i = 0; i < count; i++) {
		due_ns += PERIOD_NS;
		spin_until(due_ns);
		draw_frame();
	}
}

int
main(int argc, char **argv)
{
	size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	pthread_t thread;

	if (count == 0)
		errx(2, "usage: client MODE COUNT");
	if (strcmp(argv[1], "frames") == 0)
		return pthread_create(&thread, NULL, draw_with_sleeps,
				      &count) ||
		       pthread_join(thread, NULL);

	pbuffer = pbuffer_create();
	draw_frame();
	if (strcmp(argv[1], "frame-cost") == 0)
		printf("%.0f\n", median_ns(draw_frame, count, WORK_NS));
	else if (strcmp(argv[1], "call-cost") == 0)
		printf("%.2f\n", median_ns(call_batch, count, 0) / BATCH_CALLS);
	else
		draw_paced(count);
	return 0;
}
