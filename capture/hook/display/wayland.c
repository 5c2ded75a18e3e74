/* SPDX-License-Identifier: MIT */
/* Keeps presentation feedback for each Wayland window, as long as it lives. */
#include "capture/hook/display/wayland.h"

#include <stdlib.h>

#include "capture/hook/core/list.h"
#include "capture/hook/display/feedback.h"
#include "capture/hook/display/presentation.h"

/* A swap that took less did not sleep until the frame callback. */
#define SLEEPING_SWAP_NS INT64_C(1000000)

struct window {
	struct window *next;
	const void *native_display;
	const void *egl_window;
	struct feedback *feedback; /* NULL if there is none, or no more */
	int64_t swap_start_ns;
};

/* Under hook_lock(), since any thread may destroy a window. */
static struct window *windows;
static const struct hook_module wayland_module;

static bool
is_wayland_window(const struct hook_surface *surface)
{
	return surface && surface->platform == HOOK_PLATFORM_WAYLAND &&
	       surface->is_window;
}

static struct window *
add_window(const struct hook_surface *surface)
{
	struct window *window = calloc(1, sizeof(*window));

	if (!window)
		return NULL;
	window->native_display = surface->native_display;
	window->egl_window = surface->is_egl ? surface->native_window : NULL;
	window->feedback = feedback_create(surface);
	LIST_PUSH(windows, window);
	return window;
}

static void
end_feedback(struct window *window)
{
	if (window->feedback)
		feedback_destroy(window->feedback);
	window->feedback = NULL;
}

/** The surface's window if it has feedback, and then the lock is held. */
static struct window *
lock_window(struct hook_surface *surface)
{
	struct window *window;
	void **slot;

	if (!is_wayland_window(surface))
		return NULL;
	hook_lock();
	slot = hook_surface_slot(surface, &wayland_module);
	if (!*slot && hook_in_swap())
		*slot = add_window(surface);
	window = *slot;
	if (window && window->feedback)
		return window;
	hook_unlock();
	return NULL;
}

/* Qt's render thread sleeps, unseen, until another thread has the callback. */
static void
first_gl_call(struct hook_surface *surface, int64_t now_ns)
{
	struct window *window = lock_window(surface);

	if (!window)
		return;
	feedback_dispatch(window->feedback, now_ns);
	hook_unlock();
}

static void
before_swap(struct hook_surface *surface, int64_t now_ns)
{
	struct window *window;

	/* That takes the loader's lock, which must not lie inside ours. */
	if (is_wayland_window(surface) && surface->frame == 0)
		wayland_library_load();
	window = lock_window(surface);
	if (!window)
		return;
	window->swap_start_ns = now_ns;
	feedback_dispatch(window->feedback, 0);
	feedback_request(window->feedback, surface->frame, now_ns);
	hook_unlock();
}

static void
after_swap(struct hook_surface *surface, int64_t now_ns)
{
	struct window *window = lock_window(surface);
	bool slept;

	if (!window)
		return;
	slept = now_ns - window->swap_start_ns >= SLEEPING_SWAP_NS;
	feedback_dispatch(window->feedback, slept ? now_ns : 0);
	hook_unlock();
}

void
wayland_dispatch(struct hook_surface *surface)
{
	first_gl_call(surface, 0);
}

int
wayland_awaited_fd(void)
{
	struct window *window = lock_window(hook_current_surface());
	int fd;

	if (!window)
		return -1;
	feedback_dispatch(window->feedback, 0);
	fd = feedback_awaited_fd(window->feedback);
	hook_unlock();
	return fd;
}

static void
surface_ending(struct hook_surface *surface)
{
	struct window *window;
	void **slot;

	hook_lock();
	slot = hook_surface_slot(surface, &wayland_module);
	window = *slot;
	*slot = NULL;
	if (window) {
		end_feedback(window);
		LIST_UNLINK(windows, window);
		free(window);
	}
	hook_unlock();
}

/* Programs destroy these while their EGL surface lives on, as EGL allows. */
void
wayland_object_ending(const void *object)
{
	hook_lock();
	for (struct window *window = windows; object && window;
	     window = window->next)
		if (window->native_display == object ||
		    window->egl_window == object)
			end_feedback(window);
	presentation_end(object);
	hook_unlock();
}

/* The connection is the parent's. */
static void
after_fork(void)
{
	presentations_forget();
	windows = NULL;
}

static const struct hook_module wayland_module = {
	.first_gl_call = first_gl_call,
	.before_swap = before_swap,
	.after_swap = after_swap,
	.surface_ending = surface_ending,
	.display_ending = wayland_object_ending,
	.after_fork = after_fork,
};
HOOK_MODULE(wayland_module);
