/* SPDX-License-Identifier: MIT */
#include "capture/hook/display/feedback.h"

#include <stdlib.h>

#include "capture/clock.h"
#include "capture/hook/display/presentation.h"
#include "capture/hook/display/waits.h"

/* A hidden window gets no answers, and one with vsync off gets many at once. */
#define REQUESTS_MAX 128
/* NTP lets two clocks drift by up to 0.5 ms in this time. */
#define CLOCK_OFFSET_LIFE_NS NS_PER_S
#define CLOCK_READ_MAX_NS (50 * NS_PER_US)
#define CLOCK_READ_TRIES 3
#define PROTOCOL_FLAGS 0xfU

struct request {
	struct feedback *owner;
	/* The slot is free when both have answered. */
	struct wl_proxy *proxy;
	struct wl_proxy *callback;
	int64_t frame;
	int64_t swap_ns;
	int64_t clock_offset_ns;
	int64_t callback_ns; /* 0 if unknown */
};

struct feedback {
	uint32_t key;
	int fd;
	void *display;
	struct wl_event_queue *queue;
	struct presentation *presentation;
	/* Wrappers on our queue. */
	struct wl_proxy *surface;
	struct wl_proxy *global;

	int64_t clock_offset_ns;
	int64_t clock_offset_read_ns;

	const struct request *newest;
	int64_t woke_ns;
	struct request requests[REQUESTS_MAX];
};

static void
start_row(struct hook_row *row, struct request *request, int64_t time_ns,
	  uint32_t flags)
{
	hook_row_init(row, VPD_TABLE_PRESENTS, request->owner->key, time_ns);
	hook_row_add(row, VPD_FRAME, request->frame);
	hook_row_add(row, VPD_KIND, VPD_PRESENT_FEEDBACK);
	hook_row_add(row, VPD_FLAGS, flags);
	wayland_destroy(&request->proxy);
}

static void
on_presented(void *data, struct wl_proxy *proxy, uint32_t seconds_high,
	     uint32_t seconds_low, uint32_t nanoseconds, uint32_t refresh_ns,
	     uint32_t sequence_high, uint32_t sequence_low, uint32_t flags)
{
	struct request *request = data;
	const uint64_t seconds = (uint64_t)seconds_high << 32 | seconds_low;
	const uint64_t sequence = (uint64_t)sequence_high << 32 | sequence_low;
	const int64_t time_ns = (int64_t)(seconds * NS_PER_S + nanoseconds -
					  (uint64_t)request->clock_offset_ns);
	struct hook_row row;

	(void)proxy;
	start_row(&row, request, time_ns, flags & PROTOCOL_FLAGS);
	/* The protocol gives 0 for a figure that the compositor lacks. */
	if (sequence != 0)
		hook_row_add(&row, VPD_SEQUENCE, (int64_t)sequence);
	if (refresh_ns != 0)
		hook_row_add(&row, VPD_REFRESH, refresh_ns);
	if (request->callback_ns != 0 && request->callback_ns < time_ns)
		hook_row_add(&row, VPD_CALLBACK_LEAD,
			     time_ns - request->callback_ns);
	hook_emit_row(&row);
}

static void
on_discarded(void *data, struct wl_proxy *proxy)
{
	struct request *request = data;
	struct hook_row row;

	(void)proxy;
	start_row(&row, request, request->swap_ns, VPD_PRESENT_DISCARDED);
	hook_emit_row(&row);
}

/* Its own time stamp has no defined base: Weston gives the previous flip's. */
static void
on_frame_callback(void *data, struct wl_proxy *proxy, uint32_t time_ms)
{
	struct request *request = data;
	const int64_t wait_end_ns = display_wait_finish(0);

	(void)proxy;
	(void)time_ms;
	request->callback_ns =
		wait_end_ns != 0 ? wait_end_ns : request->owner->woke_ns;
	wayland_destroy(&request->callback);
}

