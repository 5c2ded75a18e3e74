/* SPDX-License-Identifier: MIT */
/* EGL and OpenGL ES as a drawing API: what the core asks of them. */
#include "capture/hook/apis/gles/context.h"
#include "capture/hook/apis/gles/displays.h"
#include "capture/hook/apis/gles/driver.h"
#include "capture/hook/apis/gles/gl.h"
#include "capture/hook/apis/gles/profile.h"

/* The handle may be another EGL's, such as a bundled ANGLE's. */
static bool
driver_knows(const struct surface *surface)
{
	return surface->type != SURFACE_CONTEXT &&
	       (!driver.eglGetCurrentSurface ||
		driver.eglGetCurrentSurface(EGL_DRAW) ==
			surface->public.handle);
}

static void
describe(const struct surface *surface)
{
	const struct hook_surface *public = &surface->public;
	EGLint max_interval = -1;
	bool is_current;

	driver_load();
	is_current = driver_knows(surface);
	if (is_current || surface->type == SURFACE_CONTEXT)
		driver_describe(public->key);
	if (is_current && surface->config && driver.eglGetConfigAttrib)
		driver.eglGetConfigAttrib(public->display, surface->config,
					  EGL_MAX_SWAP_INTERVAL, &max_interval);
	if (max_interval >= 0 && public->is_window)
		describe_number(public->key, VPD_KEY_MAX_SWAP_INTERVAL,
				max_interval);
}

static void
measure(const struct surface *surface, int *width, int *height)
{
	const struct hook_surface *public = &surface->public;

	if (!driver.eglQuerySurface || !driver_knows(surface))
		return;
	driver.eglQuerySurface(public->display, public->handle, EGL_WIDTH,
			       width);
	driver.eglQuerySurface(public->display, public->handle, EGL_HEIGHT,
			       height);
}

const struct drawing_api egl_api = {
	.is_egl = true,
	.locate = display_locate,
	.describe = describe,
	.measure = measure,
	.finish = driver_finish,
	.frame_ended = profile_emit,
};

static void
release_thread(void)
{
	context_bind(NULL, NULL);
	profile_discard();
}

static const struct hook_module egl_module = {
	.thread_ending = release_thread,
	.after_fork = profile_discard,
};
HOOK_MODULE(egl_module);
