/* SPDX-License-Identifier: MIT */
#include "capture/hook/display/scanout.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/hook/core/thread.h"
#include "vpd/util.h"

#define WINDOWS_MAX 8

struct window {
	uint32_t key;
	int64_t newest;
	int64_t untaken;
};

/* Under hook_lock(). */
static struct window windows[WINDOWS_MAX];
static struct window *swapped_last;

static struct window *
find_window(uint32_t key)
{
	for (size_t i = 0; i < WINDOWS_MAX; i++)
		if (windows[i].key == key)
			return &windows[i];
	return NULL;
}

static void
note_swap(struct hook_surface *surface, int64_t now_ns)
{
	struct window *window;

	(void)now_ns;
	if (!surface->is_window || surface->platform == HOOK_PLATFORM_WAYLAND)
		return;
	hook_lock();
	window = find_window(surface->key);
	if (!window && (window = find_window(0)))
		*window = (struct window){ surface->key, 0, surface->frame };
	if (window) {
		window->newest = surface->frame;
		/* A swap that failed is tried again under the same number. */
		window->untaken = MIN(window->untaken, surface->frame);
	}
	/* Only EGL leaves a pan or a flip to another thread. */
	if (window && surface->is_egl) {
		swapped_last = window;
	}
	hook_unlock();
}

static void
forget_window(struct hook_surface *surface)
{
	struct window *window;

	hook_lock();
	window = find_window(surface->key);
	if (window)
		window->key = 0;
	hook_unlock();
}

static void
forget_all(void)
{
	memset(windows, 0, sizeof(windows));
}

static struct scanout_frame
take(uint32_t depth)
{
	const struct hook_surface *current = hook_current_surface();
	struct scanout_frame taken = { 0, SCANOUT_NO_FRAME };
	struct window *window;

	hook_lock();
	window = current ? find_window(current->key) : swapped_last;
	if (window && window->key != 0) {
		taken.key = window->key;
		if (depth > 0 && window->untaken <= window->newest) {
			taken.frame = MAX(window->untaken,
					  window->newest + 1 - depth);
			window->untaken = taken.frame + 1;
		}
	}
	hook_unlock();
	return taken;
}

struct scanout_frame
scanout_surface(void)
{
	return take(0);
}

struct scanout_frame
scanout_take_newest(void)
{
	return take(1);
}

struct scanout_frame
scanout_take_oldest(uint32_t depth)
{
	return take(MAX(depth, 1));
}

void
scanout_give_back(struct scanout_frame taken)
{
	struct window *window;

	if (taken.frame == SCANOUT_NO_FRAME)
		return;
	hook_lock();
	window = find_window(taken.key);
	if (window)
		window->untaken = taken.frame;
	hook_unlock();
}

void
scanout_emit_call(struct scanout_frame shown, enum vpd_display_call kind,
		  int64_t start_ns, int64_t end_ns)
{
	struct hook_row row;

	if (shown.key == 0)
		return;
	hook_row_init(&row, VPD_TABLE_DISPLAY_CALLS, shown.key, end_ns);
	hook_row_add(&row, VPD_KIND, kind);
	hook_row_add(&row, VPD_TID,
		     hook_thread.serial != 0 ? hook_thread.tid
					     : syscall(SYS_gettid));
	if (start_ns != 0)
		hook_row_add(&row, VPD_ELAPSED, end_ns - start_ns);
	if (shown.frame != SCANOUT_NO_FRAME)
		hook_row_add(&row, VPD_FRAME, shown.frame);
	hook_emit_row(&row);
}

static const struct hook_module scanout_module = {
	.before_swap = note_swap,
	.surface_ending = forget_window,
	.after_fork = forget_all,
};
HOOK_MODULE(scanout_module);
