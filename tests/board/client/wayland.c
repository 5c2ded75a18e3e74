// SPDX-License-Identifier: MIT
/* A Wayland window, drawn with EGL or in shared memory. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wayland-client.h>
#include <wayland-egl.h>

#include "presentation-time.h"
#include "tests/board/client/client.h"
#include "vpd/util.h"
#include "xdg-shell.h"

#include <EGL/eglext.h>

#define STRIDE (WINDOW_SIZE * 4)
#define BUFFER_BYTES (STRIDE * WINDOW_SIZE)
#define BUFFER_COUNT 3

static struct wl_display *display;
static struct wl_compositor *compositor;
static struct wl_shm *shm;
static struct xdg_wm_base *shell;
static struct wp_presentation *presentation;
static struct wl_surface *surface;
static struct wl_buffer *buffers[BUFFER_COUNT];

static void
add_global(void *data, struct wl_registry *registry, uint32_t name,
	   const char *interface, uint32_t version)
{
	if (strcmp(interface, wl_compositor_interface.name) == 0)
		compositor = wl_registry_bind(registry, name,
					      &wl_compositor_interface, 1);
	else if (strcmp(interface, wl_shm_interface.name) == 0)
		shm = wl_registry_bind(registry, name, &wl_shm_interface, 1);
	else if (strcmp(interface, xdg_wm_base_interface.name) == 0)
		shell = wl_registry_bind(registry, name, &xdg_wm_base_interface,
					 1);
	else if (strcmp(interface, wp_presentation_interface.name) == 0)
		presentation = wl_registry_bind(registry, name,
						&wp_presentation_interface, 1);
}

static void
remove_global(void *data, struct wl_registry *registry, uint32_t name)
{
}

static void
configure(void *data, struct xdg_surface *window, uint32_t serial)
{
	xdg_surface_ack_configure(window, serial);
}

static void
open_window(void)
{
	static const struct wl_registry_listener globals = { add_global,
							     remove_global };
	static const struct xdg_surface_listener window_events = { configure };
	struct xdg_surface *window;

	display = wl_display_connect(NULL);
	require(display, "connect to the compositor");
	wl_registry_add_listener(wl_display_get_registry(display), &globals,
				 NULL);
	wl_display_roundtrip(display);
	require(compositor && shm && shell, "find the compositor's globals");
	surface = wl_compositor_create_surface(compositor);
	window = xdg_wm_base_get_xdg_surface(shell, surface);
	xdg_surface_add_listener(window, &window_events, NULL);
	xdg_surface_get_toplevel(window);
	wl_surface_commit(surface);
	/* The compositor answers from its idle handler, after the first. */
	wl_display_roundtrip(display);
	wl_display_roundtrip(display);
}

static void
frame_done(void *data, struct wl_callback *callback, uint32_t time_ms)
{
	*(bool *)data = true;
	wl_callback_destroy(callback);
}

static void
ignore_output(void *frame, struct wp_presentation_feedback *feedback,
	      struct wl_output *output)
{
}

static void
presented(void *frame, struct wp_presentation_feedback *feedback,
	  uint32_t high_s, uint32_t low_s, uint32_t time_ns, uint32_t period_ns,
	  uint32_t high_count, uint32_t low_count, uint32_t flags)
{
	log_presented((int)(intptr_t)frame, low_s * NS_PER_S + time_ns);
	wp_presentation_feedback_destroy(feedback);
}

static void
discarded(void *frame, struct wp_presentation_feedback *feedback)
{
	wp_presentation_feedback_destroy(feedback);
}

static void
ask_when_presented(void)
{
	static const struct wp_presentation_feedback_listener events = {
		ignore_output, presented, discarded
	};
	static intptr_t frame;

	if (presentation)
		wp_presentation_feedback_add_listener(
			wp_presentation_feedback(presentation, surface),
			&events, (void *)frame++);
}

/* As toolkits do, draw the next frame when the compositor asks for it. */
static void
commit_and_wait(void (*commit)(void))
{
	static const struct wl_callback_listener events = { frame_done };
	bool done = false;

	wl_callback_add_listener(wl_surface_frame(surface), &events, &done);
	ask_when_presented();
	commit();
	while (!done)
		require(wl_display_dispatch(display) >= 0, "read events");
}

static void
open_egl(void)
{
	open_window();
	gl_open(EGL_PLATFORM_WAYLAND_KHR, display,
		wl_egl_window_create(surface, WINDOW_SIZE, WINDOW_SIZE));
}

static void
present_egl(void)
{
	commit_and_wait(gl_swap);
}

static void
open_shm(void)
{
	int memory = memfd_create("client", MFD_CLOEXEC);
	struct wl_shm_pool *pool;

	open_window();
	require(ftruncate(memory, (off_t)BUFFER_COUNT * WINDOW_SIZE *
					  WINDOW_SIZE * 4) == 0,
		"make shared memory");
	pool = wl_shm_create_pool(shm, memory, BUFFER_COUNT * BUFFER_BYTES);
	for (int i = 0; i < BUFFER_COUNT; i++)
		buffers[i] = wl_shm_pool_create_buffer(
			pool, i * BUFFER_BYTES, WINDOW_SIZE, WINDOW_SIZE,
			STRIDE, WL_SHM_FORMAT_ARGB8888);
}

static void
commit_shm(void)
{
	static unsigned int count;

	wl_surface_attach(surface, buffers[count++ % BUFFER_COUNT], 0, 0);
	wl_surface_damage(surface, 0, 0, WINDOW_SIZE, WINDOW_SIZE);
	wl_surface_commit(surface);
}

static void
present_shm(void)
{
	commit_and_wait(commit_shm);
}

const struct backend wayland_backend = { "wayland", true, open_egl,
					 present_egl };
const struct backend shm_backend = { "shm", false, open_shm, present_shm };
