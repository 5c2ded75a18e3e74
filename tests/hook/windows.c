/* SPDX-License-Identifier: MIT */
/* Opens and closes Wayland windows, and prints how many objects that leaves. */
#include <EGL/egl.h>
#include <string.h>
#include <wayland-client.h>
#include <wayland-egl.h>

#include "tests/hook/check.h"

#define WINDOWS 40
#define PROBES 100

static struct wl_compositor *compositor;

static void
add_global(void *data, struct wl_registry *registry, uint32_t name,
	   const char *interface, uint32_t version)
{
	if (strcmp(interface, wl_compositor_interface.name) == 0)
		compositor = wl_registry_bind(registry, name,
					      &wl_compositor_interface, 4);
}

/* Free ids are used first, so the highest tells how many are taken. */
static uint32_t
objects_alive(struct wl_display *connection)
{
	struct wl_region *probes[PROBES];
	uint32_t highest;

	for (int i = 0; i < PROBES; i++)
		probes[i] = wl_compositor_create_region(compositor);
	highest = wl_proxy_get_id((struct wl_proxy *)probes[PROBES - 1]);
	for (int i = 0; i < PROBES; i++)
		wl_region_destroy(probes[i]);
	CHECK(wl_display_roundtrip(connection) >= 0);
	return highest - PROBES;
}

static void
show_window(EGLDisplay display, EGLConfig config, EGLContext context)
{
	struct wl_surface *surface = wl_compositor_create_surface(compositor);
	struct wl_egl_window *window = wl_egl_window_create(surface, 8, 8);
	EGLSurface drawn = eglCreateWindowSurface(
		display, config, (EGLNativeWindowType)window, NULL);

	CHECK(eglMakeCurrent(display, drawn, drawn, context));
	CHECK(eglSwapInterval(display, 0));
	for (int frame = 0; frame < 4; frame++)
		CHECK(eglSwapBuffers(display, drawn));
	CHECK(eglReleaseThread() && eglDestroySurface(display, drawn));
	wl_egl_window_destroy(window);
	wl_surface_destroy(surface);
}

int
main(void)
{
	static const struct wl_registry_listener listener = {
		.global = add_global
	};
	static const EGLint wanted[] = { EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2,
					  EGL_NONE };
	struct wl_display *connection = wl_display_connect(NULL);
	EGLDisplay display;
	EGLContext context;
	EGLConfig config;
	EGLint count;

	CHECK(connection);
	wl_registry_add_listener(wl_display_get_registry(connection), &listener,
				 NULL);
	CHECK(wl_display_roundtrip(connection) >= 0 && compositor);
	display = eglGetDisplay(connection);
	CHECK(eglInitialize(display, NULL, NULL) &&
	      eglChooseConfig(display, wanted, &config, 1, &count));
	context = eglCreateContext(display, config, NULL, version);
	for (int i = 0; i < WINDOWS; i++) {
		show_window(display, config, context);
		CHECK(wl_display_roundtrip(connection) >= 0);
	}
	printf("%u\n", objects_alive(connection));
	CHECK(eglTerminate(display));
	wl_display_disconnect(connection);
	return 0;
}
