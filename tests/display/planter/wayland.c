/* SPDX-License-Identifier: MIT */
/* A bare wl_surface, which the stand-in compositor shows without a role. */
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <wayland-client.h>
#include <wayland-egl.h>

#include "tests/display/planter/planter.h"

#define WIDTH 96
#define HEIGHT 64

static struct wl_display *connection;
static struct wl_compositor *compositor;
static struct wl_surface *surface;
static struct wl_egl_window *egl_window;
static struct wl_callback *callback;

static void
add_global(void *data, struct wl_registry *registry, uint32_t name,
	   const char *interface, uint32_t version)
{
	if (strcmp(interface, wl_compositor_interface.name) == 0)
		compositor = wl_registry_bind(registry, name,
					      &wl_compositor_interface, 4);
}

void
wayland_open(EGLNativeDisplayType *display, EGLNativeWindowType *window)
{
	static const struct wl_registry_listener listener = { add_global };

	connection = wl_display_connect(NULL);
	if (!connection)
		err(EXIT_FAILURE, "no compositor");
	wl_registry_add_listener(wl_display_get_registry(connection), &listener,
				 NULL);
	wl_display_roundtrip(connection);
	surface = wl_compositor_create_surface(compositor);
	*display = (EGLNativeDisplayType)connection;
	egl_window = wl_egl_window_create(surface, WIDTH, HEIGHT);
	*window = (EGLNativeWindowType)egl_window;
}

static void
callback_done(void *data, struct wl_callback *done, uint32_t time_ms)
{
	wl_callback_destroy(done);
	callback = NULL;
}

void
wayland_request_callback(void)
{
	static const struct wl_callback_listener listener = { callback_done };

	callback = wl_surface_frame(surface);
	wl_callback_add_listener(callback, &listener, NULL);
}

void
wayland_wait_for_callback(void)
{
	while (callback)
		if (wl_display_dispatch(connection) < 0)
			err(EXIT_FAILURE, "the compositor has gone");
}

void
wayland_swap_without_window(void)
{
	wl_egl_window_destroy(egl_window);
	wl_surface_destroy(surface);
	eglSwapBuffers(eglGetCurrentDisplay(), eglGetCurrentSurface(EGL_DRAW));
	if (wl_display_roundtrip(connection) < 0)
		errx(EXIT_FAILURE, "a request went to the destroyed surface");
}

void
wayland_disconnect_and_poll(void)
{
	struct pollfd reused = { wl_display_get_fd(connection), POLLIN, 0 };

	wl_display_disconnect(connection);
	poll(&reused, 1, 1);
}
