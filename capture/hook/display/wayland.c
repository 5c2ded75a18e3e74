/* SPDX-License-Identifier: MIT */
/* Keeps presentation feedback for each Wayland window, as long as it lives. */
#include "capture/hook/display/wayland.h"

#include <string.h>

#include "capture/hook/display/feedback.h"
#include "capture/hook/display/presentation.h"
#include "capture/hook/loading/interpose.h"

#define WINDOWS_MAX 32
/* A swap that took less did not sleep until the frame callback. */
#define SLEEPING_SWAP_NS INT64_C(1000000)

struct window {
	uint32_t key; /* 0 for a free slot */
	const void *native_display;
	const void *native_window;
	struct feedback *feedback; /* NULL if there is none, or no more */
	int64_t swap_start_ns;
};

/* Under hook_lock(), since any thread may destroy a window. */
static struct window windows[WINDOWS_MAX];

static bool
is_wayland_window(const struct hook_surface *surface)
{
	return surface && surface->platform == HOOK_PLATFORM_WAYLAND &&
	       surface->is_window;
}

static struct window *
find_window(uint32_t key)
{
	for (size_t i = 0; i < WINDOWS_MAX; i++)
		if (windows[i].key == key)
			return &windows[i];
	return NULL;
}

static struct window *
add_window(const struct hook_surface *surface)
{
	struct window *window = find_window(0);

	if (window)
		*window = (struct window){
			.key = surface->key,
			.native_display = surface->native_display,
			.native_window = surface->native_window,
			.feedback = feedback_create(surface),
		};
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
lock_window(const struct hook_surface *surface)
{
	struct window *window;

	if (!is_wayland_window(surface))
		return NULL;
	hook_lock();
	window = find_window(surface->key);
	if (!window && hook_in_swap())
		window = add_window(surface);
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

	hook_lock();
	window = find_window(surface->key);
	if (window) {
		end_feedback(window);
		window->key = 0;
	}
	hook_unlock();
}

/* Programs destroy these while their EGL surface lives on, as EGL allows. */
static void
native_object_ending(const void *object)
{
	hook_lock();
	for (size_t i = 0; i < WINDOWS_MAX; i++)
		if (windows[i].native_display == object ||
		    windows[i].native_window == object)
			end_feedback(&windows[i]);
	presentation_end(object);
	hook_unlock();
}

/* The connection is the parent's. */
static void
after_fork(void)
{
	presentations_forget();
	memset(windows, 0, sizeof(windows));
}

static const struct hook_module wayland_module = {
	.first_gl_call = first_gl_call,
	.before_swap = before_swap,
	.after_swap = after_swap,
	.surface_ending = surface_ending,
	.display_ending = native_object_ending,
	.after_fork = after_fork,
};
HOOK_MODULE(wayland_module);

INTERPOSE("wl_egl_window_destroy", void, hooked_window_destroy, (void *window))
{
	HOOK_VISIT(native_object_ending(window));
	next_hooked_window_destroy()(window);
}

INTERPOSE("wl_display_disconnect", void, hooked_disconnect, (void *display))
{
	HOOK_VISIT(native_object_ending(display));
	next_hooked_disconnect()(display);
}
