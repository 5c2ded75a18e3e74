/* SPDX-License-Identifier: MIT */
#include "capture/hook/display/presentation.h"

#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"

static struct presentation *presentations;

static void
on_clock_id(void *data, struct wl_proxy *proxy, uint32_t clock)
{
	struct presentation *presentation = data;

	(void)proxy;
	presentation->clock = (clockid_t)clock;
	presentation->has_clock = clock_read_ns(presentation->clock) != 0;
	if (!presentation->has_clock)
		wayland_give_up(
			"the compositor's presentation clock cannot be read",
			"run the application on the compositor's machine");
}

static void
on_global(void *data, struct wl_proxy *registry, uint32_t name,
	  const char *interface, uint32_t version)
{
	static void (*const listener[])(void) = { (void (*)(void))on_clock_id };
	struct presentation *presentation = data;

	(void)version;
	if (presentation->global ||
	    strcmp(interface, presentation_interface.name) != 0)
		return;
	presentation->global = wayland_listen(
		libwayland.proxy_marshal_constructor(
			registry, WL_REGISTRY_BIND, &presentation_interface,
			name, interface, presentation_interface.version, NULL),
		listener, presentation);
}

static void
on_end_of_globals(void *data, struct wl_proxy *proxy, uint32_t serial)
{
	struct presentation *presentation = data;

	(void)proxy;
	(void)serial;
	wayland_destroy(&presentation->end_of_globals);
	wayland_destroy(&presentation->registry);
	if (!presentation->global)
		wayland_give_up(
			"the compositor does not offer wp_presentation",
			"use one that does, such as Weston 1.11 or later");
}

static void
ask_for_globals(struct presentation *presentation)
{
	static void (*const registry_listener[])(void) = {
		(void (*)(void))on_global,
		wayland_ignore_event,
	};
	static void (*const end_listener[])(void) = {
		(void (*)(void))on_end_of_globals,
	};
	struct wl_proxy *display =
		wayland_wrap(presentation->display, presentation->queue);

	if (!display)
		return;
	presentation->registry =
		wayland_listen(libwayland.proxy_marshal_constructor(
				       display, WL_DISPLAY_GET_REGISTRY,
				       libwayland.registry_interface, NULL),
			       registry_listener, presentation);
	presentation->end_of_globals =
		wayland_listen(libwayland.proxy_marshal_constructor(
				       display, WL_DISPLAY_SYNC,
				       libwayland.callback_interface, NULL),
			       end_listener, presentation);
	libwayland.proxy_wrapper_destroy(display);
}

static struct presentation **
find(const void *display)
{
	struct presentation **link = &presentations;

	while (*link && (*link)->display != display)
		link = &(*link)->next;
	return link;
}

struct presentation *
presentation_of(void *display)
{
	struct presentation **link = find(display);
	struct presentation *presentation = *link;

	if (presentation)
		return presentation;
	presentation = calloc(1, sizeof(*presentation));
	if (!presentation)
		return NULL;
	presentation->display = display;
	presentation->queue = libwayland.display_create_queue(display);
	if (!presentation->queue) {
		free(presentation);
		return NULL;
	}
	ask_for_globals(presentation);
	*link = presentation;
	return presentation;
}

bool
presentation_is_ready(struct presentation *presentation)
{
	if (!presentation->has_clock)
		libwayland.display_dispatch_queue_pending(presentation->display,
							  presentation->queue);
	return presentation->has_clock;
}

void
presentation_end(const void *display)
{
	struct presentation **link = find(display);
	struct presentation *presentation = *link;

	if (!presentation)
		return;
	*link = presentation->next;
	if (presentation->global)
		libwayland.proxy_marshal(presentation->global,
					 WP_PRESENTATION_DESTROY);
	wayland_destroy(&presentation->global);
	wayland_destroy(&presentation->end_of_globals);
	wayland_destroy(&presentation->registry);
	libwayland.event_queue_destroy(presentation->queue);
	free(presentation);
}

void
presentations_forget(void)
{
	presentations = NULL;
}
