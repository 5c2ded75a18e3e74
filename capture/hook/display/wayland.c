/* SPDX-License-Identifier: MIT */
/* Keeps presentation feedback for each Wayland window, as long as it lives. */
#include "capture/hook/display/wayland.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "capture/hook/display/feedback.h"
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

/* Any thread may destroy a window. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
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
	pthread_mutex_lock(&lock);
	window = find_window(surface->key);
	if (!window && hook_in_swap())
		window = add_window(surface);
	if (window && window->feedback)
		return window;
	pthread_mutex_unlock(&lock);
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
	pthread_mutex_unlock(&lock);
}

static void
before_swap(struct hook_surface *surface, int64_t now_ns)
{
	struct window *window = lock_window(surface);

	if (!window)
		return;
	window->swap_start_ns = now_ns;
	feedback_dispatch(window->feedback, 0);
	feedback_request(window->feedback, surface->frame, now_ns);
	pthread_mutex_unlock(&lock);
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
	pthread_mutex_unlock(&lock);
}

static int
awaited_fd(bool dispatches)
{
	struct window *window = lock_window(hook_current_surface());
	int fd;

	if (!window)
		return -1;
	if (dispatches)
		feedback_dispatch(window->feedback, 0);
	fd = feedback_awaited_fd(window->feedback);
	pthread_mutex_unlock(&lock);
	return fd;
}

int
wayland_awaited_fd(void)
{
	return awaited_fd(false);
}

bool
wayland_still_awaits_callback(void)
{
	return awaited_fd(true) >= 0;
}

static void
surface_ending(struct hook_surface *surface)
{
	struct window *window;

	pthread_mutex_lock(&lock);
	window = find_window(surface->key);
	if (window) {
		end_feedback(window);
		window->key = 0;
	}
	pthread_mutex_unlock(&lock);
}

/* The connection is the parent's. */
static void
after_fork(void)
{
	pthread_mutex_init(&lock, NULL);
	memset(windows, 0, sizeof(windows));
}

static const struct hook_module wayland_module = {
	.first_gl_call = first_gl_call,
	.before_swap = before_swap,
	.after_swap = after_swap,
	.surface_ending = surface_ending,
	.after_fork = after_fork,
};
HOOK_MODULE(wayland_module);

/* Programs destroy these while their EGL surface lives on, and EGL allows it.
 */
static void
native_object_ending(const void *object)
{
	const int saved_errno = errno;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < WINDOWS_MAX; i++)
		if (windows[i].native_display == object ||
		    windows[i].native_window == object)
			end_feedback(&windows[i]);
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
}

INTERPOSE("wl_egl_window_destroy", void, hooked_window_destroy, (void *window))
{
	native_object_ending(window);
	next_hooked_window_destroy()(window);
}

INTERPOSE("wl_display_disconnect", void, hooked_disconnect, (void *display))
{
	native_object_ending(display);
	next_hooked_disconnect()(display);
}
