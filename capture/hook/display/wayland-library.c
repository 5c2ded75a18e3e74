/* SPDX-License-Identifier: MIT */
#include "capture/hook/display/wayland-library.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/hook/module.h"
#include "vpd/util.h"

#define WL_EGL_WINDOW_VERSION 3
#define INIT_PID 1

/* libwayland-egl's own, since Wayland 1.15. */
struct versioned_window {
	intptr_t version;
	int sizes[6];
	void *driver_private[3];
	struct wl_proxy *surface;
};

struct wayland_library libwayland;

static const struct wl_interface *const untyped[7];
static const struct wl_interface *const feedback_types[] = {
	NULL,
	&feedback_interface,
};

static const struct wl_message presentation_requests[] = {
	{ "destroy", "", untyped },
	{ "feedback", "on", feedback_types },
};
static const struct wl_message presentation_events[] = {
	{ "clock_id", "u", untyped },
};
static const struct wl_message feedback_events[] = {
	{ "sync_output", "o", untyped },
	{ "presented", "uuuuuuu", untyped },
	{ "discarded", "", untyped },
};

const struct wl_interface presentation_interface = {
	.name = "wp_presentation",
	.version = 1,
	.request_count = ARRAY_LENGTH(presentation_requests),
	.requests = presentation_requests,
	.event_count = ARRAY_LENGTH(presentation_events),
	.events = presentation_events,
};

const struct wl_interface feedback_interface = {
	.name = "wp_presentation_feedback",
	.version = 1,
	.event_count = ARRAY_LENGTH(feedback_events),
	.events = feedback_events,
};

#define LOAD(member)                                                           \
	(libwayland.member =                                                   \
		 hook_loaded_symbol("libwayland-client.so.0", "wl_" #member))

bool
wayland_library_load(void)
{
	return libwayland.proxy_destroy ||
	       (LOAD(callback_interface) && LOAD(registry_interface) &&
		LOAD(display_get_fd) && LOAD(display_create_queue) &&
		LOAD(display_dispatch_queue_pending) &&
		LOAD(event_queue_destroy) && LOAD(proxy_create_wrapper) &&
		LOAD(proxy_wrapper_destroy) && LOAD(proxy_set_queue) &&
		LOAD(proxy_add_listener) && LOAD(proxy_marshal) &&
		LOAD(proxy_marshal_constructor) && LOAD(proxy_destroy));
}

/* A proxy starts with its interface, and an interface with its name. */
bool
wayland_is(const void *proxy, const char wanted[sizeof("wl_surface")])
{
	char name[sizeof("wl_surface")];
	const void *interface;
	const void *name_address;

	return hook_copy_safely(&interface, proxy, sizeof(interface)) &&
	       hook_copy_safely(&name_address, interface,
				sizeof(name_address)) &&
	       hook_copy_safely(name, name_address, sizeof(name)) &&
	       strncmp(name, wanted, sizeof(name)) == 0;
}

struct wl_proxy *
wayland_window_surface(const void *window)
{
	const struct versioned_window *versioned = window;
	struct wl_proxy *surface;

	if (!window)
		return NULL;
	/* Before that, each EGL had its own, with the surface first. */
	surface = versioned->version == WL_EGL_WINDOW_VERSION
			  ? versioned->surface
			  : *(struct wl_proxy *const *)window;
	return wayland_is(surface, "wl_surface") ? surface : NULL;
}

void
wayland_describe_surface(uint32_t key, uint32_t id)
{
	char name[32];

	snprintf(name, sizeof(name), "wl_surface@%u", id);
	hook_emit_property(key, VPD_KEY_SURFACE, name);
}

void
wayland_describe_compositor(uint32_t key, int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	char text[32];
	ssize_t length;
	int name_fd;

	/* A socket that init opened for the compositor has init as its peer. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
	    peer.pid <= INIT_PID)
		return;
	snprintf(text, sizeof(text), "%d", (int)peer.pid);
	hook_emit_property(key, VPD_KEY_COMPOSITOR_PID, text);

	snprintf(text, sizeof(text), "/proc/%d/comm", (int)peer.pid);
	name_fd = open(text, O_RDONLY | O_CLOEXEC);
	if (name_fd < 0)
		return;
	length = read(name_fd, text, sizeof(text));
	close(name_fd);
	if (length <= 1)
		return;
	text[length - 1] = '\0';
	hook_emit_property(key, VPD_KEY_COMPOSITOR, text);
}

void
wayland_give_up(const char *why, const char *fix)
{
	hook_emit_not_measured("display times on Wayland", why, fix);
}

void
wayland_destroy(struct wl_proxy **proxy)
{
	if (*proxy)
		libwayland.proxy_destroy(*proxy);
	*proxy = NULL;
}

struct wl_proxy *
wayland_listen(struct wl_proxy *proxy, const void *listener, void *data)
{
	if (proxy)
		libwayland.proxy_add_listener(proxy, listener, data);
	return proxy;
}

void
wayland_ignore_event(void)
{
}

struct wl_proxy *
wayland_wrap(void *proxy, struct wl_event_queue *queue)
{
	struct wl_proxy *wrapper = libwayland.proxy_create_wrapper(proxy);

	if (wrapper)
		libwayland.proxy_set_queue(wrapper, queue);
	return wrapper;
}