struct feedback *
feedback_create(const struct hook_surface *surface)
{
	struct wl_proxy *window_surface;
	struct feedback *feedback;

	if (!libwayland.proxy_destroy) {
		wayland_give_up(
			"the application has no shared libwayland-client of version 1.11 or later",
			"link it with one");
		return NULL;
	}
	window_surface =
		surface->is_egl ? wayland_window_surface(surface->native_window)
				: surface->native_window;
	if (!window_surface ||
	    !wayland_is(surface->native_display, "wl_display")) {
		wayland_give_up(
			"the window's wl_surface was not found",
			"use the libwayland-egl of Wayland 1.15 or later");
		return NULL;
	}
	feedback = calloc(1, sizeof(*feedback));
	if (!feedback)
		return NULL;
	feedback->key = surface->key;
	feedback->display = surface->native_display;
	feedback->fd = libwayland.display_get_fd(feedback->display);
	feedback->queue = libwayland.display_create_queue(feedback->display);
	feedback->presentation = presentation_of(feedback->display);
	if (feedback->queue && feedback->presentation)
		feedback->surface =
			wayland_wrap(window_surface, feedback->queue);
	if (!feedback->surface) {
		feedback_destroy(feedback);
		return NULL;
	}
	wayland_describe_compositor(feedback->key, feedback->fd);
	return feedback;
}

void
feedback_destroy(struct feedback *feedback)
{
	if (feedback->surface)
		feedback_dispatch(feedback, 0);
	for (size_t i = 0; i < REQUESTS_MAX; i++) {
		wayland_destroy(&feedback->requests[i].proxy);
		wayland_destroy(&feedback->requests[i].callback);
	}
	if (feedback->global)
		libwayland.proxy_wrapper_destroy(feedback->global);
	if (feedback->surface)
		libwayland.proxy_wrapper_destroy(feedback->surface);
	if (feedback->queue)
		libwayland.event_queue_destroy(feedback->queue);
	free(feedback);
}

static void
update_clock_offset(struct feedback *feedback, int64_t now_ns)
{
	const clockid_t clock = feedback->presentation->clock;

	if (clock == CLOCK_MONOTONIC ||
	    now_ns - feedback->clock_offset_read_ns < CLOCK_OFFSET_LIFE_NS)
		return;
	feedback->clock_offset_read_ns = now_ns;
	for (int attempt = 0; attempt < CLOCK_READ_TRIES; attempt++) {
		const int64_t before_ns = clock_now_ns();
		const int64_t theirs_ns = clock_read_ns(clock);
		const int64_t width_ns = clock_now_ns() - before_ns;

		feedback->clock_offset_ns =
			theirs_ns - (before_ns + width_ns / 2);
		if (width_ns < CLOCK_READ_MAX_NS)
			return;
	}
}

void
feedback_request(struct feedback *feedback, int64_t frame, int64_t now_ns)
{
	static void (*const callback_listener[])(void) = {
		(void (*)(void))on_frame_callback,
	};
	static void (*const listener[])(void) = {
		wayland_ignore_event,
		(void (*)(void))on_presented,
		(void (*)(void))on_discarded,
	};
	struct request *request =
		&feedback->requests[(uint32_t)frame % REQUESTS_MAX];

	if (request->proxy || request->callback)
		return;
	*request = (struct request){ .owner = feedback,
				     .frame = frame,
				     .swap_ns = now_ns };
	feedback->newest = request;
	request->callback =
		wayland_listen(libwayland.proxy_marshal_constructor(
				       feedback->surface, WL_SURFACE_FRAME,
				       libwayland.callback_interface, NULL),
			       callback_listener, request);
	if (!feedback->global)
		return;
	update_clock_offset(feedback, now_ns);
	request->clock_offset_ns = feedback->clock_offset_ns;
	request->proxy = wayland_listen(
		libwayland.proxy_marshal_constructor(
			feedback->global, WP_PRESENTATION_FEEDBACK,
			&feedback_interface, feedback->surface, NULL),
		listener, request);
}

void
feedback_dispatch(struct feedback *feedback, int64_t woke_ns)
{
	if (!feedback->global && presentation_is_ready(feedback->presentation))
		feedback->global = wayland_wrap(feedback->presentation->global,
						feedback->queue);
	feedback->woke_ns = woke_ns;
	libwayland.display_dispatch_queue_pending(feedback->display,
						  feedback->queue);
}

int
feedback_awaited_fd(const struct feedback *feedback)
{
	return feedback->newest && feedback->newest->callback ? feedback->fd
							      : -1;
}
