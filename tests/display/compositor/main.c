/* SPDX-License-Identifier: MIT */
/*
 * compositor SOCKET LOG HZ WINDOW_NS COMPOSE_NS CLOCK_ID [FRAME:DELAY_NS]...
 *
 * A compositor for one surface, timed as Weston is on a real display: it
 * repaints WINDOW_NS before a vblank, sends the frame callbacks then, and
 * shows the result at the first vblank after COMPOSE_NS (and a planted delay).
 * A CLOCK_ID of -1 offers no presentation feedback. SIGTERM ends it.
 */
#include <inttypes.h>
#include <signal.h>
#include <sys/timerfd.h>

#include "presentation-time-server.h"
#include "tests/display/compositor/compositor.h"
#include "tests/display/timing.h"
#include "tests/display/truth-log.h"

enum {
	SOCKET = 1,
	LOG,
	HZ,
	WINDOW,
	COMPOSE,
	CLOCK,
	FIRST_DELAY
};

static struct {
	int64_t period_ns;
	int64_t window_ns;
	int64_t compose_ns;
	clockid_t clock;
	char **delays;
	FILE *log;
	int timer;

	struct content committed;
	struct content composed;
	int64_t flip_ns; /* 0 while no flip is pending */
} output;

static int64_t
vblank_after(int64_t time_ns)
{
	return (time_ns / output.period_ns + 1) * output.period_ns;
}

static void
wake_at(int64_t time_ns)
{
	const struct itimerspec when = { .it_value =
						 timespec_from_ns(time_ns) };

	timerfd_settime(output.timer, TFD_TIMER_ABSTIME, &when, NULL);
}

static int64_t
planted_delay_ns(int64_t frame)
{
	for (char **delay = output.delays; *delay; delay++) {
		char *colon;

		if (strtoll(*delay, &colon, 10) == frame)
			return strtoll(colon + 1, NULL, 10);
	}
	return 0;
}

static void
repaint(void)
{
	const int64_t now_ns = clock_now_ns();
	struct wl_resource *callback;
	struct wl_resource *next;

	content_replace(&output.composed, &output.committed);
	wl_resource_for_each_safe(callback, next, &output.composed.callbacks)
	{
		wl_callback_send_done(callback, (uint32_t)(now_ns / NS_PER_MS));
		wl_resource_destroy(callback);
	}
	output.flip_ns = vblank_after(now_ns);
	if (output.composed.frame >= 0) {
		output.flip_ns =
			vblank_after(now_ns + output.compose_ns +
				     planted_delay_ns(output.composed.frame));
		fprintf(output.log,
			"%" PRId64 ",1,%" PRId64 ",%" PRId64 ",%" PRId64
			",%" PRId64 "\n",
			output.composed.frame, output.composed.commit_ns,
			output.flip_ns / output.period_ns, output.flip_ns,
			now_ns);
	}
	wake_at(output.flip_ns);
}

/* The narrowest of a few tries, in case one is interrupted. */
static int64_t
clock_offset_ns(void)
{
	int64_t narrowest_ns = INT64_MAX;
	int64_t offset_ns = 0;

	for (int attempt = 0; attempt < 3; attempt++) {
		const int64_t before_ns = clock_now_ns();
		const int64_t other_ns = clock_read_ns(output.clock);
		const int64_t width_ns = clock_now_ns() - before_ns;

		if (width_ns < narrowest_ns) {
			narrowest_ns = width_ns;
			offset_ns = other_ns - before_ns;
		}
	}
	return offset_ns;
}

static void
finish_flip(void)
{
	const struct timespec shown =
		timespec_from_ns(output.flip_ns + clock_offset_ns());
	const int64_t sequence = output.flip_ns / output.period_ns;
	struct wl_resource *feedback;
	struct wl_resource *next;

	wl_resource_for_each_safe(feedback, next, &output.composed.feedbacks)
	{
		wp_presentation_feedback_send_presented(
			feedback, (uint32_t)((int64_t)shown.tv_sec >> 32),
			(uint32_t)shown.tv_sec, (uint32_t)shown.tv_nsec,
			(uint32_t)output.period_ns, (uint32_t)(sequence >> 32),
			(uint32_t)sequence,
			WP_PRESENTATION_FEEDBACK_KIND_VSYNC |
				WP_PRESENTATION_FEEDBACK_KIND_HW_CLOCK |
				WP_PRESENTATION_FEEDBACK_KIND_HW_COMPLETION);
		wl_resource_destroy(feedback);
	}
	output.composed.frame = -1;
	wake_at(output.flip_ns + output.period_ns - output.window_ns);
	output.flip_ns = 0;
}

static int
on_timer(int fd, uint32_t mask, void *data)
{
	if (output.flip_ns)
		finish_flip();
	else
		repaint();
	return 0;
}

static int
on_terminate(int signal_number, void *display)
{
	wl_display_terminate(display);
	return 0;
}

int
main(int argc, char **argv)
{
	if (argc < FIRST_DELAY)
		errx(EXIT_FAILURE,
		     "usage: compositor SOCKET LOG HZ WINDOW_NS COMPOSE_NS CLOCK_ID [FRAME:DELAY_NS]...");

	const double hz = strtod(argv[HZ], NULL);
	output.period_ns = (int64_t)((double)NS_PER_S / hz + 0.5);
	output.window_ns = strtoll(argv[WINDOW], NULL, 10);
	output.compose_ns = strtoll(argv[COMPOSE], NULL, 10);
	output.clock = (clockid_t)strtol(argv[CLOCK], NULL, 10);
	output.delays = &argv[FIRST_DELAY];
	output.log = open_truth_log(
		argv[LOG],
		"frame,interval,ready_ns,vblank,shown_ns,repaint_ns");
	output.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	content_init(&output.committed);
	content_init(&output.composed);

	struct wl_display *display = wl_display_create();
	struct wl_event_loop *loop = wl_display_get_event_loop(display);
	protocol_init(display, output.clock, (int32_t)(hz * 1000),
		      &output.committed);
	wl_event_loop_add_fd(loop, output.timer, WL_EVENT_READABLE, on_timer,
			     NULL);
	wl_event_loop_add_signal(loop, SIGTERM, on_terminate, display);
	if (wl_display_add_socket(display, argv[SOCKET]) < 0)
		err(EXIT_FAILURE, "%s", argv[SOCKET]);
	puts("ready");
	fflush(stdout);
	repaint();
	wl_display_run(display);
	wl_display_destroy(display);
	return EXIT_SUCCESS;
}
