/* SPDX-License-Identifier: MIT */
/*
 * client MODE COUNT
 *
 * costs:  prints the ns that a preload adds to a frame, and to a frame with
 *         work before its swap
 * calls:  prints the ns that it adds to 1000 state calls and to 1000 draws
 * paced:  draws at 60 fps by the monotonic clock
 * naps:   prints the CPU ns of waking from a sleep
 *
 * Calls through the preload take turns with calls past it, so that whatever
 * else the machine does weighs on both alike.
 */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"
#include "tests/recorder/pbuffer.h"

#define WORK_NS (300 * NS_PER_US)
#define BATCH_CALLS 1000
#define NAP_MS 4
/* MangoHud starts to log after a second. */
#define WARM_UP_FRAMES 70
#define PERIOD_NS (NS_PER_S / 60)

struct route {
	__typeof__(&glDrawArrays) draw;
	__typeof__(&glDepthMask) set_state;
	__typeof__(&eglSwapBuffers) swap;
};

static const struct route linked = { glDrawArrays, glDepthMask,
				     eglSwapBuffers };
static struct pbuffer pbuffer;

/* Preloads wrap dlopen() and dlsym(), but not dlmopen() and dlvsym(). */
static void *
past_preloads(const char *library, const char *name)
{
	void *handle = dlmopen(LM_ID_BASE, library, RTLD_LAZY);
	__typeof__(&dlsym) find = dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.34");
	void *function = handle && find ? find(handle, name) : NULL;

	if (!function)
		errx(1, "%s has no %s", library, name);
	return function;
}

static int64_t
spin_until(int64_t end_ns)
{
	int64_t now_ns;

	do
		now_ns = clock_now_ns();
	while (now_ns < end_ns);
	return now_ns;
}

static int64_t
time_frame(const struct route *route)
{
	const int64_t start_ns = spin_until(clock_now_ns() + WORK_NS);

	route->draw(GL_TRIANGLES, 0, 0);
	route->swap(pbuffer.display, pbuffer.surface);
	return clock_now_ns() - start_ns;
}

static int64_t
time_spread_frame(const struct route *route)
{
	int64_t start_ns = spin_until(clock_now_ns() + WORK_NS / 2);
	int64_t draw_ns;

	route->draw(GL_TRIANGLES, 0, 0);
	draw_ns = clock_now_ns() - start_ns;
	start_ns = spin_until(start_ns + WORK_NS / 2);
	route->swap(pbuffer.display, pbuffer.surface);
	return draw_ns + clock_now_ns() - start_ns;
}

static int64_t
time_state_calls(const struct route *route)
{
	const int64_t start_ns = clock_now_ns();

	for (int i = 0; i < BATCH_CALLS; i++)
		route->set_state(GL_TRUE);
	return clock_now_ns() - start_ns;
}

static int64_t
time_draw_calls(const struct route *route)
{
	const int64_t start_ns = clock_now_ns();

	/* With no program, Mesa runs its vertex stage and fills no pixel. */
	for (int i = 0; i < BATCH_CALLS; i++)
		route->draw(GL_TRIANGLES, 0, 3);
	return clock_now_ns() - start_ns;
}

static int
ascending(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static double
median_added_ns(int64_t (*measure)(const struct route *route), size_t count)
{
	const struct route direct = {
		past_preloads("libGLESv2.so.2", "glDrawArrays"),
		past_preloads("libGLESv2.so.2", "glDepthMask"),
		past_preloads("libEGL.so.1", "eglSwapBuffers"),
	};
	int64_t *added_ns = calloc(count, sizeof(*added_ns));
	double median;

	if (!added_ns)
		err(1, "calloc");
	for (size_t i = 0; i < count; i++) {
		added_ns[i] = measure(&linked);
		added_ns[i] -= measure(&direct);
	}
	qsort(added_ns, count, sizeof(*added_ns), ascending);
	median = (double)added_ns[count >> 1];
	free(added_ns);
	return median;
}

static void
draw_frame(void)
{
	glDrawArrays(GL_TRIANGLES, 0, 0);
	eglSwapBuffers(pbuffer.display, pbuffer.surface);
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

static void
print_frame_costs(size_t count)
{
	draw_paced(WARM_UP_FRAMES);
	printf("%.0f ", median_added_ns(time_frame, count));
	printf("%.0f\n", median_added_ns(time_spread_frame, count));
}

static void
print_call_costs(size_t batches)
{
	printf("%.0f ", median_added_ns(time_state_calls, batches));
	printf("%.0f\n", median_added_ns(time_draw_calls, batches));
}

static double
nap_cost_ns(size_t count)
{
	const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	for (size_t i = 0; i < count; i++)
		poll(NULL, 0, NAP_MS);
	return (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) /
	       (double)count;
}

int
main(int argc, char **argv)
{
	size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

	if (count == 0)
		errx(2, "usage: client MODE COUNT");
	if (strcmp(argv[1], "naps") == 0)
		return printf("%.0f\n", nap_cost_ns(count)) < 0;

	pbuffer = pbuffer_create();
	draw_frame();
	if (strcmp(argv[1], "costs") == 0)
		print_frame_costs(count);
	else if (strcmp(argv[1], "calls") == 0)
		print_call_costs(count);
	else
		draw_paced(count);
	draw_frame();
	return 0;
}
